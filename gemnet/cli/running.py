"""What every sweep command does before and after its study, and what `--dry-run` prints."""

import shlex
import signal
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path

import psutil
import typer

from gemnet.cli.options import DEFAULT_OUT, SweepOptions
from gemnet.cli.output import messages, results, say
from gemnet.config.plugins import load_plugins
from gemnet.config.space import describe
from gemnet.core.credentials import without_credentials
from gemnet.core.errors import InputError, ServiceError
from gemnet.data.columns import Columns
from gemnet.data.files import Encodings
from gemnet.evaluation.racing import SEED_CAP
from gemnet.report.answer.terminal import print_answers
from gemnet.report.tables import Rebuilt, print_rebuilt, rebuild
from gemnet.report.terminal import print_table
from gemnet.studies.design import Design, StudyKind
from gemnet.studies.grid import without_repeats
from gemnet.studies.kinds import REPORTS
from gemnet.studies.options import Options
from gemnet.studies.run import run_study
from gemnet.studies.search.study import SearchPlan
from gemnet.sweep.budget import Budget, time_needed
from gemnet.sweep.engine import Engine
from gemnet.sweep.placement import Placement
from gemnet.sweep.trial import Trial, with_parents
from gemnet.tracking.results import Result, finished_evaluations, read_results
from gemnet.tracking.store import NoRunsError, Store


@contextmanager
def designing(kind: StudyKind, options: SweepOptions, **choices: object) -> Iterator[Design]:
    """Check the command's options, and turn them into the study's design."""
    _placement(options), _budget(options)  # Checks them, in a dry run too.
    load_plugins(options.plugin or ())
    asked = Options(
        data=options.data or (),
        gazetteers=options.gazetteer or (),
        encoders=options.encoder or (),
        arms=options.arm or (),
        vectors=options.vectors,
        embeddings=options.embedding or (),
        unlabelled=options.unlabelled or (),
        columns=Columns.parse(options.columns),
        gazetteer_columns=options.gazetteer_columns or (),
        log_column=options.log_column,
        encodings=Encodings.parse(options.encoding),
        preset=options.preset,
        config=options.config,
        assignments=options.assignments or (),
        vary=options.vary or (),
    ).with_seeds(options.seeds, options.choose_on)
    if asked.races and not (kind.report.command and kind.report.command.takes_auto_seeds):
        raise InputError(
            f"--seeds auto is for studies that compare arms with none, and {kind.name} does not. "
            "Give a number."
        )
    with tempfile.TemporaryDirectory() as elsewhere:  # A dry run leaves nothing behind.
        design = kind.design(asked, Path(elsewhere) if options.dry_run else options.out, **choices)
        arms = dict.fromkeys(cell.arm for cell in design.cells)
        if options.baseline and options.baseline not in arms:
            raise InputError(
                f"--baseline {options.baseline}: this sweep's arms are {', '.join(arms)}. "
                "Choose one of them, or add it with --arm."
            )
        if options.vary:
            design = design.with_cells(without_repeats(design.cells))
        design.warn_of_unused_options()
        yield design


def run_sweep(kind: StudyKind, options: SweepOptions, **choices: object) -> None:
    with designing(kind, options, **choices) as design:
        if options.dry_run:
            list_trials(design, options)
            return
        with running(design, options) as run:
            run.study(kind, design)


@dataclass
class Command:
    """A running sweep command: its engine, and the trials that its closing tables show."""

    engine: Engine
    shown: set[tuple[str, str]] = field(default_factory=set)
    """Each trial's study and evaluation key."""

    def study(self, kind: StudyKind, design: Design) -> None:
        self.show(kind, run_study(kind.name, design, self.engine))

    def show(self, kind: StudyKind, trials: Iterable[Trial]) -> None:
        self.shown |= {(kind.name, trial.entry.evaluation_key) for trial in trials}

    def shows(self, result: Result) -> bool:
        return (result.study, result.entry.evaluation_key) in self.shown


@contextmanager
def running(design: Design, options: SweepOptions) -> Iterator[Command]:
    """Open the engine for the block. Afterwards, rebuild the tables and print the answer."""
    placement, budget = _placement(options), _budget(options)
    with ExitStack() as stack:
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, before)
        run = Command(Engine(placement, design.corpora, messages, stack, budget, design.trials()))
        try:
            yield run
        except KeyboardInterrupt:
            with suppress(ServiceError):
                rebuild(run.engine.store, options.out, REPORTS)
            say("Interrupted. The same command goes on from the last checkpoints.")
            raise typer.Exit(130) from None
        has_plots = any(REPORTS[study].figures for study, _ in run.shown)
        has_figures = has_plots or bool(options.vary) or not options.data
        rebuilt = rebuild(
            run.engine.store,
            options.out,
            REPORTS,
            figures=has_figures,
            choose_on=options.choose_on,
            baseline=options.baseline,
        )
        print_rebuilt(rebuilt, options.out, results, run.shows)
        for text in run.engine.closing_messages:
            results.print(text, soft_wrap=True)
        if any(REPORTS[study].competes for study, _ in run.shown):
            print_answers(rebuilt, results, run.shows)
        chooser = f" --choose-on {shlex.quote(options.choose_on)}" if options.choose_on else ""
        baseline = f" --baseline {options.baseline}" if options.baseline else ""
        report = f"gemnet report{_store_options(options)}{chooser}{baseline}"
        results.print(f"Read the whole report: {report}", soft_wrap=True)
        results.print(f"Compare the runs: {_ui_hint(options)}", soft_wrap=True)
        if not options.data:
            _end_demo(rebuilt, options)
    if failed := run.engine.failed_trials:
        say(f"Error: {failed} trial{'s' if failed > 1 else ''} failed, for the reasons above.")
        raise typer.Exit(1)


def _budget(options: SweepOptions) -> Budget:
    return Budget(options.budget, options.started)


def _end_demo(rebuilt: Rebuilt, options: SweepOptions) -> None:
    """Write the demo's report, so that a newcomer needs no second command to see it."""
    from gemnet.report.page import write_page

    for line in (
        f"The page: {write_page(rebuilt, options.out).resolve()}",
        "On your own files: gemnet sweep ablation --data my-corpus/ --gazetteer names.tsv "
        "--seeds auto --out my-runs",
    ):
        results.print(line, soft_wrap=True)


def _placement(options: SweepOptions) -> Placement:
    return Placement(
        out=options.out,
        tracking_uri=options.tracking_uri,
        address=options.address,
        storage=options.storage,
        cpus_per_trial=options.cpus_per_trial,
        gpus_per_trial=options.gpus_per_trial,
    )


def _ui_hint(options: SweepOptions) -> str:
    if options.tracking_uri and not options.tracking_uri.startswith("sqlite"):
        return without_credentials(options.tracking_uri)
    return f"gemnet ui{_store_options(options)}"


def _store_options(options: SweepOptions) -> str:
    words = [] if options.out == DEFAULT_OUT else ["--out", str(options.out)]
    if options.tracking_uri:
        words += ["--tracking-uri", without_credentials(options.tracking_uri)]
    return "".join(f" {shlex.quote(word)}" for word in words)


def list_trials(design: Design, options: SweepOptions) -> None:
    done, earlier = set[str](), list[Result]()
    if options.tracking_uri or (options.out / "mlflow.db").exists():
        with suppress(NoRunsError):
            store = Store(options.out, options.tracking_uri, create=False)
            done, earlier = finished_evaluations(store), read_results(store)[0]
    entries = [trial.entry for trial in with_parents(design.trials())]
    axes = list(dict.fromkeys(name for entry in entries for name in entry.axes))
    rows = [
        {
            "key": entry.trial_key,
            **entry.model_dump(include={"data", "encoder", "arm", "config", "seed"}),
            **{name: entry.axes.get(name) for name in axes},
            "state": "done" if entry.evaluation_key in done else "to run",
        }
        for entry in entries
    ]
    print_table(rows, results)
    if design.has_controls:
        results.print("If an arm beats none on dev, its control is trained after these.")
    missing = [entry for entry in entries if entry.evaluation_key not in done]
    results.print(f"{len(rows)} trials, {len(missing)} to run.")
    cores = 0 if options.address else psutil.cpu_count() or 1  # A cluster's are not known.
    if estimate := time_needed(missing, earlier, cores // options.cpus_per_trial):
        results.print(estimate, soft_wrap=True)
    if design.races:
        results.print(f"These are the first round. Later ones go up to {SEED_CAP} seeds.")


def list_searches(plan: SearchPlan) -> None:
    for target in plan.targets:
        cell = target.cell
        results.print(f"{cell.corpus.name} {cell.encoder.name} {cell.arm}", style="bold")
        ranges = target.space.items()
        print_table([{"setting": name, "range": describe(r)} for name, r in ranges], results)
    results.print(
        f"For each of these {len(plan.targets)}: {plan.budget} trials, then the best {plan.top} "
        f"and the starting config with {len(plan.seeds)} seed(s).",
        soft_wrap=True,
    )

"""What every sweep command does around its trials: open the engine, and then print the answer."""

import shlex
import signal
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

import typer

from gemnet.cli.options import DEFAULT_OUT, SweepOptions
from gemnet.cli.output import messages, results, say
from gemnet.cli.planning import placement_of
from gemnet.core.credentials import without_credentials
from gemnet.core.errors import ServiceError
from gemnet.report.answer.terminal import print_answers
from gemnet.report.tables import Rebuilt, print_rebuilt, rebuild
from gemnet.studies.design import Design, StudyKind
from gemnet.studies.kinds import REPORTS
from gemnet.studies.run import run_study
from gemnet.sweep.budget import Budget
from gemnet.sweep.engine import Engine
from gemnet.sweep.trial import Trial
from gemnet.tracking.results import Result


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
    placement, budget = placement_of(options), Budget(options.budget, options.started)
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


def _end_demo(rebuilt: Rebuilt, options: SweepOptions) -> None:
    """Write the demo's report, so that a newcomer needs no second command to see it."""
    from gemnet.report.page import write_page

    for line in (
        f"The page: {write_page(rebuilt, options.out).resolve()}",
        "On your own files: gemnet sweep ablation --data my-corpus/ --gazetteer names.tsv "
        "--seeds auto --out my-runs",
    ):
        results.print(line, soft_wrap=True)


def _ui_hint(options: SweepOptions) -> str:
    if options.tracking_uri and not options.tracking_uri.startswith("sqlite"):
        return without_credentials(options.tracking_uri)
    return f"gemnet ui{_store_options(options)}"


def _store_options(options: SweepOptions) -> str:
    words = [] if options.out == DEFAULT_OUT else ["--out", str(options.out)]
    if options.tracking_uri:
        words += ["--tracking-uri", without_credentials(options.tracking_uri)]
    return "".join(f" {shlex.quote(word)}" for word in words)

"""What every sweep command does around its trials: open the engine, and then print the answer."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field

import typer

from gemnet.cli.options import DEFAULT_OUT, SweepOptions
from gemnet.cli.output import messages, results, resumable, say, show
from gemnet.cli.planning import placement_of
from gemnet.core.credentials import without_credentials
from gemnet.core.errors import ServiceError
from gemnet.report.answer.terminal import print_answers
from gemnet.report.tables import Rebuilt, print_rebuilt, rebuild
from gemnet.studies.design import Design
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

    def study(self, name: str, design: Design) -> None:
        self.show(name, run_study(name, design, self.engine))

    def show(self, study: str, trials: Iterable[Trial]) -> None:
        self.shown |= {(study, trial.entry.evaluation_key) for trial in trials}

    def shows(self, result: Result) -> bool:
        return (result.study, result.entry.evaluation_key) in self.shown


@contextmanager
def running(design: Design, options: SweepOptions) -> Iterator[Command]:
    """Open the engine for the block. Afterwards, rebuild the tables and print the answer."""
    placement, budget = placement_of(options), Budget(options.budget, options.started)
    with resumable(), ExitStack() as stack:
        run = Command(Engine(placement, design.corpora, messages, stack, budget, design.trials()))
        try:
            yield run
        except KeyboardInterrupt:
            with suppress(ServiceError):
                rebuild(run.engine.store, options.out, REPORTS)
            raise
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
        show(*run.engine.closing_messages)
        if any(REPORTS[study].competes for study, _ in run.shown):
            print_answers(rebuilt, results, run.shows)
        show(*_next_commands(options))
        if not options.data:
            _end_demo(rebuilt, options)
    if failed := run.engine.failed_trials:
        say(f"Error: {failed} trial{'s' if failed > 1 else ''} failed, for the reasons above.")
        raise typer.Exit(1)


def _end_demo(rebuilt: Rebuilt, options: SweepOptions) -> None:
    """Write the demo's report, so that a newcomer needs no second command to see it."""
    from gemnet.report.page import write_page

    show(
        f"The demo's report: {write_page(rebuilt, options.out).resolve()}",
        "On your own files: gemnet sweep ablation --data my-corpus/ --gazetteer names.tsv "
        "--seeds auto --out my-runs",
    )


def _next_commands(options: SweepOptions) -> Iterator[str]:
    """Say how to open the report and the MLflow UI for this sweep's store."""
    uri = without_credentials(options.tracking_uri or "")
    store = {"--out": "" if options.out == DEFAULT_OUT else str(options.out), "--tracking-uri": uri}
    choices = {"--choose-on": options.choose_on, "--baseline": options.baseline}
    yield f"Read the whole report: {_spelled('report', store | choices)}"
    is_server = uri and not uri.startswith("sqlite")
    yield f"Compare the runs: {uri if is_server else _spelled('ui', store)}"


def _spelled(command: str, options: Mapping[str, str | None]) -> str:
    words = (f"{flag} {shlex.quote(value)}" for flag, value in options.items() if value)
    return " ".join(["gemnet", command, *words])

"""What every sweep command does before and after its study."""

import shlex
import signal
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import typer

from gemnet.cli.listing import list_trials
from gemnet.cli.options import DEFAULT_OUT, SweepOptions
from gemnet.cli.output import messages, results, say
from gemnet.data.files import Encodings
from gemnet.errors import ServiceError
from gemnet.report.tables import rebuild
from gemnet.report.terminal import print_rebuilt
from gemnet.studies.design import (
    DEMO_TRANSFORMER,
    PRESET_TRANSFORMERS,
    Design,
    Request,
    make_design,
)
from gemnet.studies.run import run_study
from gemnet.sweep.engine import Engine
from gemnet.sweep.site import Site
from gemnet.tracking.manifest import COVERAGE, LOW_RESOURCE
from gemnet.tracking.store import without_passwords

Variation = Callable[[Design, Path], Design]
"""What a study makes of the options' design. The folder is for the files that it parses."""


@contextmanager
def designing(
    options: SweepOptions, default_arms: Sequence[str], vary: Variation | None = None
) -> Iterator[Design]:
    _site(options)  # Checks them, in a dry run too.
    request = Request(
        data=options.data or (),
        gazetteers=options.gazetteer or (),
        encoders=options.encoder or (),
        arms=options.arm or (),
        vectors=options.vectors,
        embeddings=options.embedding or (),
        unlabelled=options.unlabelled or (),
        encodings=Encodings.parse(options.encoding),
        seeds=options.seeds,
        preset=options.preset,
        config=options.config,
        assignments=options.assignments or (),
    )
    with tempfile.TemporaryDirectory() as elsewhere:  # A dry run leaves nothing behind.
        out = Path(elsewhere) if options.dry_run else options.out
        design = make_design(request, out, default_arms)
        design = vary(design, out) if vary else design
        design.warn_of_unused_options()
        yield design


def with_transformer(options: SweepOptions) -> SweepOptions:
    """For the studies that the paper ran with BERT alone."""
    default = PRESET_TRANSFORMERS.get(options.preset.lower()) if options.data else DEMO_TRANSFORMER
    return replace(options, encoder=options.encoder or ([default] if default else None))


def run_sweep(
    study: str, options: SweepOptions, default_arms: Sequence[str], vary: Variation | None = None
) -> None:
    with designing(options, default_arms, vary) as design:
        if options.dry_run:
            list_trials(design.trials(), options)
            return
        with running(design, options) as run:
            run.study(study, design)


@dataclass
class Run:
    """A command names here what its last output should show."""

    engine: Engine
    shown_trials: set[tuple[str, str]] = field(default_factory=set)
    """By study and evaluation key."""
    shown_searches: set[str] = field(default_factory=set)

    def study(self, study: str, design: Design) -> None:
        trials = run_study(study, design, self.engine)
        self.shown_trials |= {(study, trial.entry.evaluation_key) for trial in trials}


@contextmanager
def running(design: Design, options: SweepOptions) -> Iterator[Run]:
    with ExitStack() as stack:
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, before)
        run = Run(Engine(_site(options), design.corpora, messages, stack))
        try:
            yield run
        except KeyboardInterrupt:
            with suppress(ServiceError):
                rebuild(run.engine.store, options.out)
            say("Interrupted. Finished epochs are kept: the same command goes on from them.")
            raise typer.Exit(130) from None
        has_figures = any(study in (COVERAGE, LOW_RESOURCE) for study, _ in run.shown_trials)
        whole = rebuild(run.engine.store, options.out, figures=has_figures)
        own = replace(
            whole,
            results=[
                r for r in whole.results if (r.study, r.entry.evaluation_key) in run.shown_trials
            ],
            searches=[s for s in whole.searches if s.search.key in run.shown_searches],
        )
        print_rebuilt(own, options.out, results)
        results.print(f"Read the answer: gemnet report{_store_options(options)}", soft_wrap=True)
        results.print(f"Compare the runs: {_ui_hint(options)}", soft_wrap=True)
    if failed := run.engine.failed_trials:
        say(f"Error: {failed} trial{'s' * (failed > 1)} failed, for the reasons above.")
        raise typer.Exit(1)


def _site(options: SweepOptions) -> Site:
    return Site(
        out=options.out,
        tracking_uri=options.tracking_uri,
        address=options.address,
        storage=options.storage,
        cpus_per_trial=options.cpus_per_trial,
        gpus_per_trial=options.gpus_per_trial,
    )


def _ui_hint(options: SweepOptions) -> str:
    if options.tracking_uri and not options.tracking_uri.startswith("sqlite"):
        return without_passwords(options.tracking_uri)
    return f"gemnet ui{_store_options(options)}"


def _store_options(options: SweepOptions) -> str:
    words = ["--out", str(options.out)] * (options.out != DEFAULT_OUT)
    if options.tracking_uri:
        words += ["--tracking-uri", without_passwords(options.tracking_uri)]
    return "".join(f" {shlex.quote(word)}" for word in words)

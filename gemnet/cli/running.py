"""What every sweep command does before and after its study."""

import shlex
import signal
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

import typer

from gemnet.cli.options import DEFAULT_OUT, SweepOptions
from gemnet.cli.output import messages, results, say
from gemnet.errors import InputError, ServiceError
from gemnet.report.tables import rebuild
from gemnet.report.terminal import print_rebuilt
from gemnet.studies.design import Design, Request, make_design
from gemnet.sweep.engine import Engine
from gemnet.sweep.site import Site
from gemnet.tracking.store import without_passwords


@contextmanager
def designing(options: SweepOptions, default_arms: Sequence[str]) -> Iterator[Design]:
    gpus = options.gpus_per_trial
    if gpus is not None and not (gpus == 0 or 0.01 <= gpus <= 1):
        raise InputError(f"--gpus-per-trial {gpus:g}: give 0, or a share of a GPU from 0.01 to 1.")
    request = Request(
        data=options.data or (),
        gazetteers=options.gazetteer or (),
        encoders=options.encoder or (),
        arms=options.arm or (),
        vectors=options.vectors,
        seeds=options.seeds,
        preset=options.preset,
        config=options.config,
        assignments=options.assignments or (),
    )
    with tempfile.TemporaryDirectory() as elsewhere:  # A dry run leaves nothing behind.
        out = Path(elsewhere) if options.dry_run else options.out
        yield make_design(request, out, default_arms)


@dataclass
class Run:
    """A command names here what its last output should show."""

    engine: Engine
    shown_trials: set[tuple[str, str]] = field(default_factory=set)
    """By study and evaluation key."""
    shown_searches: set[str] = field(default_factory=set)


@contextmanager
def running(design: Design, options: SweepOptions) -> Iterator[Run]:
    site = Site(
        out=options.out,
        tracking_uri=options.tracking_uri,
        address=options.address,
        storage=options.storage,
        cpus_per_trial=options.cpus_per_trial,
        gpus_per_trial=options.gpus_per_trial,
    )
    with ExitStack() as stack:
        before = signal.signal(signal.SIGTERM, signal.default_int_handler)
        stack.callback(signal.signal, signal.SIGTERM, before)
        run = Run(Engine(site, design.corpora, messages, stack))
        try:
            yield run
        except KeyboardInterrupt:
            with suppress(ServiceError):
                rebuild(run.engine.store, options.out)
            say("Interrupted. Finished epochs are kept: the same command goes on from them.")
            raise typer.Exit(130) from None
        whole = rebuild(run.engine.store, options.out)
        own = replace(
            whole,
            results=[
                r for r in whole.results if (r.study, r.entry.evaluation_key) in run.shown_trials
            ],
            searches=[s for s in whole.searches if s.search.key in run.shown_searches],
        )
        print_rebuilt(own, options.out, results)
        results.print(f"Compare the runs: {_ui_hint(options)}", soft_wrap=True)
    if failed := run.engine.failed_trials:
        say(f"Error: {failed} trial{'s' * (failed > 1)} failed, for the reasons above.")
        raise typer.Exit(1)


def _ui_hint(options: SweepOptions) -> str:
    if options.tracking_uri and not options.tracking_uri.startswith("sqlite"):
        return without_passwords(options.tracking_uri)
    if options.tracking_uri:
        return f"gemnet ui --tracking-uri {shlex.quote(options.tracking_uri)}"
    return "gemnet ui" + f" --out {shlex.quote(str(options.out))}" * (options.out != DEFAULT_OUT)

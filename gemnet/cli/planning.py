"""Turning a sweep command's options into its design, and what `--dry-run` prints of that."""

import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from operator import attrgetter
from pathlib import Path

import psutil
from rich.box import SIMPLE_HEAD
from rich.table import Table

from gemnet.cli.options import SweepOptions
from gemnet.cli.output import results, show
from gemnet.config.plugins import load_plugins
from gemnet.core.errors import InputError
from gemnet.evaluation.racing import SEED_CAP
from gemnet.studies.design import Design
from gemnet.studies.grid import without_repeats
from gemnet.studies.options import Options
from gemnet.sweep.budget import Budget, time_needed
from gemnet.sweep.placement import Placement
from gemnet.sweep.trial import with_parents
from gemnet.tracking.results import Result, finished_evaluations, read_results
from gemnet.tracking.store import NoRunsError, Store

Designer = Callable[..., Design]
"""A study's function of the `Options`, the folder for parsed files, and its own keywords."""


def run_sweep(study: str, designer: Designer, options: SweepOptions, **choices: object) -> None:
    """Run the study with this stored name, or list its trials in a dry run."""
    with designing(study, designer, options, **choices) as design:
        if options.dry_run:
            list_trials(design, options)
            return
        from gemnet.cli.running import running

        with running(design, options) as run:
            run.study(study, design)


@contextmanager
def designing(
    study: str, designer: Designer, options: SweepOptions, **choices: object
) -> Iterator[Design]:
    """Check the command's options, and turn them into the study's design."""
    placement_of(options), Budget(options.budget, options.started)  # Checks them, in a dry run too.
    load_plugins(options.plugin or ())
    asked = Options.of(vars(options))
    if asked.races:
        _require_auto_seeds(study)
    with tempfile.TemporaryDirectory() as elsewhere:  # A dry run leaves nothing behind.
        design = designer(asked, Path(elsewhere) if options.dry_run else options.out, **choices)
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


def _require_auto_seeds(study: str) -> None:
    from gemnet.studies.kinds import REPORTS

    if not ((command := REPORTS[study].command) and command.takes_auto_seeds):
        raise InputError(
            f"--seeds auto is for studies that compare arms with none, and {study} does not. "
            "Give a number."
        )


def placement_of(options: SweepOptions) -> Placement:
    return Placement(
        out=options.out,
        tracking_uri=options.tracking_uri,
        address=options.address,
        storage=options.storage,
        cpus_per_trial=options.cpus_per_trial,
        gpus_per_trial=options.gpus_per_trial,
    )


def list_trials(design: Design, options: SweepOptions) -> None:
    done, earlier = set[str](), list[Result]()
    with suppress(NoRunsError):
        store = Store(options.out, options.tracking_uri, create=False)
        done, earlier = finished_evaluations(store), read_results(store)[0]
    entries = [trial.entry for trial in with_parents(design.trials())]
    axes = list(dict.fromkeys(name for entry in entries for name in entry.axes))
    labels = ("data", "encoder", "arm", "config", "seed")
    table = Table("key", *labels, *axes, "state", box=SIMPLE_HEAD, pad_edge=False, show_edge=False)
    for entry in entries:
        cells = [*attrgetter(*labels)(entry), *(entry.axes.get(name, "") for name in axes)]
        state = "done" if entry.evaluation_key in done else "to run"
        table.add_row(entry.trial_key, *map(str, cells), state)
    # At its full width, because a narrow terminal would cut the keys short.
    table.width = results.measure(table, options=results.options.update_width(10_000)).maximum
    results.print(table, "", crop=False)
    if design.has_controls:
        show("Then the best arm on dev, if it beats none, is trained with no names as a control.")
    missing = [entry for entry in entries if entry.evaluation_key not in done]
    if (trainings := len({entry.trial_key for entry in entries})) < len(entries):
        show(f"Trials with the same key share one training, so there are {trainings} in all.")
    results.print(f"{len(entries)} trials, {len(missing)} to run.")
    cores = 0 if options.address else psutil.cpu_count() or 1  # A cluster's are not known.
    if estimate := time_needed(missing, earlier, cores // options.cpus_per_trial):
        show(estimate)
    if design.races:
        results.print(f"These are the first round. Later ones go up to {SEED_CAP} seeds.")

"""`gemnet sweep ...`"""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from gemnet.cli.options import SweepOptions, with_sweep_options
from gemnet.core.errors import InputError

app = typer.Typer(help="Run a study as parallel trials.", no_args_is_help=True)


SpaceFile = Annotated[
    str | None, Option(metavar="FILE", help="Ranges in YAML, or paper or quick. [default: paper]")
]
Top = Annotated[int, Option(metavar="K", min=1, help="Searched configs to confirm over the seeds.")]


@app.command()
@with_sweep_options
def ablation(
    options: SweepOptions,
    tune: Annotated[
        int, Option(metavar="N", min=0, help="First search N trials for each encoder and arm.")
    ] = 0,
    space: SpaceFile = None,
    top: Top = 1,
) -> None:
    """Compare ways to use a gazetteer: encoders by arms (the paper's by default) by seeds.

    The best arm on dev is then trained with no names, as a control. A corpus with no test file is
    cross-validated, or if it is large, gives a part of itself as one.

    With no options, run the demo. Running a command again runs only what is missing.
    """
    if space and not tune:
        raise InputError("--space is for a search. Add --tune N, or leave it out.")
    from gemnet.cli.planning import run_sweep
    from gemnet.studies.ablation import ablation

    if tune:
        from gemnet.cli.searching import run_tuned

        run_tuned("ablation", partial(ablation, is_tuned=True), options, space, tune, top)
    else:
        run_sweep("ablation", ablation, options)


@app.command()
@with_sweep_options
def search(
    options: SweepOptions,
    trials: Annotated[
        int,
        Option(metavar="N", min=1, help="Trials for each encoder and arm. Raise it to continue."),
    ] = 20,
    space: SpaceFile = None,
    top: Top = 3,
) -> None:
    """Search on dev for the best settings of each encoder and arm (moe-2stage by default).

    The best few are confirmed over the seeds, beside the settings that you gave.
    """
    from gemnet.cli.searching import run_tuned
    from gemnet.studies.search.study import SEARCH, design_search

    run_tuned(SEARCH, design_search, options, space, trials, top)


@app.command()
@with_sweep_options
def lists(
    options: SweepOptions,
    list_: Annotated[
        list[str] | None,
        Option(
            "--list",
            metavar="[NAME=]PATH",
            help="A list to compare. Repeatable. Files with the same NAME make one list.",
        ),
    ] = None,
) -> None:
    """Compare lists of names with each other and with none (in moe-2stage by default).

    Several --gazetteer files are sources: they are tried together, and without each one.
    """
    from gemnet.cli.planning import run_sweep
    from gemnet.studies.lists import design_lists

    run_sweep("lists", design_lists, options, lists=list_ or ())


@app.command()
@with_sweep_options
def coverage(
    options: SweepOptions,
    train_coverage: Annotated[
        list[float] | None,
        Option(metavar="PERCENT", help="Repeatable. [default: 5, 10, 20, 30, 50, 75, 90, 95]"),
    ] = None,
    dynamic: Annotated[
        bool, Option("--dynamic", help="Hide matches anew in each batch, not names once for all.")
    ] = False,
) -> None:
    """Train and test with oracle gazetteers of each coverage (moe-2stage by default).

    Each training is scored at all the coverages, and with your own gazetteer.
    """
    from gemnet.cli.planning import run_sweep
    from gemnet.studies.coverage.study import coverage_grid

    run_sweep("coverage", coverage_grid, options, percents=train_coverage or (), dynamic=dynamic)


@app.command()
@with_sweep_options
def low_resource(
    options: SweepOptions,
    train_percent: Annotated[
        list[float] | None,
        Option(
            metavar="PERCENT", help="The share to train on. Repeatable. [default: 5, 10, 20, 100]"
        ),
    ] = None,
) -> None:
    """Train on nested subsets of the training sentences (none and moe-2stage by default)."""
    from gemnet.cli.planning import run_sweep
    from gemnet.studies.low_resource import low_resource

    run_sweep("low-resource", low_resource, options, percents=train_percent or ())


@app.command()
@with_sweep_options
def benchmarks(options: SweepOptions) -> None:
    """Compare none with moe-2stage on uncased WNUT17, CoNLL03 or OntoNotes, given as --data.

    The default encoder is the preset's transformer alone.
    """
    from gemnet.cli.planning import run_sweep
    from gemnet.studies.ablation import benchmarks

    run_sweep("benchmarks", benchmarks, options)


@app.command()
@with_sweep_options
def transfer(
    options: SweepOptions,
    target: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="A corpus folder or a labelled file to score on. Repeatable."),
    ] = None,
) -> None:
    """Train on --data, and score mention detection on each --target, whatever its labels.

    The defaults are the preset's transformer, with none and, given a gazetteer, moe-2stage.
    """
    from gemnet.cli.planning import run_sweep
    from gemnet.studies.transfer import transfer

    run_sweep("transfer", transfer, options, targets=target or ())

"""The subcommands of `gemnet sweep`, one for each study."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from gemnet.cli.options import SweepOptions, with_sweep_options
from gemnet.core.errors import InputError

app = typer.Typer(
    help="Train and compare models in parallel. Start with ablation.", no_args_is_help=True
)


SpaceFile = Annotated[
    str | None,
    Option(
        metavar="FILE", help="The ranges to search: paper, quick or a YAML file. [default: paper]"
    ),
]
Top = Annotated[
    int,
    Option(
        metavar="K", min=1, help="How many of the search's best configs to retrain with every seed."
    ),
]


@app.command()
@with_sweep_options
def ablation(
    options: SweepOptions,
    tune: Annotated[
        int, Option(metavar="N", min=0, help="First tune each encoder and arm with N trials.")
    ] = 0,
    space: SpaceFile = None,
    top: Top = 1,
) -> None:
    """Test whether a gazetteer helps, and how best to use it.

    One model is trained for each encoder, arm and seed. An arm is one way to use the gazetteer, and
    the default is all of the paper's arms. The best arm on dev is then trained with no names, as a
    control. A corpus with no test file is cross-validated, or if it is large, a part is held out.

    With no options, this runs a demo. Repeating a command trains only what is missing.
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
    """Search for the best hyperparameters on dev.

    Each encoder and arm (moe-2stage by default) gets its own search. The best few configs, and the
    one that you started from, are then trained with every seed.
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
            help="A gazetteer to compare. Repeatable. Files with the same NAME form one gazetteer.",
        ),
    ] = None,
) -> None:
    """Compare gazetteers with each other, and with having none.

    Give each as --list. Or give several --gazetteer files, which are tried together and then with
    each one left out. The default arm is moe-2stage.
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
        Option(
            metavar="PERCENT",
            help="A coverage to train at. Repeatable. [default: 5, 10, 20, 30, 50, 75, 90, 95]",
        ),
    ] = None,
    dynamic: Annotated[
        bool,
        Option(
            "--dynamic",
            help="Reach the coverage by hiding random matches in each batch, not by removing "
            "names.",
        ),
    ] = False,
) -> None:
    """Test how F1 depends on the gazetteer's coverage.

    Coverage is the share of gold entities that a gazetteer holds. Gold names are added or removed
    to reach it, so the scores are an upper bound. Each model (moe-2stage by default) is trained at
    one coverage, and scored at all of them and with your own gazetteer.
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
            metavar="PERCENT",
            help="The share of the training set to use. Repeatable. [default: 5, 10, 20, 100]",
        ),
    ] = None,
) -> None:
    """Test how much the gazetteer helps with less training data.

    The arms (none and moe-2stage by default) train on nested subsets of the training sentences.
    """
    from gemnet.cli.planning import run_sweep
    from gemnet.studies.low_resource import low_resource

    run_sweep("low-resource", low_resource, options, percents=train_percent or ())


@app.command()
@with_sweep_options
def benchmarks(options: SweepOptions) -> None:
    """Test the gazetteer on WNUT17, CoNLL03 or OntoNotes.

    Give the corpus as --data. It is lower-cased, as in the paper. The defaults are the arms none
    and moe-2stage, and the preset's transformer.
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
    """Train on one corpus, and test on others.

    Each --target is scored on mention detection, which ignores types, so its labels may differ.
    The defaults are the preset's transformer, with none and, given a gazetteer, moe-2stage.
    """
    from gemnet.cli.planning import run_sweep
    from gemnet.studies.transfer import transfer

    run_sweep("transfer", transfer, options, targets=target or ())

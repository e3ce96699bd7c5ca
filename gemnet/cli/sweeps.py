"""`gemnet sweep ...`"""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from gemnet.cli.options import SweepOptions, with_sweep_options
from gemnet.config.arms import PAPER_ARMS, ROBUST
from gemnet.config.variants import CHOICES, JOINED
from gemnet.errors import InputError, unknown

app = typer.Typer(help="Run a study as parallel trials.", no_args_is_help=True)

GEMNET = "moe-2stage"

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

    With no options, run the demo. Running a command again runs only what is missing.
    """
    if space and not tune:
        raise InputError("--space is for a search. Add --tune N, or leave it out.")
    from gemnet.cli.listing import list_searches, list_trials
    from gemnet.cli.running import designing, running
    from gemnet.studies.search import plan_search, run_search
    from gemnet.tracking.manifest import ABLATION

    with designing(options, _and_robust(options, *PAPER_ARMS)) as design:
        plan = plan_search(design, space or "paper", tune, top) if tune else None
        if options.dry_run:
            list_searches(plan) if plan else list_trials(design.trials(), options)
            return
        with running(design, options) as run:
            if plan:
                design = replace(design, cells=run_search(plan, run.engine))
            run.study(ABLATION, design)


@app.command()
@with_sweep_options
def search(
    options: SweepOptions,
    trials: Annotated[
        int, Option(metavar="N", min=1, help="For each encoder and arm. Raise it to go on.")
    ] = 20,
    space: SpaceFile = None,
    top: Top = 3,
) -> None:
    """Search on dev for the best settings of each encoder and arm (moe-2stage by default).

    The best few are confirmed over the seeds, beside the settings that you gave.
    """
    from gemnet.cli.listing import list_searches
    from gemnet.cli.running import designing, running
    from gemnet.studies.search import plan_search, run_search

    with designing(options, _and_robust(options, GEMNET)) as design:
        plan = plan_search(design, space or "paper", trials, top)
        if options.dry_run:
            list_searches(plan)
            return
        with running(design, options) as run:
            run_search(plan, run.engine)
            run.shown_searches = {target.key for target in plan.targets}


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
    from gemnet.cli.running import run_sweep
    from gemnet.studies.coverage import coverage_grid
    from gemnet.tracking.manifest import COVERAGE

    percents = train_coverage or ()
    run_sweep(COVERAGE, options, [GEMNET], lambda d, _: coverage_grid(d, percents, dynamic))


@app.command()
@with_sweep_options
def low_resource(
    options: SweepOptions,
    train_percent: Annotated[
        list[float] | None,
        Option(metavar="PERCENT", help="Of the sentences. Repeatable. [default: 5, 10, 20, 100]"),
    ] = None,
) -> None:
    """Train on nested subsets of the training sentences (none and moe-2stage by default)."""
    from gemnet.cli.running import run_sweep
    from gemnet.studies.low_resource import low_resource as subsets
    from gemnet.tracking.manifest import LOW_RESOURCE

    percents = train_percent or ()
    arms = _and_robust(options, "none", GEMNET)
    run_sweep(LOW_RESOURCE, options, arms, lambda d, _: subsets(d, percents))


@app.command()
@with_sweep_options
def benchmarks(options: SweepOptions) -> None:
    """Compare none with moe-2stage on uncased WNUT17, CoNLL03 or OntoNotes, given as --data.

    The default encoder is the preset's transformer alone.
    """
    from gemnet.cli.running import run_sweep, with_transformer
    from gemnet.tracking.manifest import BENCHMARKS

    run_sweep(BENCHMARKS, with_transformer(options), _and_robust(options, "none", GEMNET))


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
    if options.data and not target:
        raise InputError("transfer needs --target, a corpus folder or a labelled file to score on.")
    from gemnet.cli.running import run_sweep, with_transformer
    from gemnet.studies.transfer import transfer as on_targets
    from gemnet.tracking.manifest import TRANSFER

    has_names = options.gazetteer or not options.data
    arms = _and_robust(options, "none", *([GEMNET] if has_names else []))
    run_sweep(
        TRANSFER, with_transformer(options), arms, lambda d, out: on_targets(d, target or (), out)
    )


@app.command()
@with_sweep_options
def ace(
    options: SweepOptions,
    variant: Annotated[
        list[str] | None,
        Option(metavar="NAME", help=f"{', '.join(CHOICES)}. Repeatable. [default: all]"),
    ] = None,
) -> None:
    """Fine-tune each --encoder, and search for the best concatenation of embeddings (ACE).

    The candidates are those encoders, each --embedding, word vectors and a character CNN.
    Given a gazetteer, joined trains each --arm (moe-2stage by default) and none on the choice.
    """
    asked = [name.lower() for name in variant or ()]
    for name in asked:
        if name not in CHOICES:
            raise InputError(f"--variant: {unknown('variant', name, CHOICES)}")
    has_names = bool(options.gazetteer or not options.data)
    variants = [name for name in CHOICES if name in (asked or CHOICES)]
    if not (asked or has_names or options.arm):
        variants.remove(JOINED)
    if options.arm and JOINED not in variants:
        raise InputError("--arm is for the variant joined. Add --variant joined, or leave it out.")
    from gemnet.cli.running import run_sweep, with_transformer
    from gemnet.studies.ace import PAPER_TRANSFORMERS
    from gemnet.studies.ace import ace as with_variants
    from gemnet.tracking.manifest import ACE

    encoders = with_transformer(options).encoder or []
    if options.data and not options.encoder and options.preset.lower() == "paper":
        encoders = PAPER_TRANSFORMERS
    tuned = [f"tuned={name}" for name in encoders if name.lower() != "bilstm"]
    joined = options.arm or _and_robust(options, GEMNET)
    options = replace(
        options,
        encoder=["bilstm"],
        embedding=[*tuned, *(options.embedding or ())],
        arm=[
            "none",
            *(joined if JOINED in variants else ()),
        ],
    )
    run_sweep(ACE, options, (), lambda design, _: with_variants(design, variants))


def _and_robust(options: SweepOptions, *arms: str) -> list[str]:
    return [*arms, ROBUST] if options.unlabelled else list(arms)

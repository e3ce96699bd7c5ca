"""`gemnet sweep ...`"""

from dataclasses import replace
from typing import Annotated

import typer
from typer import Option

from gemnet.cli.options import SweepOptions, with_sweep_options
from gemnet.config.arms import ARMS
from gemnet.errors import InputError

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
    """Compare ways to use a gazetteer: encoders by arms (all by default) by seeds.

    With no options, run the demo. Running a command again runs only what is missing.
    """
    if space and not tune:
        raise InputError("--space is for a search. Add --tune N, or leave it out.")
    from gemnet.cli.listing import list_searches, list_trials
    from gemnet.cli.running import designing, running
    from gemnet.studies.ablation import STUDY, run_ablation
    from gemnet.studies.search import plan_search, run_search

    with designing(options, default_arms=list(ARMS)) as design:
        plan = plan_search(design, space or "paper", tune, top) if tune else None
        if options.dry_run:
            list_searches(plan) if plan else list_trials(design.trials(), options)
            return
        with running(design, options) as run:
            if plan:
                design = replace(design, cells=run_search(plan, run.engine))
            trials = run_ablation(design, run.engine)
            run.shown_trials = {(STUDY, trial.entry.evaluation_key) for trial in trials}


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

    with designing(options, default_arms=["moe-2stage"]) as design:
        plan = plan_search(design, space or "paper", trials, top)
        if options.dry_run:
            list_searches(plan)
            return
        with running(design, options) as run:
            run_search(plan, run.engine)
            run.shown_searches = {target.key for target in plan.targets}

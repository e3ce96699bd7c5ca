"""`gemnet sweep ...`"""

import typer

from gemnet.cli.options import SweepOptions, with_sweep_options
from gemnet.config.arms import ARMS

app = typer.Typer(help="Run a study as parallel trials.", no_args_is_help=True)


@app.command()
@with_sweep_options
def ablation(options: SweepOptions) -> None:
    """Compare ways to use a gazetteer: encoders by arms (all by default) by seeds.

    With no options, run the demo. Running a command again runs only what is missing.
    """
    from gemnet.cli.running import designing, list_trials, running
    from gemnet.studies.ablation import STUDY, run_ablation

    with designing(options, default_arms=list(ARMS)) as design:
        if options.dry_run:
            list_trials(design.trials(), options)
            return
        with running(design, options) as run:
            run.show(STUDY, run_ablation(design, run.engine))

"""The hyperparameter search of `gemnet sweep search` and of `gemnet sweep ablation --tune`."""

from dataclasses import replace

from gemnet.cli.options import SweepOptions
from gemnet.cli.output import results, show
from gemnet.cli.planning import Designer, designing
from gemnet.cli.running import running
from gemnet.config.space import describe
from gemnet.report.terminal import print_table
from gemnet.studies.search.study import SEARCH, SearchPlan, plan_search, run_search


def run_tuned(
    study: str, designer: Designer, options: SweepOptions, space: str | None, trials: int, top: int
) -> None:
    """Search for each cell's best settings, then run the study with them, unless it is a search."""
    with designing(study, designer, options) as design:
        plan = plan_search(design, space or "paper", trials, top)
        if options.dry_run:
            _list_searches(plan)
            return
        with running(design, options) as run:
            tuned, attempts = run_search(plan, run.engine)
            run.show(SEARCH, attempts)
            if study != SEARCH:
                run.study(study, replace(design, cells=tuned))


def _list_searches(plan: SearchPlan) -> None:
    for target in plan.targets:
        results.print(f"{target.cell.corpus.name} {target}", style="bold")
        ranges = target.space.items()
        print_table([{"setting": name, "range": describe(r)} for name, r in ranges], results)
    show(
        f"Each search above has {plan.budget} trials. Its best {plan.top} configs and the starting "
        f"one are then trained with {len(plan.seeds)} seed(s)."
    )

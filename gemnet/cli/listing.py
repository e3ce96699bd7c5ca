"""`--dry-run`"""

from collections.abc import Sequence
from contextlib import suppress

from gemnet.cli.options import SweepOptions
from gemnet.cli.output import results
from gemnet.config.space import describe
from gemnet.core.errors import InputError
from gemnet.report.terminal import print_table
from gemnet.studies.search.study import SearchPlan
from gemnet.sweep.trial import Trial, with_parents
from gemnet.tracking.results import finished_evaluations
from gemnet.tracking.store import Store


def list_trials(trials: Sequence[Trial], options: SweepOptions) -> None:
    done: set[str] = set()
    if options.tracking_uri or (options.out / "mlflow.db").exists():
        with suppress(InputError):  # A store with no runs yet.
            done = finished_evaluations(Store(options.out, options.tracking_uri, create=False))
    has_targets = any(trial.entry.is_foreign for trial in trials)
    rows = [
        {
            "key": entry.trial_key,
            **entry.model_dump(include={"data", "encoder", "arm", "config", "seed"}),
            **({"target": entry.axes.get("target")} if has_targets else {}),
            "state": "done" if entry.evaluation_key in done else "to run",
        }
        for entry in (trial.entry for trial in with_parents(trials))
    ]
    print_table(rows, results)
    results.print(f"{len(rows)} trials, {sum(row['state'] != 'done' for row in rows)} to run.")


def list_searches(plan: SearchPlan) -> None:
    for target in plan.targets:
        cell = target.cell
        results.print(f"{cell.corpus.name} {cell.encoder.name} {cell.arm}", style="bold")
        ranges = target.space.items()
        print_table([{"setting": name, "range": describe(r)} for name, r in ranges], results)
    results.print(
        f"For each of these {len(plan.targets)}: {plan.budget} trials, then the best {plan.top} "
        f"and the starting config with {len(plan.seeds)} seed(s).",
        soft_wrap=True,
    )

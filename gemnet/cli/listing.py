"""`--dry-run`"""

from contextlib import suppress

import psutil

from gemnet.cli.options import SweepOptions
from gemnet.cli.output import results
from gemnet.config.space import describe
from gemnet.evaluation.racing import SEED_CAP
from gemnet.report.terminal import print_table
from gemnet.studies.design import Design
from gemnet.studies.search.study import SearchPlan
from gemnet.sweep.budget import time_needed
from gemnet.sweep.trial import with_parents
from gemnet.tracking.results import Result, finished_evaluations, read_results
from gemnet.tracking.store import NoRunsError, Store


def list_trials(design: Design, options: SweepOptions) -> None:
    done, earlier = set[str](), list[Result]()
    if options.tracking_uri or (options.out / "mlflow.db").exists():
        with suppress(NoRunsError):
            store = Store(options.out, options.tracking_uri, create=False)
            done, earlier = finished_evaluations(store), read_results(store)[0]
    entries = [trial.entry for trial in with_parents(design.trials())]
    axes = list(dict.fromkeys(name for entry in entries for name in entry.axes))
    rows = [
        {
            "key": entry.trial_key,
            **entry.model_dump(include={"data", "encoder", "arm", "config", "seed"}),
            **{name: entry.axes.get(name) for name in axes},
            "state": "done" if entry.evaluation_key in done else "to run",
        }
        for entry in entries
    ]
    print_table(rows, results)
    if design.has_controls:
        results.print("If an arm beats none on dev, its control is trained after these.")
    missing = [entry for entry in entries if entry.evaluation_key not in done]
    results.print(f"{len(rows)} trials, {len(missing)} to run.")
    cores = 0 if options.address else psutil.cpu_count() or 1  # A cluster's are not known.
    if estimate := time_needed(missing, earlier, cores // options.cpus_per_trial):
        results.print(estimate, soft_wrap=True)
    if design.races:
        results.print(f"These are the first round. Later ones go up to {SEED_CAP} seeds.")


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

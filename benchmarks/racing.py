"""What `--seeds auto` saves on a stored grid of one corpus, in many orders of its seeds.

python -m benchmarks.racing OUT
"""

from pathlib import Path

import numpy as np
import typer

from benchmarks.intervals import Counts, race
from gemnet.config.arms import BASELINE
from gemnet.evaluation.significance import f1_of
from gemnet.report.tables import read_record
from gemnet.report.tallies import tally
from gemnet.studies.kinds import REPORTS
from gemnet.tracking.store import Store


def main(out: Path, orders: int = 200) -> None:
    record = read_record(Store(out, None, create=False), out, REPORTS)
    models = [model for model in record.finished if not model.entry.control_of]
    runs = {m.entry.arm: sorted(m.finished, key=lambda r: r.entry.seed) for m in models}
    size, profile = min(map(len, runs.values())), record.profile_of(record.finished[0])
    tallies = {arm: [tally(record, run, profile) for run in runs[arm][:size]] for arm in runs}
    dev, test = (
        {arm: np.array([seed.groups[name] for seed in tallies[arm]]) for arm in runs}
        for name in ("dev", "test")
    )
    seconds = {m.entry.arm: np.mean([t.seconds for t in m.trainings]) for m in models}
    test_f1 = {arm: f1_of(counts.sum(axis=1)).mean() for arm, counts in test.items()}

    def chosen(counts: Counts) -> str:
        return max(counts, key=lambda arm: f1_of(counts[arm].sum(axis=1)).mean())

    shares, losses, verdicts = [], [], []
    for order in map(np.random.default_rng(0).permutation, [size] * orders):
        seeds, standing, _ = race({arm: counts[order] for arm, counts in dev.items()})
        shares.append(sum(seconds[a] * seeds[a] for a in dev) / size / sum(seconds.values()))
        arm = chosen({a: dev[a][order[: seeds[a]]] for a in (BASELINE, standing.leader)})
        losses.append(test_f1[chosen(dev)] - test_f1[arm])
        verdicts.append(standing.verdict)
    print(
        f"{len(runs)} arms x {size} seeds, whose choice is {chosen(dev)}; {orders} orders\n"
        f"share of the training time: mean {np.mean(shares):.0%}, "
        f"at most half in {np.mean(np.array(shares) <= 0.5):.0%} of orders\n"
        f"test F1 below the grid's choice: mean {np.mean(losses):.2f}, worst {max(losses):.2f}, "
        f"within 0.5 in {np.mean(np.array(losses) <= 0.5):.0%} of orders\n"
        + ", ".join(f"{v}: {verdicts.count(v) / orders:.0%}" for v in sorted(set(verdicts)))
    )


if __name__ == "__main__":
    typer.run(main)

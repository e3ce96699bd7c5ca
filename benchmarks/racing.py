"""What `--seeds auto` saves, and whether its verdicts can be trusted.

python -m benchmarks.racing replay OUT    a stored grid of one corpus, in many orders of its seeds
python -m benchmarks.racing simulate      arms that are all as good as none
"""

from collections.abc import Mapping
from itertools import product
from pathlib import Path

import numpy as np
import typer

from gemnet.evaluation.racing import FIRST_SEEDS, SEED_CAP, next_round, standing_of
from gemnet.evaluation.significance import f1_of, paired_interval
from gemnet.report.record import BASELINE
from gemnet.report.tables import read_record
from gemnet.report.tallies import tally
from gemnet.studies.kinds import REPORTS
from gemnet.tracking.store import Store

app = typer.Typer(add_completion=False)

Counts = Mapping[str, np.ndarray]
"""By arm, [seeds, groups of sentences, 3]."""


def race(dev: Counts) -> tuple[dict[str, int], str]:
    """Each arm's seeds and the last verdict. It also ends when the stored seeds do."""
    seeds = dict.fromkeys(dev, FIRST_SEEDS)
    while True:
        arms = {name: dev[name][:count] for name, count in seeds.items()}
        standing = standing_of(arms.pop(BASELINE), arms, len(arms))
        more = next_round(standing, seeds, [BASELINE])
        if not more or max(more.values()) > len(dev[BASELINE]):
            return seeds, standing.verdict
        seeds |= more


@app.command()
def replay(out: Path, orders: int = 200) -> None:
    record = read_record(Store(out, None, create=False), out, REPORTS)
    runs = {m.entry.arm: sorted(m.finished, key=lambda r: r.entry.seed) for m in record.finished}
    size, profile = min(map(len, runs.values())), record.profile_of(record.finished[0])
    tallies = {arm: [tally(record, run, profile) for run in runs[arm][:size]] for arm in runs}
    dev, test = (
        {arm: np.array([seed.groups[name] for seed in tallies[arm]]) for arm in runs}
        for name in ("dev", "test")
    )
    seconds = {m.entry.arm: np.mean([t.seconds for t in m.trainings]) for m in record.finished}
    test_f1 = {arm: f1_of(counts.sum(axis=1)).mean() for arm, counts in test.items()}

    def chosen(counts: Counts) -> str:
        return max(counts, key=lambda arm: f1_of(counts[arm].sum(axis=1)).mean())

    shares, losses, verdicts = [], [], []
    for order in map(np.random.default_rng(0).permutation, [size] * orders):
        seeds, verdict = race({arm: counts[order] for arm, counts in dev.items()})
        shares.append(sum(seconds[a] * seeds[a] for a in seeds) / size / sum(seconds.values()))
        arm = chosen({a: dev[a][order[: seeds[a]]] for a in seeds})
        losses.append(test_f1[chosen(dev)] - test_f1[arm])
        verdicts.append(verdict)
    print(
        f"{len(runs)} arms x {size} seeds, whose choice is {chosen(dev)}; {orders} orders\n"
        f"share of the training time: mean {np.mean(shares):.0%}, "
        f"at most half in {np.mean(np.array(shares) <= 0.5):.0%} of orders\n"
        f"test F1 below the grid's choice: mean {np.mean(losses):.2f}, worst {max(losses):.2f}, "
        f"within 0.5 in {np.mean(np.array(losses) <= 0.5):.0%} of orders\n"
        + ", ".join(f"{v}: {verdicts.count(v) / orders:.0%}" for v in sorted(set(verdicts)))
    )


def drawn(
    rng: np.random.Generator, edges: Mapping[str, float], of_seeds: float, of_sentences: float
) -> tuple[Counts, Counts]:
    """Dev's counts and test's. A lucky seed is as lucky on both, which is the worst case."""
    luck = {arm: edge + rng.normal(0, of_seeds, (SEED_CAP, 1)) for arm, edge in edges.items()}

    def counts(groups: int = 50) -> Counts:
        gold, ease = rng.integers(10, 30, groups), rng.normal(1, 0.5, groups)
        logits = {arm: ease + luck[arm] + rng.normal(0, of_sentences, groups) for arm in edges}
        right = {arm: rng.binomial(gold, 1 / (1 + np.exp(-logits[arm]))) for arm in edges}
        return {arm: np.stack(np.broadcast_arrays(right[arm], gold, gold), -1) for arm in edges}

    return counts(), counts()


def wrong_verdicts(dev: Counts, test: Counts) -> tuple[bool, bool]:
    """Whether the report would call any arm better than none, and any better or worse."""
    seeds, _ = race(dev)
    intervals = [
        paired_interval(test[arm][:count], test[BASELINE][:count], len(seeds) - 1)
        for arm, count in seeds.items()
        if arm != BASELINE
    ]
    return any(i.low > 0 for i in intervals), any(i.excludes_zero for i in intervals)


@app.command()
def simulate(races: int = 2_000) -> None:
    print("arms, spread of seeds and of sentences (logits): any false better, any false verdict")
    for arms, spreads in product((1, 6), [(0.2, 0), (0.1, 0.3), (0, 0.3)]):
        rng, edges = np.random.default_rng(0), dict.fromkeys([BASELINE, *map(str, range(arms))], 0)
        wrong = np.mean([wrong_verdicts(*drawn(rng, edges, *spreads)) for _ in range(races)], 0)
        print(f"{arms}, {spreads}: {wrong[0]:.1%}, {wrong[1]:.1%}")


if __name__ == "__main__":
    app()

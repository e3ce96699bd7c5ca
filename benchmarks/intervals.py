"""Whether the report's verdicts can be trusted, on simulated sweeps: python -m benchmarks.intervals

Each sweep goes as a real one does: dev chooses an arm, that arm gets a control, and the gains on
test are measured from the better on dev of `none` and the control.
"""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import typer
from scipy.special import expit, logit

from gemnet.config.arms import BASELINE, CONTROL
from gemnet.evaluation.racing import (
    FEWEST_SEEDS,
    FIRST_SEEDS,
    SEED_CAP,
    Standing,
    next_round,
    standing_of,
)
from gemnet.evaluation.significance import Interval, SeedNoise, difference, f1_of, grouped

Counts = Mapping[str, np.ndarray]
"""By arm, [seeds, groups of texts, 3]."""


@dataclass(frozen=True)
class World:
    """How simulated arms behave. Spreads are standard deviations, in points of F1."""

    arms: int = 6
    seeds: int | None = 3
    """None is `--seeds auto`."""
    of_seeds: float = 0.5
    """Between an arm's trainings. A lucky seed is as lucky on dev as on test: the worst case."""
    of_texts: float = 5
    """Between arms on one text."""
    erratic: float = 1
    """How many times more the first arm's seeds spread."""
    texts: int = 100
    most_repeats: int = 1
    """The text of rank r occurs this often divided by r, and at least once."""
    gain: float = 0
    """What the list truly adds to every arm."""
    of_network: float = 0
    """What every arm and the control gain over `none` without any list."""


def drawn(rng: np.random.Generator, world: World) -> tuple[Counts, Counts]:
    """Dev's counts and test's, around 80 F1 with about 14 entities in each text."""
    edges = {str(arm): world.of_network + world.gain for arm in range(world.arms)}
    edges |= {BASELINE: 0, CONTROL: world.of_network}
    spreads = {arm: world.of_seeds * (world.erratic if arm == "0" else 1) for arm in edges}
    skills = {arm: rng.normal(edges[arm], spreads[arm], (SEED_CAP, 1)) for arm in edges}
    repeats = np.maximum(1, world.most_repeats // np.arange(1, world.texts + 1))
    text_of = np.repeat(np.arange(world.texts), repeats)

    def counts() -> Counts:
        gold, found = rng.integers(8, 21, world.texts), {}
        ease = 100 * expit(logit(0.8) + rng.normal(0, 0.3, world.texts))
        for arm, skill in skills.items():
            chance = (ease + skill + rng.normal(0, world.of_texts, world.texts)) / 100
            right = rng.binomial(gold, chance.clip(0, 1))[: world.seeds]
            rows = np.stack(np.broadcast_arrays(right, gold, gold), -1)
            groups = grouped(
                np.hstack(list(rows[:, text_of])), text_of
            )  # All the seeds in one call.
            found[arm] = np.array(np.hsplit(groups, len(rows)))
        return found

    return counts(), counts()


def race(dev: Counts) -> tuple[dict[str, int], Standing, int]:
    """Return each model's seeds under `--seeds auto`, the last standing, and the trials trained.

    The race ends early if `dev` runs out of seeds. If `dev` has a control, that stands for each
    arm's, so a new leader trains its seeds again.
    """
    arms = [name for name in dev if name not in (BASELINE, CONTROL)]
    seeds, of_control = {BASELINE: FEWEST_SEEDS} | dict.fromkeys(arms, FIRST_SEEDS), Counter[str]()
    while True:
        ran = {name: dev[name][:count] for name, count in seeds.items()}
        controls = {arm: dev[CONTROL][:count] for arm, count in of_control.items()}
        standing = standing_of(
            ran.pop(BASELINE), ran, len(arms), controls if CONTROL in dev else None
        )
        with_control = seeds | {CONTROL: of_control[standing.leader]}
        more = next_round(standing, with_control)
        if not more or max(more.values()) > len(dev[BASELINE]):
            return with_control, standing, sum(seeds.values()) + of_control.total()
        if CONTROL in more:
            of_control[standing.leader] = more.pop(CONTROL)
        seeds |= more


class Outcome(NamedTuple):
    is_yes: bool
    intervals: list[Interval]
    """On test, of each arm that gets one."""
    trials: int


def sweep(rng: np.random.Generator, world: World) -> Outcome:
    """Simulate a sweep and its report."""
    dev, test = drawn(rng, world)
    arms = [str(arm) for arm in range(world.arms)]

    def dev_f1(arm: str) -> float:
        return float(f1_of(dev[arm][: seeds[arm]].sum(axis=1)).mean())

    if world.seeds:
        seeds = dict.fromkeys([BASELINE, *arms], world.seeds)
        chosen = max(arms, key=dev_f1)
        seeds[CONTROL] = world.seeds if dev_f1(chosen) > dev_f1(BASELINE) else 0
        trials = sum(seeds.values())
    else:
        seeds, standing, trials = race(dev)
        chosen = standing.leader
    baseline = max(BASELINE, CONTROL, key=dev_f1) if seeds[CONTROL] else BASELINE
    ran = {arm: test[arm][:count] for arm, count in seeds.items()}
    noise, judged = SeedNoise.of(ran.values()), [arm for arm in arms if seeds[arm] > 1]
    intervals = {a: difference(ran[a], ran[baseline], noise).interval(len(arms)) for a in judged}
    is_yes = intervals[chosen].low > 0 and dev_f1(chosen) > dev_f1(baseline)
    return Outcome(is_yes, list(intervals.values()), trials)


CASES = {
    "plain": World(),
    "one arm": World(arms=1),
    "noisy seeds": World(of_seeds=2),
    "noisy seeds, one arm": World(of_seeds=2, arms=1),
    "one erratic arm": World(erratic=6),
    "seeds that agree": World(of_seeds=0, of_texts=10),
    "repeated texts": World(most_repeats=20),
    "few texts": World(texts=20),
    "a network worth 3 points": World(of_network=3),
}


def main(sweeps: int = 1_000, only_auto: bool = False) -> None:
    headers = "False yes | Any false better | Any false verdict | Finds +3 | Margin | Trials"
    print(f"| Case | Seeds | {headers} |\n{'|---' * 8}|")
    for name, case in CASES.items():
        for seeds in [None] if only_auto else [2, 3, None]:
            rng, world = np.random.default_rng(0), replace(case, seeds=seeds)
            equal = [sweep(rng, world) for _ in range(sweeps)]
            gaining = [sweep(rng, replace(world, gain=3)) for _ in range(sweeps // 4)]
            shares = [
                np.mean([one.is_yes for one in equal]),
                np.mean([any(gain.low > 0 for gain in one.intervals) for one in equal]),
                np.mean([any(gain.excludes_zero for gain in one.intervals) for one in equal]),
                np.mean([one.is_yes for one in gaining]),
            ]
            margin = np.median([(g.high - g.low) / 2 for one in equal for g in one.intervals])
            trials = np.mean([one.trials for one in equal + gaining])
            cells = [name, str(seeds or "auto"), *(f"{share:.1%}" for share in shares)]
            print(f"| {' | '.join(cells)} | ±{margin:.1f} | {trials:.0f} |", flush=True)


if __name__ == "__main__":
    typer.run(main)

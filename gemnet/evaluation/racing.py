"""Deciding from dev which models need another seed, for `--seeds auto`.

Two questions are settled in turn. First, could another arm overtake the leader on these sentences?
Only the variation between seeds matters for that. Second, what does the leader gain over the better
of `none` and its control? That is the report's question. It is a claim about other sentences too,
so it uses the whole confidence interval.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from gemnet.config.arms import BASELINE, CONTROL
from gemnet.evaluation.significance import NEGLIGIBLE, Difference, SeedNoise, difference, f1_of

FIRST_SEEDS, FEWEST_SEEDS, SEED_CAP = 1, 3, 10
MARGIN = 0.5
"""An arm gets no more seeds to show that it passes the leader by fewer points of dev F1."""
SURE = 0.9
"""How sure it must be that an arm would not pass the leader by MARGIN, before it is dropped."""
LOOKS = 3
"""How many tests the rounds count as in Bonferroni's correction. They share most of their seeds."""
NARROWING = 0.04
"""The share by which one more trial must narrow the interval of an open gain, to be worth it."""

Verdict = Literal["settled", "needs seeds", "stays open"]


@dataclass(frozen=True)
class Standing:
    """The state of a race after a round."""

    leader: str
    rivals: list[str]
    """The arms that may yet pass the leader by more than MARGIN."""
    behind: list[str]
    """The other arms that have fewer seeds than the leader."""
    baseline: str
    """What the leader's gain is measured from: BASELINE or CONTROL."""
    verdict: Verdict


def standing_of(
    none: np.ndarray,
    arms: Mapping[str, np.ndarray],
    comparisons: int,
    controls: Mapping[str, np.ndarray] | None = None,
) -> Standing:
    """Judge the arms so far. Each array is [seeds, groups of texts, 3].

    `controls` has the controls so far, by arm. It is None in a study that trains no control.

    The leader is the best of the arms with the most seeds. An arm with fewer may be ahead by luck,
    and each change of leader costs a new control.
    """
    scores = {name: _scores(counts) for name, counts in arms.items()}
    seeds = {name: min(len(counts), SEED_CAP) for name, counts in arms.items()}
    leader = max(arms, key=lambda name: (seeds[name], scores[name].mean()))
    others = [name for name in arms if name != leader]
    if min(len(none), seeds[leader]) < FEWEST_SEEDS:
        return Standing(leader, others, [], BASELINE, "needs seeds")
    noise, best = SeedNoise.of([none, *arms.values()]), max(none, arms[leader], key=_mean)
    rivals = [name for name in others if _reach(scores[name], _scores(best), noise) > MARGIN]
    behind = [name for name in others if name not in rivals and seeds[name] < seeds[leader]]
    baselines = {BASELINE: none}
    if controls is not None and (leader in controls or best is not none):
        if len(controls.get(leader, ())) < FEWEST_SEEDS:
            return Standing(leader, rivals, behind, CONTROL, "needs seeds")
        baselines[CONTROL] = controls[leader]
    baseline = max(baselines, key=lambda name: _mean(baselines[name]))
    noise = SeedNoise.of([*baselines.values(), *arms.values()])
    gain = difference(arms[leader], baselines[baseline], noise)
    return Standing(leader, rivals, behind, baseline, _verdict(gain, comparisons))


def _scores(counts: np.ndarray) -> np.ndarray:
    return f1_of(counts.sum(axis=1))


def _mean(counts: np.ndarray) -> float:
    return float(_scores(counts).mean())


def _reach(scores: np.ndarray, best: np.ndarray, noise: SeedNoise) -> float:
    """Return the upper confidence bound on how far an arm is ahead of the best model."""
    error = np.sqrt(noise.variance * (1 / len(scores) + 1 / len(best)))
    return scores.mean() - best.mean() + stdtrit(noise.freedom, SURE) * error


def _verdict(gain: Difference, comparisons: int) -> Verdict:
    """Say whether dev gives a clear yes or no, and if not, whether more seeds would help.

    The gain on test may differ from dev's by about the interval's margin. So an open gain gets
    seeds for as long as they narrow its interval, whatever its size on dev.
    """
    interval = gain.interval(comparisons * LOOKS)
    if interval.low > 0 or interval.high < NEGLIGIBLE:
        return "settled"
    seeds = [gain.system.seeds, gain.baseline.seeds]
    narrowing = 1 - gain.half_width(comparisons, min(seeds) + 1) / gain.half_width(comparisons)
    return "needs seeds" if narrowing > NARROWING * seeds.count(min(seeds)) else "stays open"


def next_round(
    standing: Standing, seeds: Mapping[str, int], kept: Sequence[str] = ()
) -> dict[str, int]:
    """Return the models that get more seeds, with their new counts.

    In `seeds`, CONTROL is the leader's control. The `kept` arms are never dropped, so they get as
    many seeds as the leader. A round is filled up to an even number of trials, so that two workers
    stay busy. It does not depend on the real number of workers, or the answer would too.
    """
    leader, baseline, planned = standing.leader, standing.baseline, dict(seeds)
    rivals = [name for name in standing.rivals if seeds[name] < SEED_CAP]
    trailing = [name for name in rivals if seeds[name] < seeds[leader]]

    def bring(names: Sequence[str], count: int) -> None:
        planned.update({name: max(planned[name], min(count, SEED_CAP)) for name in names})

    def add_one(*names: str) -> None:
        """Give a seed to the one that has the fewest."""
        name = min(names, key=planned.__getitem__)
        bring([name], planned[name] + 1)

    def is_odd() -> bool:
        return (sum(planned.values()) - sum(seeds.values())) % 2 == 1

    bring([BASELINE, leader], FEWEST_SEEDS)  # Their seeds show how much one seed varies.
    bring(kept, planned[leader])
    if planned == seeds and rivals:
        for name in trailing or [leader, *rivals]:
            add_one(name)
        if is_odd():
            add_one(*[name for name in trailing if planned[name] < seeds[leader]] or [BASELINE])
    elif planned == seeds and standing.verdict == "needs seeds":
        add_one(baseline, leader)
        bring([baseline], FEWEST_SEEDS)
        if is_odd():
            add_one(leader, baseline)
    bring(kept, planned[leader])
    return {name: count for name, count in planned.items() if count > seeds[name]}

"""Deciding from dev which arms need another seed, for `--seeds auto`.

Two questions must be settled. First, could another arm overtake the leader on these sentences? Only
the variation between seeds matters for that. Second, is the leader better than the baseline? That
is a claim about other sentences too, so it uses the whole confidence interval, widened because it
is tested in every round.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import stdtrit

from gemnet.evaluation.significance import MOST_SEEDS, SeedNoise, difference, f1_of

FIRST_SEEDS, FEWEST_SEEDS, SEED_CAP = 2, 3, 10
MARGIN = 0.5
"""The points of dev F1 by which a tied arm may still pass the leader."""
SURE = 0.95
LOOKS = 3
"""How many tests the rounds count as in Bonferroni's correction. They share most of their seeds."""


@dataclass(frozen=True)
class Standing:
    leader: str
    gain: float
    verdict: Literal["settled", "needs seeds", "needs sentences"]
    """Whether the leader's gain over the baseline is settled, or else what it needs."""
    rivals: list[str]
    """The arms that may yet pass the leader by more than MARGIN."""

    @property
    def is_open(self) -> bool:
        return bool(self.rivals) or self.verdict == "needs seeds"


def standing_of(baseline: np.ndarray, arms: Mapping[str, np.ndarray], comparisons: int) -> Standing:
    """Judge the arms so far.

    Each array is [seeds, groups of texts, 3], with FIRST_SEEDS or more.
    """
    scores = {name: f1_of(counts.sum(axis=1)) for name, counts in arms.items()}
    leader = max(scores, key=lambda name: scores[name].mean())
    noise = SeedNoise.of([baseline, *arms.values()])
    best = max([f1_of(baseline.sum(axis=1)), *scores.values()], key=np.mean)

    def reach(f1: np.ndarray) -> float:
        error = np.sqrt(noise.variance * (1 / len(f1) + 1 / len(best)))
        return f1.mean() - best.mean() + stdtrit(noise.freedom, SURE) * error

    rivals = [name for name in scores if name != leader and reach(scores[name]) > MARGIN]
    seeds, found = min(len(baseline), len(arms[leader])), difference(arms[leader], baseline, noise)
    hoped_for = abs(found.gain) + np.sqrt(2 * noise.variance / seeds)
    if seeds < FEWEST_SEEDS:
        return Standing(leader, found.gain, "needs seeds", rivals)
    if found.interval(comparisons * LOOKS).excludes_zero:
        return Standing(leader, found.gain, "settled", rivals)
    is_hopeless = hoped_for <= found.half_width(comparisons, MOST_SEEDS)
    return Standing(leader, found.gain, "needs sentences" if is_hopeless else "needs seeds", rivals)


def next_round(standing: Standing, seeds: Mapping[str, int], kept: list[str]) -> dict[str, int]:
    """Return the arms that get another seed, with their new counts.

    `kept` arms are never dropped.
    """
    going_on = [*kept, standing.leader, *standing.rivals]
    if not standing.is_open:  # An earlier command may have given the leader more.
        going_on = [name for name in kept if seeds[name] < seeds[standing.leader]]
    count = min((seeds[name] for name in going_on), default=SEED_CAP) + 1
    return {name: count for name in going_on if seeds[name] < count <= SEED_CAP}

"""Is a difference in F1 real? An interval from a paired bootstrap over sentences and seeds.

Percentiles of resampled seeds are far too narrow for the three seeds that people run. So each
source of chance gives its bootstrap variance, and Student's t allows for how few the seeds are.
"""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy.special import ndtri, stdtrit

RESAMPLES = 2_000
MAX_GROUPS = 1_000
ERROR_RATE = 0.05
MOST_SEEDS = 100


@dataclass(frozen=True)
class Interval:
    gain: float
    low: float
    high: float

    @property
    def excludes_zero(self) -> bool:
        return self.low > 0 or self.high < 0


def grouped(counts: np.ndarray) -> np.ndarray:
    """Sum the sentences' rows in random groups, the same for every system.

    Resampling those has the variance of resampling sentences, at a cost that does not grow.
    """
    group = np.random.default_rng(0).permutation(len(counts)) % MAX_GROUPS
    return np.stack([np.bincount(group, column) for column in counts.T], axis=1).astype(np.int64)


def f1_of(counts: np.ndarray) -> np.ndarray:
    """The last axis holds the numbers of right, predicted and gold entities."""
    return 200 * counts[..., 0] / np.maximum(1, counts[..., 1] + counts[..., 2])


@dataclass(frozen=True)
class Spread:
    """A gain, and the variance that each source of chance gives it."""

    gain: float
    of_sentences: float
    of_one_seed: float
    seeds: int

    def interval(self, comparisons: int = 1) -> Interval:
        """Bonferroni's rule allows for the comparisons."""
        half = self.half_width(self.seeds, comparisons)
        return Interval(self.gain, self.gain - half, self.gain + half)

    def half_width(self, seeds: int, comparisons: int) -> float:
        """Of the interval that this many seeds would give. One says nothing of their spread."""
        level, of_seeds = 1 - ERROR_RATE / 2 / comparisons, np.sqrt(self.of_one_seed / seeds)
        # Not Satterthwaite's degrees of freedom: with two or three seeds those miss far too often.
        seed_margin = stdtrit(seeds - 1, level) * of_seeds if seeds > 1 else 0
        return float(np.hypot(ndtri(level) * np.sqrt(self.of_sentences), seed_margin))

    def seeds_to_settle(self, comparisons: int) -> int | None:
        """In all, if the gain and its spread stay as they are. None past MOST_SEEDS."""
        counts = range(self.seeds, MOST_SEEDS + 1)
        return next((n for n in counts if self.half_width(n, comparisons) < abs(self.gain)), None)


def paired_spread(system: np.ndarray, baseline: np.ndarray) -> Spread:
    """Each is [seeds, groups of sentences, 3]."""
    seeds, groups, _ = system.shape
    gains = f1_of(system.sum(axis=1)) - f1_of(baseline.sum(axis=1))  # [seeds]
    draws = _draws(groups)
    resampled = f1_of(draws @ system) - f1_of(draws @ baseline)  # [seeds, resamples]
    of_sentences, of_one_seed = resampled.mean(axis=0).var(), 0.0
    if seeds > 1:
        of_one_seed = gains.var(ddof=1)
        # Seeds also differ by their luck on these sentences, which must not count twice.
        luck = (resampled - gains[:, None]).var(axis=0, ddof=1).mean() / seeds
        of_sentences = max(0, of_sentences - luck)
    return Spread(float(gains.mean()), float(of_sentences), float(of_one_seed), seeds)


def paired_interval(system: np.ndarray, baseline: np.ndarray, comparisons: int = 1) -> Interval:
    return paired_spread(system, baseline).interval(comparisons)


def unpaired_interval(system: np.ndarray, baseline: np.ndarray, of_sentences: float) -> Interval:
    """From each seed's F1, where one side has more. Their spread is pooled, so that two seeds of
    one side can be told from many of the other."""
    freedom, level = len(system) + len(baseline) - 2, 1 - ERROR_RATE / 2
    variance = sum(len(f1) * f1.var() for f1 in (system, baseline)) / freedom
    of_seeds = stdtrit(freedom, level) * np.sqrt(variance * (1 / len(system) + 1 / len(baseline)))
    gain = float(system.mean() - baseline.mean())
    half = float(np.hypot(ndtri(level) * np.sqrt(of_sentences), of_seeds))
    return Interval(gain, gain - half, gain + half)


@lru_cache(maxsize=4)
def _draws(groups: int) -> np.ndarray:
    """How often each resample holds each group."""
    chances = np.full(groups, 1 / groups)
    return np.random.default_rng(0).multinomial(groups, chances, RESAMPLES).astype(float)

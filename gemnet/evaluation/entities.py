"""A split's entities as arrays, and the statistics of the paper's Table 2."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gemnet.data.packed import Packed

MAX_LOOKED_UP = 50_000
"""The most sentences of a set to look up in the gazetteer.

A sample of this size estimates a percentage to within half a point.
"""


def looked_up(positions: np.ndarray) -> np.ndarray:
    """Return the positions of a set's sentences, or of a fixed sample if the set is large."""
    return np.sort(np.random.default_rng(0).permutation(positions)[:MAX_LOOKED_UP])


def count_empty(text: Packed, positions: np.ndarray) -> int:
    """Count how many of these sentences have no entity."""
    return int(np.isin(positions, Entities.of(text).sentences, invert=True).sum())


@dataclass(frozen=True)
class Entities:
    """Where each entity of a split begins and ends, and which sentence it is in."""

    text: Packed
    begins: np.ndarray  # among the split's words
    ends: np.ndarray
    sentences: np.ndarray

    @classmethod
    def of(cls, text: Packed) -> "Entities":
        begins, ends = text.entity_ends()
        return cls(text, begins, ends, np.searchsorted(text.starts, begins, side="right") - 1)

    def are_in(self, sentences: np.ndarray) -> np.ndarray:
        """Return a mask of the entities that are in the sentences at these positions."""
        return np.isin(self.sentences, sentences)

    def names(self, chosen: np.ndarray) -> Iterator[list[str]]:
        word, ids = self.text.vocabulary.__getitem__, self.text.words.data
        ends = zip(self.begins[chosen].tolist(), self.ends[chosen].tolist(), strict=True)
        return (list(map(word, ids[begin:end])) for begin, end in ends)


@dataclass(frozen=True)
class Statistics:
    sentences: int
    tokens: int
    length_mean: float
    length_std: float
    mentions: int
    entities: int
    """The number of distinct strings. One with two types counts once here, and in each type."""
    by_type: dict[str, int]


def statistics_of(text: Packed, sets: dict[str, np.ndarray]) -> dict[str, Statistics]:
    """Measure each named subset, given as positions."""
    entities = Entities.of(text)
    forms, types = _fingerprints(text, entities), text.tags[entities.begins] // 2

    def of_set(at: np.ndarray) -> Statistics:
        lengths, in_set = np.diff(text.starts)[at], entities.are_in(at)
        counts = {t: len(np.unique(forms[in_set & (types == k)])) for k, t in enumerate(text.types)}
        return Statistics(
            sentences=len(at),
            tokens=int(lengths.sum()),
            length_mean=float(lengths.mean()),
            length_std=float(lengths.std(ddof=min(1, len(at) - 1))),
            mentions=int(in_set.sum()),
            entities=len(np.unique(forms[in_set])),
            by_type={type_: count for type_, count in sorted(counts.items()) if count},
        )

    return {name: of_set(at) for name, at in sets.items()}


def _fingerprints(text: Packed, entities: Entities) -> np.ndarray:
    """Hash each entity's words to 64 bits, which avoids building millions of strings."""
    lengths = entities.ends - entities.begins
    firsts = lengths.cumsum() - lengths
    offsets = np.arange(lengths.sum()) - np.repeat(firsts, lengths)
    words = text.words[np.repeat(entities.begins, lengths) + offsets]
    rng = np.random.default_rng(0)
    of_word = rng.integers(2**64, size=len(text.vocabulary), dtype=np.uint64)
    of_offset = rng.integers(2**64, size=lengths.max(initial=0), dtype=np.uint64) | 1
    return np.add.reduceat(of_word[words] * of_offset[offsets], firsts)

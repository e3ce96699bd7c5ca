"""A split's entities as arrays, for fast counting."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gemnet.data.packed import Packed

MAX_LOOKED_UP = 50_000
"""The most sentences of a set that are matched. This many give a share to within half a point."""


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
        return np.isin(self.sentences, sentences)

    def names(self, chosen: np.ndarray) -> Iterator[list[str]]:
        word, ids = self.text.vocabulary.__getitem__, self.text.words.data
        ends = zip(self.begins[chosen].tolist(), self.ends[chosen].tolist(), strict=True)
        return (list(map(word, ids[begin:end])) for begin, end in ends)

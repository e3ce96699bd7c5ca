"""A split's entities as arrays, and the sentences in which their names are looked up."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from gemnet.data.packed import Packed

MAX_LOOKED_UP = 50_000
"""Sentences of a set. They put a share within half a point, where a million would take minutes."""


def looked_up(positions: np.ndarray) -> np.ndarray:
    """All of a set's sentences, or a sample that is always the same."""
    return np.sort(np.random.default_rng(0).permutation(positions)[:MAX_LOOKED_UP])


def count_empty(text: Packed, positions: np.ndarray) -> int:
    """How many of these sentences have no entity."""
    return int(np.isin(positions, Entities.of(text).sentences, invert=True).sum())


@dataclass(frozen=True)
class Entities:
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

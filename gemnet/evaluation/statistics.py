"""The size of a set of sentences, as in the paper's Table 2."""

from dataclasses import dataclass

import numpy as np

from gemnet.data.packed import Packed
from gemnet.evaluation.entities import Entities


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

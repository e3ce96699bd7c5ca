"""Coverage: the share of gold mentions that a gazetteer holds (paper, section 5.4)."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gemnet.core.errors import InputError, unknown
from gemnet.data.sentence import Span, type_key

GRID = (5, 10, 20, 30, 50, 75, 90, 95)
"""The paper's coverages, in percent."""
REAL = "real"


@dataclass(frozen=True)
class Coverage:
    """The percentage of gold mentions that are matched with their own type, and with any type."""

    typed: float
    untyped: float

    @classmethod
    def of(cls, held: np.ndarray) -> "Coverage":
        """Compute the coverage from a row of `Labels.held` for each sentence."""
        mentions, typed, untyped = held.sum(axis=0).tolist()
        return cls(100 * typed / max(1, mentions), 100 * untyped / max(1, mentions))


class Labels:
    """The label that each gazetteer type stands for: the one of its name, or the one in `pairs`."""

    def __init__(self, types: Sequence[str], labels: Iterable[str], pairs: Sequence[str]) -> None:
        spelt = {type_key(label): label for label in labels}
        self.label_of = {type_: spelt.get(type_) for type_ in types}
        for type_, _, label in (pair.partition("=") for pair in pairs):
            if type_ not in types:
                raise InputError(f"coverage.labels: {unknown('gazetteer type', type_, types)}")
            # One command may have corpora with different labels, each with its own pairs.
            self.label_of[type_] = spelt.get(type_key(label), self.label_of[type_])
        self.without_type = sorted(set(spelt.values()) - set(self.label_of.values()))
        for label in self.without_type:
            if self.label_of.get(type_ := type_key(label)):
                raise InputError(
                    f"coverage.labels: the type {type_} stands for another label, which "
                    f"leaves none for the label {label!r}. Give that a type too."
                )
            self.label_of[type_] = label
        self.types = list(self.label_of)
        """The gazetteer's types, and then a new one for each label that had no type."""
        self.type_of = {label: type_ for type_, label in reversed(self.label_of.items()) if label}

    def held(self, spans: Sequence[Span], matches: Sequence[Span]) -> tuple[int, int, int]:
        """Count the gold mentions, those matched with their type, and those matched with any."""
        typed = {(start, end, self.label_of[type_]) for start, end, type_ in matches}
        places = {match[:2] for match in typed}
        return len(spans), len(typed.intersection(spans)), sum(s[:2] in places for s in spans)


def coverage_name(percent: float | None) -> str:
    """Name the oracle gazetteer with this coverage, or the user's own gazetteer for None."""
    return REAL if percent is None else f"{percent:g}"

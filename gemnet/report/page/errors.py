"""The chosen model's errors as the page shows them: a confusion table, and marked sentences."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from gemnet.data.sentence import Span
from gemnet.evaluation.mistakes import KINDS, MISSED, WRONG_BOUNDS
from gemnet.evaluation.scores import MEASURES
from gemnet.report.errors import NO_ENTITY, Error, Errors
from gemnet.report.presentation import Block, Column, blocks_of

WORST_TYPES = 12
MAX_TYPES = 8
"""The most types in the confusion table. The least confused ones share a row and a column."""
OTHER_TYPES = "(other types)"
ALL_TYPES = "(all types)"
EXAMPLES_OF_A_TYPE = 4
CONTEXT_WORDS = 12
MAX_PIECE = 300
"""The most characters that a `Piece` shows."""


class Piece(NamedTuple):
    """A stretch of an example sentence: an entity, or the words between entities."""

    text: str
    type: str = ""
    is_at_fault: bool = False


class Example(NamedTuple):
    error: Error
    gold: list[Piece]
    predicted: list[Piece]


@dataclass(frozen=True)
class ErrorsView:
    errors: Errors
    examples_of_each: int

    @cached_property
    def _by_type(self) -> pd.DataFrame:
        return pd.DataFrame(self.errors.by_type())

    @property
    def types(self) -> Block:
        """The worst few types, then the sum of the others, then the totals."""
        scores = {f"ner_{m}": self.errors.scores.overall[f"ner_{m}"] for m in MEASURES}
        counts = self._by_type.drop(columns=["type", *scores])
        rows = self._by_type[:WORST_TYPES].to_dict("records")
        if len(counts) > WORST_TYPES:
            rows.append({"type": OTHER_TYPES, **counts[WORST_TYPES:].sum().to_dict()})
        rows.append({"type": ALL_TYPES, **counts.sum().to_dict(), **scores})
        return next(blocks_of(pd.DataFrame(rows)))

    @property
    def better_types(self) -> Block | None:
        """The types that are not among the worst few."""
        others = self._by_type[WORST_TYPES:]
        return None if others.empty else next(blocks_of(others))

    @property
    def kinds(self) -> Block:
        kinds = pd.DataFrame(self.errors.by_kind())
        kinds.loc[len(kinds)] = ["all", *kinds.iloc[:, 1:].sum()]
        return next(blocks_of(kinds))

    @cached_property
    def confusion(self) -> Block:
        types, involved = sorted(self.errors.scores.per_type), Counter[str]()
        for (gold, predicted), number in self.errors.confused.items():
            involved.update({gold: number, predicted: number})
        others = sorted(types, key=lambda type_: -involved[type_])[MAX_TYPES - 1 :]
        merged = dict.fromkeys(others if len(others) > 1 else (), OTHER_TYPES)
        types = [t for t in types if t not in merged] + ([OTHER_TYPES] if merged else [])
        cells = Counter[tuple[str, str]]()
        for (gold, predicted), number in self.errors.confusion().items():
            cells[merged.get(gold, gold), merged.get(predicted, predicted)] += number
        columns = [Column("gold type", golds := [*types, NO_ENTITY])]
        for outcome in (*types, f"({WRONG_BOUNDS})", f"({MISSED})"):
            counts = (cells[gold, outcome] for gold in golds)
            columns.append(Column(outcome, [f"{n:,}" if n else "" for n in counts], True))
        return Block(columns)

    @property
    def has_other_types(self) -> bool:
        return OTHER_TYPES in self.confusion.headers

    @property
    def examples(self) -> dict[str, list[Example]]:
        """Examples of each kind of error."""
        totals = {kind: self.errors.count(kind) for kind in KINDS}
        return self._sample(totals, lambda error: error.mistake.kind, self.examples_of_each)

    @cached_property
    def type_totals(self) -> dict[str, int]:
        """The number of errors of each of the worst types."""
        worst = self._by_type[:WORST_TYPES]
        return dict(zip(worst["type"], worst["errors"], strict=True))

    @property
    def type_examples(self) -> dict[str, list[Example]]:
        most = min(EXAMPLES_OF_A_TYPE, self.examples_of_each)
        return self._sample(self.type_totals, lambda error: error.mistake.span.type, most)

    def _sample(
        self, totals: Mapping[str, int], group_of: Callable[[Error], str], most: int
    ) -> dict[str, list[Example]]:
        """Sample errors from each group in `totals`, with a fixed seed."""
        rng, met = random.Random(0), Counter[str]()
        drawn = {group: rng.sample(range(n), min(most, n)) for group, n in totals.items() if n}
        found = {}
        for error in self.errors.splits[-1].errors():
            group = group_of(error)
            if met[group] in drawn.get(group, ()):
                gold = list(_pieces(error, error.sentence.spans))
                predicted = list(_pieces(error, error.predicted))
                found[group, met[group]] = Example(error, gold, predicted)
            met[group] += 1
        return {group: [found[group, at] for at in places] for group, places in drawn.items()}


def _pieces(error: Error, spans: Sequence[Span]) -> Iterator[Piece]:
    """Split the words around a mistake into pieces, with each entity as one piece."""
    words, (_, gold, guesses), about = error.sentence.words, error.mistake, error.mistake.span
    at, last = max(0, about.start - CONTEXT_WORDS), about.end + CONTEXT_WORDS
    near = [span for span in spans if at < span.end and span.start < last]

    def text(start: int, end: int) -> str:
        whole = " ".join(words[start:end])
        return whole if len(whole) <= MAX_PIECE else f"{whole[:MAX_PIECE]}…"

    if min([at, *(span.start for span in near)]) > 0:
        yield Piece("…")
    for span in near:
        if at < span.start:
            yield Piece(text(at, span.start))
        yield Piece(text(span.start, span.end), span.type, span == gold or span in guesses)
        at = span.end
    if text(at, last):
        yield Piece(text(at, last))
    if max(at, last) < len(words):
        yield Piece("…")

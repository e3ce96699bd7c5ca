"""The chosen model's errors as the page shows them: a confusion table, and marked sentences."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from gemnet.data.sentence import Span
from gemnet.evaluation.mistakes import KINDS, MISSED, WRONG_BOUNDS
from gemnet.report.errors import NO_ENTITY, Error, Errors
from gemnet.report.presentation import Block, blocks_of

WORST_TYPES = 12
MAX_TYPES = 8
"""In the confusion table. With more, the least confused share one row and column."""
OTHER_TYPES = "(other types)"
CONTEXT_WORDS = 12
MAX_PIECE = 300
"""Characters."""


class Piece(NamedTuple):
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
    types: Block
    better_types: Block | None
    """Those after the worst few."""
    kinds: Block
    confusion: Block
    examples: dict[str, list[Example]]
    """By kind."""

    @property
    def has_other_types(self) -> bool:
        return OTHER_TYPES in self.confusion.headers


def view_of(errors: Errors, examples_of_each: int) -> ErrorsView:
    kinds = pd.DataFrame(errors.by_kind())
    kinds.loc[len(kinds)] = ["all", *kinds.iloc[:, 1:].sum()]
    types = pd.DataFrame(errors.by_type())
    return ErrorsView(
        errors,
        types=next(blocks_of(types[:WORST_TYPES])),
        better_types=next(blocks_of(types[WORST_TYPES:])) if len(types) > WORST_TYPES else None,
        kinds=next(blocks_of(kinds)),
        confusion=_confusion(errors),
        examples=_examples(errors, examples_of_each),
    )


def _confusion(errors: Errors) -> Block:
    types, involved = sorted(errors.scores.per_type), Counter[str]()
    for (gold, predicted), number in errors.confused.items():
        involved.update({gold: number, predicted: number})
    others = sorted(types, key=lambda type_: -involved[type_])[MAX_TYPES - 1 :]
    merged = dict.fromkeys(others if len(others) > 1 else (), OTHER_TYPES)
    types = [type_ for type_ in types if type_ not in merged] + ([OTHER_TYPES] if merged else [])
    cells = Counter[tuple[str, str]]()
    for (gold, predicted), number in errors.confusion().items():
        cells[merged.get(gold, gold), merged.get(predicted, predicted)] += number
    columns = [*types, f"({WRONG_BOUNDS})", f"({MISSED})"]
    rows = [
        [gold, *(f"{cells[gold, column]:,}" if cells[gold, column] else "" for column in columns)]
        for gold in (*types, NO_ENTITY)
    ]
    is_number = [False, *(True for _ in columns)]
    return Block("", ["gold type", *columns], is_number, rows, [[] for _ in rows])


def _examples(errors: Errors, most: int) -> dict[str, list[Example]]:
    """Drawn at random, and always the same."""
    totals, rng = {kind: errors.count(kind) for kind in KINDS}, random.Random(0)
    drawn: dict[str, dict[int, Example | None]] = {
        kind: dict.fromkeys(rng.sample(range(total), min(most, total)))
        for kind, total in totals.items()
    }
    met = Counter[str]()
    for error in errors.splits[-1].errors():
        kind = error.mistake.kind
        if met[kind] in drawn[kind]:
            drawn[kind][met[kind]] = Example(
                error,
                list(_pieces(error, error.sentence.spans)),
                [*_pieces(error, error.predicted)],
            )
        met[kind] += 1
    return {kind: list(filter(None, found.values())) for kind, found in drawn.items() if found}


def _pieces(error: Error, spans: Sequence[Span]) -> Iterator[Piece]:
    """The words around the mistake, with each entity as one piece."""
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

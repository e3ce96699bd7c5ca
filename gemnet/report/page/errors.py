"""The chosen model's errors as the page shows them: a confusion table, and marked sentences."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import pandas as pd

from gemnet.data.sentence import Span
from gemnet.evaluation.mistakes import KINDS, MISSED, WRONG_BOUNDS
from gemnet.evaluation.scores import MEASURES
from gemnet.report.errors import NO_ENTITY, Error, Errors
from gemnet.report.presentation import Block, blocks_of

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
    types: Block
    """The worst few types, then the sum of the others, then the totals."""
    better_types: Block | None
    """The types that are not among the worst few."""
    kinds: Block
    confusion: Block
    examples: dict[str, list[Example]]
    """Examples of each kind of error."""
    type_totals: dict[str, int]
    """The errors of each type in `types`."""
    type_examples: dict[str, list[Example]]

    @property
    def has_other_types(self) -> bool:
        return OTHER_TYPES in self.confusion.headers


def view_of(errors: Errors, examples_of_each: int) -> ErrorsView:
    kinds = pd.DataFrame(errors.by_kind())
    kinds.loc[len(kinds)] = ["all", *kinds.iloc[:, 1:].sum()]
    types = pd.DataFrame(errors.by_type())
    type_totals = {
        str(row["type"]): row["errors"] for row in types[:WORST_TYPES].to_dict("records")
    }
    kind_totals = {kind: errors.count(kind) for kind in KINDS}
    of_a_type = min(EXAMPLES_OF_A_TYPE, examples_of_each)
    return ErrorsView(
        errors,
        types=_types_with_totals(errors, types),
        better_types=next(blocks_of(types[WORST_TYPES:])) if len(types) > WORST_TYPES else None,
        kinds=next(blocks_of(kinds)),
        confusion=_confusion(errors),
        examples=_examples(errors, kind_totals, lambda error: error.mistake.kind, examples_of_each),
        type_totals=type_totals,
        type_examples=_examples(errors, type_totals, lambda e: e.mistake.span.type, of_a_type),
    )


def _types_with_totals(errors: Errors, types: pd.DataFrame) -> Block:
    """List the worst types, sum the others in one row, and end with the totals of all."""
    scores = [f"ner_{measure}" for measure in MEASURES]
    counts = types.drop(columns=["type", *scores])
    rows = types[:WORST_TYPES].to_dict("records")
    if len(types) > WORST_TYPES:
        rows.append({"type": OTHER_TYPES, **counts[WORST_TYPES:].sum().to_dict()})
    overall = {name: errors.scores.overall[name] for name in scores}
    rows.append({"type": ALL_TYPES, **counts.sum().to_dict(), **overall})
    return next(blocks_of(pd.DataFrame(rows)))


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


def _examples(
    errors: Errors, totals: Mapping[str, int], group_of: Callable[[Error], str], most: int
) -> dict[str, list[Example]]:
    """Sample errors from each group in `totals`, with a fixed seed."""
    rng = random.Random(0)
    drawn: dict[str, dict[int, Example | None]] = {
        group: dict.fromkeys(rng.sample(range(total), min(most, total)))
        for group, total in totals.items()
    }
    met = Counter[str]()
    for error in errors.splits[-1].errors():
        group = group_of(error)
        if met[group] in drawn.get(group, ()):
            drawn[group][met[group]] = Example(
                error,
                list(_pieces(error, error.sentence.spans)),
                [*_pieces(error, error.predicted)],
            )
        met[group] += 1
    return {group: list(filter(None, found.values())) for group, found in drawn.items() if found}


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

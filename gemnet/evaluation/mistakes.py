"""Classifying the mistakes in one sentence's predictions."""

from collections.abc import Sequence
from typing import NamedTuple

from gemnet.data.sentence import Span

KINDS = MISSED, INVENTED, WRONG_TYPE, WRONG_BOUNDS = (
    "missed",
    "invented",
    "wrong type",
    "wrong bounds",
)


class Mistake(NamedTuple):
    kind: str
    gold: Span | None
    predicted: tuple[Span, ...]
    """The predictions that overlap `gold`, or the one invented entity."""

    @property
    def span(self) -> Span:
        """The gold entity, or the invented one."""
        return self.gold or self.predicted[0]


def mistakes_in(gold: Sequence[Span], predicted: Sequence[Span]) -> list[Mistake]:
    """List each gold entity that was not found exactly, and each prediction that overlaps none."""
    found = [
        Mistake(INVENTED, None, (guess,))
        for guess in predicted
        if not any(_overlap(guess, wanted) for wanted in gold)
    ]
    for wanted in gold:
        guesses = tuple(guess for guess in predicted if _overlap(guess, wanted))
        if not guesses:
            found.append(Mistake(MISSED, wanted, ()))
        elif guesses[0] != wanted:
            kind = WRONG_TYPE if guesses[0][:2] == wanted[:2] else WRONG_BOUNDS
            found.append(Mistake(kind, wanted, guesses))
    return sorted(found, key=lambda mistake: mistake.span.start)


def _overlap(one: Span, other: Span) -> bool:
    return one.start < other.end and other.start < one.end

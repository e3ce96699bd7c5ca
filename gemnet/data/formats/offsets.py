"""Turning spans of characters into spans of words.

A text is split into words before its spans are looked at. Splitting at a span's edges would show a
model where the entities are, which real input never does.
"""

import re
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Sequence
from itertools import product
from typing import NamedTuple

from gemnet.core.errors import excerpt
from gemnet.data.faults import Faults
from gemnet.data.formats.fields import Mark
from gemnet.data.records import RecordError
from gemnet.data.sentence import Span, normalise
from gemnet.data.text import Tokens

_COUNTED_APART = re.compile("\r\n|[\u0300-\u036f\U00010000-\U0010ffff]")
_NO_LETTER = re.compile(r"\\[nrt]|\W")  # Label Studio quotes a line break as \n.


class _Counting(NamedTuple):
    """A way to count offsets. Browsers count an emoji as two, and some tools a CRLF as one.

    A file whose accents were decomposed after it was labelled still counts them as none.
    """

    in_utf16: bool = False
    joins_crlf: bool = False
    joins_accents: bool = False

    def convert(self, text: str, marks: Sequence[Mark]) -> list[Mark]:
        if self == _Counting():
            return list(marks)
        places: list[int] = []  # Of each unit, in characters.
        for at, character in enumerate(text):
            is_crlf = self.joins_crlf and character == "\n" and text[at - 1 : at] == "\r"
            if not (is_crlf or (self.joins_accents and "\u0300" <= character <= "\u036f")):
                places += [at, at] if self.in_utf16 and character > "\uffff" else [at]
        places.append(len(text))
        return [
            mark._replace(start=places[mark.start], end=places[mark.end])
            if 0 <= mark.start <= mark.end < len(places)
            else mark._replace(start=-1)
            for mark in marks
        ]


_COUNTINGS = [_Counting(*flags[::-1]) for flags in product((False, True), repeat=3)]


class Aligner:
    """Turns one file's character spans into word spans. Earlier records settle doubtful offsets."""

    def __init__(self, faults: Faults) -> None:
        self._faults = faults
        self._votes = Counter[_Counting]()
        self._bareness: set[bool] = set()

    def spans(self, text: str, tokens: Tokens, marks: list[Mark], place: str) -> tuple[Span, ...]:
        self._bareness.update(mark.is_bare for mark in marks)
        if len(self._bareness) > 1:
            raise RecordError("some spans have a type and some have none. Give one to all or none")
        ends = [start + len(word) for word, start in zip(*tokens, strict=True)]
        converted = self._in_characters(text, tokens.starts, ends, marks, place)
        spans = []
        for given, mark in zip(marks, converted, strict=True):
            if problem := _problem(text, mark):
                raise RecordError(
                    f"the {given.type} span from {given.start} to {given.end} {problem}. Count "
                    "characters from 0, and end a span after its last one"
                )
            span = _covering(tokens.starts, ends, mark)
            if span.start >= span.end or mark.start == mark.end:
                self._faults.add("blank_spans", place)
                continue
            if tokens.starts[span.start] < mark.start or mark.end < ends[span.end - 1]:
                self._faults.add("widened_spans", f"{place}, {excerpt(text[mark[0] : mark[1]])}")
            spans.append(span)
        return self._without_overlaps(spans, place)

    def _in_characters(
        self, text: str, starts: Sequence[int], ends: list[int], marks: list[Mark], place: str
    ) -> list[Mark]:
        """Convert offsets by the counting under which most spans match their text and words."""
        if not marks or marks[0].is_exact or not _COUNTED_APART.search(text):
            return marks
        firsts, lasts = set(starts), set(ends)
        tried = {counting: counting.convert(text, marks) for counting in _COUNTINGS}
        misfits = {
            counting: (
                sum(bool(_problem(text, mark)) for mark in converted),
                sum((mark.start not in firsts) + (mark.end not in lasts) for mark in converted),
            )
            for counting, converted in tried.items()
        }
        best = [counting for counting in _COUNTINGS if misfits[counting] == min(misfits.values())]
        chosen = max(best, key=self._votes.__getitem__)
        meant = [_covering(starts, ends, mark) for mark in tried[chosen]]
        rivals = [c for c in best if [_covering(starts, ends, m) for m in tried[c]] != meant]
        if not rivals:
            self._votes.update(best)
        elif any(self._votes[rival] == self._votes[chosen] for rival in rivals):
            self._faults.add("unsure_offsets", place)
        return tried[chosen]

    def _without_overlaps(self, spans: list[Span], place: str) -> tuple[Span, ...]:
        """Drop overlapping spans, since a word gets one tag. The longer wins, then the earlier."""
        distinct = list(dict.fromkeys(spans))
        kept: list[Span] = []
        taken = 0  # A bit for each word.
        for span in sorted(distinct, key=lambda span: (span.start - span.end, span.start)):
            if not taken & (words := (1 << span.end) - (1 << span.start)):
                taken |= words
                kept.append(span)
        if len(kept) < len(distinct):
            self._faults.add("overlapping_spans", place, len(distinct) - len(kept))
        return tuple(sorted(kept))


def _covering(starts: Sequence[int], ends: list[int], mark: Mark) -> Span:
    """Return the span of the words that a mark touches."""
    return Span(bisect_right(ends, mark.start), bisect_left(starts, mark.end), mark.type)


def _problem(text: str, mark: Mark) -> str:
    if not 0 <= mark.start <= mark.end <= len(text):
        return f"does not lie in {excerpt(text)}, which has {len(text):,} characters"
    covered = text[mark.start : mark.end]
    if mark.quoted not in (None, covered) and _bare(mark.quoted or "") != _bare(covered):
        return f"covers {excerpt(covered)}, but its own text is {excerpt(mark.quoted or '')}"
    return ""


def _bare(text: str) -> str:
    return _NO_LETTER.sub("", normalise(text, lowercase=True))

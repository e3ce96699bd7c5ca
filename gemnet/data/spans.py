"""Spans of characters: reading them from a record, and turning them into spans of words.

The words are cut before the spans are looked at. Cutting at a span's borders would show a model
where the entities are, in text that it will never see so.
"""

import json
import re
import sys
from bisect import bisect_left, bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from typing import Any, NamedTuple

from gemnet.core.errors import excerpt
from gemnet.data.faults import Faults
from gemnet.data.records import CHARACTER_SPAN_KEYS, RecordError, in_lower_case, writable
from gemnet.data.sentence import UNTYPED, Span, normalise
from gemnet.data.text import Tokens

_COUNTED_APART = re.compile("\r\n|[\u0300-\u036f\U00010000-\U0010ffff]")
_NO_LETTER = re.compile(r"\\[nrt]|\W")  # Label Studio quotes a line break as \n.
_START_KEYS = ("start", "start_offset", "startoffset", "start_char", "begin")
_END_KEYS = ("end", "end_offset", "endoffset", "end_char")
_TYPE_KEYS = ("label", "labels", "type", "entity", "entity_type", "entity_group", "tag")
_UNTYPED_KEYS = {*_START_KEYS, *_END_KEYS, "text", "id"}  # Any other might hold the type.


class Mark(NamedTuple):
    """An entity as a span of characters, from `start` up to but not including `end`."""

    start: int
    end: int
    type: str
    quoted: str | None = None
    """The words that it should cover, where the file repeats them."""
    is_bare: bool = False
    """The file gives it no type."""
    is_exact: bool = False
    """Its reader counted the characters, and not a tool that may count otherwise."""


def marks_of(fields: dict[str, Any]) -> list[Mark] | None:
    """Return a record's spans. None means that nobody labelled it, and [] that it has none."""
    if isinstance(fields.get("data"), dict):
        listed = _task_spans(fields)
    else:
        lists = [value for key in CHARACTER_SPAN_KEYS if _is_spans(value := fields.get(key))]
        lists += [value for value in fields.values() if is_label_studio_spans(value)]
        was_seen = "answer" in fields or fields.get("annotation_id")
        listed = next(filter(None, lists), [] if lists or was_seen else None)
    if listed is None:
        return None
    return [mark for item in listed for mark in _marks(item) if mark.type != "O"]


def exact_mark(start: int, end: int, type_: object) -> Mark:
    """Make a span whose offsets a reader counted itself, so that no other counting is tried."""
    if not (isinstance(type_, str) and type_.strip()):
        raise RecordError(f"{_shown(type_)} is no type. Give each entity its type's name")
    return Mark(start, end, sys.intern(" ".join(writable(type_).split())), is_exact=True)


def _is_spans(value: object) -> bool:
    """Whether a value is a list of spans. A list of strings is a record's classes."""
    return isinstance(value, list) and not any(isinstance(item, str) for item in value)


def is_label_studio_spans(value: object) -> bool:
    """Whether a value is the spans of Label Studio's JSON-MIN, whose field has no fixed name."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and {"start", "labels"} <= first.keys()


def _task_spans(task: dict[str, Any]) -> list[Any] | None:
    """Return the spans of a Label Studio task: its ground truth, or else its last annotation."""
    annotations = _objects(task.get("annotations") or task.get("completions"))
    done = [
        annotation
        for annotation in annotations
        if not (annotation.get("was_cancelled") or annotation.get("skipped"))
    ]
    if not done:
        return None
    chosen = next((annotation for annotation in done if annotation.get("ground_truth")), done[-1])
    values = _objects([region.get("value") for region in _objects(chosen.get("result"))])
    return [value for value in values if "labels" in value]


def _objects(value: object) -> list[dict[str, Any]]:
    items = value if isinstance(value, list) else []
    return [in_lower_case(item) for item in items if isinstance(item, dict)]


def _marks(item: object) -> list[Mark]:
    if isinstance(item, Mark):
        return [item]
    start = end = labels = quoted = None
    is_bare = False
    if isinstance(item, list) and len(item) >= 2:
        start, end, labels = [*item, None][:3]
        is_bare = len(item) == 2
    elif isinstance(item, dict):
        named = in_lower_case(item)
        start, end, labels = (
            next((named[key] for key in keys if named.get(key) is not None), None)
            for keys in (_START_KEYS, _END_KEYS, _TYPE_KEYS)
        )
        is_bare = named.keys() <= _UNTYPED_KEYS
        quoted = named["text"] if isinstance(named.get("text"), str) else None
    labels = UNTYPED if is_bare else labels
    labels = labels if isinstance(labels, list) else [labels]
    if any(isinstance(label, int) for label in labels):
        raise RecordError(
            f"the span {_shown(item)} has a number for its label. Export the labels' names"
        )
    first, last = _whole_number(start), _whole_number(end)
    if first is None or last is None or not all(isinstance(x, str) and x.strip() for x in labels):
        raise RecordError(
            f'{_shown(item)} is no span. Write [START, END, "TYPE"], or an object with '
            "'start', 'end' and 'label'"
        )
    types = (sys.intern(" ".join(writable(label).split())) for label in labels)
    return [Mark(first, last, type_, quoted, is_bare) for type_ in types]


def _whole_number(value: object) -> int | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return int(number) if number.is_integer() else None


def _shown(item: object) -> str:
    return excerpt(json.dumps(item, ensure_ascii=False, default=str))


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
        kept = tuple(sorted(_longest_first(distinct)))
        if len(kept) < len(distinct):
            self._faults.add("overlapping_spans", place, len(distinct) - len(kept))
        return kept


def _longest_first(spans: list[Span]) -> Iterator[Span]:
    taken = 0  # A bit for each word.
    for span in sorted(spans, key=lambda span: (span.start - span.end, span.start)):
        if not taken & (words := (1 << span.end) - (1 << span.start)):
            taken |= words
            yield span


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

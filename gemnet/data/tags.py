"""Parsing the spellings of tags, and finding the entities that a sentence's tags mark."""

import re
import sys
from functools import lru_cache
from itertools import groupby
from typing import NamedTuple

from gemnet.core.errors import excerpt
from gemnet.data.sentence import UNTYPED, Span

REMEMBERED = 2**17
"""The size of the caches for rows and runs of tags, most of which recur in a corpus."""

_TAG = re.compile(r"([BIESLU])-([^\t]+)", re.IGNORECASE)
_RARER = (
    re.compile(r"(?P<mark>[BIESLUMW])(?:[-_:](?P<type>[^\t]+))?"),
    re.compile(r"(?P<type>[^\t]+)[-_](?P<mark>[BIES])"),
)
_AS_BIOES = {"L": "E", "U": "S", "M": "I", "W": "S"}
BARE_TYPE = re.compile(r"[^\W\d_][^\t\"#()*,;<=>?\[\]|]*(?<!-)")


@lru_cache(REMEMBERED)
def parse_tag(text: str) -> str | None:
    """Return a tag as BIOES spells it, or None if it has none of the usual spellings."""
    text = text.strip()
    if text in ("O", "o"):
        return "O"
    if found := _TAG.fullmatch(text):
        mark = found[1].upper()
        return f"{_AS_BIOES.get(mark, mark)}-{found[2]}"
    return None


@lru_cache(REMEMBERED)
def parse_any_tag(text: str) -> str | None:
    """Parse also `M-LOC`, `B_LOC`, `LOC-B` and a lone `B`, which ordinary words may resemble."""
    if tag := parse_tag(text):
        return tag
    for spelling in _RARER:
        if found := spelling.fullmatch(text.strip()):
            return f"{_AS_BIOES.get(found['mark'], found['mark'])}-{found['type'] or UNTYPED}"
    return None


class Scheme:
    """Parses one file's tags. Its first entity settles whether they are bare types, as in IO."""

    def __init__(self, may_be_bare: bool = True) -> None:
        self.bare_types: set[str] = set()
        self._may_be_bare, self._has_outside, self._first = may_be_bare, False, ""

    def parse(self, text: str) -> str | None:
        if (tag := parse_any_tag(text)) == "O":
            self._has_outside = True
            return tag
        if tag and not self.bare_types:
            self._first, self._may_be_bare = self._first or text, False
            return tag
        is_marked = tag is not None and tag[0] in "BI"
        if is_marked or not (self._may_be_bare and BARE_TYPE.fullmatch(text := text.strip())):
            return None
        self._first = self._first or text
        self.bare_types.add(text)
        return f"I-{text}"

    def problem(self, text: str) -> str:
        """Say why `parse` refused a tag."""
        if self.bare_types and parse_any_tag(text):
            return f"{excerpt(text)} has a prefix, but {excerpt(self._first)} above has none"
        like = f" like {excerpt(self._first)} above" if self._first else ""
        return f"{excerpt(text)} is not a tag{like}"

    @property
    def lacks_outside(self) -> str:
        """The problem if the file had bare types and no O, as parts of speech do. Else empty."""
        if self._has_outside or not self.bare_types:
            return ""
        return f"{excerpt(self._first)} is not a tag: it has no prefix, and no word has the tag O"


class TagReading(NamedTuple):
    """The entities in a sentence's tags, and what the tags show of the file's scheme."""

    spans: tuple[Span, ...]
    strays: tuple[int, ...]
    """The words at which `I-` or `E-` opens an entity."""
    marks_beginnings: bool
    """Whether it has a `B-` that IOB1 would not write."""


@lru_cache(REMEMBERED)
def read_tags(tags: tuple[str, ...]) -> TagReading:
    """Find the entities in IOB1, IOB2 or BIOES tags. As in conlleval, a stray `I-` opens one."""
    spans: list[Span] = []
    strays, marks_beginnings, offset = [], False, 0
    for is_outside, group in groupby(tags, "O".__eq__):
        run = tuple(group)
        for type_, first, last in () if is_outside else _entities(run):
            spans.append(Span(offset + first, offset + last + 1, type_))
            if run[first][0] in "IE":
                strays.append(offset + first)
            elif not first or run[first - 1][2:] != type_:
                marks_beginnings = True
        offset += len(run)
    return TagReading(tuple(spans), tuple(strays), marks_beginnings)


@lru_cache(REMEMBERED)
def _entities(run: tuple[str, ...]) -> list[tuple[str, int, int]]:
    """Ask seqeval for the entities between two O tags. Such runs repeat more than sentences do."""
    # The import takes a second, which a worker that only writes predictions need not pay.
    from seqeval.metrics.sequence_labeling import get_entities

    return [(sys.intern(type_), first, last) for type_, first, last in get_entities(list(run))]

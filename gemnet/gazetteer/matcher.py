"""Finding a gazetteer's names in a sentence (paper, section 4.1)."""

from collections.abc import Iterable, Sequence
from functools import cache, lru_cache
from typing import Literal, NamedTuple

import ahocorasick
import numpy as np

from gemnet.data.packed import in_blocks
from gemnet.data.sentence import Span
from gemnet.data.text import TextRule
from gemnet.gazetteer.codes import Codes
from gemnet.gazetteer.keys import word_borders
from gemnet.gazetteer.names import Gazetteer

Overlaps = Literal["all", "longest-per-type", "longest"]

_Entry = tuple[int, tuple[str, ...]]
"""The length of a name's code, and its types."""


class Matched(NamedTuple):
    """A sentence and its gazetteer matches."""

    words: Sequence[str]
    listed: Sequence[Span]
    """Every match of a name that is included in the role counts."""
    shown: list[Span]
    """Every match that the model sees: without hidden names, and with those given for one call."""


class Matcher:
    """An Aho-Corasick automaton that finds the names which cover whole words.

    Given the `vocabulary` of all the text to be matched, it leaves out the names that cannot occur.
    For a large gazetteer, that is most of them.
    """

    def __init__(
        self, gazetteer: Gazetteer, rule: TextRule, vocabulary: Iterable[str] | None = None
    ) -> None:
        self.types = list(gazetteer)
        codes = Codes(rule, vocabulary)
        self.code = lru_cache(maxsize=2**18)(codes.of_word)
        self._automaton = ahocorasick.Automaton()
        seen = np.zeros(8 * sum(map(len, gazetteer.values())) + 1, dtype=bool)
        for type_, listed in gazetteer.items():
            for some in in_blocks(listed):
                self._add(codes.of_names(some), type_, seen)
        self._automaton.make_automaton()

    def _add(self, keys: list[str], type_: str, seen: np.ndarray) -> None:
        """Add names' codes of one type. `seen` marks earlier hashes, which saves most look-ups."""
        add, get = self._automaton.add_word, self._automaton.get
        slots = np.fromiter(map(hash, keys), np.int64, len(keys)) % len(seen)
        for key, may_be_known in zip(keys, seen[slots].tolist(), strict=True):
            add(key, _entry(len(key), type_, get(key, None) if may_be_known else None))
        seen[slots] = True

    def find(self, words: Sequence[str], overlaps: Overlaps) -> list[Span]:
        """Return a sentence's matches in order, with overlaps resolved as `overlaps` says."""
        if not len(self._automaton):
            return []
        codes = list(map(self.code, words))
        # A match counts only if it starts and ends at word boundaries.
        starts, ends = word_borders(codes)
        matches = [
            Span(starts[last + 1 - size], ends[last + 1], type_)
            for last, (size, types) in self._automaton.iter("".join(codes))
            if last + 1 in ends and last + 1 - size in starts
            for type_ in types
        ]
        return sorted(resolve(matches, overlaps))


def match_matrices(found: Iterable[tuple[int, list[Span]]], types: Sequence[str]) -> np.ndarray:
    """Build the match matrices M from each sentence's length and matches, one below the other.

    There is a row for each word, and a column for each tag of `tag_set(types)`.
    """
    begin_column = {type_: 2 * index + 1 for index, type_ in enumerate(types)}
    width = 2 * len(types) + 1
    # Single cells are set several times faster in bytes than in an array.
    cells, outside = bytearray(), b"\1".ljust(width, b"\0")
    for length, matches in found:
        top = len(cells)
        cells += outside * length
        for start, end, type_ in matches:
            first, begin = top + start * width, begin_column[type_]
            for row in range(first, top + end * width, width):
                cells[row], cells[row + begin + (row > first)] = 0, 1
    return np.frombuffer(cells, dtype=bool).reshape(-1, width)


@cache
def _entry(size: int, type_: str, earlier: _Entry | None) -> _Entry:
    """Add a type to a name's entry. The cache lets millions of names share a few hundred tuples."""
    types = earlier[1] if earlier else ()
    return size, types if type_ in types else (*types, type_)


def resolve(matches: list[Span], overlaps: Overlaps) -> list[Span]:
    """Resolve overlaps: longer, then earlier matches win. A winning name keeps all of its types."""
    if overlaps == "all" or len(matches) < 2:
        return matches
    kept = []
    taken: dict[str, int] = {}  # A bit for each word.
    winner = None
    for match in sorted(matches, key=lambda span: (span.start - span.end, span.start)):
        start, end, type_ = match
        rivals = type_ if overlaps == "longest-per-type" else ""
        words, others = (1 << end) - (1 << start), taken.get(rivals, 0)
        if not words & others or winner == (rivals, words):
            taken[rivals], winner = words | others, (rivals, words)
            kept.append(match)
    return kept

"""Fuzzy look-up: the names that a text spells, misspells, truncates or gives the initials of.

Names and texts are compared by their letters and digits alone, with and without a leading "the".
The names are sorted twice, by their length and first letters and by their length and last letters.
A single edit leaves one end intact, so only a few short ranges of names need comparing.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import islice
from typing import NamedTuple

import numpy as np

from gemnet.data.packed import in_blocks
from gemnet.data.text import TextRule
from gemnet.gazetteer.names import Listing

MAX_LETTERS = 100
"""Longer names and texts have no near matches."""
LETTERS_FOR_EDITS = (1, 5, 9)
"""The letters that a text needs for 0, 1 and 2 edits. Shorter texts are near too many names."""
LETTERS_IF_CUT_SHORT = 4
MAX_LETTERS_CUT = 24
MAX_COMPLETIONS = 32
WORDS_FOR_INITIALS = range(3, 7)
SORTED_LETTERS = 11

_INITIALS = "..."
"""The prefix that marks a spelling as a name's initials. Two edits cannot remove it."""
_RULE = TextRule(loose=True)
_ARTICLE = re.compile(r"\s*the\s+(?=\S)", re.IGNORECASE)


class Kind(IntEnum):
    """How a text matches a name. At the same distance, an earlier kind is likelier."""

    EXACT = 0
    FIRST_WORDS = 1
    WHOLE = 2
    FIRST_LETTERS = 3
    INITIALS = 4


class Near(NamedTuple):
    """A name that is near a text. Sorting puts the likeliest first."""

    distance: int
    is_other_type: bool
    kind: Kind
    minus_popularity: float
    unlikeness: tuple[int, ...]
    name: str
    type: str


class _Row(NamedTuple):
    number: int
    spelling: str
    name: str


class NearNames:
    """An index of names for near matches. It cannot change, and threads may share it."""

    def __init__(self, entries: Iterable[tuple[str, Iterable[Listing]]]) -> None:
        """Index the listings of each type."""
        self._types: list[str] = []
        text, blocks = bytearray(b"\n"), [_arrays_of([], 0, [])]
        for type_, listings in entries:
            for some in in_blocks(listings):
                places, spellings = _spellings([own.name for own in some], with_initials=True)
                pairs = zip(spellings, places, strict=True)
                text += "".join([f"{own}\t{some[at].name}\n" for own, at in pairs]).encode()
                popularity = [some[at].popularity for at in places]
                blocks.append(_arrays_of(spellings, len(self._types), popularity))
            self._types.append(type_)
        heads, tails, parities, types, popularities = map(np.concatenate, zip(*blocks, strict=True))
        del blocks
        self._text, self._type_of, self._popularity = text, types.data, popularities
        self._starts = (np.flatnonzero(np.frombuffer(text, np.uint8) == ord("\n")) + 1).data
        self._by_head, self._by_tail = _Order(heads, parities), _Order(tails, parities)

    def find(self, text: str, preferred: Sequence[str] = ()) -> Iterator[Near]:
        """Yield the names that are near a text, likeliest first. A name may come more than once.

        Each distance is searched only once those before it have been used up.
        """
        _, spellings = _spellings([text], with_initials=False)
        last_word = "".join(text.casefold().split()[-1:])
        for distance in range(3):
            found = []
            for own in spellings:
                for kind, (row, spelling, name) in self._matches(own, last_word, distance):
                    type_, popularity = self._types[self._type_of[row]], self._popularity[row]
                    likeness = -_shared_letters(own, spelling), len(spelling)
                    rank = distance, type_ not in preferred, kind, -popularity, likeness
                    found.append(Near(*rank, name, type_))
            yield from sorted(found)

    def _matches(self, text: str, last_word: str, edits: int) -> Iterator[tuple[Kind, _Row]]:
        """Yield the rows within this many edits of a text. An abbreviation counts as one."""
        size, codes = len(text), _codes(text)
        if size >= LETTERS_FOR_EDITS[edits]:
            # One edit leaves at least this much of one end. Two seldom spoil both outer thirds.
            intact = (size, (size - 1) // 2, size // 3)[edits]
            parity = np.bitwise_xor.reduce(_bits(codes))
            rows = set(self._by_head.like(codes[:intact], size, parity, edits))
            if edits:
                rows.update(self._by_tail.like(codes[::-1][:intact], size, parity, edits))
            for row in self._read(rows):
                if _is_within(edits, text, row.spelling):
                    yield Kind.WHOLE, row
        if edits == 1 and size in WORDS_FOR_INITIALS:
            for _, row in self._matches(_INITIALS + text, "", 0):
                yield Kind.INITIALS, row
        if edits == 1 and size >= LETTERS_IF_CUT_SHORT:
            for row in islice(self._beginning_with(text, codes), MAX_COMPLETIONS):
                if last_word in row.name.casefold().split()[:-1]:
                    yield Kind.FIRST_WORDS, row
                elif len(row.spelling) <= 2 * size:
                    yield Kind.FIRST_LETTERS, row

    def _beginning_with(self, text: str, codes: np.ndarray) -> Iterator[_Row]:
        """Yield the longer names that begin with a text: the most popular, then the shortest."""
        lengths = range(len(text) + 1, len(text) + MAX_LETTERS_CUT + 1)
        rows = np.concatenate(
            [self._by_head.rows[at] for at in self._by_head.ranges(codes, lengths)]
        )
        rows = rows[np.argsort(-self._popularity[rows], kind="stable")]
        return (row for row in self._read(rows.data) if row.spelling.startswith(text))

    def _read(self, rows: Iterable[int]) -> Iterator[_Row]:
        for row in rows:
            line = self._text[self._starts[row] : self._starts[row + 1] - 1].decode()
            spelling, _, name = line.partition("\t")
            yield _Row(row, spelling, name)


class _Order:
    """The rows in the order of their keys. A key is a length, then the codes of some letters."""

    def __init__(self, keys: np.ndarray, parities: np.ndarray) -> None:
        order = np.argsort(keys)
        self._keys, self._parities = keys[order], parities[order]
        self.rows = order.astype(np.uint32)

    def ranges(self, codes: np.ndarray, lengths: Iterable[int]) -> list[slice]:
        """For each length, find the names that may begin with these letters."""
        start = codes[:SORTED_LETTERS].tobytes()
        ends = start, start.ljust(SORTED_LETTERS, b"\xff")
        keys = [bytes([length]) + end for length in lengths for end in ends]
        firsts = self._keys.searchsorted(np.array(keys[::2], self._keys.dtype))
        lasts = self._keys.searchsorted(np.array(keys[1::2], self._keys.dtype), "right")
        return list(map(slice, firsts.tolist(), lasts.tolist()))

    def like(self, codes: np.ndarray, size: int, parity: np.uint32, edits: int) -> Iterator[int]:
        """Yield the rows that begin with these letters, and may be within `edits` of a text.

        A substitution flips at most two bits of the parity. An insertion or a deletion flips one,
        and changes the length by one.
        """
        lengths = range(size - edits, size + edits + 1)
        for length, part in zip(lengths, self.ranges(codes, lengths), strict=True):
            if part.start < part.stop:
                flipped = np.bitwise_count(self._parities[part] ^ parity)
                yield from self.rows[part][flipped <= 2 * edits - abs(length - size)].tolist()


def _spellings(names: list[str], with_initials: bool) -> tuple[list[int], list[str]]:
    """Return the forms in which names are compared, each with its name's place in the list."""
    forms = [(at, "", name.replace("\n", " ")) for at, name in enumerate(names)]
    forms += [(at, "", name[the.end() :]) for at, _, name in forms if (the := _ARTICLE.match(name))]
    if with_initials:
        forms += [
            (at, _INITIALS, "".join([word[0] for word in words]))
            for at, _, name in forms
            if len(words := name.split()) in WORDS_FOR_INITIALS
        ]
    letters = _RULE.spaced("\n".join([form for _, _, form in forms])).replace(" ", "").split("\n")
    kept = [
        (at, mark + own)
        for (at, mark, _), own in zip(forms, letters, strict=True)
        if 0 < len(own) <= MAX_LETTERS
    ]
    return [at for at, _ in kept], [spelling for _, spelling in kept]


def _arrays_of(spellings: list[str], type_: int, popularity: list[float]) -> list[np.ndarray]:
    """Return the keys by first and by last letters, the parities, types and popularities."""
    codes, lengths = _codes("".join(spellings)), np.fromiter(map(len, spellings), np.intp)
    ends, steps = lengths.cumsum(), np.arange(SORTED_LETTERS)
    arrays = []
    for places in ((ends - lengths)[:, None] + steps, ends[:, None] - 1 - steps):
        letters = codes.take(places, mode="clip") * (steps < lengths[:, None])
        keys = np.column_stack([lengths.astype(np.uint8), letters])
        arrays.append(keys.view(f"S{SORTED_LETTERS + 1}").ravel())
    parities = np.bitwise_xor.reduceat(_bits(codes), ends - lengths)
    return [*arrays, parities, np.full(len(ends), type_, np.uint16), np.array(popularity, "f8")]


def _codes(letters: str) -> np.ndarray:
    """Give each letter a byte. Letters may share one, since every match is checked afterwards."""
    return (np.frombuffer(letters.encode("utf-32-le"), np.uint32) % 255 + 1).astype(np.uint8)


def _bits(codes: np.ndarray) -> np.ndarray:
    """Give each letter one of 32 bits. Their exclusive or over a name is its parity."""
    return np.uint32(1) << (codes % 32).astype(np.uint32)


def _shared_letters(one: str, other: str) -> int:
    """Return the length of the common prefix of two texts."""
    for at, (mine, theirs) in enumerate(zip(one, other, strict=False)):
        if mine != theirs:
            return at
    return min(len(one), len(other))


def _is_within(edits: int, one: str, other: str) -> bool:
    """Whether two texts are within this edit distance. A transposition is one edit."""
    if not edits or one == other or abs(len(one) - len(other)) > edits:
        return one == other
    at = _shared_letters(one, other)
    one, other, edits = one[at:], other[at:], edits - 1
    return (
        _is_within(edits, one[1:], other[1:])
        or _is_within(edits, one[1:], other)
        or _is_within(edits, one, other[1:])
        or (one[:2] == other[1::-1] and _is_within(edits, one[2:], other[2:]))
    )

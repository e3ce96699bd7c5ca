"""Counting a log's templates exactly, using temporary files to bound the memory."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from gemnet.data.slotting import Template, slot
from gemnet.gazetteer.finder import Found

PARTS = 128
NAMES_KEPT = 200
"""How many names are kept for each slot, as evidence of what it holds."""

_BLANK = slot("")


class Mined(NamedTuple):
    template: Template
    queries: int
    names: list[set[str]]
    """A sample of the names that filled each slot."""


class _Uses:
    """The count and names of queries that have the same template words and candidate types."""

    __slots__ = ("names", "queries")

    def __init__(self, slots: int) -> None:
        self.queries = 0
        self.names: list[set[str]] = [set() for _ in range(slots)]


def spill(found: Iterable[Found], scratch: Path) -> Counter[str]:
    """Write queries to files, so that those which differ only in their names share a file.

    Return the number of queries that were dropped, by reason.
    """
    outcomes = Counter[str]()
    with ExitStack() as stack:
        parts = [stack.enter_context((scratch / str(at)).open("wb")) for at in range(PARTS)]
        for words, mentions in found:
            if not mentions:
                outcomes["no entity found" if mentions == [] else "the tagger was unsure"] += 1
                continue
            blanked, cells = list(words), list[str]()
            for start, end, types in reversed(mentions):
                blanked[start:end] = [_BLANK]
                cells[:0] = "\x1f".join(types), " ".join(words[start:end])
            frame = " ".join(blanked).encode()
            row = b"%b\x1e%b\n" % (frame, "\x1e".join(cells).encode())
            parts[zlib.crc32(frame) % PARTS].write(row)
    return outcomes


def counted(scratch: Path, min_count: int) -> Iterator[Mined]:
    """Read `spill`'s files, and yield the templates seen at least `min_count` times."""
    for at in range(PARTS):
        with (scratch / str(at)).open(encoding="utf-8", newline="\n") as file:
            counts = Counter(row[: row.index("\x1e")] for row in file)
            file.seek(0)
            frames: defaultdict[str, dict[tuple[str, ...], _Uses]] = defaultdict(dict)
            for row in file:
                frame, *cells = row[:-1].split("\x1e")
                if counts[frame] < min_count:
                    continue
                if (uses := frames[frame].get(types := tuple(cells[::2]))) is None:
                    uses = frames[frame][types] = _Uses(len(types))
                uses.queries += 1
                for names, name in zip(uses.names, cells[1::2], strict=True):
                    if len(names) < NAMES_KEPT:
                        names.add(name)
        for frame, by_types in frames.items():
            yield from (mined for mined in _typed(frame, by_types) if mined.queries >= min_count)


def _typed(frame: str, by_types: dict[tuple[str, ...], _Uses]) -> Iterator[Mined]:
    """Give each slot a type.

    An ambiguous name takes the type that the slot's other names favour.
    """
    votes: defaultdict[tuple[int, str], float] = defaultdict(float)
    for types, uses in by_types.items():
        for at, choices in enumerate(cell.split("\x1f") for cell in types):
            for type_ in choices:
                votes[at, type_] += len(uses.names[at]) / len(choices) ** 2
    merged: defaultdict[tuple[str, ...], list[_Uses]] = defaultdict(list)
    for types, uses in by_types.items():
        best = (max((votes[at, t], t) for t in c.split("\x1f")) for at, c in enumerate(types))
        merged[tuple(type_ for _, type_ in best)].append(uses)
    for types, group in merged.items():
        slots = map(slot, types)
        template = tuple(next(slots) if part == _BLANK else part for part in frame.split(" "))
        names = [
            set[str]().union(*of_slot) for of_slot in zip(*(u.names for u in group), strict=True)
        ]
        yield Mined(template, sum(uses.queries for uses in group), names)

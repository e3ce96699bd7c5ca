"""Counting a log's templates exactly, using temporary files to bound the memory."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path

from gemnet.data.slotting import Template, slot
from gemnet.gazetteer.finder import Found

PARTS = 128
NAMES_KEPT = 200
"""How many names are kept for each slot, as evidence of what it holds."""

_BLANK = slot("")


@dataclass(slots=True)
class Uses:
    """How a template is used in the log."""

    queries: int
    names: list[set[str]]
    """A sample of the names that filled each slot."""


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


def counted(scratch: Path, min_count: int) -> Iterator[tuple[Template, Uses]]:
    """Read `spill`'s files, and yield the templates seen at least `min_count` times."""
    for at in range(PARTS):
        with (scratch / str(at)).open(encoding="utf-8", newline="\n") as file:
            counts = Counter(row[: row.index("\x1e")] for row in file)
            file.seek(0)
            frames: defaultdict[str, dict[tuple[str, ...], Uses]] = defaultdict(dict)
            for row in file:
                frame, *cells = row[:-1].split("\x1e")
                if counts[frame] < min_count:
                    continue
                if (uses := frames[frame].get(types := tuple(cells[::2]))) is None:
                    uses = frames[frame][types] = Uses(0, [set() for _ in types])
                uses.queries += 1
                for names, name in zip(uses.names, cells[1::2], strict=True):
                    if len(names) < NAMES_KEPT:
                        names.add(name)
        for frame, by_types in frames.items():
            yield from (pair for pair in _typed(frame, by_types) if pair[1].queries >= min_count)


def _typed(frame: str, by_types: dict[tuple[str, ...], Uses]) -> Iterator[tuple[Template, Uses]]:
    """Give each slot a type.

    An ambiguous name takes the type that the slot's other names favour.
    """
    votes: defaultdict[tuple[int, str], float] = defaultdict(float)
    for types, uses in by_types.items():
        for at, choices in enumerate(cell.split("\x1f") for cell in types):
            for type_ in choices:
                votes[at, type_] += len(uses.names[at]) / len(choices) ** 2
    merged: defaultdict[tuple[str, ...], list[Uses]] = defaultdict(list)
    for types, uses in by_types.items():
        best = (max((votes[at, t], t) for t in c.split("\x1f")) for at, c in enumerate(types))
        merged[tuple(type_ for _, type_ in best)].append(uses)
    for types, group in merged.items():
        slots = map(slot, types)
        template = tuple(next(slots) if part == _BLANK else part for part in frame.split(" "))
        by_slot = zip(*(uses.names for uses in group), strict=True)
        names = [set[str]().union(*of_slot) for of_slot in by_slot]
        yield template, Uses(sum(uses.queries for uses in group), names)

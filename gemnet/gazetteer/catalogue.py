"""What a catalogue says of a name: its id, canonical name, aliases and popularity."""

import logging
import math
import re
from collections.abc import Iterable, Sequence
from numbers import Number
from typing import Any, NamedTuple

from gemnet.core.errors import InputError, excerpt
from gemnet.data.records import writable
from gemnet.gazetteer.headers import bare_column
from gemnet.gazetteer.names import Collector, Listing, one_line

log = logging.getLogger(__name__)

# The likeliest first, as `bare_column` spells them.
_ID = "id entityid kbid qid wikidataid geonameid mbid sku productid itemid uid uuid uri"
_CANONICAL = "canonical canonicalname preferredname"
_ALIASES = "aliase alias synonym altname alternatename alternativename"
_POPULARITY = "popularity population frequency count weight play view"

_ALTERNATE_NAMES = re.compile(r"alt(ernate|ernative)?[\W_]*name")
_BETWEEN_ALIASES = re.compile(r"[|;\n]")
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_WRITTEN_LIST = re.compile(rf"\[(?:\s*{_QUOTED},?)*\s*\]")


class EntryColumns(NamedTuple):
    """The place of each among a row's cells, or a JSON object's values."""

    id: int | None = None
    canonical: int | None = None
    aliases: int | None = None
    popularity: int | None = None
    has_commas: bool = False
    """Between its aliases, as in GeoNames."""


def entry_columns(header: Sequence[str], name_at: int, type_at: int | None) -> EntryColumns | None:
    """None where it has none of them."""
    bare = ["" if at in (name_at, type_at) else bare_column(c) for at, c in enumerate(header)]
    # Beside `track_name` it is `track_id`, and not `artist_id`.
    own_id = re.sub("(name|title)$", "", bare_column(header[name_at])) + "id"

    def first(usual: str) -> int | None:
        return next((bare.index(column) for column in usual.split() if column in bare), None)

    id_, canonical, aliases, popularity = map(
        first, (f"{own_id} {_ID}", _CANONICAL, _ALIASES, _POPULARITY)
    )
    has_commas = aliases is not None and header[aliases] == "alternatenames"
    columns = EntryColumns(id_, canonical, aliases, popularity, has_commas)
    return None if columns == EntryColumns() else columns


def mentions_aliases(text: str) -> bool:
    """A quick look for such a column's name."""
    text = text.lower()
    return "alias" in text or "synonym" in text or _ALTERNATE_NAMES.search(text) is not None


class EntryReader:
    """Makes the rows of one file's entries."""

    def __init__(self, names: Collector, place: str) -> None:
        self._names, self._place, self._has_warned = names, place, False

    def rows(
        self, name: str, cells: Sequence[Any], columns: EntryColumns, line: int = 0
    ) -> list[str]:
        id_at, canonical_at, aliases_at, popularity_at, has_commas = columns
        entry = Listing(
            name,
            "" if id_at is None else _text(cells[id_at]),
            "" if canonical_at is None else _text(cells[canonical_at]),
            0 if popularity_at is None else self._number(cells[popularity_at], line),
        )
        if aliases_at is None or not self._names.takes_aliases:
            return [entry.row()]
        place = self._at(line)
        return self._names.rows_of(entry, _aliases(cells[aliases_at], has_commas, place), place)

    def _number(self, cell: Any, line: int) -> float:
        """A file that was read before this column had a meaning must still be read."""
        try:
            return 0 if cell is None or cell == "" or math.isnan(number := float(cell)) else number
        except (TypeError, ValueError, OverflowError):
            if not self._has_warned and str(cell).strip():
                self._has_warned = True
                log.warning(
                    "%s: the popularity %s is no plain number, so it counts as 0, as do others "
                    "like it. Write it as 1200 or 0.5.",
                    *(self._at(line), excerpt(str(cell))),
                )
            return 0

    def _at(self, line: int) -> str:
        return f"{self._place}, line {line}" if line else self._place


def _text(cell: Any) -> str:
    """pandas makes floats of a column of ids that has a gap, and NaN of the gap."""
    if isinstance(cell, str):
        return one_line(cell if cell.isprintable() else writable(cell))
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return "" if cell is None else _text(str(cell))


def _aliases(cell: Any, has_commas: bool, place: str) -> list[str]:
    if isinstance(cell, str):
        if _WRITTEN_LIST.fullmatch(cell := cell.strip()):  # As pandas or JSON writes one.
            cell = [_unescaped(quoted[1:-1]) for quoted in re.findall(_QUOTED, cell)]
        else:
            cell = cell.split(",") if has_commas else _BETWEEN_ALIASES.split(cell)
    elif not isinstance(cell, Iterable):
        cell = [cell]
    aliases = list(cell)
    if isinstance(cell, dict) or not all(isinstance(a, str | Number | None) for a in aliases):
        raise InputError(
            f"{place}: the aliases {excerpt(repr(cell))} are not text. Give a list of strings."
        )
    return list(map(_text, aliases))


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1][1:]
        return chr(int(code, 16)) if code else " " if escape[1] in "nrt" else escape[1]

    text = re.sub(r"\\(u[0-9a-fA-F]{4}|x[0-9a-f]{2}|.)", character, text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

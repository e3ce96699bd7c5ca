"""Reading the other parts of a catalogue's entry: id, canonical name, aliases and popularity."""

import math
import re
from collections.abc import Iterable, Sequence
from numbers import Number
from typing import Any

from gemnet.core.errors import InputError, excerpt
from gemnet.data.records import writable
from gemnet.gazetteer.column_option import FLAG
from gemnet.gazetteer.columns import Roles
from gemnet.gazetteer.names import Collector, Listing, one_line

_BETWEEN_ALIASES = re.compile(r"[|;\n]")
_QUOTED = r"""(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_WRITTEN_LIST = re.compile(rf"\[(?:\s*{_QUOTED},?)*\s*\]")


class EntryReader:
    """Turns the cells of one file's entries into the rows that a `Collector` keeps."""

    def __init__(self, names: Collector, place: str) -> None:
        self._names, self._place, self._has_warned = names, place, False
        self._alias_with_comma = ""
        self._has_alias_lists = False

    def rows(self, name: str, cells: Sequence[Any], roles: Roles, line: int = 0) -> list[str]:
        """Return a row for the name, and one for each of its aliases."""
        entry = Listing(
            name,
            "" if roles.id is None else _text(cells[roles.id]),
            "" if roles.canonical is None else _text(cells[roles.canonical]),
            0 if roles.popularity is None else self._number(cells[roles.popularity], line),
        )
        if not roles.aliases and roles.aliases_from is None:
            return [entry.row()]
        place, aliases, limit = self._at(line), [], self._names.alias_columns
        if roles.layout == "GeoNames" and limit != 0:  # The name in ASCII, then all others.
            aliases = [cells[2], *cells[3].split(",")]
        else:
            rest = [] if roles.aliases_from is None else cells[roles.aliases_from :]
            for cell in [*(cells[at] for at in roles.aliases), *rest][:limit]:
                aliases += self._aliases(cell, roles, place)
        return self._names.rows_of(entry, aliases, place)

    def finish(self) -> None:
        """Warn if commas seem to separate the aliases. They are not split, as names have commas."""
        if self._alias_with_comma and not self._has_alias_lists:
            self._names.warnings.append(
                f"{self._place}: its aliases have commas and no | or ;, so "
                f"{excerpt(self._alias_with_comma)} is read as one name. If commas separate them, "
                f"give {FLAG} split=comma, and if not, split=bar."
            )

    def _aliases(self, cell: Any, roles: Roles, place: str) -> list[str]:
        if not isinstance(cell, str):
            aliases = list(cell) if isinstance(cell, Iterable) else [cell]
        elif _WRITTEN_LIST.fullmatch(cell := cell.strip()):  # As pandas or JSON writes one.
            aliases = [_unescaped(quoted[1:-1]) for quoted in re.findall(_QUOTED, cell)]
        elif roles.alias_separator:
            aliases = cell.split(roles.alias_separator)
        else:
            aliases = _BETWEEN_ALIASES.split(cell)
            self._has_alias_lists |= bool(aliases[1:] or roles.aliases[1:] or roles.aliases_from)
            self._alias_with_comma = self._alias_with_comma or (cell if "," in cell else "")
        if isinstance(cell, dict) or not all(isinstance(a, str | Number | None) for a in aliases):
            raise InputError(
                f"{place}: the aliases {excerpt(repr(cell))} are not text. Give a list of strings."
            )
        return list(map(_text, aliases))

    def _number(self, cell: Any, line: int) -> float:
        """Read a popularity. An invalid one counts as 0, with one warning for the file."""
        try:
            return 0 if cell is None or cell == "" or math.isnan(number := float(cell)) else number
        except (TypeError, ValueError, OverflowError):
            if not self._has_warned and str(cell).strip():
                self._has_warned = True
                self._names.warnings.append(
                    f"{self._at(line)}: the popularity {excerpt(str(cell))} is not a number, so "
                    "it counts as 0, as do any others. Write it like 1200 or 0.5."
                )
            return 0

    def _at(self, line: int) -> str:
        return f"{self._place}, line {line}" if line else self._place


def _text(cell: Any) -> str:
    """Return a cell as text. pandas makes floats of ids that have a gap, and NaN of the gap."""
    if isinstance(cell, str):
        return one_line(cell if cell.isprintable() else writable(cell))
    if isinstance(cell, float):
        return "" if math.isnan(cell) else repr(float(cell)).removesuffix(".0")
    return "" if cell is None else _text(str(cell))


def _unescaped(text: str) -> str:
    def character(escape: re.Match[str]) -> str:
        code = escape[1][1:]
        return chr(int(code, 16)) if code else " " if escape[1] in "nrt" else escape[1]

    text = re.sub(r"\\(u[0-9a-fA-F]{4}|x[0-9a-f]{2}|.)", character, text)
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")

"""A GeoNames dump, such as `cities500.zip`: 19 columns between tabs, with no header or quoting."""

import re
from collections.abc import Iterator
from pathlib import Path

from gemnet.core.errors import InputError, excerpt
from gemnet.data.files import read_lines
from gemnet.gazetteer.catalogue import EntryColumns, EntryReader
from gemnet.gazetteer.names import Collector, within_limit

TYPE = "LOC"
_WIDTH = 19
_NAME, _ASCII_NAME, _ALTERNATES = 1, 2, 3
_COLUMNS = EntryColumns(id=0, aliases=_ALTERNATES, popularity=14)
# An id, three cells of names, the latitude and longitude, and a feature's class.
_ROW = re.compile(r"\d+(\t[^\t\n]*){3}(\t-?[\d.eE-]+){2}\t[A-Z]?(\t[^\t\n]*){12}$", re.MULTILINE)


def is_geonames(start: str) -> bool:
    return _ROW.match(start) is not None


def read_geonames(path: Path, encoding: str, names: Collector, type_: str) -> None:
    names.add_rows(type_ or TYPE, _rows(path, encoding, EntryReader(names, str(path))), str(path))


def _rows(path: Path, encoding: str, entries: EntryReader) -> Iterator[str]:
    for number, line in read_lines(path, encoding):
        if not line.strip():
            continue
        cells: list = line.split("\t")
        if len(cells) != _WIDTH or not (name := cells[_NAME].strip()):
            raise InputError(
                f"{path}, line {number}: {excerpt(line)}: a row of GeoNames has {_WIDTH} cells "
                "between tabs, with a name in the second. Check that the file is whole."
            )
        cells[_ALTERNATES] = [cells[_ASCII_NAME], *cells[_ALTERNATES].split(",")]
        yield from entries.rows(
            within_limit(name, f"{path}, line {number}"), cells, _COLUMNS, number
        )

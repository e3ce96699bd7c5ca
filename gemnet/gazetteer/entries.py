"""Gazetteer files: a table with a `name` and a `type` column."""

import csv
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path

from gemnet.data.files import read_lines
from gemnet.errors import InputError, excerpt

MAX_TYPES = 1_000
MAX_NAME_CHARACTERS = 1_000

Gazetteer = dict[str, list[str]]
"""Each type's names, with the types in alphabetical order."""

_HEADER_WITHIN_LINES = 20
# A spreadsheet quotes a cell only for a comma or a quote in it. Other quotes belong to the name.
_SPREADSHEET_QUOTED = re.compile(r'"(?=.*(?:,|"").*")((?:[^"]|"")*)"')


def read_gazetteer(paths: Sequence[Path]) -> Gazetteer:
    """Merge several files. Types that differ only in letter case are one type."""
    gazetteer: Gazetteer = {}
    for path in paths:
        for number, name, type_ in _rows(path):
            names = gazetteer.setdefault(type_.upper(), [])
            if len(gazetteer) > MAX_TYPES:
                raise InputError(
                    f"{path}, line {number}: {excerpt(type_)} passes the limit of {MAX_TYPES:,} "
                    "types. Check that the name and type columns are not swapped."
                )
            names.append(name)
    return dict(sorted(gazetteer.items()))


def _rows(path: Path) -> Iterator[tuple[int, str, str]]:
    lines = ((number, line) for number, line in read_lines(path) if line.strip(" \t,;"))
    header = _find_header(lines, path)
    if header is None:
        return
    delimiter, columns, quoted = header
    name_at, type_at = columns.index("name"), columns.index("type")
    for number, line in lines:
        cells = _cells(line, delimiter, quoted)
        cells += [""] * (len(columns) - len(cells))
        name, type_ = cells[name_at].strip(), cells[type_at].strip()
        if any(cells[len(columns) :]):
            problem = f"more cells than the header's {len(columns)}. Look for a stray {delimiter!r}"
        elif not name or not type_:
            problem = f"a row needs a name and a type, separated by {delimiter!r}"
        elif len(name) > MAX_NAME_CHARACTERS:
            problem = f"the name passes the limit of {MAX_NAME_CHARACTERS:,} characters. Remove it"
        else:
            # Files that were joined end to end repeat their header.
            if (type_.lower(), name.lower()) != ("type", "name"):
                yield number, name, type_
            continue
        raise InputError(f"{path}, line {number}: {excerpt(line)}: {problem}.")


def _find_header(
    lines: Iterator[tuple[int, str]], path: Path
) -> tuple[str, list[str], bool] | None:
    """Pass any title rows. Return the delimiter, the columns, and whether cells may be quoted."""
    first = None
    for number, line in islice(lines, _HEADER_WITHIN_LINES):
        first = first or (number, line)
        for delimiter in "\t,;|":
            columns = [cell.strip().lower() for cell in _cells(line, delimiter, quoted=True)]
            if "name" in columns and "type" in columns:
                return delimiter, columns, delimiter != "\t" or line.startswith('"')
    if first is None:
        return None
    raise InputError(
        f"{path}, line {first[0]}: {excerpt(first[1])} is not a header. "
        "Start the file with a row that holds the column names 'name' and 'type'."
    )


def _cells(line: str, delimiter: str, quoted: bool) -> list[str]:
    if '"' not in line or len(line) > csv.field_size_limit():
        return line.split(delimiter)
    if quoted:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [
        found[1].replace('""', '"') if (found := _SPREADSHEET_QUOTED.fullmatch(cell)) else cell
        for cell in line.split(delimiter)
    ]

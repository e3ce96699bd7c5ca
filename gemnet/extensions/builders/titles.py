"""The Wikipedia titles in a gazetteer, which the readers of names pass over."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from gemnet.core.errors import InputError, excerpt
from gemnet.data.files import read_lines, suffix_of
from gemnet.data.records import JSON_SUFFIXES
from gemnet.data.sentence import type_key
from gemnet.gazetteer.headers import TableLayout, find_header
from gemnet.gazetteer.tables import first_lines, is_blank


def read_titles(path: Path, encoding: str) -> Iterator[tuple[str, str]] | None:
    """Each row's title and type. None unless a table has such a column beside its names."""
    if path.is_dir() or suffix_of(path) in JSON_SUFFIXES:
        return None
    if table := find_header(first_lines(path, encoding), path):
        for at, column in enumerate(table.header):
            if column.lower() == "title" and at != table.name_at:
                return _rows(path, encoding, table, at)
    return None


def _rows(
    path: Path, encoding: str, table: TableLayout, title_at: int
) -> Iterator[tuple[str, str]]:
    earlier = None
    for number, line in islice(read_lines(path, encoding), table.first_line - 1, None):
        cells = [] if is_blank(line) else [cell.strip() for cell in table.cells(line)]
        cells += [""] * (table.width - len(cells))
        row = title, type_ = cells[title_at], type_key(cells[table.type_at or 0])
        if any(cells[table.width :]) or (title and not type_):
            raise InputError(
                f"{path}, line {number}: {excerpt(line)}: a row needs a type, and no more than "
                f"the header's {table.width} cells, separated by {table.delimiter!r}."
            )
        # An entity's aliases follow its label, and files that were joined repeat their header.
        if title and row != earlier and tuple(cells) != table.header:
            yield (earlier := row)

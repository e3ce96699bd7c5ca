"""Reading the column of Wikipedia titles in a gazetteer, which the other readers ignore."""

from collections.abc import Iterator

from gemnet.core.errors import InputError, excerpt
from gemnet.data.sentence import type_key
from gemnet.data.table import Table
from gemnet.gazetteer.entries import NameFile
from gemnet.gazetteer.tables import is_blank


def read_titles(file: NameFile) -> Iterator[tuple[str, str]] | None:
    """Return each row's title and type, or None if the file is not a table with a title column."""
    table, roles = file.table, file.roles
    if table and roles.type is not None and not file.folder_type:
        for at, column in enumerate(table.header):
            if column.lower() == "title" and at != roles.names[0][0]:
                return _rows(table, at, roles.type)
    return None


def _rows(table: Table, title_at: int, type_at: int) -> Iterator[tuple[str, str]]:
    earlier, width, separator = None, table.width, table.dialect.separator
    for number, cells in table.rows():
        line = separator.join(cells)
        cells = [] if is_blank(line) else [cell.strip() for cell in cells]
        cells += [""] * (width - len(cells))
        row = title, type_ = cells[title_at], type_key(cells[type_at])
        if any(cells[width:]) or (title and not type_):
            raise InputError(
                f"{table.place(number)}: {excerpt(line)}: a row needs a type, and no more than "
                f"the header's {width} cells, separated by {separator!r}."
            )
        # An entity's aliases follow its label, and files that were joined repeat their header.
        if title and row != earlier and cells != table.header:
            yield (earlier := row)

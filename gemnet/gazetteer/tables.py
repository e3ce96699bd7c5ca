"""A gazetteer as a table: CSV or TSV as spreadsheets save them, and the paper's `wikigaz.tsv`."""

import csv
import logging
from collections.abc import Iterator
from copy import copy
from itertools import chain, islice, tee
from pathlib import Path

from gemnet.core.errors import InputError, excerpt
from gemnet.data.files import read_lines
from gemnet.data.sentence import type_key
from gemnet.gazetteer.catalogue import EntryColumns, EntryReader, entry_columns
from gemnet.gazetteer.headers import Lines, TableLayout, find_header, guess_table
from gemnet.gazetteer.names import MAX_NAME_CHARACTERS, NAMES_AT_ONCE, Collector, one_line

log = logging.getLogger(__name__)

SAMPLE_LINES = 500
MAX_LINES_IN_A_ROW = 200
LINES_AHEAD = 10_000
"""In which the end of a quoted cell is looked for. Without one, the quote is taken for text."""
MAX_DAMAGED_ROWS = 100
"""Of `wikigaz.tsv`, which is published with about ten."""


def first_lines(path: Path, encoding: str) -> Lines:
    """Those that are not blank."""
    lines = (row for row in read_lines(path, encoding) if not is_blank(row[1]))
    return list(islice(lines, SAMPLE_LINES))


def is_blank(line: str) -> bool:
    return not line.strip(' \t,;|"\u00a0') or (
        line.startswith("# ") and not any(mark in line for mark in "\t,;|")
    )


def read_table(path: Path, encoding: str, names: Collector, _: str) -> None:
    """One that is given alone, and so has a column of types."""
    if lines := first_lines(path, encoding):
        table = find_header(lines, path) or guess_table(lines, path)
        TableRows(path, encoding, table).read(names)


class TableRows:
    def __init__(self, path: Path, encoding: str, table: TableLayout, type_: str = "") -> None:
        """`type_` is that of a table with no column of types."""
        self._path, self._table, self._type = path, table, type_
        # A copy of a tee looks ahead, for the rest of a cell with line breaks.
        self._lines = tee(islice(read_lines(path, encoding), table.first_line - 1, None), 1)[0]
        self._damaged: list[int] = []
        self._open_quote = 0
        """The line of the last one whose end was not found."""
        self._columns = EntryColumns(id=0) if table.is_wikigaz else None
        if table.header:
            self._columns = entry_columns(table.header, table.name_at, table.type_at)

    def read(self, names: Collector) -> None:
        entries = EntryReader(names, str(self._path))
        for first in self._lines:
            for type_, block in self._block(first, names, entries).items():
                names.of(type_, "").extend(block)
        if self._damaged:
            log.warning(
                "%s: malformed rows are left out: %d, the first at line %d.",
                *(self._path, len(self._damaged), self._damaged[0]),
            )

    def _block(
        self, first: tuple[int, str], names: Collector, entries: EntryReader
    ) -> dict[str, list[str]]:
        """Each type's rows in the next few thousand lines."""
        delimiter, quoted, width, name_at, type_at, *_ = self._table
        block: dict[str, list[str]] = {}
        by_spelling: dict[str, list[str]] = {}
        known, type_at, columns = by_spelling.get, type_at or 0, self._columns
        for number, line in chain([first], islice(self._lines, NAMES_AT_ONCE)):
            # Nearly every row is plain and repeats a type, which leaves only its name to check.
            if '"' not in line:
                cells = line.split(delimiter)
            else:  # Some programs quote every cell.
                is_simple = quoted and line[0] == line[-1] == '"' and line.count('"') == 2 * width
                cells = line[1:-1].split(f'"{delimiter}"') if is_simple else []
            if len(cells) == width and (of_type := known(cells[type_at])):
                name = cells[name_at].strip()
                if 0 < len(name) <= MAX_NAME_CHARACTERS:
                    of_type += entries.rows(name, cells, columns, number) if columns else (name,)
                    continue
            if row := self._checked(line, number):
                name, type_, cells = row
                if (key := type_key(type_)) not in block:
                    names.of(type_, f"{self._path}, line {number}")
                of_type = block.setdefault(key, [])
                of_type += entries.rows(name, cells, columns, number) if columns else (name,)
                if not (self._type or is_blank(type_) or self._is_heading(type_, type_at)):
                    by_spelling[type_] = of_type
        return block

    def _checked(self, line: str, number: int) -> tuple[str, str, list[str]] | None:
        """The name, the type and all the cells. None for a row to pass over."""
        if is_blank(line):
            return None
        table = self._table
        cells = self._cells(line, number)
        if table.is_wikigaz and len(cells) > table.width:  # And a few a tab in the name.
            cells[table.name_at :] = [" ".join(cells[table.name_at :])]
        cells += [""] * (table.width - len(cells))
        name = one_line(cells[table.name_at])
        type_ = self._type if table.type_at is None else one_line(cells[table.type_at])
        if any(map(str.strip, cells[table.width :])):
            above = "header's" if table.header else "other rows'"
            problem = (
                f"more cells than the {above} {table.width}. Look for a stray {table.delimiter!r}"
            )
        elif not name or not type_:
            problem = f"a row needs a name and a type, separated by {table.delimiter!r}"
        elif len(name) > MAX_NAME_CHARACTERS:
            problem = f"the name passes the limit of {MAX_NAME_CHARACTERS:,} characters. Remove it"
        elif table.is_wikigaz and not type_key(type_).isidentifier():
            problem = "the second column is no type"
        else:
            # Files that were joined end to end repeat their header.
            is_header = self._is_heading(name, table.name_at) and (
                table.type_at is None or self._is_heading(type_, table.type_at)
            )
            return None if is_header else (name, type_, cells)
        if table.is_wikigaz and len(self._damaged) < MAX_DAMAGED_ROWS:
            self._damaged.append(number)
            return None
        if self._open_quote:
            problem += (
                f". The quote on line {self._open_quote} is not closed within the limit of "
                f"{MAX_LINES_IN_A_ROW} lines and {csv.field_size_limit():,} characters"
            )
        raise InputError(f"{self._path}, line {number}: {excerpt(line)}: {problem}.")

    def _is_heading(self, cell: str, column: int) -> bool:
        header = self._table.header
        return bool(header) and cell.lstrip("\ufeff").lower() == header[column].lower()

    def _cells(self, line: str, number: int) -> list[str]:
        table = self._table
        if table.is_wikigaz and "\t" not in line:  # A few rows have commas for tabs.
            return line.rstrip(",").split(",", 3)
        # Where cells are not all quoted, `"heroes<TAB>CW` is a name that starts with a quote.
        last = line.rpartition(table.delimiter)[2]
        may_go_on = table.quoted or last.startswith('"')
        if line.count('"') % 2 and may_go_on and (cells := self._over_lines(line, number)):
            return cells
        return table.cells(line)

    def _over_lines(self, line: str, number: int) -> list[str] | None:
        """The row, if a quoted cell goes on below this line and ends as it should."""
        below = (text for _, text in islice(copy(self._lines), LINES_AHEAD))
        lines: Iterator[str] = (f"{text}\n" for text in chain([line], below))
        reader = csv.reader(
            lines, delimiter=self._table.delimiter, skipinitialspace=True, strict=True
        )
        try:
            cells = next(reader)
        except csv.Error:
            if reader.line_num > 1:
                self._open_quote = number
            return None
        has_rows_in_a_cell = not self._table.quoted and any("\t" in cell for cell in cells)
        if len(cells) > self._table.width or has_rows_in_a_cell:
            return None
        if reader.line_num - 1 > MAX_LINES_IN_A_ROW:
            raise InputError(
                f"{self._path}, line {number}: a quoted cell of {reader.line_num:,} lines passes "
                f"the limit of {MAX_LINES_IN_A_ROW} in a row. Shorten it, or close its quote."
            )
        for _ in range(reader.line_num - 1):
            next(self._lines)
        return cells

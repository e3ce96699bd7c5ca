"""The table reader for corpora, gazetteers, logs and texts to tag: CSV, TSV, Parquet or Arrow.

Every caller follows one rule to give the columns their roles:

1. the user's option;
2. otherwise the header;
3. otherwise the one layout that fits every row;
4. otherwise a refusal that shows the first rows and the option to type.

This file finds the header and the separator, yields the rows and writes the refusal. The roles
are the callers': see `layouts.py`, `sheets.py` and `logs.py` in `formats/`, and
`gazetteer/layouts.py`.
"""

import csv
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import compress, count, islice, repeat, takewhile
from operator import contains
from typing import Any, NamedTuple

from gemnet.core.errors import InputError, excerpt
from gemnet.data.columns import Column, ColumnUse, column_uses
from gemnet.data.files import lines_in
from gemnet.data.source import Source

SEPARATORS = "\t;|,"
"""The comma is last, since it is the likeliest to be part of a text."""
ONE_COLUMN = "\0"
"""The separator of a table with a single column. No text holds it."""
MAX_TITLE_ROWS = 20
SAMPLE_LINES = 200
"""The lines in which a header and a separator are looked for. Every row must then fit them."""
MAX_LINES_IN_A_ROW = 200
LINES_AHEAD = 10_000
"""How far a quoted cell's end is looked for. If there is none, the quote is ordinary text."""

NUMBER = re.compile(r"(?=.*\d)[\d\W]+|(?i:#?n/?a|nan|null|-?inf(inity)?|#[a-z/0]+[!?])")
"""A number, price, percentage or date, or what a spreadsheet writes for a missing one."""
_PROSE = re.compile(r"[^\t,;]*[^\d\t,;][,;] [^\d\t][^\t]*$")
_QUOTED_CELL = re.compile(r'(?:^|\t)"[^\t]+"(?:\t|$)')
_QUOTED_FOR_A_REASON = re.compile(r'"(?=.*(?:[,\t]|"").*")((?:[^"]|"")*)"')
_CELL_AFTER_A_TAB = re.compile(r'\t("(?!"*\t)(?:[^"]|"")*+"(?=\t|$)|[^\t]*)')
"""A tab between quotes belongs to its cell, unless the first quote is a cell of its own."""

Row = list[str]
HeaderTest = Callable[[Row, Sequence[Row]], int]
"""Given a row and those below it, it counts the cells that are known names of columns.

It returns -1 for a row that cannot be a header.
"""


class Dialect(NamedTuple):
    """How a line is split into cells."""

    separator: str
    is_quoted: bool = True
    """False for TSV, in which most programs quote nothing, so that `"Heroes"` is a name. Even
    there, a cell is unquoted if it holds a comma, a tab or a doubled quote, as spreadsheets do."""

    @classmethod
    def of(cls, separator: str, lines: Sequence[str]) -> "Dialect":
        """Choose the quoting. TSV is quoted only if the last lines each have a quoted cell."""
        last = [line for line in lines if line.strip()][-3:]
        return cls(separator, separator != "\t" or all(map(_QUOTED_CELL.search, last)))

    def split(self, line: str) -> Row:
        """Split one line. A quote that it does not close runs to its end."""
        if '"' not in line or len(line) > csv.field_size_limit():
            return line.split(self.separator)
        if not self.is_quoted:
            is_tsv = self.separator == "\t"
            return list(
                map(_unquoted, _CELL_AFTER_A_TAB.findall(f"\t{line}") if is_tsv else [line])
            )
        cells = next(self.reader([line]))
        if any(cell.startswith(' "') for cell in cells):  # Typed as `7, "Lee, Ann"`.
            return next(self.reader([line], skipinitialspace=True))
        return cells

    def reader(self, lines: Iterable[str], **options: bool) -> Any:
        return csv.reader(lines, delimiter=self.separator, **options)  # type: ignore[arg-type]


def _unquoted(cell: str) -> str:
    found = _QUOTED_FOR_A_REASON.fullmatch(cell.strip(" "))
    return found[1].replace('""', '"') if found else cell


@dataclass
class Table:
    """A table whose separator and header are known."""

    source: Source
    dialect: Dialect
    header: Row = field(default_factory=list)
    first_line: int = 1
    """The first line below any title and header."""
    sample: list[Row] = field(default_factory=list)
    """The first rows that are not blank, with their cells stripped."""
    unclosed_quote: int = 0
    """The line of the latest quote that `rows` found no end for."""

    @property
    def width(self) -> int:
        """The number of cells in the header, or else in most rows."""
        widths = Counter(map(len, self.sample))
        return len(self.header) or max(widths, key=widths.__getitem__, default=1)

    def cells(self, at: int) -> list[str]:
        """Return the sample's cells in one column, without the empty ones."""
        return [row[at] for row in self.sample if at < len(row) and row[at]]

    def is_mostly(self, at: int, kind: re.Pattern[str]) -> bool:
        """Whether more than half of a column's cells in the sample are of this kind."""
        cells = (row[at] if at < len(row) else "" for row in self.sample)
        return not _is_most(not kind.fullmatch(cell) for cell in cells)

    def index(self, column: Column, flag: str) -> int:
        """Return the position, from 0, of a column that the option `flag` gives."""
        names = [name.lower() for name in self.header]
        if column in names:
            return names.index(str(column))
        width = max(map(len, [self.header, *self.sample]))
        if isinstance(column, int) and column > 0 and (column <= width or not width):
            return column - 1
        problem = f"{flag} gives the column {column!r}, which this file does not have"
        raise self.refusal(problem, "Give a name from its header, or a number from 1")

    def spelling(self, at: int) -> str:
        """Return a column as it can be typed in an option, with no need for quotes."""
        name = self.header[at] if at < len(self.header) else ""
        return name if name.isidentifier() and len(name) <= 40 else str(at + 1)

    def refusal(self, problem: str, remedy: str) -> InputError:
        rows = [self.header, *self.sample] if self.header else self.sample
        return refusal(self.source.name, problem, rows, remedy)

    def uses(self, roles: Mapping[int, str | None]) -> list[ColumnUse]:
        return column_uses(self.header, self.sample, roles)

    def place(self, number: int) -> str:
        """Name the file and one of its rows, for a message."""
        return f"{self.source.name}, {'row' if self.source.is_arrow else 'line'} {number}"

    def batches(self, wanted: Collection[int] | None = None) -> Iterator[tuple[int, Iterable[Row]]]:
        """Yield many rows at a time, after the first one's number. An empty list is a pause.

        From Parquet and Arrow only the `wanted` columns are read: others may hold pictures.
        """
        if self.source.is_arrow:
            from gemnet.data.parquet import read_cells

            assert self.source.path
            return read_cells(self.source.path, wanted)
        return self._split(self.lines())

    def lines(self) -> Iterator[list[str]]:
        """Yield the lines below the header, many at a time. An empty list is a pause."""
        skipped = self.first_line - 1
        for lines in lines_in(self.source.pieces, self.source.name):
            if len(lines) > skipped or not lines:
                yield lines[skipped:]
            skipped = max(0, skipped - len(lines))

    def _split(self, batches: Iterator[list[str]]) -> Iterator[tuple[int, Iterable[Row]]]:
        """Split lines into rows. A row of several lines is followed by an empty row for each."""
        number, separator = self.first_line, self.dialect.separator
        for lines in batches:
            rows: Iterable[Row] = map(str.split, lines, repeat(separator)) if lines else []
            if places := [*compress(count(), map(contains, lines, repeat('"')))]:
                quoted = self._quoted_rows(lines, places, batches, number)
                rows = map(quoted.get, count(), rows)
            yield number, rows
            number += len(lines)

    def _quoted_rows(
        self, lines: list[str], places: list[int], batches: Iterator[list[str]], first: int
    ) -> dict[int, Row]:
        """Split the lines at `places`, which have quotes. Extend `lines` if a cell goes on."""
        quoted = [lines[at] for at in places]
        if self.dialect.is_quoted and f'{self.dialect.separator} "' not in "".join(quoted):
            with suppress(csv.Error, ValueError):  # Usually each is a whole row.
                return dict(zip(places, self.dialect.reader(quoted, strict=True), strict=True))

        def lines_from(start: int) -> Iterator[str]:
            for at in range(start, start + LINES_AHEAD):
                if at == len(lines):
                    lines.extend(more := next(filter(None, batches), []))
                    places.extend(n for n, line in enumerate(more, at) if '"' in line)
                    if not more:
                        return
                yield f"{lines[at]}\n"

        rows: dict[int, Row] = {}
        for at in places:
            if at not in rows:
                whole = self._long_row(lines[at], lines_from(at), first + at)
                rows[at], length = whole or (self.dialect.split(lines[at]), 1)
                rows.update({below: [] for below in range(at + 1, at + length)})
        return rows

    def _long_row(self, line: str, lines: Iterator[str], number: int) -> tuple[Row, int] | None:
        """Return a row and its number of lines, if it has a quoted cell with line breaks."""
        may_go_on = self.dialect.is_quoted or line.rpartition("\t")[2].startswith('"')
        if not (line.count('"') % 2 and may_go_on) or self.dialect.separator == ONE_COLUMN:
            return None
        reader = self.dialect.reader(
            lines, skipinitialspace=f'{self.dialect[0]} "' in line, strict=True
        )
        try:
            cells = next(reader)
        except csv.Error:
            self.unclosed_quote = number
            return None
        if not self.dialect.is_quoted and any("\t" in cell for cell in cells):
            return None  # Two rows with a stray quote each.
        if reader.line_num - 1 > MAX_LINES_IN_A_ROW:
            raise InputError(
                f"{self.place(number)}: a quoted cell of {reader.line_num:,} lines passes "
                f"the limit of {MAX_LINES_IN_A_ROW} in a row. Shorten it, or close its quote."
            )
        return cells, reader.line_num


def refusal(name: str, problem: str, rows: Iterable[Sequence[str]], remedy: str) -> InputError:
    """Make the error for a file whose layout is unclear. It shows the first rows."""
    shown = "; ".join(excerpt(" | ".join(row)) for row in islice(rows, 3))
    return InputError(f"{name}: {problem}. Its first rows are {shown or 'empty'}. {remedy}.")


def open_table(
    source: Source,
    known_names: HeaderTest,
    given: Iterable[Column | None] = (),
    separators: str = SEPARATORS,
    needs_two_cells: bool = False,
) -> Table:
    """Find a table's header and separator from its first lines.

    If the user has `given` columns by name, the header is the row that holds those names.
    A table with no header has one of the `separators`, or else one column.
    """
    if source.is_arrow:
        from gemnet.data.parquet import parquet_columns

        assert source.path
        named = Table(source, Dialect("\t"), parquet_columns(source.path))
        _, rows = next(named.batches(), (1, []))
        return replace(named, sample=[[cell.strip() for cell in row] for row in rows])
    if names := {column for column in given if isinstance(column, str)}:

        def known_names(row: Row, _: Sequence[Row]) -> int:
            return 2 * names.issubset(map(str.lower, row))

    lines = source.start_lines[:SAMPLE_LINES]
    is_tsv = all(re.search(r"[^,;|\s] *\t+[^\t]", line) for line in source.first_lines)
    marks = "\t" if is_tsv else SEPARATORS
    usable = [mark for mark in separators if mark in marks]
    if table := find_header(source, lines, marks, known_names):
        return table
    if tables := headerless_tables(source, lines, usable, needs_two_cells):
        return tables[0]
    sample = list(_first_rows(source, lines, Dialect(ONE_COLUMN)).values())
    table = _below_header(source, lines, ONE_COLUMN, known_names)
    dialect = Dialect(ONE_COLUMN, is_quoted=source.suffix == ".csv")
    return replace(table, dialect=dialect) if table else Table(source, dialect, sample=sample)


def find_header(
    source: Source, lines: list[str], separators: str, known_names: HeaderTest
) -> Table | None:
    """Return the table below the earliest header that any of the separators shows in `lines`."""
    marks = filter("".join(lines).__contains__, separators)
    tables = (_below_header(source, lines, mark, known_names) for mark in marks)
    return min(filter(None, tables), key=lambda table: table.first_line, default=None)


def headerless_tables(
    source: Source, lines: list[str], separators: Iterable[str], needs_two_cells: bool = False
) -> list[Table]:
    """List the tables that the separators make of `lines`, those with rows of one width first.

    If a row `needs_two_cells`, those at the top that fill only one are titles.
    """

    def unevenness(table: Table) -> tuple[bool, bool]:
        widths = set(map(len, table.sample))
        return 1 in widths, len(widths) > 1

    marks = filter("".join(lines).__contains__, separators)
    tables = (_headerless(source, lines, mark, needs_two_cells) for mark in marks)
    return sorted(filter(None, tables), key=unevenness)


def _first_rows(source: Source, lines: list[str], dialect: Dialect) -> dict[int, Row]:
    """Split the start of a file, and return the rows that are not blank by their lines."""
    _, rows = next(Table(source, dialect)._split(iter([lines])))
    stripped = ([cell.strip() for cell in row] for row in rows)
    return {n: row for n, row in zip(count(1), stripped) if "".join(row).strip(SEPARATORS)}


def _below_header(
    source: Source, lines: list[str], separator: str, known_names: HeaderTest
) -> Table | None:
    """Return the table below the first row that is a header, if there is one near the top.

    A header has a known name, or a word above a column of numbers. With only one such sign it
    must also stand first, or below titles: comments, shorter rows, or rows before a blank one.
    """
    rows = _first_rows(source, lines, Dialect.of(separator, lines))
    numbers, below = list(rows), list(rows.values())
    titles: list[int] = []
    for at, number in enumerate(takewhile(lambda _: len(titles) <= MAX_TITLE_ROWS, numbers)):
        line, below = lines[number - 1], below[1:]
        dialect = Dialect.of(separator, [line])
        row = [cell.strip() for cell in dialect.split(line)]
        is_split = len(row) > 1 or separator == ONE_COLUMN
        signs = known_names(row, below) + _heads_numbers(row, below) if is_split else 0
        if signs > 0 and _could_head(row, below, is_prose=f"{separator} " in line):
            is_set_apart = at and numbers[at - 1] < number - 1
            is_set_apart = is_set_apart and (len(row) > 1 or source.is_spreadsheet)
            is_first = is_set_apart or all(size < _filled(row) for size in titles)
            is_group_heading = signs == 1 and below and known_names(below[0], below[1:]) > 1
            if signs > 1 or (is_first and not is_group_heading):
                end = numbers[at + 1] if at + 1 < len(numbers) else number + 1
                return Table(source, dialect, row, end, below)
        if not row[0].startswith("#"):
            titles.append(0 if row[0].endswith(":") else _filled(row))
    return None


def _could_head(row: Row, below: Sequence[Row], is_prose: bool) -> bool:
    """Rule out a title above a wider table, and a sentence with a comma above plain texts."""
    if len(row) == 1:
        return True
    is_split = _is_most(len(other) > 1 for other in below)
    if _filled(row) == 1 and row[0]:
        return is_split and all(_filled(other) == 1 for other in below)
    return is_split or not is_prose


def _heads_numbers(row: Row, below: Sequence[Row]) -> bool:
    """Whether a row has only words, none of which recurs, and one is above numbers alone."""
    if not below or _filled(row) < 2 or any(map(NUMBER.fullmatch, row)):
        return False
    if not any(map(NUMBER.fullmatch, below[0])):
        return False
    columns = [[own[at] for own in below if own[at:]] for at in range(len(row))]
    named = [(name, cells) for name, cells in zip(row, columns, strict=True) if name]
    return not any(name in cells for name, cells in named) and any(
        all(map(NUMBER.fullmatch, cells)) and not re.search(r"\d", name)
        for name, cells in named
        if len(cells) == len(below)
    )


def _headerless(
    source: Source, lines: list[str], separator: str, needs_two_cells: bool
) -> Table | None:
    """Return the table that `separator` makes below any titles, if it splits most rows."""
    rows = _first_rows(source, lines, dialect := Dialect.of(separator, lines))
    body = {n: row for n, row in rows.items() if not row[0].startswith("# ")}
    if not (first := next((n for n, row in body.items() if _filled(row) > 1), 0)):
        return None
    while len(body.get(first - 1, ())) > 1 and not needs_two_cells:
        first -= 1
    below = [row for n, row in body.items() if n >= first]
    is_set_apart = first - 1 not in body and len(body) - len(below) <= MAX_TITLE_ROWS
    if not (is_set_apart or needs_two_cells) and _PROSE.match(lines[first - 1]):
        return None  # The lines above are texts like this one, and not titles.
    is_split = _is_most(_filled(row) > 1 for row in (below if is_set_apart else body.values()))
    return Table(source, dialect, [], first, below) if is_split else None


def _filled(row: Row) -> int:
    return len(row) - row.count("")


def _is_most(facts: Iterable[object]) -> bool:
    """Whether at least half are true.

    To ask for all would let one broken row turn a table into a list of whole lines. To ask for
    any would make a table of a list with `10,000 Maniacs`.
    """
    counts = Counter(map(bool, facts))
    return counts[True] >= counts[False]

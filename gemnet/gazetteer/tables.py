"""Reading the rows of a gazetteer that is a table or a plain list."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice

from gemnet.core.errors import InputError, excerpt
from gemnet.data.sentence import type_key
from gemnet.data.table import MAX_LINES_IN_A_ROW, NUMBER, SEPARATORS, Row, Table
from gemnet.data.tags import parse_tag
from gemnet.gazetteer.catalogue import EntryReader
from gemnet.gazetteer.column_option import FLAG
from gemnet.gazetteer.columns import Roles, is_label
from gemnet.gazetteer.names import MAX_NAME_CHARACTERS, Collector, one_line, within_limit

MAX_DAMAGED_ROWS = 100
"""The most malformed rows that are skipped in the paper's `wikigaz.tsv`. It has about ten."""
GEONAMES_WIDTH = 19

_Block = dict[str, list[str]]
"""The names in a few thousand rows, by their type."""


class TableReader:
    """Adds the names in one table to a collector."""

    def __init__(self, table: Table, roles: Roles, names: Collector, labels: Iterable[str]) -> None:
        self._labels = set(map(type_key, labels))
        self._table, self._roles, self._names = table, roles, names
        self._entries = EntryReader(names, table.source.name)
        self._width = table.width
        self._header = [name.lower() for name in table.header]
        self._left_out: list[int] = []
        self._sizes = Counter[str]()
        self._seen: set[tuple[str, str]] = set()

    def read(self, *, checks_types: bool) -> None:
        """Read every row. With `checks_types`, raise if the columns seem to be misread."""
        table, roles = self._table, self._roles
        for type_, block in self.blocks():
            if roles.is_deduplicated:
                block = [row for row in dict.fromkeys(block) if (type_, row) not in self._seen]
                self._seen.update((type_, row) for row in block)
            self._names.of(type_, "").extend(block)
            self._sizes[type_] += len(block)
        self._entries.finish()
        if self._left_out:
            rows_of = "malformed rows" if roles.layout else "rows with no name"
            self._names.warnings.append(
                f"{table.source.name}: {rows_of} are left out: {len(self._left_out):,}, the first "
                f"at {table.place(self._left_out[0]).rpartition(', ')[2]}."
            )
        if self._left_out and not self._sizes:
            raise table.refusal("every name is empty", f"Give their column, as in {FLAG} name=1")
        if checks_types and roles.type is not None and not roles.layout and self._sizes:
            self._check_types(roles.names[0][0], roles.type)

    def blocks(self) -> Iterator[tuple[str, list[str]]]:
        """Yield a type and some of its encoded rows at a time, without storing them."""
        for first, rows in self._table.batches(self._roles.by_column(self._width)):
            yield from self._block(first, rows).items()

    def _block(self, first: int, rows: Iterable[Row]) -> _Block:
        block: _Block = {}
        roles, width, entries = self._roles, self._width, self._entries
        name_at, type_at, has_entries = roles.names[0][0], roles.type, roles.has_entries
        by_spelling: _Block = {}
        of_all: list[str] | None = None
        known, limit = by_spelling.get, MAX_NAME_CHARACTERS
        for number, cells in enumerate(rows, first):
            # Nearly every row is whole and repeats a type, which leaves only its name to check.
            if len(cells) == width and (
                of_type := of_all if type_at is None else known(cells[type_at])
            ):
                name = cells[name_at].strip()
                if name and len(name) <= limit and "\n" not in name:
                    if has_entries:
                        of_type += entries.rows(name, cells, roles, number)
                    else:
                        of_type.append(name)
                    continue
            for name, type_, is_main in self._checked(cells, number):
                if (key := type_key(type_)) not in block:
                    self._names.of(type_, self._table.place(number))
                of_type = block.setdefault(key, [])
                of_type += entries.rows(name, cells, roles, number) if is_main else (name,)
                if type_at is None:
                    of_all = None if roles.names[1:] or self._header else of_type
                elif type_.strip(SEPARATORS) and type_.lower() not in self._header[type_at:][:1]:
                    by_spelling[cells[type_at]] = of_type
        return block

    def _checked(self, cells: Row, number: int) -> Iterator[tuple[str, str, bool]]:
        """Yield a row's names with their types, and whether its id and aliases are theirs.

        The row is padded to the table's width. One that is blank or repeats the header yields
        nothing.
        """
        roles, width, separator = self._roles, self._width, self._table.dialect.separator
        line = separator.join(cells)
        if _is_blank(line):
            return
        if roles.layout == "wikigaz":  # A few rows have commas for tabs, or a tab in the name.
            cells[:] = cells if cells[1:] else line.rstrip(",").split(",", 3)
            cells[3:] = [" ".join(cells[3:])]
        is_short = len(cells) < width
        cells += [""] * (width - len(cells))
        own_type = "" if roles.type is None else one_line(cells[roles.type])
        names = [(one_line(cells[at]), own_type or type_) for at, type_ in roles.names]
        name, type_ = names[0]
        if roles.layout == "GeoNames" and (is_short or len(cells) > width or not name):
            problem = f"a row of GeoNames has {GEONAMES_WIDTH} cells between tabs, with a name in "
            problem += "the second. Check that the file is whole"
        elif roles.aliases_from is None and any(map(str.strip, cells[width:])):
            above = "header's" if self._header else "other rows'"
            problem = f"more cells than the {above} {width}. Look for a stray {separator!r}"
        elif name and not type_ and not is_short:
            problem = f"this name has no type. Fill it in, or give one for all: {FLAG} ITEM="
            problem += self._table.spelling(roles.names[0][0])
        elif (name and not type_) or (is_short and roles.type is not None and not name):
            problem = f"a row needs a name and a type, separated by {separator!r}"
        elif any(len(name) > MAX_NAME_CHARACTERS for name, _ in names):
            problem = f"the name passes the limit of {MAX_NAME_CHARACTERS:,} characters. Remove it"
        elif roles.layout == "wikigaz" and not type_key(type_).isidentifier():
            problem = "the second column is not a type"
        else:
            if not any(name for name, _ in names):  # Such as the variants in Shopify's export.
                self._left_out.append(number)
            elif not self._repeats_header(cells):
                yield from ((*own, not at) for at, own in enumerate(names) if own[0])
            return
        if roles.layout == "wikigaz" and len(self._left_out) < MAX_DAMAGED_ROWS:
            self._left_out.append(number)
            return
        if self._table.unclosed_quote and self._table.unclosed_quote <= number:
            problem += (
                f". The quote on line {self._table.unclosed_quote} is not closed within the limit "
                f"of {MAX_LINES_IN_A_ROW} lines and {csv.field_size_limit():,} characters"
            )
        raise InputError(f"{self._table.place(number)}: {excerpt(line)}: {problem}.")

    def _repeats_header(self, cells: Row) -> bool:
        """Whether a row repeats the header, as happens when files are concatenated."""
        roles, header = self._roles, self._header
        places = [roles.names[0][0], *([] if roles.type is None else [roles.type])]
        return bool(header) and all(
            cells[at].strip().lstrip("\ufeff").lower() == header[at] for at in places
        )

    def _check_types(self, name_at: int, type_at: int) -> None:
        """Raise if the column of types clearly holds something else, and warn if it may."""
        table, sizes = self._table, self._sizes
        is_labelled = any(is_label(own, self._labels) for own in sizes)
        names, types = set(table.cells(name_at)), set(map(type_key, table.cells(type_at)))
        swapped = f"{FLAG} name={table.spelling(type_at)},type={table.spelling(name_at)}"
        as_given = f"{FLAG} name={table.spelling(name_at)},type={table.spelling(type_at)}"
        if len(sizes) > 1 and all(map(parse_tag, sizes)) and {"B-", "I-"} & {t[:2] for t in sizes}:
            remedy = f"Give a corpus as --data. If these are names and types, give {as_given}"
            raise table.refusal("its types are tags such as B-LOC, as in a corpus", remedy)
        if table.header or is_labelled:
            pass
        elif all(map(NUMBER.fullmatch, sizes)):
            remedy = f"Give one type for all names, as in {FLAG} ITEM={name_at + 1}"
            raise table.refusal(f"column {type_at + 1} holds numbers, not types", remedy)
        elif len(types) == len(table.sample) and all(
            re.fullmatch(r"\S*\d\S*", name) for name in names
        ):
            remedy = f"Give a type, as in {FLAG} ITEM={type_at + 1},id={name_at + 1}, or {as_given}"
            raise table.refusal("it seems to have ids and names, but no types", remedy)
        elif len(types) > len(names):
            remedy = f"If the types come first, give {swapped}, and if not, {as_given}"
            raise table.refusal("it would have more types than names", remedy)
        elif len(sizes) == sizes.total() > 1:
            self._names.warnings.append(
                f"{table.source.name}: every name has a type of its own. If column "
                f"{type_at + 1} holds no types, give {FLAG} ITEM={name_at + 1}."
            )
            return
        first = type_key("".join(table.sample[0][type_at:][:1])) if not table.header else ""
        rare = [type_ for type_, size in sizes.items() if size == 1]
        if rare == [first] and len(sizes) > 1 and not is_label(first, self._labels):
            self._names.warnings.append(
                f"{table.place(table.first_line)}: is read as a name of the type {first!r}, which "
                f"no other row has. If it is a header, give {as_given},header=yes."
            )


def read_list(table: Table, type_: str, names: Collector) -> None:
    """Read a file with one name on each line. Only in a `.csv` file are all quotes removed."""
    padding = ",;" if table.dialect.is_quoted else ""
    lines = islice(table.source.lines(), table.first_line - 1, None)
    listed = (line.strip().rstrip(padding) for _, line in lines if not _is_blank(line))
    listed = (line if '"' not in line else _unquoted(line, table) for line in listed)
    place = table.source.name
    checked = (within_limit(one_line(name), place) for name in listed if [name] != table.header)
    names.add_rows(type_, checked, place)


def _unquoted(line: str, table: Table) -> str:
    is_wrapped = len(line) > 1 and line[0] == line[-1] == '"'
    return table.dialect.split(line)[0] if is_wrapped else line


def _is_blank(line: str) -> bool:
    """Whether a line has nothing but separators, or is a comment."""
    return not line.strip(' \t,;|"\u00a0') or (
        line.startswith("# ") and not any(mark in line for mark in SEPARATORS)
    )

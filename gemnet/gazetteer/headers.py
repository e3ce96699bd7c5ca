"""Which of a table's columns hold the names and the types, by its header or else by its cells."""

import csv
import logging
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from gemnet.core.errors import InputError, excerpt
from gemnet.data.files import suffix_of

log = logging.getLogger(__name__)

HEADER_WITHIN_LINES = 20
DELIMITERS = "\t;|,"
"""A comma is the likeliest to be part of a name."""

# The likeliest first, as `bare_column` spells them.
_NAME_COLUMNS = "name entityname surfaceform surface productname term phrase title mention alias"
_NAME_COLUMNS += " pattern keyword text value word entity label"
_TYPE_COLUMNS = (
    "type entitytype nertype nertag ner entitylabel label tag category class kind entity"
)
_USUAL_TYPES = re.compile(
    "per|person|loc|location|org|organi[sz]ation|corp|corporation|grp|group|cw|creative.work|prod|"
    "product|misc|gpe|brand|company",
    re.IGNORECASE,
)
_NO_NAME = re.compile(
    r"[A-Za-z]{0,4}[-_:]?[\d.,-]+([eE][-+]?\d+)?|\w+://\S+|/\w/\S+|[\da-f-]{32,36}|"
)
# A spreadsheet quotes a cell only for a comma or a quote in it. Other quotes belong to the name.
_SPREADSHEET_QUOTED = re.compile(r'"(?=.*(?:,|"").*")((?:[^"]|"")*)"')

Lines = Sequence[tuple[int, str]]


class TableLayout(NamedTuple):
    delimiter: str
    quoted: bool
    """Whether any cell may be."""
    width: int
    name_at: int
    type_at: int | None
    """None in a list, whose type is its file's name."""
    first_line: int
    header: tuple[str, ...] = ()
    is_wikigaz: bool = False

    def cells(self, line: str) -> list[str]:
        return cells_of(line, self.delimiter, self.quoted)


def cells_of(line: str, delimiter: str, quoted: bool) -> list[str]:
    if '"' not in line or len(line) > csv.field_size_limit():
        return line.split(delimiter)
    if quoted:
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return list(map(unquoted, line.split(delimiter)))


def unquoted(cell: str) -> str:
    found = _SPREADSHEET_QUOTED.fullmatch(cell)
    return found[1].replace('""', '"') if found else cell


def is_usual_type(text: str) -> bool:
    return _USUAL_TYPES.fullmatch(text) is not None


def named_columns(names: Sequence[str]) -> tuple[int | None, int | None]:
    """The places of the name and the type among a header's cells, or a JSON object's keys."""
    bare = list(map(bare_column, names))

    def best(usual: str, endings: tuple[str, ...], taken: int | None) -> int | None:
        free = [at for at in range(len(bare)) if at != taken]
        exact = (at for column in usual.split() for at in free if bare[at] == column)
        ending = [at for at in free if bare[at].endswith(endings) and _has_words(names[at])]
        return next(exact, ending[0] if len(ending) == 1 else None)

    type_at = best(_TYPE_COLUMNS, ("type", "category"), None)
    if (name_at := best(_NAME_COLUMNS, ("name", "title"), type_at)) is not None or type_at is None:
        return name_at, type_at
    return (type_at, None) if bare[type_at] in _NAME_COLUMNS.split() else (None, type_at)


def bare_column(column: str) -> str:
    """In lower case and the singular, with no marks."""
    letters = re.sub(r"[\W_]", "", column.lower())
    return (
        letters
        if letters.endswith(("ss", "alias"))
        else re.sub("s$", "", re.sub("ies$", "y", letters))
    )


def _has_words(column: str) -> bool:
    """`brand_name` and `brandName` do, and `surname` does not."""
    return re.search(r"[\W_]\w|[a-z][A-Z]", column.strip()) is not None


def find_header(lines: Lines, path: Path, need_type: bool = True) -> TableLayout | None:
    """Pass any title rows."""
    for at, (number, line) in enumerate(lines[:HEADER_WITHIN_LINES]):
        for delimiter in [mark for mark in DELIMITERS if mark in line] or ["\t"]:
            header = tuple(cell.strip() for cell in cells_of(line, delimiter, quoted=True))
            name_at, type_at = named_columns(header)
            if name_at is None or (type_at is None and need_type):
                continue
            quoted = delimiter != "\t" or line.startswith('"')
            table = TableLayout(
                delimiter, quoted, len(header), name_at, type_at, number + 1, header
            )
            is_plain = bare_column(header[name_at]) == "name"
            if type_at is None:
                if is_plain or (not at and (len(header) > 1 or suffix_of(path) == ".csv")):
                    return table
            elif is_plain and bare_column(header[type_at]) == "type":
                return table
            elif not any(  # Else it is a row such as `Title, CLASS`.
                header[type_at] in table.cells(other)[type_at:][:1]
                for _, other in lines
                if other != line
            ):
                columns = header[name_at], header[type_at]
                log.info("%s: the names are in %r, and the types in %r.", path, *columns)
                return table
    return None


def guess_table(lines: Lines, path: Path) -> TableLayout:
    """With no header, types repeat and names do not."""
    delimiter = max(DELIMITERS, key=lambda mark: _shape(lines, mark)[1])
    quoted = delimiter != "\t" or all(line.startswith('"') for _, line in lines[-3:])
    width, fitting = _shape(lines, delimiter)
    cut = {n: [*map(str.strip, cells_of(line, delimiter, quoted))] for n, line in lines}
    full = {number: cells for number, cells in cut.items() if sum(map(bool, cells)) > 1}
    rows = {number: cells for number, cells in full.items() if len(cells) == width}
    start = f"{path}, line {lines[0][0]}: {excerpt(lines[0][1])}"
    if 2 * fitting < len(lines) or not rows:
        raise InputError(
            f"{start}: a row needs a name and a type. For a plain list, give the folder that holds "
            "it, and name the file for its type, as in PER.txt."
        )
    columns = list(zip(*rows.values(), strict=True))
    if (delimiter, width) == ("\t", 4) and _is_wikigaz(path, columns):
        return TableLayout(delimiter, quoted, width, 3, 1, first_line=1, is_wikigaz=True)
    if (found := _by_content(columns)) is None:
        raise InputError(
            f"{start} is not a header, and the cells do not show which column is which. "
            "Start the file with a row that holds the column names 'name' and 'type'."
        )
    table = TableLayout(delimiter, quoted, width, *found, first_line=min(full))
    log.info("%s: the names are in column %d, and the types in %d.", path, *(n + 1 for n in found))
    number, first = next(iter(rows.items()))
    types = Counter(columns[found[1]])
    if types[type_ := first[found[1]]] > 1 or is_usual_type(type_):
        return table
    if named_columns([type_])[1] is not None or bare_column(first[found[0]]) in ("name", "label"):
        return table._replace(first_line=number + 1, header=tuple(first))
    if len(rows) > 4 and list(types.values()).count(1) == 1:
        log.warning(
            "%s, line %d: is read as a name of the type %r, which no row near it has. If it is a "
            "header, call its columns 'name' and 'type'.",
            *(path, number, type_),
        )
    return table


def _is_wikigaz(path: Path, columns: Sequence[Sequence[str]]) -> bool:
    """An id, a type, a column of no use, and the name."""
    ids, types, unused, names = columns
    if path.name.lower().startswith("wikigaz") or re.fullmatch(r"Q\d+", ids[0]):
        return _holds_usual_types(types)
    has_names = _holds_words(names) and not _holds_names(unused)
    return not _holds_words(ids) and _holds_usual_types(types) and has_names


def _shape(lines: Lines, delimiter: str) -> tuple[int, int]:
    """The commonest number of cells above one, and the lines that have it."""
    widths = Counter(len(cells_of(line, delimiter, delimiter != "\t")) for _, line in lines)
    return next(((width, count) for width, count in widths.most_common() if width > 1), (1, 0))


def _by_content(columns: Sequence[Sequence[str]]) -> tuple[int, int] | None:
    worded = [at for at, cells in enumerate(columns) if _holds_words(cells)]
    if len(columns) == 2 and worded == [1] and not _holds_names(columns[1]):
        return 0, 1  # Such as model numbers.
    usual = [at for at in worded if _holds_usual_types(columns[at])]
    types = usual or [at for at in worded if _repeats(columns[at])]
    if len(worded) == 2 and (len(types) == 2 or (not types and len(columns[0]) < 10)):
        types = worded[1:]
    if not types or (len(types) > 1 and types[0] != 1):
        return None
    names = [at for at in worded if at != types[0]]
    names = [at for at in names if not _repeats(columns[at])] or names
    if len(names) == 1 or (names[:1] == [0] and types[0] == 1):
        return names[0], types[0]
    return None


def _holds_words(cells: Sequence[str]) -> bool:
    """And not ids, numbers or addresses."""
    return 2 * sum(_NO_NAME.fullmatch(cell) is None for cell in cells) >= len(cells)


def _holds_names(cells: Sequence[str]) -> bool:
    return _holds_words(cells) and not _holds_usual_types(cells) and not _repeats(cells)


def _holds_usual_types(cells: Sequence[str]) -> bool:
    return 2 * sum(map(is_usual_type, cells)) >= len(cells)


def _repeats(cells: Sequence[str]) -> bool:
    return 3 * len({cell.lower() for cell in cells}) <= 2 * len(cells)

"""Tables with a whole text and its labels in each row, such as Label Studio's CSV and HWU64's."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from gemnet.core.errors import excerpt
from gemnet.data.columns import NO_COLUMNS, Columns
from gemnet.data.formats.exports import columns_of, parse_python_list, standard_record
from gemnet.data.formats.fields import MARKED_KEYS, TAG_KEYS, TOKEN_KEYS
from gemnet.data.formats.markup import MARKUP, TOP_START
from gemnet.data.records import TEXT_KEYS, Record, RecordError, errors_at
from gemnet.data.source import Source
from gemnet.data.table import Row, Table, open_table
from gemnet.data.tags import parse_tag

_LIST = re.compile(r"""\[\s*+(?:[\[{("'].*|[\d, ]*+)\]""", re.DOTALL)
_NUMPY_ARRAY = re.compile(r"\['[^']*+'\s++'")
_TEXT_COLUMNS = {*TEXT_KEYS, *TOKEN_KEYS, *MARKED_KEYS}
_MAX_COLUMNS = 10


def read_sheet(source: Source) -> Iterator[Record | None] | None:
    """Read a record from each row, if the file is such a table."""
    table = open_table(source, _known_names, source.columns[:2])
    return _records(table) if _holds_texts(table) else None


def _known_names(row: Row, _: Sequence[Row]) -> int:
    """Count the cells of a possible header that name a column of texts."""
    is_tagged = any(parse_tag(cell) or MARKUP.search(cell) for cell in row)
    return 0 if is_tagged else sum(cell.lower() in _TEXT_COLUMNS for cell in row)


def _holds_texts(table: Table) -> bool:
    """Whether the rows hold labelled texts. Raise if they do, but in columns with no names."""
    if table.width == 1 and not table.header:
        return False
    if all(any(parse_tag(cell) for cell in row if " " not in cell) for row in table.sample):
        return False  # It has a word in each row.
    is_named = not _TEXT_COLUMNS.isdisjoint(map(str.lower, table.header))
    if is_named or table.source.columns.word:
        return _has_lists(table) or bool(_marked_columns(table))
    for row in table.sample:
        cells = [cell.split() for cell in row[:_MAX_COLUMNS]]
        for (text_at, words), (tags_at, tags) in permutations(enumerate(cells), 2):
            if len(words) == len(tags) > 2 and all(map(parse_tag, tags)):
                option = f"--columns text={table.spelling(text_at)},tag={table.spelling(tags_at)}"
                raise table.refusal("its rows hold a whole text and its tags", f"Give {option}")
    return all(TOP_START.match(row[-1]) for row in table.sample)


def _has_lists(table: Table) -> bool:
    """Whether the labels are lists of spans or of tags, and not markup."""

    def is_labels(cell: str) -> bool:
        tags = cell.split()
        return (len(tags) > 1 and all(map(parse_tag, tags))) or (
            _LIST.fullmatch(cell) is not None and ("start" in cell or "O" in cell or "[[" in cell)
        )

    is_marked = not {*MARKED_KEYS}.isdisjoint(map(str.lower, table.header))
    return not is_marked and any(is_labels(cell) for row in table.sample for cell in row)


def _marked_columns(table: Table) -> list[int]:
    return [
        at
        for at in range(table.width)
        if any(MARKUP.search(cell) or TOP_START.match(cell) for cell in table.cells(at))
    ]


def _records(table: Table) -> Iterator[Record | None]:
    source, given = table.source, table.source.columns
    names = [name.lower() for name in table.header]
    keys = [str(at) if name in names[:at] else name for at, name in enumerate(names)]
    keys = keys or [str(at + 1) for at in range(max(map(len, table.sample)))]
    marked = [] if _has_lists(table) else _marked_columns(table)
    if marked and not given.tag and {*MARKED_KEYS}.isdisjoint(keys):
        if given.word and (at := table.index(given.word, "--columns")) in marked:
            marked = [at]
        if marked[1:]:
            remedy = f"Say which to read, as in --columns text={table.spelling(marked[-1])}"
            raise table.refusal("several columns have markup", remedy)
        keys[marked[0]] = MARKED_KEYS[0]
        source = replace(source, columns=NO_COLUMNS)  # The marked column is the text.
    for first, rows in table.batches():
        for number, cells in enumerate(rows, first):
            if not any(map(str.strip, cells)) or [*map(str.strip, cells)] == table.header:
                continue
            with errors_at(source.name, place := f"line {number}"):
                if number == table.unclosed_quote:
                    raise RecordError("this row is not CSV. Look for a stray quote")
                if any(cells[len(keys) :]):
                    raise RecordError(f"more cells than the table's {len(keys)}. Quote the text")
                fields: dict[str, object] = dict(zip(keys, cells + [""] * len(keys), strict=False))
                if not marked:
                    fields = {key: _parsed(key, str(fields[key]), given) for key in fields}
                    fields |= {"annotation_id": True} if fields.get("annotator") else {}
            yield standard_record(source, fields, number, place)
            if not source.faults.columns:
                roles = {use.number - 1: use.read_as for use in columns_of(fields, source.columns)}
                source.faults.columns = table.uses(roles)
        if not rows:
            yield None


def _parsed(key: str, cell: str, columns: Columns) -> object:
    """Parse a cell that spells a list: in JSON, as pandas prints one, or as tags between spaces."""
    text = cell.strip()
    if not _LIST.fullmatch(text) or (key in TEXT_KEYS and key not in TOKEN_KEYS):
        is_tags = key in (*TAG_KEYS, str(columns.tag)) and any(map(parse_tag, text.split()))
        return text.split() if is_tags else cell if text or key in TEXT_KEYS else None
    if _NUMPY_ARRAY.match(text):
        raise RecordError(f"{excerpt(text)} lacks commas. Save lists, and not numpy's arrays")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return parse_python_list(text)

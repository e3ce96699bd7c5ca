"""Tables with a whole text and its labels in each row, such as Label Studio's CSV and HWU64's."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import permutations

from gemnet.core.errors import excerpt
from gemnet.data.columns import NO_COLUMNS, Columns
from gemnet.data.exports import MARKED_KEYS, columns_of, parse_python_list, standard_record
from gemnet.data.markup import MARKUP, TOP_START
from gemnet.data.records import TAG_KEYS, TEXT_KEYS, TOKEN_KEYS, Record, RecordError, errors_at
from gemnet.data.source import Source
from gemnet.data.table import Row, Table, open_table
from gemnet.data.tags import parse_tag

_LIST = re.compile(r"""\[\s*+(?:[\[{("'].*|[\d, ]*+)\]""", re.DOTALL)
_NUMPY_ARRAY = re.compile(r"\['[^']*+'\s++'")
_TEXT_COLUMNS = {*TEXT_KEYS, *TOKEN_KEYS, *MARKED_KEYS}
_MAX_COLUMNS = 10


def holds_sheet(source: Source) -> bool:
    """Whether a file is such a table. Raise if it is one, but its columns cannot be told."""
    table = _open(source)
    if table.width == 1 and not table.header:
        return False
    if all(any(parse_tag(cell) for cell in row if " " not in cell) for row in table.sample):
        return False  # It has a word in each row.
    is_named = not _TEXT_COLUMNS.isdisjoint(map(str.lower, table.header))
    if is_named or source.columns.word:
        return _has_lists(table) or bool(_marked_columns(table))
    for row in table.sample:
        cells = [cell.split() for cell in row[:_MAX_COLUMNS]]
        for (text_at, words), (tags_at, tags) in permutations(enumerate(cells), 2):
            if len(words) == len(tags) > 2 and all(map(parse_tag, tags)):
                option = f"--columns text={table.spelling(text_at)},tag={table.spelling(tags_at)}"
                raise table.refusal("its rows hold a whole text and its tags", f"Give {option}")
    return all(TOP_START.match(row[-1]) for row in table.sample)


def _open(source: Source) -> Table:
    def known_names(row: Row, _: Sequence[Row]) -> int:
        is_tagged = any(parse_tag(cell) or MARKUP.search(cell) for cell in row)
        return 0 if is_tagged else sum(cell.lower() in _TEXT_COLUMNS for cell in row)

    return open_table(source, known_names, source.columns[:2])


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


def read_sheet(source: Source) -> Iterator[Record | None]:
    """Yield a record for each row, and None when the input pauses."""
    table = _open(source)
    names = [name.lower() for name in table.header]
    header = [str(at) if name in names[:at] else name for at, name in enumerate(names)]
    marked = [] if _has_lists(table) else _marked_columns(table)
    if source.columns.tag or not {*MARKED_KEYS}.isdisjoint(header):
        marked_at = None
    elif source.columns.word and table.index(source.columns.word, "--columns") in marked:
        marked_at = table.index(source.columns.word, "--columns")
    elif marked[1:]:
        remedy = f"Say which to read, as in --columns text={table.spelling(marked[-1])}"
        raise table.refusal("several columns have markup", remedy)
    else:
        marked_at = marked[0] if marked else None
    if marked_at is not None:  # The marked column is the text, so no other is to be chosen.
        source = replace(source, columns=NO_COLUMNS)
    is_first = True
    for first, rows in table.batches():
        for number, cells in enumerate(rows, first):
            if not any(map(str.strip, cells)) or [*map(str.strip, cells)] == table.header:
                continue
            keys = header or [str(at + 1) for at in range(len(cells))]
            with errors_at(source.name, place := f"line {number}"):
                if number == table.unclosed_quote:
                    raise RecordError("this row is not CSV. Look for a stray quote")
                if any(cells[len(keys) :]):
                    raise RecordError(f"more cells than the header's {len(keys)}. Quote the text")
                cells = [*cells, *[""] * len(keys)]
                fields: dict[str, object] = dict(zip(keys, cells, strict=False))
                if not marked:
                    fields = {key: _parsed(key, str(fields[key]), source.columns) for key in fields}
                    fields |= {"annotation_id": True} if fields.get("annotator") else {}
                elif marked_at is not None:
                    keys = [*keys[:marked_at], MARKED_KEYS[0], *keys[marked_at + 1 :]]
                    fields = dict(zip(keys, cells, strict=False))
            record = standard_record(source, fields, number, place)
            if is_first:
                roles = {use.number - 1: use.read_as for use in columns_of(fields, source.columns)}
                record, is_first = record._replace(columns=table.uses(roles)), False
            yield record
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

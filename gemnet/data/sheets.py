"""CSV with a text in each row, such as Label Studio's, with spans, and HWU64's, with markup."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, permutations, product

from gemnet.core.errors import InputError, excerpt
from gemnet.data.columns import Columns, Separator
from gemnet.data.exports import MARKED_KEYS, literal, plain
from gemnet.data.markup import MARKUP
from gemnet.data.records import TAG_KEYS, TEXT_KEYS, TOKEN_KEYS, JsonRecord, RecordError, placing
from gemnet.data.source import CorpusFile
from gemnet.data.tags import parse_tag

_LIST = re.compile(r"""\[\s*+(?:[\[{("'].*|[\d, ]*+)\]""", re.DOTALL)
_ARRAY = re.compile(r"\['[^']*+'\s++'")
_NAMES_WITHIN_LINES = 20
_COLUMNS = 10


def holds_sheet(source: CorpusFile) -> bool:
    return _header(source) is not None


def _header(source: CorpusFile) -> tuple[str, int, int | None] | None:
    """Of a table with a text in each row: its separator, rows above them, and column of markup."""
    lines, given = source.first_lines, source.columns
    names = {*TEXT_KEYS, *TOKEN_KEYS, *MARKED_KEYS, given.word}
    for at, mark in product(range(min(len(lines), _NAMES_WITHIN_LINES) + 1), ",\t;|"):
        split = Separator(mark, keeps_empty=True)
        header = split(lines[at - 1].lower()) if at else []
        if names.isdisjoint(header) if at else not isinstance(given.word, int):
            continue
        rows = list(map(split, lines[at : at + 200]))
        if not at and (not rows or len(rows[0]) < 2 or names.intersection(map(str.lower, rows[0]))):
            continue
        if 2 * sum(any(map(parse_tag, _short(row))) for row in rows) > len(rows):
            continue  # It has a word in each row.
        cells = [(column, cell) for row in rows for column, cell in enumerate(row)]
        if any(_is_labels(cell) for _, cell in cells) and not {*MARKED_KEYS} & {*header}:
            return mark, at, None
        if marked := [column for column, cell in cells if MARKUP.search(cell)]:
            return mark, at, max(marked, key=marked.count)
    return None


def refuse_unnamed(source: CorpusFile) -> None:
    """Read as words, rows of a text and its tags would give a type for each run of tags."""
    lines = source.first_lines[:_NAMES_WITHIN_LINES]
    for mark in "\t,":
        rows = (
            [cell.split() for cell in Separator(mark, keeps_empty=True)(line)] for line in lines
        )
        places = Counter(
            (text_at, tags_at)
            for row in rows
            for (text_at, words), (tags_at, tags) in permutations(enumerate(row[:_COLUMNS]), 2)
            if len(words) == len(tags) > 2 and all(map(parse_tag, tags))
        )
        for (text_at, tags_at), count in places.most_common(1):
            if 3 * count > len(lines):
                raise InputError(
                    f"{source.name}: its rows hold a whole text and its tags. Say where, as in "
                    f"--columns text={text_at + 1},tag={tags_at + 1}."
                )


def _short(row: list[str]) -> list[str]:
    return [cell for cell in row if " " not in cell]


def _is_labels(cell: str) -> bool:
    tags = cell.split()
    return (len(tags) > 1 and all(map(parse_tag, tags))) or (
        _LIST.fullmatch(cell) is not None and ("start" in cell or "O" in cell or "[[" in cell)
    )


def read_sheet(source: CorpusFile) -> Iterator[JsonRecord]:
    mark, above, marked_at = _header(source) or ("", 0, None)
    rows = _rows(source, mark, above)
    names = [name.strip().lower() for name in next(rows, (0, []))[1]] if above else []
    header = [str(at) if name in names[:at] else name for at, name in enumerate(names)]
    for number, cells in rows:
        keys = header or [str(at + 1) for at in range(len(cells))]
        with placing(source.name, place := f"line {number}"):
            if any(cells[len(keys) :]):
                raise RecordError(f"more cells than the header's {len(keys)}. Quote the text")
            cells = [*cells, *[""] * len(keys)]
            fields: dict[str, object] = dict(zip(keys, cells, strict=False))
            if marked_at is None:
                fields = {key: _cell(key, str(fields[key]), source.columns) for key in fields}
                fields |= {"annotation_id": True} if fields.get("annotator") else {}
            elif not any(key in fields for key in MARKED_KEYS):
                fields[MARKED_KEYS[0]] = cells[marked_at]
        yield plain(source, fields, number, place)


def _rows(source: CorpusFile, mark: str, above: int) -> Iterator[tuple[int, list[str]]]:
    """From the header on, each with the number of its first line."""
    lines, start, skipped, read = source.lines(), source.start, 0, 0
    if title := list(islice((row for row in lines if row[1].strip()), max(0, above - 1))):
        skipped = title[-1][0]
    # Between tabs, a text may start with a quote where its writer quotes nothing.
    is_quoted = mark != "\t" or re.search('""|"\t"', start) or not re.search('[\t\n]"', start)
    reader = csv.reader(
        (f"{line}\n" for _, line in lines),
        delimiter=mark,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        strict=True,
    )
    try:
        for cells in reader:
            if any(map(str.strip, cells)):
                yield skipped + read + 1, cells
            read = reader.line_num
    except csv.Error as error:
        raise InputError(
            f"{source.name}, line {skipped + read + 1}: this row is not CSV ({error}). "
            "Look for a stray quote."
        ) from None


def _cell(key: str, cell: str, columns: Columns) -> object:
    """A list where it spells one, in JSON or as pandas prints it, or as tags between spaces."""
    text = cell.strip()
    if not _LIST.fullmatch(text) or (key in TEXT_KEYS and key not in TOKEN_KEYS):
        is_tags = key in (*TAG_KEYS, str(columns.tag)) and any(map(parse_tag, text.split()))
        return text.split() if is_tags else cell if text or key in TEXT_KEYS else None
    if _ARRAY.match(text):
        raise RecordError(f"{excerpt(text)} lacks commas. Save lists, and not numpy's arrays")
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return literal(text)

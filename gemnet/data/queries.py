"""Logs of unlabelled questions or queries: one on each line, alone or in a column."""

import csv
import logging
import random
import re
import time
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from gemnet.core.errors import InputError, excerpt
from gemnet.data.files import read_lines, require_file, suffix_of
from gemnet.data.records import is_json
from gemnet.data.text import LATEST, TextRule, Version, tokenise

log = logging.getLogger(__name__)

MAX_QUERY_CHARACTERS = 300
SAMPLE_QUERIES = 100_000
MAX_VOCABULARY = 500_000
PROGRESS_SECONDS = 15

Words = tuple[str, ...]

_LAYOUT_WITHIN_LINES = 200
_HEADER_WITHIN_LINES = 20
_FULL_ROWS_ABOVE_HEADER = 2
_HEADING = re.compile(
    r"((search|top)[ _]?)?(quer(y|ies)|questions?|text|terms?|keywords?)([ _]?text)?|search(es)?",
    re.IGNORECASE,
)
# Between tabs, programs quote every cell, or for a comma or a quote. Other quotes are the text's.
_SPREADSHEET_QUOTED = re.compile(r'""|^"[^\t]*"\t"|(^|\t)"[^ \t"][^\t",]*,[^\t"]*"(\t|$)')
_NUMBERED = re.compile(r" *\d+:(\d+:)?")
_TIMED = re.compile(r" *(\d{4}-\d\d-\d\d[ T])?\d\d?:\d\d(:\d\d\S*)? ")
_NO_TEXT = re.compile(r"[\W\d_]*|[^\s\d]*\d\S*|\w+://\S*")  # A number, date, id or address.


class LogSurvey(NamedTuple):
    lines: int
    sample: list[Words]
    """Distinct queries, drawn evenly from the whole log, which may be sorted."""
    vocabulary: set[str] | None
    """None where it is too large to hold."""


class QueryLog:
    def __init__(
        self, paths: Sequence[Path], encoding: str, column: int | None, ask: str = "Give --column"
    ) -> None:
        """`ask` is the remedy where several columns could hold the queries."""
        self._encoding = encoding
        self._files = {path: _layout(require_file(path), encoding, column, ask) for path in paths}
        self.unusable = Counter[str]()

    @classmethod
    def without_option(cls, paths: Sequence[Path], encoding: str) -> "QueryLog":
        """For `--unlabelled`, whose commands have no `--column`."""
        return cls(paths, encoding, None, "Add a header line that calls it 'query'")

    def survey(self, version: Version = LATEST) -> LogSurvey:
        """A quick pass, which also finds a damaged file before the slow one."""
        rng, count = random.Random(0), 0
        sample: list[str] = []
        vocabulary: set[str] = set()
        for count, text in enumerate(self.texts(), start=1):
            if len(vocabulary) <= MAX_VOCABULARY:
                vocabulary.update(text.split())
            if count <= SAMPLE_QUERIES:
                sample.append(text)
            elif (at := int(rng.random() * count)) < SAMPLE_QUERIES:
                sample[at] = text
        distinct = list(dict.fromkeys(words_of(text, version) for text in sample))
        return LogSurvey(count, distinct, vocabulary if len(vocabulary) <= MAX_VOCABULARY else None)

    def queries(self, total: int) -> Iterator[Words]:
        shown = time.monotonic()
        for count, text in enumerate(self.texts()):
            if not count % 1024 and time.monotonic() > shown + PROGRESS_SECONDS:
                log.info("Read %s of %s queries.", f"{count:,}", f"{total:,}")
                shown = time.monotonic()
            yield words_of(text)

    def texts(self) -> Iterator[str]:
        """The queries as they were typed."""
        self.unusable.clear()
        is_empty = True
        for path, (header_line, text_of) in self._files.items():
            for _, line in islice(read_lines(path, self._encoding), header_line, None):
                if len(text := text_of(line).strip()) > MAX_QUERY_CHARACTERS:
                    self.unusable[f"over {MAX_QUERY_CHARACTERS} characters"] += 1
                elif text:
                    is_empty = False
                    yield text
                elif line.strip(" \t,;"):
                    self.unusable["no text where other lines have it"] += 1
        if is_empty:
            raise InputError(
                f"{', '.join(map(str, self._files))}: holds no query. Write one on each line, "
                f"of at most {MAX_QUERY_CHARACTERS} characters."
            )


def words_of(text: str, version: Version = LATEST) -> Words:
    return tokenise(TextRule(True, version).form(text).replace("\u2019", "'"), version).words


def _layout(
    path: Path, encoding: str, column: int | None, ask: str
) -> tuple[int, Callable[[str], str]]:
    """The line of the header, or 0, and how to take the text from a line."""
    filled = (row for row in read_lines(path, encoding) if row[1].strip(" \t,;"))
    start = list(islice(filled, _LAYOUT_WITHIN_LINES))
    lines = [line for _, line in start]
    if lines and is_json(lines[0]):
        raise InputError(f"{path}: {excerpt(lines[0])} is JSON. Write one query on each line.")

    def most(fits: Callable[[str], object]) -> bool:
        return 2 * sum(bool(fits(line)) for line in lines) > len(lines)

    header_line, delimiter, at = 0, "", None
    for mark in "\t;|,":  # Beside any other, a comma may be a decimal point.
        if most(re.compile(re.escape(mark)).search):
            header_line, at = _header(start, mark)
            is_table = mark == "\t" or at is not None or column or suffix_of(path) == ".csv"
            if is_table or most(partial(_has_outer_id, mark)):
                delimiter = mark
                break
    if not delimiter:
        if column and column > 1:
            raise InputError(f"{path}: has no columns of tabs or commas. Leave out --column.")
        for prefix in (_TIMED, _NUMBERED):
            if most(prefix.match):
                return 0, partial(_after, prefix)
        return (start[0][0] if lines and _HEADING.fullmatch(lines[0].strip(' "')) else 0), _whole
    is_quoted = dict(start).get(header_line, "").startswith('"')
    cut = partial(cells_of, delimiter=delimiter, is_quoted=is_quoted)
    rows = [cut(line) for number, line in start if number > header_line]
    width = Counter(map(len, rows)).most_common(1)[0][0] if rows else 0
    at = column - 1 if column else _text_column(rows, width, path, ask) if at is None else at
    if rows and at >= width:
        raise InputError(f"{path}: has {width} columns, so none is number {at + 1}. Set --column.")
    text_cells = slice(at, None if at == width - 1 else at + 1)  # The last may hold the delimiter.
    log.info("%s: reading column %d, from line %d.", path, at + 1, header_line + 1)
    return header_line, lambda line: delimiter.join(cut(line)[text_cells])


def _has_outer_id(mark: str, line: str) -> bool:
    """With no space beside the mark, as `houston, 77001` has."""
    cells = line.split(mark)
    outer = (cells[0], cells[-1]) if len(cells) > 1 else ()
    return any(cell[:1].strip() and _NO_TEXT.fullmatch(cell) for cell in outer)


def _after(prefix: re.Pattern[str], line: str) -> str:
    return line[found.end() :] if (found := prefix.match(line)) else ""


def _header(start: list[tuple[int, str]], mark: str) -> tuple[int, int | None]:
    """Below several rows as full as its own, `questions` is a query."""
    filled: list[int] = []
    for number, line in start[:_HEADER_WITHIN_LINES]:
        cells = [cell.strip() for cell in cells_of(line, mark)]
        if any(map(str.isdigit, cells)):
            break
        fullness = sum(map(bool, cells))
        if fullness == 1 or filled.count(fullness) <= _FULL_ROWS_ABOVE_HEADER:
            for at, cell in enumerate(cells):
                if _HEADING.fullmatch(cell):
                    return number, at
        filled.append(fullness)
    return 0, None


def _text_column(rows: list[list[str]], width: int, path: Path, ask: str) -> int:
    columns = list(zip(*(row for row in rows if len(row) == width), strict=True))
    found = [
        at
        for at, cells in enumerate(columns)
        if 2 * sum(not _NO_TEXT.fullmatch(cell.strip()) for cell in cells) >= len(cells)
    ]
    found = [at for at in found if any(" " in cell.strip() for cell in columns[at])] or found
    if len(found) != 1:
        choices = "; ".join(f"{at + 1}: {excerpt(cells[0])}" for at, cells in enumerate(columns))
        raise InputError(f"{path}: which column holds the queries? {ask} ({choices}).")
    return found[0]


def cells_of(line: str, delimiter: str, is_quoted: bool = False) -> list[str]:
    has_quotes = '"' in line and len(line) <= csv.field_size_limit()
    if has_quotes and (is_quoted or delimiter != "\t" or _SPREADSHEET_QUOTED.search(line)):
        return next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return line.split(delimiter)


def _whole(line: str) -> str:
    return line if line.strip(" \t,;") else ""

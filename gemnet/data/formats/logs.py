"""Finding the texts in a file that has no labels: a log of queries, or a table to tag."""

import logging
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain
from pathlib import Path
from urllib.parse import unquote_plus

from gemnet.core.errors import InputError, excerpt
from gemnet.data.columns import Column, ColumnUse
from gemnet.data.files import require_file
from gemnet.data.records import is_json
from gemnet.data.source import Source
from gemnet.data.table import ONE_COLUMN, SAMPLE_LINES, SEPARATORS, Dialect, Row, Table, open_table

log = logging.getLogger(__name__)

FLAG = "--log-column"
WHOLE_LINE = "line"
"""The value of a log's column option that reads each whole line, unchanged, as one query."""

_HEADING = re.compile(
    r"((search|top|user)[ _]?)?(quer(y|ies)|questions?|text|terms?|keywords?)([ _]?(text|string))?"
    r"|search(es)?|utterances?|sentences?",
    re.IGNORECASE,
)
_PREFIXES = {
    "time": re.compile(r" *(\d{4}-\d\d-\d\d[ T])?\d\d?:\d\d(:\d\d\S*)? "),
    "id": re.compile(r" *\d+:(\d+:)?"),
}
_PLAIN_LINES = Dialect(ONE_COLUMN, is_quoted=False)
_BLANK = " \t,;"
_COUNT = re.compile(r" *\d+[.)]?( |$)")
_ENCODED_SPACE = re.compile(r"\w\+[\w%]|%20")
_URL_PARAMETER = re.compile(r"(?:^|[?&])(?:[qsk]|query|search\w*|keywords?|term)=([^&]*)")
_NO_TEXT = re.compile(r"[\W\d_]*|[^\s\d]*\d\S*|\w+://\S*")  # A number, date, id or address.


def open_texts(source: Source, column: Column | None, option: str) -> tuple[Table, int]:
    """Open a table of unlabelled texts, and find the position of their column.

    `option` is how a user gives `column`, up to its value. Without a header or that option,
    commas and the like divide a line only in a `.csv` file, or beside an id or a count.
    """
    separators = "".join(
        mark
        for mark in SEPARATORS
        if mark == "\t" or column or source.suffix == ".csv" or _has_outer_ids(source, mark)
    )
    table = open_table(source, _known_names, [column], separators)
    if column is not None:
        return table, table.index(column, option.rstrip(" ="))
    found = [at for at, name in enumerate(table.header) if _HEADING.fullmatch(name)][:1]
    if not found and table.width > 1:
        found = [at for at in range(table.width) if not table.is_mostly(at, _NO_TEXT)]
        found = [at for at in found if any(" " in cell for cell in table.cells(at))] or found
        if len(found) != 1:
            remedy = f"Give its number or name, as in {option}{table.spelling([*found, 0][0])}"
            raise table.refusal("it does not show which column holds the texts", remedy)
    return table, [*found, 0][0]


def _has_outer_ids(source: Source, mark: str) -> bool:
    """Whether most lines start or end with an id, with no space such as `houston, 77001` has."""
    rows = [line.split(mark) for line in source.first_lines[:SAMPLE_LINES]]
    outer = [(row[0], row[-1]) for row in rows if row[1:]]
    fitting = [any(own[:1].strip() and _NO_TEXT.fullmatch(own) for own in pair) for pair in outer]
    return 2 * sum(fitting) > len(rows)


def has_text_column(source: Source) -> bool:
    """Whether a file has several columns, and a header that names one as that of the texts."""
    table = open_table(source, _known_names, separators="")
    is_prose = f"{table.dialect.separator} ".join(table.header) in source.start
    return not is_prose and any(map(_HEADING.fullmatch, table.header))


def _known_names(row: Row, _: Sequence[Row]) -> int:
    return any(map(_HEADING.fullmatch, row)) and not any(map(str.isdigit, row))


def text_cells(table: Table, at: int) -> slice:
    """Return the cells that make up a row's text. The last column may hold the separator."""
    return slice(at, None if at == table.width - 1 else at + 1)


def _url_decoded(text: str) -> str:
    """Decode `red+mug`, or take the query out of `/search?q=red+mug&page=2`."""
    found = _URL_PARAMETER.search(text)
    return unquote_plus(found[1] if found else text)


class LogFile:
    """One log, and how to take the query from each of its rows."""

    def __init__(self, path: Path, encoding: str, column: Column | None) -> None:
        source = Source(require_file(path), encoding)
        self._prefix: re.Pattern[str] | None = None
        self._prefix_name = ""
        self.is_url_encoded = False
        lines = source.first_lines
        self._table, self._at = Table(source, _PLAIN_LINES), 0
        if column == WHOLE_LINE and lines:
            return
        if lines and is_json(lines[0]):
            raise InputError(f"{path}: {excerpt(lines[0])} is JSON. Write one query on each line.")
        if lines and "\t" not in lines[0] and self._is_counted(column):
            self._prefix, self._prefix_name = _COUNT, "count"
        else:
            self._open(source, column)
        self.is_url_encoded = self._is_url_encoded()

    @property
    def decoding(self) -> list[str]:
        """The steps that extract its queries, which are part of a trial's key."""
        steps = {
            "counts": self._prefix is _COUNT,
            "url": self.is_url_encoded,
            "table": self._table.dialect != _PLAIN_LINES or self._table.first_line > 1,
        }
        return [step for step, is_taken in steps.items() if is_taken]

    @property
    def columns(self) -> list[ColumnUse]:
        query = "query, URL-encoded" if self.is_url_encoded else "query"
        if not self._prefix:
            return self._table.uses({self._at: query})
        found = next(filter(None, map(self._prefix.match, self._table.source.first_lines)))
        return [
            ColumnUse(1, self._prefix_name, found[0].strip(), None),
            ColumnUse(2, "", found.string[found.end() :][:80], query),
        ]

    def texts(self) -> Iterator[str]:
        """Yield the query of each row that is not blank. It is empty where a row has none."""
        texts: Iterator[str] = chain.from_iterable(self._cells())
        if prefix := self._prefix:
            texts = (text[found.end() :] if (found := prefix.match(text)) else "" for text in texts)
        return map(_url_decoded, texts) if self.is_url_encoded else texts

    def _cells(self) -> Iterator[list[str]]:
        """Yield batches of the cells that hold the queries, without those of blank rows."""
        table, join = self._table, self._table.dialect.separator.join
        if table.dialect == _PLAIN_LINES:
            return ([line for line in lines if line.strip(_BLANK)] for lines in table.lines())
        cells = text_cells(table, self._at)
        return (
            [join(row[cells]) for row in rows if "".join(row).strip(_BLANK)]
            for _, rows in table.batches([self._at])
        )

    def _is_counted(self, column: Column | None) -> bool:
        """Whether every line is a count and a query, padded as `uniq -c` prints them."""
        is_padded = any(line[0] == " " for line in self._table.source.first_lines)
        return (column == 2 or (is_padded and not column)) and all(map(_COUNT.match, self.texts()))

    def _open(self, source: Source, column: Column | None) -> None:
        table, self._at = open_texts(source, column, f"{FLAG} ")
        self._table = table
        if table.dialect.separator != ONE_COLUMN:
            log.info(
                "%s: reading column %d, from line %d.", source.name, self._at + 1, table.first_line
            )
            return
        if column or not table.sample:
            return
        for name, prefix in _PREFIXES.items():
            if 2 * sum(bool(prefix.match(row[0])) for row in table.sample) > len(table.sample):
                self._table = replace(table, dialect=_PLAIN_LINES)
                self._prefix, self._prefix_name = prefix, name
                return
        if not table.header and all(_COUNT.match(text.strip()) for text in self.texts()):
            raise table.refusal(
                "every query begins with a number",
                f"If that is a count or an id, give {FLAG} 2, and if not, {FLAG} {WHOLE_LINE}",
            )

    def _is_url_encoded(self) -> bool:
        """Whether no query has a space, and some have `+` or `%20` in its place."""
        is_encoded = False
        for text in self.texts():
            if " " in text.strip():
                return False
            is_encoded = is_encoded or _ENCODED_SPACE.search(text) is not None
        return is_encoded

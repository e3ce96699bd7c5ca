"""Writing a table as CSV, Markdown and LaTeX, with users' text escaped in each."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from gemnet.core.files import replacing
from gemnet.core.formatting import escape_markdown, markdown_row
from gemnet.report.latex import Context, latex_of
from gemnet.report.presentation import Block, blocks_of

SUFFIXES = (".csv", ".md", ".tex")

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def file_name(title: str, key: str) -> str:
    name = re.sub(r"[^\w.]+", "-", title)[-150:].strip("-.")
    return f"{name}-{key[:6]}"


def write_table(
    table: pd.DataFrame, folder: Path, name: str, context: Context | None = None
) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    _write_csv(table, folder / f"{name}.csv")
    markdown = "\n".join("".join(f"{line}\n" for line in _markdown(b)) for b in blocks_of(table))
    for suffix, text in ((".md", markdown), (".tex", latex_of(table, name, context or Context()))):
        with replacing(folder / f"{name}{suffix}") as aside:
            aside.write_text(text, encoding="utf-8")


def write_rows(columns: Sequence[str], rows: Iterable[Sequence[object]], path: Path) -> None:
    """Stream rows to a CSV file, for a table that may be too long to hold in memory."""
    with replacing(path) as aside, aside.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerow(columns)
        writer.writerows(map(_as_text, row) for row in rows)


def _write_csv(table: pd.DataFrame, path: Path) -> None:
    table = table.rename(columns=_as_text)
    for column in table.select_dtypes(exclude=["number", "bool"]):
        table[column] = table[column].map(_as_text)
    with replacing(path) as aside:
        table.to_csv(aside, index=False, compression=None)


def _as_text(value: object) -> object:
    """Put an apostrophe before text that a spreadsheet would run as a formula."""
    return f"'{value}" if isinstance(value, str) and value.startswith(_FORMULA_STARTS) else value


def _markdown(block: Block) -> Iterator[str]:
    yield from [escape_markdown(block.caption), ""] if block.caption else []
    yield markdown_row(block.headers)
    yield f"|{'|'.join('--:' if c.is_number else '---' for c in block.columns)}|"
    yield from map(markdown_row, block.rows)

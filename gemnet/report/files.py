"""Writing a table as CSV, Markdown and LaTeX, with users' text escaped in each."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pandas as pd

from gemnet.core.files import replacing
from gemnet.core.formatting import CONTROLS, escape_markdown, markdown_row
from gemnet.report.presentation import Block, blocks_of

SUFFIXES = (".csv", ".md", ".tex")

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
_LATEX = str.maketrans(
    {mark: f"\\{mark}" for mark in "&%$#_{}"}
    | {mark: f"{{{mark}}}" for mark in "[]*`"}  # They mean something after a row's end.
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\texttt{\char34}",
        "±": r"$\pm$",
    }
)


def file_name(title: str, key: str) -> str:
    name = re.sub(r"[^\w.]+", "-", title)[-150:].strip("-.")
    return f"{name}-{key[:6]}"


def write_table(table: pd.DataFrame, folder: Path, name: str) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    _write_csv(table, folder / f"{name}.csv")
    blocks = list(blocks_of(table))
    for suffix, lines in ((".md", _markdown), (".tex", _latex)):
        with replacing(folder / f"{name}{suffix}") as aside:
            text = "\n".join("".join(f"{line}\n" for line in lines(block)) for block in blocks)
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
    yield f"|{'|'.join('--:' if is_number else '---' for is_number in block.is_number)}|"
    yield from map(markdown_row, block.rows)


def _latex(block: Block) -> Iterator[str]:
    """Yield the lines of a LaTeX table that needs no package."""

    def escaped(text: str) -> str:
        return re.sub("-(?=-)", "-{}", CONTROLS.sub(" ", text).translate(_LATEX))

    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(escaped, cells)) + r" \\"

    columns = "".join("r" if is_number else "l" for is_number in block.is_number)
    yield from (r"\begin{table}", r"\centering")
    yield from [rf"\caption{{{escaped(block.caption)}}}"] if block.caption else []
    yield from (rf"\begin{{tabular}}{{{columns}}}", r"\hline", line(block.headers), r"\hline")
    yield from map(line, block.rows)
    yield from (r"\hline", r"\end{tabular}", r"\end{table}")

"""Fitting tables and figures into a page of bounded size, on a screen of any width."""

import base64
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from io import BytesIO
from itertools import compress
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from markupsafe import Markup, escape

from gemnet.report.presentation import Block, note_letter, split_spread
from gemnet.report.study import SavedFigure

MAX_ROWS = 200
"""The most rows that the page shows of one table. Its file has them all."""
IMAGE_BYTES = 1_000_000
"""The room for all figures together, after base64 encoding."""
LONG_TEXT = 22
"""A cell with more characters than this may wrap."""
LONG_WORD = 40
"""A word with more characters than this may be broken across lines."""
LONG_CONFIG = 10
"""If a config has more characters than this, its table gives the configs as footnotes."""

_SCORE = re.compile(r".+ (NER|MD) F1")


class Column(NamedTuple):
    """The room that a column takes in every row, in widths of a digit."""

    in_card: int
    """The column's width on a narrow screen, where each row is shown as a card."""
    spread: float
    """The width kept for the standard deviation, so that means line up. 0 if no row has one."""


def shortened(table: pd.DataFrame, places: Mapping[str, int]) -> pd.DataFrame:
    """Keep the MAX_ROWS rows of the best models, in their order. `places` gives each run's rank."""
    if len(table) <= MAX_ROWS or "runs" not in table:
        return table.head(MAX_ROWS)
    first_runs = table["runs"].fillna("").map(lambda ids: ids.partition(" ")[0])
    ranks = first_runs.map(lambda run_id: places.get(run_id, len(places)))
    return table.loc[ranks.sort_values(kind="stable").index[:MAX_ROWS].sort_values()]


def by_metric(block: Block) -> Iterator[Block]:
    """Split a table with NER F1 and MD F1 for several sets in two, as it would fit no screen."""
    metrics = [found and found[1] for found in map(_SCORE.fullmatch, block.headers)]
    if min(metrics.count("NER"), metrics.count("MD")) < 2:
        yield block
        return
    captions = {
        "NER": block.caption,
        "MD": "The same models by mention detection (MD), which ignores an entity's type.",
    }
    for metric, caption in captions.items():
        kept = [of in (None, metric) for of in metrics]
        yield replace(
            block,
            caption=caption,
            headers=list(compress(block.headers, kept)),
            is_number=list(compress(block.is_number, kept)),
            rows=[list(compress(row, kept)) for row in block.rows],
        )


def with_footnotes(block: Block) -> tuple[Block, dict[str, str]]:
    """Replace long configs with letters, so that each row takes one line.

    Returns the table, and each config's mark by its text.
    """
    at = block.headers.index("config") if "config" in block.headers else None
    if at is None or all(len(row[at]) <= LONG_CONFIG for row in block.rows):
        return block, {}
    configs = dict.fromkeys(row[at] for row in block.rows if row[at])
    marks = {config: f"[{note_letter(position)}]" for position, config in enumerate(configs)}
    rows = [[*row[:at], marks.get(row[at], ""), *row[at + 1 :]] for row in block.rows]
    return replace(block, rows=rows), marks


def columns_of(block: Block) -> list[Column]:
    """Measure each column, so that a value has the same place in every row, and in every card."""
    columns = []
    for at, header in enumerate(block.headers):
        cells = [row[at] for row in block.rows]
        parts = [split_spread(cell) if block.is_number[at] else (cell, "") for cell in cells]
        value = max((_width(value) for value, _ in parts), default=0)
        spread = max((_width(spread) for _, spread in parts), default=0)
        in_card = math.ceil(max(0.8 * _width(header), value * (1 if at else 1.15) + spread))
        columns.append(Column(in_card, round(spread, 1)))
    return columns


def width_of(block: Block, upright_headers: bool = False) -> int:
    """Estimate a table's width, in widths of a digit. On a narrower screen its rows become cards.

    A page with no script cannot measure text, so this errs on the wide side.
    """
    columns = zip(block.headers, zip(*block.rows, strict=True), strict=True)
    if upright_headers:
        needed = sum(max(2.5, *map(_least, cells)) + 1.2 for _, cells in columns)
    else:
        needed = sum(
            max(1.15 * max(map(_width, header.split()), default=0), _widest(cells)) + 2
            for header, cells in columns
        )
    return math.ceil(needed + (9 if any(block.runs) else 0))


def _widest(cells: Sequence[str]) -> float:
    means, spreads = zip(*map(split_spread, cells), strict=True)
    return max(map(_least, means)) + max(map(_least, spreads))


def _least(cell: str) -> float:
    if len(cell) <= LONG_TEXT:
        return _width(cell)
    return max([16, *(_width(word[:LONG_WORD]) for word in cell.split())])


def _width(text: str) -> float:
    def of(character: str) -> float:
        if unicodedata.east_asian_width(character) in "WF":
            return 2
        if character in "mwMW@%+±<>=&#":
            return 1.6
        return 0.6 if character in " .,:;-/()[]fijlrt" else 1.25 if character.isupper() else 1

    return sum(map(of, text))


def whole_words(text: str) -> Markup:
    """Mark up text so that a browser does not break a model's name or an option at its hyphens."""

    def kept(word: str) -> Markup:
        may_break = len(word) > LONG_WORD or re.search(r"[-/]", word)
        return Markup("<span class=w>{}</span>").format(word) if may_break else escape(word)

    return Markup(" ").join(map(kept, str(text).split(" ")))


def embedded(figures: Sequence[SavedFigure]) -> dict[Path, str]:
    """Encode figures as base64 until IMAGE_BYTES is used up, taking each kind in turn."""
    met, turns = Counter[str](), []
    for drawn in figures:
        turns.append((met[drawn.kind], drawn.path))
        met[drawn.kind] += 1
    found, room = {}, IMAGE_BYTES
    for _, path in sorted(turns, key=lambda turn: turn[0]):
        if (room := room - len(text := _small_png(path))) < 0:
            break
        found[path] = text
    return found


def _small_png(path: Path) -> str:
    from PIL import Image

    with Image.open(path) as image:
        image.convert("RGB").quantize(256, Image.Quantize.FASTOCTREE).save(
            small := BytesIO(), "png"
        )
    return base64.b64encode(small.getvalue()).decode()

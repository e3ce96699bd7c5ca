"""Fitting tables and figures into a page of bounded size, on a screen of any width."""

import base64
import math
import re
import unicodedata
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from io import BytesIO
from pathlib import Path

import pandas as pd
from markupsafe import Markup, escape

from gemnet.report.presentation import Block, Column, note_letter, side_by_side, split_spread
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
SCREEN = 138
"""The width of the page on a wide screen, in widths of a digit."""
RUNS_WIDTH = 9


def shortened(table: pd.DataFrame, places: Mapping[str, int]) -> pd.DataFrame:
    """Keep the MAX_ROWS rows of the best models, in their order. `places` gives each run's rank."""
    if len(table) <= MAX_ROWS or "runs" not in table:
        return table.head(MAX_ROWS)
    first_runs = table["runs"].fillna("").map(lambda ids: ids.partition(" ")[0])
    ranks = first_runs.map(lambda run_id: places.get(run_id, len(places)))
    return table.loc[ranks.sort_values(kind="stable").index[:MAX_ROWS].sort_values()]


def screenfuls(block: Block) -> list[Block]:
    """Split a table with too many columns of numbers into several that each fit a wide screen."""
    parts = side_by_side(block.columns, _in_table, SCREEN - RUNS_WIDTH)
    return [Block(part, "" if at else block.caption, block.runs) for at, part in enumerate(parts)]


def with_footnotes(block: Block) -> tuple[Block, dict[str, str]]:
    """Replace long configs with letters, so that each row takes one line.

    Returns the table, and each config's mark by its text.
    """
    configs = next((column.cells for column in block.columns if column.header == "config"), [])
    if all(len(config) <= LONG_CONFIG for config in configs):
        return block, {}
    distinct = dict.fromkeys(filter(None, configs))
    marks = {config: f"[{note_letter(position)}]" for position, config in enumerate(distinct)}
    marked = Column("config", [marks.get(config, "") for config in configs])
    columns = [marked if column.header == "config" else column for column in block.columns]
    return replace(block, columns=columns), marks


def spread_width(column: Column) -> float:
    """Return the room to keep for a column's standard deviations, so that its means line up."""
    spreads = (split_spread(cell)[1] for cell in column.cells if column.is_number)
    return round(max(map(_width, spreads), default=0), 1)


def card_width(column: Column, is_first: bool) -> int:
    """Return a column's width on a narrow screen, where each row is shown as a card."""
    values = (split_spread(cell)[0] if column.is_number else cell for cell in column.cells)
    value = max(map(_width, values)) * (1.15 if is_first else 1)  # The first is in bold.
    return math.ceil(max(0.8 * _width(column.header), value + spread_width(column)))


def width_of(block: Block, upright_headers: bool = False) -> int:
    """Estimate a table's width, in widths of a digit. On a narrower screen its rows become cards.

    A page with no script cannot measure text, so this errs on the wide side.
    """
    if upright_headers:
        return math.ceil(sum(max(2.5, *map(_least, c.cells)) + 1.2 for c in block.columns))
    return math.ceil(sum(map(_in_table, block.columns)) + (RUNS_WIDTH if any(block.runs) else 0))


def _in_table(column: Column) -> float:
    header = 1.15 * max(map(_width, column.header.split()), default=0)
    means, spreads = zip(*map(split_spread, column.cells), strict=True)
    return 2 + max(header, max(map(_least, means)) + max(map(_least, spreads)))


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
        paletted = image.convert("RGB").quantize(256, Image.Quantize.FASTOCTREE)
    paletted.save(small := BytesIO(), "png")
    return base64.b64encode(small.getvalue()).decode()

"""Typesetting a table for a paper in two columns. The result needs booktabs and graphicx.

A study's table of configs keeps only its NER F1, with the best in bold and an arrow for a
significant difference. A table of gains has a row for each pair of models. Any other table keeps
its columns.
"""

import re
import textwrap
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise, product

import pandas as pd

from gemnet.core.formatting import CONTROLS
from gemnet.evaluation.significance import RESAMPLES
from gemnet.report.comparisons import NO_VERDICT, pooled_rows
from gemnet.report.presentation import (
    Column,
    cells_of,
    fitted,
    header_of,
    lists_configs,
    parts_of,
    side_by_side,
    split_spread,
    without_details,
)

ARM_NAMES = {
    "none": "No gazetteer",
    "control": "Control (no names)",
    "subtagger": "Sub-tagger",
    "binary": "Binary features",
    "concat": "CGR, concatenated",
    "concat-2stage": "CGR, concat., 2 stages",
    "moe": "CGR, gated",
    "moe-2stage": "CGR, gated, 2 stages",
}
COLUMN_WIDTH, PAGE_WIDTH = 50, 100
"""About how many characters of a table fit across one column of a page, and across both."""
PAGE_LINES = 44
"""The most lines in one table. A longer one is continued on further pages."""
MAX_WIDTH = 125
"""Up to this width a table shrinks to fit the page. Further columns go in a continuation."""
LONG_TEXT = 40
"""A column with a longer cell than this wraps its text."""

_F1 = "_ner_f1_mean"
_ONLY_IN_CSV = ("search", "contrast", "more_seeds", "covers", "control_of")
_MODEL = ("gazetteer", "oracle", "vectors", "encoder", "arm", "trial")
_SECTIONS = ("encoder", "train_percent")
"""The columns that divide a table of configs into sections. Each section has its own best."""
_ARROWS = {"better": r"\rlap{$^\uparrow$}", "worse": r"\rlap{$^\downarrow$}"}
_METHOD = (
    f"a paired bootstrap over texts ({RESAMPLES:,} resamples) together with the variance over "
    "seeds, with Bonferroni's correction"
)
_ESCAPES = str.maketrans(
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


@dataclass(frozen=True)
class Context:
    """What typesetting must know beyond a table's own cells."""

    axes: Collection[str] = ()
    """The columns that give a model's place in its study."""
    verdicts: Mapping[tuple[str, str], Mapping[str, str]] = field(default_factory=dict)
    """For a row's `data` and `runs`, the verdict on its gain on each set."""
    baseline: str | None = None
    """The arm that `--baseline` chose to measure those gains from."""


@dataclass(eq=False)
class _Column(Column):
    typeset: list[str] = field(default_factory=list)
    """The cells as LaTeX."""
    wraps_at: int = 0

    @cached_property
    def longest(self) -> int:
        return max(map(len, self.cells))

    @property
    def header_lines(self) -> list[str]:
        room = max(12, self.longest)
        return textwrap.wrap(self.header, room, break_long_words=False, break_on_hyphens=False)

    @property
    def width(self) -> int:
        """Its width in characters, with the gap to the next column."""
        return 2 + (self.wraps_at or max([self.longest, *map(len, self.header_lines)]))


def latex_of(table: pd.DataFrame, name: str, context: Context) -> str:
    """Return one LaTeX table for each corpus, labelled `tab:NAME`, `tab:NAME-2` and so on."""
    lines = [r"% Needs \usepackage{booktabs,graphicx}. The CSV file has every setting and score."]
    for number, part in enumerate(parts_of(table), start=1):
        label = f"tab:{name}" + (f"-{number}" if number > 1 else "")
        lines += _typeset(part, name, label, context)
    return "".join(f"{line}\n" for line in lines)


def _typeset(table: pd.DataFrame, name: str, label: str, context: Context) -> Iterator[str]:
    table, gains = _without_needless_config(table, context.axes), None
    table = table.drop(columns=[k for k in _ONLY_IN_CSV if k in table and k not in context.axes])
    if lists_configs(table):
        order = [key for key in _SECTIONS if key in table]
        table = without_details(table).sort_values(order, key=_in_order, kind="stable")
    elif "gain_low" in table and "test_set" in table:
        gains = table[(table["test_set"] != "dev") | (table["test_set"] == "dev").all()]
        table = pooled_rows(gains)
    shared, cells = cells_of(table)
    for key in ("arm", "test_set"):
        if len(table) > 1 and len(set(cells.get(key, ()))) == 1:
            shared[key] = cells.pop(key)[0]
    numbers = table.select_dtypes("number").columns
    columns = {key: _column(key, texts, key in numbers) for key, texts in cells.items()}
    seeds, sections = _seeds(shared.pop("seeds", "")), [""] * len(table)
    if lists_configs(table):
        dividers = [cells[key] for key in _SECTIONS if key in cells]
        sections = [str([texts[at] for texts in dividers]) for at in range(len(table))]
        notes = _mark_scores(columns, table, sections, seeds, context)
    elif gains is not None:
        notes = _mark_gains(columns, table, gains, seeds)
    else:
        notes = _spread_note(columns, seeds) if "seeds" in table else []
    setup = "; ".join(f"{header_of(key)}: {_readable(key, text)}" for key, text in shared.items())
    title = name.removeprefix("study_").replace("_", " ").capitalize()
    caption = _escaped(f"{title} ({setup})." if setup else f"{title}.")
    yield from _floats(list(columns.values()), sections, " ".join([caption, *notes]), label)


def _in_order(column: pd.Series) -> pd.Series:
    """Rank a column's values by their first appearance."""
    return pd.Series(column.factorize()[0], column.index)


def _without_needless_config(table: pd.DataFrame, axes: Collection[str]) -> pd.DataFrame:
    """Keep the column `config` only where no other tells two models apart."""
    if "config" not in table:
        return table
    models = table[[key for key in table if key in (*_MODEL, *axes, "config")]].drop_duplicates()
    is_needed = models.drop(columns="config").duplicated().any()
    return table if is_needed else table.drop(columns="config")


def _column(key: str, texts: Sequence[str], is_number: bool) -> _Column:
    header = header_of(key)
    if "." not in key:  # A setting keeps its spelling.
        header = header[:1].upper() + header[1:]
    texts = [_readable(key, text) for text in texts]
    return _Column(header, texts, is_number, list(map(_number if is_number else _escaped, texts)))


def _readable(key: str, text: str) -> str:
    if key in ("arm", "baseline"):
        arm, space, oracle = text.partition(" ")
        return ARM_NAMES.get(arm, arm) + space + oracle
    if key == "encoder":
        return "BiLSTM" if text == "bilstm" else text.rpartition("/")[2]
    return text


def _seeds(count: str) -> str:
    return {"": "the seeds", "1": "one seed"}.get(count, f"{count} seeds")


def _spread_note(columns: Mapping[str, _Column], seeds: str) -> list[str]:
    numbers = (text for column in columns.values() if column.is_number for text in column.cells)
    if any(split_spread(text)[1] for text in numbers):
        return [rf"Scores are the mean $\pm$ the standard deviation over {seeds}."]
    return [] if seeds == _seeds("") else [f"Results are from {seeds}."]


def _mark_scores(
    columns: Mapping[str, _Column],
    table: pd.DataFrame,
    sections: Sequence[str],
    seeds: str,
    context: Context,
) -> list[str]:
    """Put each section's best F1 in bold, and add the arrows. Return the caption's sentences."""
    rows = zip(table["data"], table["runs"], strict=True)
    verdicts = [context.verdicts.get(row, {}) for row in rows]
    for key in (key for key in columns if key.endswith(_F1)):
        column, test_set = columns[key], key.removesuffix(_F1)
        column.header = test_set[:1].upper() + test_set[1:]
        means = pd.to_numeric(pd.Series([split_spread(text)[0] for text in column.cells]))
        is_best = means == means.groupby(pd.Series(sections)).transform("max")
        for at, (mean, spread) in enumerate(map(split_spread, column.cells)):
            arrow = _ARROWS.get(verdicts[at].get(test_set, ""), "")
            mean = rf"\textbf{{{mean}}}" if is_best[at] else mean
            column.typeset[at] = mean + _number(spread) + arrow
    within = " of each section" if len(set(sections)) > 1 else ""
    notes = [rf"NER F1 in percent, with the best{within} in bold.", *_spread_note(columns, seeds)]
    if any(verdict != NO_VERDICT for row in verdicts for verdict in row.values()):
        has_control = (table["arm"] == "control").any()
        usual = "the stronger of no gazetteer and the control" if has_control else "no gazetteer"
        named = context.baseline
        baseline = f"``{_escaped(_readable('arm', named))}''" if named else usual
        notes.append(
            rf"$\uparrow$ and $\downarrow$ mark a test score above or below that of {baseline}, "
            rf"where the 95\% interval of the difference excludes zero, by {_METHOD}."
        )
    return notes


def _mark_gains(
    columns: dict[str, _Column], pairs: pd.DataFrame, gains: pd.DataFrame, seeds: str
) -> list[str]:
    """Give each pair its gain's interval, and its gains on the other sets. Return the caption.

    `gains` has a row for each pair and set, and `pairs` has each pair's last.
    """
    ends = zip(columns["gain_low"].cells, columns.pop("gain_high").cells, strict=True)
    columns["gain_low"] = _column("95% interval", [f"[{lo}, {hi}]" for lo, hi in ends], True)
    for key in ("verdict", "baseline_f1", "ner_f1"):
        columns.pop(key, None)
    columns["gain"] = _gain_column("Gain", pairs)
    for test_set, rows in gains.drop(pairs.index).groupby("test_set", sort=False):
        own = rows.drop_duplicates("runs").set_index("runs").reindex(pairs["runs"])
        columns[f"gain on {test_set}"] = _gain_column(f"Gain on {test_set}", own)
    notes = [
        f"Gains are in points of mean NER F1 over {seeds}.",
        rf"$\uparrow$ and $\downarrow$ mark those whose 95\% interval excludes zero, by {_METHOD}.",
    ]
    if (gains["seeds"] == 1).any():
        notes.append("With one seed, an interval covers only the texts, and may be too narrow.")
    if (gains["verdict"] == NO_VERDICT).any():
        notes.append("No mark is given on dev, with one seed, or with too few new test texts.")
    return notes


def _gain_column(header: str, rows: pd.DataFrame) -> _Column:
    texts = ["" if pd.isna(gain) else f"{gain:+z.1f}" for gain in rows["gain"]]
    marked = zip(texts, rows["verdict"], strict=True)
    return _Column(header, texts, True, [_number(t) + _ARROWS.get(v, "") for t, v in marked])


def _floats(
    columns: Sequence[_Column], sections: Sequence[str], caption: str, label: str
) -> Iterator[str]:
    """Yield a table as wide as a column or as the page, and continuations if it fits no page."""
    heights = _wrap_long_texts(columns)
    pages = fitted(range(len(heights)), heights.__getitem__, PAGE_LINES)
    parts = side_by_side(columns, lambda column: column.width, MAX_WIDTH)
    starts = {at for at, (a, b) in enumerate(pairwise(sections), start=1) if a != b}
    environment = "table*" if sum(column.width for column in columns) > COLUMN_WIDTH else "table"
    for number, (rows, part) in enumerate(product(pages, parts)):
        if number and pages[1:]:
            yield r"\clearpage"  # LaTeX can hold only so many tables that wait for a place.
        yield rf"\begin{{{environment}}}[tp]"
        yield r"\centering\small\setlength{\tabcolsep}{5pt}"
        yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        yield rf"\begin{{tabular}}{{{''.join(map(_alignment, part))}}}"
        yield from (r"\toprule", " & ".join(map(_header, part)) + r" \\")
        for at in rows:
            yield from [r"\midrule"] if at in starts or at == rows[0] else []
            yield " & ".join(column.typeset[at] for column in part) + r" \\"
        yield from (r"\bottomrule", r"\end{tabular}}")
        if number:
            yield rf"\par\smallskip Table~\ref{{{label}}}, continued."
        else:
            yield from (rf"\caption{{{caption}}}", rf"\label{{{label}}}")
        yield rf"\end{{{environment}}}"


def _wrap_long_texts(columns: Sequence[_Column]) -> list[int]:
    """Share the page's spare width among the long columns. Return each row's number of lines."""
    long = [c for c in columns if not c.is_number and c.longest > LONG_TEXT]
    spare = PAGE_WIDTH - sum(column.width for column in columns if column not in long)
    heights = [1] * len(columns[0].cells)
    for column in long:
        longest_word = max(len(word) for text in column.cells for word in text.split(" "))
        column.wraps_at = max(LONG_TEXT // 2, spare // len(long) - 2, longest_word * 5 // 4)
        box = rf"\parbox[t]{{{column.wraps_at / 2:g}em}}"
        column.typeset = [rf"{box}{{\raggedright {cell}\strut}}" for cell in column.typeset]
        lines = (len(textwrap.wrap(text, column.wraps_at)) for text in column.cells)
        heights = list(map(max, heights, lines))
    return heights


def _alignment(column: _Column) -> str:
    return "r" if column.is_number else "l"


def _header(column: _Column) -> str:
    lines = r"\\".join(map(_escaped, column.header_lines))
    return rf"\shortstack[{_alignment(column)}]{{{lines}}}" if column.header_lines[1:] else lines


def _number(text: str) -> str:
    """Typeset a number with real minus signs, and thin spaces around its ±."""
    return re.sub(r"(?<!\w)-", "$-$", _escaped(text)).replace(r" $\pm$ ", r"\,$\pm$\,")


@lru_cache(maxsize=1_024)  # A long table repeats its labels in thousands of rows.
def _escaped(text: str) -> str:
    return re.sub("-(?=-)", "-{}", CONTROLS.sub(" ", text).translate(_ESCAPES))

"""Formatting a table for people: one block for each corpus, short headers and rounded numbers."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from string import ascii_lowercase
from typing import TypeVar

import pandas as pd

from gemnet.config.arms import reads_word_vectors

PLUS_MINUS = " ± "
"""Stands between a mean and its standard deviation."""

_KEYS = ["config_key", "trial_key", "test_digest", "run_id", "runs", "seeds_expected"]
_INPUTS = ["data", "gazetteer", "vectors", "encoder", "paper_encoder", "settings", "synthetic"]
_SETUP = ["study", "search", "hardware", "seed", "seeds", "chosen_among", "test_is"]
_COMPARISON = ["contrast", "baseline", "baseline_differs", "comparisons", "covers"]
"""A column of these three lists moves to the caption if all the rows have one value in it."""
_DETAILS = (
    r"_(md_f1|macro_f1|false_alarms)_(mean|std)$"
    r"|^(updates|best_epoch|still_improving|train_seconds)$"
)
_ONLY_FOR_SOME_ROWS = ("gazetteer", "vectors")
_IN_TENTHS = re.compile(
    r"(f1|precision|recall|false_alarms|^gain\w*|typed_coverage|seconds|^value)(_mean)?$"
)
_HEADERS = {
    "test_set": "set",
    "gain_low": "95% CI low",
    "gain_high": "95% CI high",
    "comparisons": "number of comparisons",
    "covers": "interval covers",
    "baseline_differs": "settings of the baseline only",
    "more_seeds": "more seeds needed",
    "empty_texts": "texts with no entity",
    "such_sentences": "number of such sentences",
    "times_baseline": "train time relative to none",
    "tagged_per_second": "sentences per second",
    "typed_coverage": "coverage with the right type",
    "untyped_coverage": "coverage with any type",
    "vectors": "word vectors",
}
"""Headers for the columns whose names in a CSV file would not explain themselves."""
_METRIC = re.compile(r"(?:(.*)_)?(ner|md|macro)_(f1|precision|recall)")
_METRIC_NAMES = {"ner": "NER", "md": "MD", "macro": "macro", "f1": "F1"}


@dataclass(eq=False)
class Column:
    header: str
    cells: list[str]
    is_number: bool = False


T = TypeVar("T")
C = TypeVar("C", bound=Column)


@dataclass(frozen=True)
class Block:
    """One corpus's part of a table, formatted as text."""

    columns: list[Column]
    caption: str = ""
    """The values that all its rows share."""
    runs: Sequence[list[str]] = ()
    """The MLflow runs behind each row."""

    @property
    def headers(self) -> list[str]:
        return [column.header for column in self.columns]

    @property
    def rows(self) -> list[tuple[str, ...]]:
        return list(zip(*(column.cells for column in self.columns), strict=True))


def lists_configs(table: pd.DataFrame) -> bool:
    """Return whether a table has the columns of `ablation.csv`, with a row for each config."""
    return "seeds_expected" in table


def without_details(table: pd.DataFrame) -> pd.DataFrame:
    """Keep only the labels and NER F1 of a table that lists configs. Leave any other as it is.

    The whole test set moves next to dev, so that it stays in the first part of a split table.
    """
    if not lists_configs(table):
        return table
    table = table.drop(columns=table.filter(regex=_DETAILS).columns)
    if "test_ner_f1_mean" in table:
        test = table.pop("test_ner_f1_mean")
        table.insert(list(table).index("dev_ner_f1_mean") + 1, "test_ner_f1_mean", test)
    return table


def fitted(items: Iterable[T], size_of: Callable[[T], float], room: float) -> list[list[T]]:
    """Split items, in order, into groups that each fit in `room`. A larger item stands alone."""
    groups, left = list[list[T]](), 0.0
    for item in items:
        if not groups or size_of(item) > left:
            groups.append([])
            left = room
        groups[-1].append(item)
        left -= size_of(item)
    return groups


def side_by_side(
    columns: Sequence[C], width_of: Callable[[C], float], room: float
) -> list[list[C]]:
    """Split a wide table into several that fit in `room`.

    Each repeats the columns that name a row, which are all up to the last column of text. The table
    stays whole if those leave too little room.
    """
    named = 1 + max((at for at, c in enumerate(columns[:-1]) if not c.is_number), default=0)
    left = room - sum(map(width_of, columns[:named]))
    if left < 0.4 * room or not columns[named:]:
        return [list(columns)]
    return [[*columns[:named], *part] for part in fitted(columns[named:], width_of, left)]


def blocks_of(table: pd.DataFrame) -> Iterator[Block]:
    return map(_block, parts_of(table))


def parts_of(table: pd.DataFrame) -> Iterator[pd.DataFrame]:
    """Yield each corpus's rows, without the columns that are empty in them."""
    parts = table.groupby("data", sort=False) if "data" in table else [("", table)]
    for _, part in parts:
        yield part.dropna(axis="columns", how="all")


def note_letter(position: int) -> str:
    """Name a footnote: a to z from position 0, then aa. A number would read as a count of seeds."""
    rounds, at = divmod(position, len(ascii_lowercase))
    return (note_letter(rounds - 1) if rounds else "") + ascii_lowercase[at]


def split_spread(cell: str) -> tuple[str, str]:
    """Split "80.1 ± 0.3" into "80.1" and " ± 0.3". The second part is empty with one seed."""
    mean, sign, deviation = cell.partition(PLUS_MINUS)
    return mean, sign + deviation


def signed_bound(bound: float) -> str:
    """Format an end of an interval. One near zero gets a second digit, so that its side shows."""
    return f"{bound:+.2f}" if 0 < abs(bound) < 0.05 else f"{bound:+z.1f}"


def _block(table: pd.DataFrame) -> Block:
    shared, cells = cells_of(table)
    numbers = set(table.select_dtypes("number").columns)
    columns = [Column(header_of(name), texts, name in numbers) for name, texts in cells.items()]
    caption = "; ".join(f"{header_of(name)}: {value}" for name, value in shared.items())
    runs = [ids.split() for ids in table["runs"].fillna("")] if "runs" in table else []
    return Block(columns, caption, runs)


def cells_of(table: pd.DataFrame) -> tuple[dict[str, str], dict[str, list[str]]]:
    """Format one corpus's rows. Return the values that all share, and the other columns."""
    names = [name for name in table.columns if name not in _KEYS]
    cells = {name: [_text(name, value) for value in table[name].tolist()] for name in names}
    for name in names:
        if name.endswith("_mean") and (stem := name.removesuffix("_mean")):
            cells.pop(f"{stem}_std", None)
            for at, std in enumerate(table.get(f"{stem}_std", ())):
                cells[name][at] += "" if pd.isna(std) else PLUS_MINUS + _text(name, std)
    if "oracle" in cells and (of := "arm" if "arm" in cells else "gazetteer") in cells:
        marked = zip(cells[of], cells.pop("oracle"), strict=True)
        cells[of] = [f"{name} (oracle)" if oracle == "True" else name for name, oracle in marked]
    if "dropped" in cells and "status" in cells:
        both = zip(cells["status"], cells.pop("dropped"), strict=True)
        cells["status"] = [_status(status, dropped == "true") for status, dropped in both]
    if set(cells.get("status", ())) == {"finished"}:
        del cells["status"]
    if set(cells.get("dropped", ())) == {"false"}:
        del cells["dropped"]
    if any(cells.get("vectors", ())) and {"encoder", "arm"} <= set(table):
        # Otherwise the caption would give the pretrained vectors to the rows that learned theirs.
        models = zip(cells["vectors"], table["encoder"], table["arm"], strict=True)
        cells["vectors"] = [
            name or ("learned" if reads_word_vectors(encoder, arm) else "")
            for name, encoder, arm in models
        ]
    shared = _take_shared(cells)
    return shared, {name: column for name, column in cells.items() if any(column)}


def _status(status: str, is_dropped: bool) -> str:
    if not is_dropped:
        return status
    return "dropped" if status == "finished" else f"{status}, dropped"


def _take_shared(cells: dict[str, list[str]]) -> dict[str, str]:
    """Remove the columns that are the same in every row, and return their values."""
    shared = {}
    for name in (*_INPUTS, *_SETUP, *_COMPARISON):
        values = set(cells.get(name, ())) - ({""} if name in _ONLY_FOR_SOME_ROWS else set())
        if len(values) == 1:
            shared[name] = values.pop()
            del cells[name]
    if "config" in cells:
        configs = [config.split(" ") for config in cells["config"]]
        common = [word for word in configs[0] if all(word in config for config in configs)]
        cells["config"] = [" ".join(w for w in config if w not in common) for config in configs]
        shared["config"] = " ".join(common)
    return {name: value for name, value in shared.items() if value}


def _text(column: str, value: object) -> str:
    if isinstance(value, str):  # Most cells are, and `isna` is slow.
        return value
    if pd.isna(value):
        return ""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    if column in ("gain_low", "gain_high"):
        return signed_bound(value)
    if _IN_TENTHS.search(column):
        return f"{value:+z.1f}" if column.startswith("gain") else f"{value:.1f}"
    return f"{value:,.0f}" if abs(value) >= 1_000 else f"{value:.4g}"


def header_of(column: str) -> str:
    if column in _HEADERS:
        return _HEADERS[column]
    column = column.removesuffix("_mean")
    if found := _METRIC.fullmatch(column):
        test_set, *words = found.groups()
        return " ".join(filter(None, [test_set, *(_METRIC_NAMES.get(w, w) for w in words)]))
    if column.endswith("_false_alarms"):
        return f"{column.removesuffix('_false_alarms')} false alarms"
    is_ours = re.fullmatch(r"[a-z1_]+", column)
    return column.replace("_f1", "_F1").replace("_", " ") if is_ours else column

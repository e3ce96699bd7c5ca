"""Results as tables in the terminal."""

from collections.abc import Collection, Mapping, Sequence
from itertools import groupby

import pandas as pd
from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gemnet.evaluation.scores import FALSE_ALARMS
from gemnet.evaluation.synthetic import synthetic_note
from gemnet.report.comparisons import ONE_SEED, Comparison, pooled_rows, significance_table
from gemnet.report.contrasts import Contrast, contrasts_table
from gemnet.report.presentation import Column, blocks_of, fitted, note_letter, split_spread
from gemnet.report.study import StudyView
from gemnet.report.summary import Summary, summarise

_ARMS = "An arm is one way of giving the gazetteer to a model. The arm none uses no gazetteer."
_VERDICTS = (
    "The baseline is the arm none, or if it is better, the control: the best arm with an empty "
    "gazetteer. A verdict is unclear if its interval includes zero."
)


def print_configs(view: StudyView, console: Console) -> None:
    for data, group in groupby(summarise(view.results), lambda summary: summary.entry.data):
        _print_ablation(f"{view.name} of {data}", list(group), console)


def print_table(
    rows: Sequence[Mapping[str, object]], console: Console, numbers: Collection[str] = ()
) -> None:
    """Print a table at its full width, since a narrow terminal would otherwise cut the numbers."""
    cells = {
        name: ["" if row[name] is None else str(row[name]) for row in rows] for name in rows[0]
    }
    _print_columns([Column(n.strip(), texts, n in numbers) for n, texts in cells.items()], console)


def _print_columns(columns: Sequence[Column], console: Console) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0), show_edge=False)
    headers, *rows = zip(*map(_aligned, columns), strict=True)
    for header in headers:
        table.add_column(Text(header))
    for row in rows:
        table.add_row(*map(Text, row))
    table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
    console.print(table, crop=False)
    console.print()


def _aligned(column: Column) -> list[str]:
    """Return a column's header and cells. Means are right-aligned, with or without a deviation."""
    if not column.is_number:
        return [column.header, *column.cells]
    parts = list(map(split_spread, column.cells))
    mean_width = max(cell_len(mean) for mean, _ in parts)
    spread_width = max(len(spread) for _, spread in parts)
    width = max(mean_width, cell_len(column.header) - spread_width)
    parts.insert(0, (column.header, ""))
    return [" " * (width - cell_len(mean)) + mean + spread for mean, spread in parts]


def _width(column: Column) -> int:
    return 2 + max(map(cell_len, _aligned(column)))


def print_blocks(title: str, table: pd.DataFrame, console: Console) -> None:
    for block in () if table.empty else blocks_of(table):
        print_line(f"\n{title}", console, "bold")
        print_line(f"{block.caption}\n", console)
        _print_columns(block.columns, console)


def print_gains(comparisons: Sequence[Comparison], console: Console) -> None:
    if not (table := significance_table(comparisons)).empty:
        _print_pooled("the baseline", table, console)
        print_line(_VERDICTS, console)
        if (table["seeds"] == 1).any():
            print_line(ONE_SEED, console)


def print_contrasts(contrasts: Sequence[Contrast], baseline: str | None, console: Console) -> None:
    if not (table := contrasts_table(contrasts)).empty:
        _print_pooled(baseline or "another arm", table.drop(columns="contrast"), console)
    elif baseline:
        print_line(
            f"\nNo other finished arm has the same data and settings as {baseline}.", console
        )


def _print_pooled(over: str, gains: pd.DataFrame, console: Console) -> None:
    title = f"Gain in F1 over {over}, with its 95% confidence interval (CI)"
    hidden = ["gazetteer", "vectors", "baseline_f1", "ner_f1", "covers", "more_seeds"]
    print_blocks(title, pooled_rows(gains).drop(columns=hidden), console)


def _print_ablation(title: str, summaries: Sequence[Summary], console: Console) -> None:
    footnotes: dict[str, int] = {}
    marks = []
    for summary in summaries:
        numbers = sorted(footnotes.setdefault(note, len(footnotes)) for note in _notes(summary))
        status = "" if summary.status == "finished" else f" {summary.status}"
        marks.append(f"[{','.join(map(note_letter, numbers))}]{status}")
    labels, scores, notes = _labels(summaries), _scores(summaries), Column("notes", marks)
    # Nothing wraps the lines of a file or a pipe, so there the table stays whole.
    room = console.width - sum(map(_width, [*labels, notes])) + 2
    is_split = console.is_terminal and all(_width(column) <= room for column in scores)
    print_line(f"\n{title}: {units_of(summaries)}", console, "bold")
    print_line(f"{_ARMS}\n", console)
    for part in fitted(scores, _width, room) if is_split and scores else [scores]:
        _print_columns([*labels, *part, notes], console)
    for note, mark in footnotes.items():
        print_line(f"[{note_letter(mark)}] {note}", console)
    if scores and scores[-1].header.endswith("false alarms"):
        print_line("False alarms: the share of texts with no entity that were given one.", console)


def _labels(summaries: Sequence[Summary]) -> list[Column]:
    entries = [summary.entry for summary in summaries]
    axes = dict.fromkeys(name for entry in entries for name in entry.axes)
    seeds = [
        f"{len(s.trainings)}" + ("" if s.status == "finished" else f" of {len(s.results)}")
        for s in summaries
    ]
    return [
        Column("encoder", [entry.short_encoder for entry in entries]),
        Column("arm", [f"{e.arm} (oracle)" if e.oracle else e.arm for e in entries]),
        *(Column(name, [_axis(entry.axes.get(name)) for entry in entries]) for name in axes),
        Column("seeds", seeds, is_number=True),
    ]


def _scores(summaries: Sequence[Summary]) -> list[Column]:
    """Return each set's F1, and then the false alarms on test, or on dev if test has none."""
    sets = list(dict.fromkeys(name for summary in summaries for name in summary.shown_sets))
    rows = [score_cells(summary, sets) for summary in summaries]
    columns = [Column(name.strip(), [row[name] for row in rows], True) for name in rows[0]]
    for name in ("test", "dev"):
        alarms = [_false_alarms(summary, name) for summary in summaries]
        if set(alarms) != {"-"}:
            return [*columns, Column(f"{name} false alarms", alarms, True)]
    return columns


def print_line(text: str, console: Console, style: str = "") -> None:
    console.print(Text(text, style), soft_wrap=True)


def _axis(value: object) -> str:
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def units_of(summaries: Sequence[Summary]) -> str:
    has_spread = any(len(summary.trainings) > 1 for summary in summaries)
    return "NER F1 in percent" + (", mean ± standard deviation over seeds" if has_spread else "")


def score_cells(summary: Summary, sets: Sequence[str]) -> dict[str, str]:
    """Format the F1 of each set. A trailing space keeps a set's name apart from other columns."""
    cells = {f"{name} ": "-" for name in sets}
    for name in summary.shown_sets:
        mean, std = summary.score(name, "ner_f1")
        cells[f"{name} "] = f"{mean:.1f}" if std is None else f"{mean:.1f} ± {std:.1f}"
    return cells


def _false_alarms(summary: Summary, name: str) -> str:
    if name in summary.test_sets and summary.has(name, FALSE_ALARMS):
        return f"{summary.score(name, FALSE_ALARMS)[0]:.0f}%"
    return "-"


def _notes(summary: Summary) -> list[str]:
    entry, trainings = summary.entry, summary.trainings
    notes = [f"Config: {entry.config}"]
    if entry.gazetteer:
        oracle = " (oracle: it was given gold entities)" if entry.oracle else ""
        notes.append(f"Gazetteer: {entry.gazetteer}{oracle}")
    if entry.reads_word_vectors:
        notes.append(f"Word vectors: {entry.vectors or 'learned from scratch'}")
    if entry.synthetic:
        notes.append(synthetic_note(entry.synthetic))
    if summary.shared_note:
        notes.append(summary.shared_note)
    if summary.is_dropped:
        notes.append("Dropped: it got no more seeds, as it was unlikely to be clearly best on dev.")
    if entry.control_of:
        notes.append(f"Control: {entry.control_of}, trained and scored with an empty gazetteer.")
    if entry.test_source == "folds":
        notes.append("Cross-validated: each text was scored by a model that had not trained on it.")
    if summary.is_cut_short:
        notes.append("Cut short: it was still improving on dev when its training ended.")
    if left_out := max((training.entities_left_out for training in trainings), default=0):
        notes.append(f"{left_out} training entities were longer than subtagger.max_span.")
    failures = [result.error for result in summary.results if result.status == "failed"]
    return [*notes, *(f"Failed: {error}" for error in dict.fromkeys(failures))]

"""Results as tables in the terminal."""

from collections.abc import Collection, Mapping, Sequence
from itertools import compress, groupby

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gemnet.evaluation.scores import FALSE_ALARMS
from gemnet.report.comparisons import ONE_SEED, Comparison, significance_table
from gemnet.report.presentation import blocks_of
from gemnet.report.study import StudyView
from gemnet.report.summary import Summary, summarise


def print_configs(view: StudyView, console: Console) -> None:
    for data, group in groupby(summarise(view.results), lambda summary: summary.entry.data):
        _print_ablation(f"{view.name} of {data}", list(group), console)


def print_table(
    rows: Sequence[Mapping[str, object]], console: Console, numbers: Collection[str] = ()
) -> None:
    """At its own width: a narrow terminal would cut the numbers."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0), show_edge=False)
    for name in rows[0]:
        table.add_column(Text(name.strip()), justify="right" if name in numbers else "left")
    for row in rows:
        table.add_row(*(Text("" if cell is None else str(cell)) for cell in row.values()))
    table.width = console.measure(table, options=console.options.update_width(10_000)).maximum
    console.print(table, crop=False)
    console.print()


def print_blocks(title: str, table: pd.DataFrame, console: Console) -> None:
    for block in () if table.empty else blocks_of(table):
        print_line(f"\n{title}", console, "bold")
        print_line(f"{block.caption}\n", console)
        rows = [dict(zip(block.headers, row, strict=True)) for row in block.rows]
        print_table(rows, console, numbers=list(compress(block.headers, block.is_number)))


def print_gains(comparisons: Sequence[Comparison], console: Console) -> None:
    if not (table := significance_table(comparisons)).empty:
        pooled = table.drop_duplicates("runs", keep="last")
        hidden = ["gazetteer", "vectors", "baseline_f1", "ner_f1", "covers", "more_seeds"]
        print_blocks("Gain over none, with its 95% interval", pooled.drop(columns=hidden), console)
        still_open = (c for c in comparisons if not c.model.is_dropped)
        for comparison in (c for c in still_open if c.gains and len(c.pairs) > 1):
            if outlook := comparison.outlook([*comparison.gains][-1]):
                print_line(f"{comparison.model.entry.model_name} is unclear. {outlook}", console)
        if (table["seeds"] == 1).any():
            print_line(ONE_SEED, console)


def _print_ablation(title: str, summaries: Sequence[Summary], console: Console) -> None:
    sets = list(dict.fromkeys(name for summary in summaries for name in summary.shown_sets))
    axes = list(dict.fromkeys(name for summary in summaries for name in summary.entry.axes))
    alarmed = [n for n in ("test", "dev") if any(_has_alarms(s, n) for s in summaries)][:1]
    footnotes: dict[str, int] = {}
    rows = []
    for summary in summaries:
        entry, seeds = summary.entry, len(summary.trainings)
        marks = sorted(footnotes.setdefault(note, len(footnotes) + 1) for note in _notes(summary))
        is_whole = summary.status == "finished"
        rows.append(
            {
                "encoder": entry.short_encoder,
                "arm": f"{entry.arm} (oracle)" if entry.oracle else entry.arm,
                **{name: _number(entry.axes.get(name)) for name in axes},
                "seeds": seeds if is_whole else f"{seeds}/{len(summary.results)}",
                **score_cells(summary, sets),
                **_alarm_cell(summary, alarmed),
                "notes": " ".join([*([] if is_whole else [summary.status]), *map(str, marks)]),
            }
        )
    print_line(f"\n{title}: {units_of(summaries)}\n", console, "bold")
    print_table(
        rows, console, numbers=score_cells(summaries[0], sets) | _alarm_cell(summaries[0], alarmed)
    )
    for note, mark in footnotes.items():
        print_line(f"{mark:>2}  {note}", console)


def print_line(text: str, console: Console, style: str = "") -> None:
    console.print(Text(text, style), soft_wrap=True)


def _number(value: object) -> object:
    return f"{value:g}" if isinstance(value, float) else value


def units_of(summaries: Sequence[Summary]) -> str:
    has_spread = any(len(summary.trainings) > 1 for summary in summaries)
    return "NER F1 in percent" + (", mean ± standard deviation" if has_spread else "")


def score_cells(summary: Summary, sets: Sequence[str]) -> dict[str, str]:
    """The space keeps a test set apart from another column of its name."""
    cells = {f"{name} ": "-" for name in sets}
    for name in summary.shown_sets:
        mean, std = summary.score(name, "ner_f1")
        cells[f"{name} "] = f"{mean:.1f}" if std is None else f"{mean:.1f} ± {std:.1f}"
    return cells


def _has_alarms(summary: Summary, name: str) -> bool:
    return name in summary.test_sets and summary.has(name, FALSE_ALARMS)


def _alarm_cell(summary: Summary, sets: Sequence[str]) -> dict[str, str]:
    return {
        f"{name} false alarms": f"{summary.score(name, FALSE_ALARMS)[0]:.0f}%"
        if _has_alarms(summary, name)
        else "-"
        for name in sets
    }


def _notes(summary: Summary) -> list[str]:
    entry, trainings = summary.entry, summary.trainings
    notes = [f"Config: {entry.config}"]
    if entry.gazetteer:
        oracle = " (oracle: it was given gold entities)" if entry.oracle else ""
        notes.append(f"Gazetteer: {entry.gazetteer}{oracle}")
    if entry.vectors:
        notes.append(f"Vectors: {entry.vectors}")
    if summary.is_dropped:
        notes.append("Dropped: dev showed it behind, so it got no more seeds.")
    if any(training.still_improving for training in trainings):
        notes.append("The last epoch was the best on dev: more train.epochs may score higher.")
    if left_out := max((training.entities_left_out for training in trainings), default=0):
        notes.append(f"{left_out} training entities were longer than subtagger.max_span.")
    failures = [result.error for result in summary.results if result.status == "failed"]
    return [*notes, *(f"Failed: {error}" for error in dict.fromkeys(failures))]

"""Results as tables in the terminal."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import groupby
from pathlib import Path

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gemnet.report.search import SearchReport
from gemnet.report.summary import Summary, summarise
from gemnet.report.tables import Rebuilt


def print_rebuilt(rebuilt: Rebuilt, out: Path, console: Console) -> None:
    for report in rebuilt.searches:
        _print_search(report, out, console)
    summaries = summarise([result for result in rebuilt.results if result.study == "ablation"])
    for data, group in groupby(summaries, lambda summary: summary.entry.data):
        _print_ablation(data, list(group), console)
    if rebuilt.outdated:
        _line(
            f"\n{rebuilt.outdated} trial(s) on other versions of these files are left out of the "
            "tables. Their runs stay in MLflow.",
            console,
        )
    _line(f"\nTables: {', '.join(map(str, rebuilt.tables))}", console)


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


def _print_ablation(data: str, summaries: Sequence[Summary], console: Console) -> None:
    sets = list(dict.fromkeys(name for summary in summaries for name in summary.test_sets))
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
                "seeds": seeds if is_whole else f"{seeds}/{len(summary.results)}",
                **_scores(summary, sets),
                "notes": " ".join([*[summary.status] * (not is_whole), *map(str, marks)]),
            }
        )
    _line(f"\n{data}: {_units(summaries)}\n", console, "bold")
    print_table(rows, console, numbers=_scores(summaries[0], sets))
    for note, mark in footnotes.items():
        _line(f"{mark:>2}  {note}", console)


def _print_search(report: SearchReport, out: Path, console: Console) -> None:
    search, folder = report.search, report.folder(out)
    states = Counter(attempt.state for attempt in search.attempts)
    counts = ", ".join(f"{count} {state}" for state, count in sorted(states.items()))
    _line(f"\nSearch on {report.title}", console, "bold")
    saved = f"Pruning saved up to {search.share_pruned:.0%} of their epochs."
    _line(f"Trials: {counts}. {saved}\n", console)
    print_table(report.optima(), console)
    if report.confirmed:
        summaries = [summary for _, summary in report.confirmed]
        sets = summaries[0].test_sets
        rows = [
            {
                "config": f"trial {candidate.number}" if candidate.number else "start",
                "seeds": len(summary.trainings),
                **_scores(summary, sets),
            }
            for candidate, summary in report.confirmed
        ]
        _line(f"Confirmed, the best on dev first: {_units(summaries)}\n", console)
        print_table(rows, console, numbers=_scores(summaries[0], sets))
    if report.has_winner:
        _line(f"Best config: {folder / 'best.yaml'}", console)
    _line(f"Plots: {folder / 'history.png'}, {folder / 'importance.png'}", console)


def _line(text: str, console: Console, style: str = "") -> None:
    console.print(Text(text, style), soft_wrap=True)


def _units(summaries: Sequence[Summary]) -> str:
    has_spread = any(len(summary.trainings) > 1 for summary in summaries)
    return "NER F1 in percent" + ", mean ± standard deviation" * has_spread


def _scores(summary: Summary, sets: Sequence[str]) -> dict[str, str]:
    """The space keeps a test set apart from another column of its name."""
    cells = {f"{name} ": "-" for name in sets}
    for name in summary.test_sets:
        mean, std = summary.score(name, "ner_f1")
        cells[f"{name} "] = f"{mean:.1f}" if std is None else f"{mean:.1f} ± {std:.1f}"
    return cells


def _notes(summary: Summary) -> list[str]:
    entry, trainings = summary.entry, summary.trainings
    notes = [f"Config: {entry.config}"]
    if entry.gazetteer:
        oracle = " (oracle: it was given gold entities)" if entry.oracle else ""
        notes.append(f"Gazetteer: {entry.gazetteer}{oracle}")
    if entry.vectors:
        notes.append(f"Vectors: {entry.vectors}")
    if any(training.still_improving for training in trainings):
        notes.append("The last epoch was the best on dev: more train.epochs may score higher.")
    if left_out := max((training.entities_left_out for training in trainings), default=0):
        notes.append(f"{left_out} training entities were longer than subtagger.max_span.")
    failures = [result.error for result in summary.results if result.status == "failed"]
    return [*notes, *(f"Failed: {error}" for error in dict.fromkeys(failures))]

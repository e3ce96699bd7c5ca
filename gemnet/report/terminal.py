"""Results as a table in the terminal."""

from collections.abc import Sequence
from itertools import groupby

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gemnet.report.summary import Summary, summarise
from gemnet.tracking.results import Result


def print_table(table: Table, console: Console) -> None:
    """At its own width: a narrow terminal would cut the numbers."""
    width = console.measure(table, options=console.options.update_width(10_000)).maximum
    table.width = width
    console.print(table, crop=False)


def print_results(results: Sequence[Result], console: Console) -> None:
    for data, group in groupby(summarise(results), lambda summary: summary.entry.data):
        _print_data(data, list(group), console)


def _print_data(data: str, summaries: Sequence[Summary], console: Console) -> None:
    sets = list(dict.fromkeys(name for summary in summaries for name in summary.test_sets))
    footnotes: dict[str, int] = {}
    table = Table(
        "encoder", "arm", "seeds", box=box.SIMPLE_HEAD, pad_edge=False, padding=(0, 1, 0, 0)
    )
    for name in sets:
        table.add_column(Text(name), justify="right")
    table.add_column("notes")
    for summary in summaries:
        entry, finished = summary.entry, len(summary.trainings)
        marks = [footnotes.setdefault(note, len(footnotes) + 1) for note in _notes(summary)]
        cells = [
            entry.encoder.rpartition("/")[2],
            f"{entry.arm} (oracle)" if entry.oracle else entry.arm,
            str(finished) if summary.status == "finished" else f"{finished}/{len(summary.results)}",
            *(_cell(summary, name) for name in sets),
            " ".join([summary.status.removeprefix("finished"), *map(str, sorted(marks))]).strip(),
        ]
        table.add_row(*map(Text, cells))
    spread = ", mean ± standard deviation" if any(len(s.trainings) > 1 for s in summaries) else ""
    console.print(Text(f"\n{data}: NER F1 in percent{spread}", style="bold"))
    print_table(table, console)
    for note, mark in footnotes.items():
        console.print(Text(f"{mark:>2}  {note}"), soft_wrap=True)


def _cell(summary: Summary, test_set: str) -> str:
    if test_set not in summary.test_sets:
        return "-"
    mean, std = summary.score(test_set, "ner_f1")
    return f"{mean:.1f}" if std is None else f"{mean:.1f} ± {std:.1f}"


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
    failures = (
        f"Failed: {result.error}" for result in summary.results if result.status == "failed"
    )
    return [*notes, *dict.fromkeys(failures)]

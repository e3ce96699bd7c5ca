"""Results as tables in the terminal."""

from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from itertools import compress, groupby
from pathlib import Path

import pandas as pd
from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from gemnet.gazetteer.coverage import GRID
from gemnet.report.comparisons import ONE_SEED, significance_table
from gemnet.report.coverage import ANY, Grid, grids_of
from gemnet.report.presentation import blocks_of
from gemnet.report.search import SearchReport
from gemnet.report.summary import Summary, summarise
from gemnet.report.tables import Rebuilt
from gemnet.report.transfer import transfer_table
from gemnet.tracking.manifest import ACE, CONFIRM, COVERAGE, SEARCH, TRANSFER
from gemnet.training.outcome import REAL, coverage_name


def print_rebuilt(rebuilt: Rebuilt, out: Path, console: Console) -> None:
    for report in rebuilt.searches:
        _print_search(report, out, console)
    for study in dict.fromkeys(result.study for result in rebuilt.results):
        results = [result for result in rebuilt.results if result.study == study]
        if study == COVERAGE:
            for grid in grids_of(results):
                _print_grid(grid, console)
        elif study == TRANSFER:
            _print_blocks("Transfer: mention detection", transfer_table(results), console)
        elif study not in (SEARCH, CONFIRM):
            for data, group in groupby(summarise(results), lambda summary: summary.entry.data):
                _print_ablation(f"{study} of {data}", list(group), console)
        if study == ACE:
            title = "The best fine-tuned encoder against the concatenation: macro-F1"
            _print_blocks(title, rebuilt.tables.get("ace_encoders", pd.DataFrame()), console)
    _print_gains(rebuilt, console)
    if rebuilt.outdated:
        _line(
            f"\n{rebuilt.outdated} trial(s) on other versions of these files are left out of the "
            "tables. Their runs stay in MLflow.",
            console,
        )
    names = ", ".join(rebuilt.tables)
    _line(f"\nTables, as CSV, Markdown and LaTeX in {out / 'tables'}: {names}", console)
    if rebuilt.figures:
        _line(f"Figures: {', '.join(str(drawn.path) for drawn in rebuilt.figures)}", console)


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


def _print_blocks(title: str, table: pd.DataFrame, console: Console) -> None:
    for block in () if table.empty else blocks_of(table):
        _line(f"\n{title}", console, "bold")
        _line(f"{block.caption}\n", console)
        rows = [dict(zip(block.headers, row, strict=True)) for row in block.rows]
        print_table(rows, console, numbers=list(compress(block.headers, block.is_number)))


def _print_gains(rebuilt: Rebuilt, console: Console) -> None:
    shown = {r.entry.config_key for r in rebuilt.results if r.study not in (COVERAGE, TRANSFER)}
    comparisons = [c for c in rebuilt.comparisons if c.model.entry.config_key in shown]
    if not (table := significance_table(comparisons)).empty:
        pooled = table.drop_duplicates("runs", keep="last")
        hidden = ["gazetteer", "vectors", "baseline_f1", "ner_f1", "covers"]
        _print_blocks("Gain over none, with its 95% interval", pooled.drop(columns=hidden), console)
        if (table["seeds"] == 1).any():
            _line(ONE_SEED, console)


def _print_grid(grid: Grid, console: Console) -> None:
    entry, names = grid.series.entry, grid.series.test_sets
    _line(
        f"\ncoverage of {entry.data}: {entry.short_encoder} {entry.arm} (oracle)", console, "bold"
    )
    _line(f"Config: {grid.series.labels['config']}", console)
    test_set, tests = "test" if "test" in names else "dev", [*map(coverage_name, GRID), REAL]
    _line(f"NER F1 on {test_set}, by the coverage in training (rows) and there, in %\n", console)
    rows = [
        {" ": coverage_name(train)}
        | {t: f"{grid.f1(train, t, test_set):.1f}" if point.finished else "-" for t in tests}
        | {"notes": "" if point.status == "finished" else point.status}
        for train, point in grid.series.points.items()
    ]
    print_table(rows, console, numbers=[" ", *tests])
    if grid.finished:
        held = ", ".join(f"{name} {grid.real_coverage(name):.0f}%" for name in names)
        _line(f"The real gazetteer's {grid.real_measure} coverage: {held}.", console)
        _line(
            f"The best training coverage on dev is {grid.choice(REAL):g}% with the real gazetteer, "
            f"and {grid.choice(ANY):g}% on average over all coverages.",
            console,
        )


def _print_ablation(title: str, summaries: Sequence[Summary], console: Console) -> None:
    sets = list(dict.fromkeys(name for summary in summaries for name in summary.shown_sets))
    axes = list(dict.fromkeys(name for summary in summaries for name in summary.entry.axes))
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
                **_scores(summary, sets),
                "notes": " ".join([*[summary.status] * (not is_whole), *map(str, marks)]),
            }
        )
    _line(f"\n{title}: {_units(summaries)}\n", console, "bold")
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
        sets = list(dict.fromkeys(name for own in summaries for name in own.shown_sets))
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


def _number(value: object) -> object:
    return f"{value:g}" if isinstance(value, float) else value


def _units(summaries: Sequence[Summary]) -> str:
    has_spread = any(len(summary.trainings) > 1 for summary in summaries)
    return "NER F1 in percent" + ", mean ± standard deviation" * has_spread


def _scores(summary: Summary, sets: Sequence[str]) -> dict[str, str]:
    """The space keeps a test set apart from another column of its name."""
    cells = {f"{name} ": "-" for name in sets}
    for name in summary.shown_sets:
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

"""The coverage grid as tables: the paper's Figure 2, and the training coverage to choose."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from statistics import fmean

import pandas as pd
from rich.console import Console

from gemnet.gazetteer.coverage import GRID, REAL, Coverage, coverage_name
from gemnet.report.study import StudyView
from gemnet.report.summary import Series, Summary, series_of, spread
from gemnet.report.terminal import print_line, print_table
from gemnet.tracking.results import Result
from gemnet.training.outcome import GridCell

ANY = "any"


@dataclass(frozen=True)
class Grid:
    """One model's scores by training coverage and test coverage."""

    series: Series

    @property
    def finished(self) -> dict[float, Summary]:
        return {percent: row for percent, row in self.series.points.items() if row.finished}

    def cells(self, train: float, test: str, test_set: str) -> list[GridCell]:
        """Return each seed's scores at one training coverage and one test coverage."""
        evaluations = self.series.points[train].evaluations
        return [e.grid[test][test_set] for e in evaluations if test in e.grid]

    def f1(self, train: float, test: str, test_set: str) -> float:
        """Return the mean F1 over seeds. `ANY` also averages over the paper's test coverages."""
        if test == ANY:
            return fmean(self.f1(train, coverage_name(percent), test_set) for percent in GRID)
        return fmean(cell.scores.overall["ner_f1"] for cell in self.cells(train, test, test_set))

    def choice(self, test: str) -> float:
        """Return the training coverage that does best on dev at this test coverage."""
        return max(self.finished, key=lambda train: self.f1(train, test, "dev"))

    @property
    def real_measure(self) -> str:
        """The kind of coverage to show: "untyped" if no real match has the right type."""
        is_typed = any(self._real(name).typed for name in self.series.test_sets)
        return "typed" if is_typed else "untyped"

    def real_coverage(self, test_set: str) -> float:
        return getattr(self._real(test_set), self.real_measure)

    def _real(self, test_set: str) -> Coverage:
        return self.cells(next(iter(self.finished)), REAL, test_set)[0].reached


def grids_of(results: Sequence[Result]) -> list[Grid]:
    return list(map(Grid, series_of(results, "train_coverage", "coverage.percent")))


def coverage_tables(view: StudyView) -> dict[str, pd.DataFrame]:
    """Build the study's three tables, by name."""
    grids = grids_of(view.results)
    return {
        "coverage": pd.DataFrame(row for grid in grids for row in _rows(grid, real=False)),
        "coverage_real": pd.DataFrame(row for grid in grids for row in _rows(grid, real=True)),
        "coverage_choice": pd.DataFrame(row for grid in grids for row in _choices(grid)),
    }


def _rows(grid: Grid, real: bool) -> Iterator[dict[str, object]]:
    for train, summary in grid.series.points.items():
        labels = grid.series.labels | {"train_coverage": train}
        if not summary.finished:
            yield labels | summary.trace
            continue
        for test in summary.evaluations[0].grid:
            for test_set in summary.test_sets if (test == REAL) == real else ():
                cells = grid.cells(train, test, test_set)
                row = labels | ({} if real else {"test_coverage": float(test)})
                row["test_set"] = test_set
                row["typed_coverage"] = round(fmean(cell.reached.typed for cell in cells), 4)
                row["untyped_coverage"] = round(fmean(cell.reached.untyped for cell in cells), 4)
                for metric in ("md_f1", "ner_f1"):
                    row |= spread(metric, [cell.scores.overall[metric] for cell in cells])
                yield row | summary.trace


def _choices(grid: Grid) -> Iterator[dict[str, object]]:
    for test in (REAL, ANY, *map(coverage_name, GRID)) if grid.finished else ():
        train = grid.choice(test)
        summary = grid.series.points[train]
        scores = {f"{s}_ner_f1": round(grid.f1(train, test, s), 4) for s in summary.test_sets}
        choice = {
            "test_coverage": test,
            "train_coverage": train,
            "chosen_among": len(grid.finished),
        }
        yield grid.series.labels | choice | scores | summary.trace


def print_grids(view: StudyView, console: Console) -> None:
    """Print each grid, with the training coverage that does best on dev."""
    for grid in grids_of(view.results):
        _print_grid(grid, console)


def _print_grid(grid: Grid, console: Console) -> None:
    entry, names = grid.series.entry, grid.series.test_sets
    print_line(
        f"\ncoverage of {entry.data}: {entry.short_encoder} {entry.arm} (oracle)", console, "bold"
    )
    print_line(f"Config: {grid.series.labels['config']}", console)
    test_set, tests = "test" if "test" in names else "dev", [*map(coverage_name, GRID), REAL]
    print_line(
        f"NER F1 on {test_set}, by the coverage in training (rows) and in scoring, in %\n", console
    )
    rows = [
        {" ": coverage_name(train)}
        | {t: f"{grid.f1(train, t, test_set):.1f}" if point.finished else "-" for t in tests}
        | {"notes": "" if point.status == "finished" else point.status}
        for train, point in grid.series.points.items()
    ]
    print_table(rows, console, numbers=[" ", *tests])
    if grid.finished:
        held = ", ".join(f"{name} {grid.real_coverage(name):.0f}%" for name in names)
        print_line(f"The real gazetteer's {grid.real_measure} coverage: {held}.", console)
        print_line(
            f"The best training coverage on dev is {grid.choice(REAL):g}% with the real gazetteer, "
            f"and {grid.choice(ANY):g}% on average over all coverages.",
            console,
        )

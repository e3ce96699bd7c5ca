"""The coverage grid as heat maps."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from gemnet.gazetteer.coverage import GRID, REAL, coverage_name
from gemnet.report.figures import panels_of, title_of
from gemnet.report.study import Plot, StudyView
from gemnet.studies.coverage.tables import Grid, grids_of

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MARK = "#e6194b"


def heat_maps(view: StudyView) -> Iterator[Plot]:
    """Yield a figure for each grid that has a finished training."""
    for grid in grids_of(view.results):
        if grid.finished:
            is_dynamic = next(iter(grid.finished.values())).settings["coverage.dynamic"]
            title = title_of(grid.series.entry) + (", dynamic" if is_dynamic else "")
            yield Plot(title, _figure(grid, title), grid.series.results)


def _figure(grid: Grid, title: str) -> "Figure":
    trains, sets = list(grid.series.points), grid.series.test_sets
    tests = [*map(coverage_name, GRID), REAL]
    size = (4.4, 1.1 + 0.34 * len(trains))
    figure, panels = panels_of(f"NER F1 by the gazetteer's coverage: {title}", sets, size)
    for axes, name in zip(panels, sets, strict=True):
        f1 = np.array(
            [[grid.f1(p, t, name) if p in grid.finished else np.nan for t in tests] for p in trains]
        )
        axes.imshow(f1, cmap="viridis", origin="lower", aspect="auto")
        for (row, column), value in np.ndenumerate(f1):
            colour = "white" if value < (np.nanmin(f1) + np.nanmax(f1)) / 2 else "black"
            text = "-" if np.isnan(value) else f"{value:.0f}"
            axes.text(column, row, text, ha="center", va="center", color=colour, fontsize=9)
        real = grid.real_coverage(name)
        at = float(np.interp(real, [0, *GRID, 100], [-0.5, *range(len(GRID)), len(GRID) - 0.5]))
        edge = axes.get_xaxis_transform()
        for height, marker in ((0, "^"), (1, "v")):
            axes.plot(at, height, marker, color=_MARK, markersize=9, transform=edge, clip_on=False)
        axes.axvline(len(GRID) - 0.5, color="white", linewidth=4)
        heading = f"{name}: your gazetteer holds {real:.0f}%"
        axes.set_title(heading, parse_math=False, fontsize=11, pad=9)
        axes.set_xticks(range(len(tests)), [*tests[:-1], "yours"])
        axes.set_yticks(range(len(trains)), map(coverage_name, trains))
        axes.set(xlabel="test coverage (%)", ylabel="training coverage (%)")
    note = f"Red: your gazetteer's {grid.real_measure} coverage. Last column: scored with it."
    figure.supxlabel(f"{note} Colours are per panel.", fontsize=9)
    return figure

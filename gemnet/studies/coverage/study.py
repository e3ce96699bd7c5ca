"""The coverage study's trials, and its part in the report."""

from collections.abc import Sequence
from pathlib import Path

from gemnet.config.arms import PAPER_ARMS, STUDY_ARMS
from gemnet.config.plugins import PLUGINS
from gemnet.core.errors import InputError
from gemnet.gazetteer.coverage import GRID
from gemnet.report.record import SweepCommand
from gemnet.report.study import PageSection, StudyReport
from gemnet.studies.coverage.figures import heat_maps
from gemnet.studies.coverage.tables import coverage_tables, print_grids
from gemnet.studies.design import Design, make_design
from gemnet.studies.options import Options


def coverage_grid(
    options: Options, out: Path, percents: Sequence[float] = (), dynamic: bool = False
) -> Design:
    """Design a training for each cell at each training coverage in `percents`."""
    design = make_design(options, out, [*STUDY_ARMS["coverage"], *PLUGINS])
    for cell in design.cells:
        if cell.arm in PAPER_ARMS and "matcher" not in PAPER_ARMS[cell.arm].sections:
            able = ", ".join(arm for arm in PAPER_ARMS if "matcher" in PAPER_ARMS[arm].sections)
            raise InputError(
                f"--arm {cell.arm}: reads no matches, so its gazetteer cannot change after "
                f"training. Choose from: {able}."
            )
    design.require_unset("coverage.percent", "--train-coverage")
    if dynamic:
        design.cells[0].settings.refuse_option("coverage.dynamic", "--dynamic")
    more = {"coverage.dynamic": True} if dynamic else {}
    return design.with_cells(
        cell.varied({"coverage.percent": percent, **more}, "--train-coverage")
        for cell in design.cells
        for percent in sorted(set(percents or GRID))
    )


_SECTION = PageSection(
    "Scores by the gazetteer's coverage",
    "Coverage is the percentage of gold mentions in the gazetteer. Here it was set artificially, "
    "for training and for scoring (the paper's Figure 2). These gazetteers are oracles, built from "
    "gold entities, so expect less from a real one with the same coverage. The first table gives "
    "the training coverage that did best on dev: with your real gazetteer, on average over all "
    "coverages, and at each one.",
    figures="coverage",
    tables={
        "coverage_choice": None,
        "coverage_real": "Each training, scored with the real gazetteer",
        "coverage": "Every cell, with the coverage reached",
    },
)

REPORT = StudyReport(
    tables=coverage_tables,
    show=print_grids,
    figures=heat_maps,
    sections=[_SECTION],
    competes=False,
    shows_gains=False,
    has_grid=True,
    command=SweepCommand(
        "coverage", "coverage_grid.py", options=["--train-coverage"], flags=["--dynamic"]
    ),
)

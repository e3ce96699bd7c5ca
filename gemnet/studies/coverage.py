"""The paper's Figure 2: a training for each coverage, which is then scored at every coverage."""

from collections.abc import Sequence

from gemnet.config.arms import PAPER_ARMS
from gemnet.errors import InputError
from gemnet.gazetteer.coverage import GRID
from gemnet.studies.design import Design


def coverage_grid(design: Design, percents: Sequence[float], dynamic: bool) -> Design:
    for cell in design.cells:
        if cell.arm in PAPER_ARMS and "matcher" not in PAPER_ARMS[cell.arm].sections:
            able = ", ".join(arm for arm in PAPER_ARMS if "matcher" in PAPER_ARMS[arm].sections)
            raise InputError(
                f"--arm {cell.arm}: reads no matches, so its gazetteer cannot change after "
                f"training. Choose from: {able}."
            )
    design.require_unset("coverage.percent", "--train-coverage")
    more = {"coverage.dynamic": True} if dynamic else {}
    return design.with_cells(
        cell.varied({"coverage.percent": percent, **more}, "--train-coverage")
        for cell in design.cells
        for percent in sorted(set(percents or GRID))
    )

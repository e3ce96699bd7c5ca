"""Every table and plot of a store, rebuilt with no training."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import pandas as pd

from gemnet.report.ablation import ablation_table
from gemnet.report.ace import ace_tables
from gemnet.report.breakdowns import cost_table, per_name_table, per_type_table
from gemnet.report.comparisons import Comparison, compare, significance_table
from gemnet.report.coverage import coverage_tables, grids_of
from gemnet.report.examples import examples_table, gate_table
from gemnet.report.files import SUFFIXES, write_table
from gemnet.report.paper import paper_table
from gemnet.report.record import Record
from gemnet.report.scores import scores_table
from gemnet.report.search import SearchReport, search_tables
from gemnet.report.statistics import statistics_tables
from gemnet.report.transfer import transfer_table
from gemnet.tracking.manifest import (
    ABLATION,
    BENCHMARKS,
    BUILT_IN_STUDIES,
    COVERAGE,
    LOW_RESOURCE,
    TRANSFER,
)
from gemnet.tracking.results import Result, read_profiles, read_results, read_searches
from gemnet.tracking.store import Store

if TYPE_CHECKING:
    from gemnet.report.figures import Drawn

OWN_STUDY = "study_"
"""Starts the name of the table of a user's own study."""


@dataclass(frozen=True)
class Rebuilt:
    record: Record
    results: list[Result]
    searches: list[SearchReport]
    comparisons: list[Comparison]
    tables: dict[str, pd.DataFrame]
    figures: "list[Drawn]"
    outdated: int


def rebuild(store: Store, out: Path, *, figures: bool = False) -> Rebuilt:
    results, outdated = read_results(store)
    record = Record(store, out / "cache", results, read_profiles(store, results))
    searches = [SearchReport.of(search, results) for search in read_searches(store)]
    comparisons = compare(record)
    tables = _tables(record, comparisons) | search_tables(searches)
    stored = {path.stem for path in (out / "tables").glob(f"{OWN_STUDY}*.csv")} | tables.keys()
    tables = {name: table for name, table in tables.items() if not table.columns.empty}
    for name, table in tables.items():
        write_table(table, out / "tables", name)
    for name in stored - tables.keys():  # Their inputs were edited since.
        for suffix in SUFFIXES:
            (out / "tables" / f"{name}{suffix}").unlink(missing_ok=True)
    for report in searches:
        from gemnet.report.search_plots import plot_history, plot_importance  # Slow to load.

        folder = report.folder(out)
        plot_history(report, folder / "history.png")
        plot_importance(report, folder / "importance.png")
        if report.has_winner:
            report.write_best_config(folder / "best.yaml")
    drawn = []
    if figures:
        from gemnet.report.figures import draw_figures

        drawn = draw_figures(record, out / "figures")
    return Rebuilt(record, results, searches, comparisons, tables, drawn, outdated)


def _tables(record: Record, comparisons: list[Comparison]) -> dict[str, pd.DataFrame]:
    own = sorted({result.study for result in record.results} - set(BUILT_IN_STUDIES))
    return {
        "scores": scores_table(record.results),
        "ablation": ablation_table(record.of_study(ABLATION)),
        **coverage_tables(grids_of(record.of_study(COVERAGE))),
        "low_resource": ablation_table(record.of_study(LOW_RESOURCE)),
        "benchmarks": ablation_table(record.of_study(BENCHMARKS)),
        "transfer": transfer_table(record.of_study(TRANSFER)),
        **ace_tables(record, comparisons),
        **{OWN_STUDY + study: ablation_table(record.of_study(study)) for study in own},
        "significance": significance_table(comparisons),
        "paper": paper_table(record),
        "per_type": per_type_table(record),
        "per_name": per_name_table(record),
        "examples": examples_table(record, comparisons),
        "gate": gate_table(record),
        "cost": cost_table(record),
        **statistics_tables(record.profiles.values()),
    }

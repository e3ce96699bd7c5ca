"""Every table and plot of a store, rebuilt with no training."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from gemnet.report.ablation import ablation_table
from gemnet.report.files import write_csv
from gemnet.report.scores import scores_table
from gemnet.report.search import SearchReport, search_tables
from gemnet.tracking.results import Result, read_results, read_searches
from gemnet.tracking.store import Store


@dataclass(frozen=True)
class Rebuilt:
    results: list[Result]
    searches: list[SearchReport]
    tables: list[Path]
    outdated: int


def rebuild(store: Store, out: Path) -> Rebuilt:
    results, outdated = read_results(store)
    searches = [SearchReport.of(search, results) for search in read_searches(store)]
    tables: dict[str, pd.DataFrame] = {
        "scores": scores_table(results),
        "ablation": ablation_table([result for result in results if result.study == "ablation"]),
        **search_tables(searches),
    }
    written = []
    for name, table in tables.items():
        path = out / "tables" / f"{name}.csv"
        if table.columns.empty:
            path.unlink(missing_ok=True)  # Its inputs were edited since.
        else:
            write_csv(table, path)
            written.append(path)
    for report in searches:
        from gemnet.report.search_plots import plot_history, plot_importance  # Slow to load.

        folder = report.folder(out)
        folder.mkdir(parents=True, exist_ok=True)
        plot_history(report, folder / "history.png")
        plot_importance(report, folder / "importance.png")
        if report.has_winner:
            report.write_best_config(folder / "best.yaml")
    return Rebuilt(results, searches, written, outdated)

"""Every table of a store, rebuilt with no training."""

from collections.abc import Sequence
from pathlib import Path

from gemnet.report.ablation import ablation_table
from gemnet.report.files import write_csv
from gemnet.report.scores import scores_table
from gemnet.tracking.results import Result


def write_tables(results: Sequence[Result], out: Path) -> list[Path]:
    """Returns the files written."""
    tables = {"scores": scores_table(results)}
    ablation = [result for result in results if result.study == "ablation"]
    if ablation or (out / "tables" / "ablation.csv").exists():
        tables["ablation"] = ablation_table(ablation)
    paths = [out / "tables" / f"{name}.csv" for name in tables]
    for table, path in zip(tables.values(), paths, strict=True):
        write_csv(table, path)
    return paths

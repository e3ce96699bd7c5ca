"""`scores.csv`: one row for each run, test set and metric."""

from collections.abc import Collection, Iterator, Sequence

import pandas as pd

from gemnet.evaluation.scores import FALSE_ALARMS, Scores
from gemnet.gazetteer.coverage import REAL
from gemnet.tracking.results import Result

_LABELS = ["data", "gazetteer", "oracle", "encoder", "arm", "config", "seed", "trial_key"]
_MORE = ["vectors", "config_key", "test_digest"]
_WITHOUT_TYPES = ("md_", FALSE_ALARMS)
COLUMNS = ["study", *_LABELS, "run_id", "status", "test_set", "metric", "value", *_MORE]


def scores_table(results: Sequence[Result], grids: Collection[str] = ()) -> pd.DataFrame:
    """Build the table. `grids` names the studies that have scores at each test coverage."""
    axes = list(dict.fromkeys(name for result in results for name in result.entry.axes))
    rows = [row for result in results for row in _rows(result, axes, result.study in grids)]
    table = pd.DataFrame(rows, columns=[*COLUMNS, *axes, "test_coverage"])
    if synthetic := {
        (r.run_id, r.entry.test_digest, s) for r in results for s in r.entry.synthetic
    }:
        sets = zip(table["run_id"], table["test_digest"], table["test_set"], strict=True)
        table.insert(len(COLUMNS), "synthetic", [scored in synthetic for scored in sets])
    is_grid = any(result.study in grids for result in results)
    return table if is_grid else table.iloc[:, :-1]


def _rows(result: Result, axes: Sequence[str], is_grid: bool) -> Iterator[tuple[object, ...]]:
    entry = result.entry
    trial = (result.study, *(getattr(entry, name) for name in _LABELS), result.run_id)
    more = [*(getattr(entry, name) for name in _MORE), *map(entry.axes.get, axes)]
    if result.evaluation is None:
        yield (*trial, result.status, None, None, None, *more, None)
    for test_set, scores, coverage in _scores(result, is_grid):
        for metric, value in scores.flat().items():
            # Another corpus has other labels, so only its mentions can be scored.
            if not entry.is_foreign or (test_set != "dev" and metric.startswith(_WITHOUT_TYPES)):
                yield (*trial, result.status, test_set, metric, value, *more, coverage)


def _scores(result: Result, is_grid: bool) -> Iterator[tuple[str, Scores, float | None]]:
    if result.evaluation and is_grid:
        for name, cells in result.evaluation.grid.items():
            percent = None if name == REAL else float(name)
            yield from ((test_set, cell.scores, percent) for test_set, cell in cells.items())
    elif result.evaluation:
        yield from ((name, scores, None) for name, scores in result.evaluation.shown.items())

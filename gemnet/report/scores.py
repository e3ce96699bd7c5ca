"""`scores.csv`: a row for each number."""

from collections.abc import Iterator, Sequence

import pandas as pd

from gemnet.evaluation.scores import Scores
from gemnet.tracking.manifest import COVERAGE, TRANSFER
from gemnet.tracking.results import Result
from gemnet.training.outcome import REAL

_LABELS = ["data", "gazetteer", "oracle", "encoder", "arm", "config", "seed", "trial_key"]
_MORE = ["vectors", "config_key", "test_digest"]
COLUMNS = ["study", *_LABELS, "run_id", "status", "test_set", "metric", "value", *_MORE]


def scores_table(results: Sequence[Result]) -> pd.DataFrame:
    axes = list(dict.fromkeys(name for result in results for name in result.entry.axes))
    rows = [row for result in results for row in _rows(result, axes)]
    table = pd.DataFrame(rows, columns=[*COLUMNS, *axes, "test_coverage"])
    is_grid = any(result.study == COVERAGE for result in results)
    return table if is_grid else table.iloc[:, :-1]


def _rows(result: Result, axes: Sequence[str]) -> Iterator[tuple[object, ...]]:
    entry = result.entry
    trial = (result.study, *(getattr(entry, name) for name in _LABELS), result.run_id)
    more = [*(getattr(entry, name) for name in _MORE), *map(entry.axes.get, axes)]
    if result.evaluation is None:
        yield (*trial, result.status, None, None, None, *more, None)
    is_foreign = result.study == TRANSFER and "target" in entry.axes
    for test_set, scores, coverage in _scores(result):
        for metric, value in scores.flat().items():
            # Another corpus has other labels, so only its mentions can be scored.
            if not is_foreign or (test_set != "dev" and metric.startswith("md_")):
                yield (*trial, result.status, test_set, metric, value, *more, coverage)


def _scores(result: Result) -> Iterator[tuple[str, Scores, float | None]]:
    if result.evaluation and result.study == COVERAGE:
        for name, cells in result.evaluation.grid.items():
            percent = None if name == REAL else float(name)
            yield from ((test_set, cell.scores, percent) for test_set, cell in cells.items())
    elif result.evaluation:
        yield from (
            (test_set, scores, None) for test_set, scores in result.evaluation.shown.items()
        )

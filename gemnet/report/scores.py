"""`scores.csv`: a row for each number."""

from collections.abc import Iterator, Sequence

import pandas as pd

from gemnet.tracking.results import Result

_LABELS = ["data", "gazetteer", "oracle", "encoder", "arm", "config", "seed", "trial_key"]
_MORE = ["vectors", "config_key", "test_digest"]
_COLUMNS = ["study", *_LABELS, "run_id", "status", "test_set", "metric", "value", *_MORE]


def scores_table(results: Sequence[Result]) -> pd.DataFrame:
    return pd.DataFrame([row for result in results for row in _rows(result)], columns=_COLUMNS)


def _rows(result: Result) -> Iterator[tuple[object, ...]]:
    labels = (getattr(result.entry, name) for name in _LABELS)
    trial = (result.study, *labels, result.run_id, result.status)
    more = [getattr(result.entry, name) for name in _MORE]
    if result.evaluation is None:
        yield (*trial, None, None, None, *more)
        return
    for test_set, scores in result.evaluation.sets.items():
        for metric, value in scores.flat().items():
            yield (*trial, test_set, metric, value, *more)

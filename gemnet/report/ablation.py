"""`ablation.csv`: the paper's Table 5."""

from collections.abc import Sequence
from statistics import fmean

import pandas as pd

from gemnet.report.summary import Summary, summarise
from gemnet.tracking.results import Result

_LABELS = ("data", "gazetteer", "oracle", "vectors", "encoder", "arm", "config", "config_key")
_METRICS = ("md_f1", "ner_f1", "macro_f1")


def ablation_table(results: Sequence[Result]) -> pd.DataFrame:
    return pd.DataFrame([summary_row(summary) for summary in summarise(results)])


def summary_row(summary: Summary) -> dict[str, object]:
    trainings = summary.trainings
    row: dict[str, object] = {name: getattr(summary.entry, name) for name in _LABELS}
    row |= {
        "status": summary.status,
        "seeds": len(trainings),
        "seeds_expected": len(summary.results),
        "updates": fmean(t.epochs[-1].updates for t in trainings) if trainings else None,
        "best_epoch": fmean(t.best.number for t in trainings) if trainings else None,
        "still_improving": sum(training.still_improving for training in trainings),
        "train_seconds": round(fmean(t.seconds for t in trainings), 1) if trainings else None,
    }
    for test_set in summary.test_sets:
        for metric in _METRICS:
            mean, std = summary.score(test_set, metric)
            row[f"{test_set}_{metric}_mean"] = round(mean, 4)
            row[f"{test_set}_{metric}_std"] = None if std is None else round(std, 4)
    return row

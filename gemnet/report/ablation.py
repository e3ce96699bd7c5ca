"""`ablation.csv`, the paper's Table 5, and the other studies' tables of that shape."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

import pandas as pd

from gemnet.evaluation.scores import FALSE_ALARMS
from gemnet.report.study import PageSection, StudyReport
from gemnet.report.summary import Summary, run_ids, spread, summarise
from gemnet.report.terminal import print_configs
from gemnet.tracking.results import Result

_METRICS = ("md_f1", "ner_f1", "macro_f1", FALSE_ALARMS)


def by_config(table: str, *sections: PageSection, **more: Any) -> StudyReport:
    """Return the report of a study that has one table, with a row for each config."""
    return StudyReport(
        tables=lambda view: {table: ablation_table(view.results)},
        show=print_configs,
        sections=sections,
        **more,
    )


def ablation_table(results: Sequence[Result]) -> pd.DataFrame:
    summaries = summarise(results)
    axes = list(dict.fromkeys(name for summary in summaries for name in summary.entry.axes))
    return pd.DataFrame([summary_row(summary, axes) for summary in summaries])


def summary_row(summary: Summary, axes: Sequence[str] = ()) -> dict[str, object]:
    trainings = summary.trainings
    row = summary.labels | {"config_key": summary.entry.config_key}
    row |= {"control_of": summary.entry.control_of or None}
    row |= {name: summary.entry.axes.get(name) for name in axes}
    row |= {
        "status": summary.status,
        "seeds": len(trainings),
        "seeds_expected": len(summary.results),
        "dropped": "true" if summary.is_dropped else "false",
        "updates": fmean(t.epochs[-1].updates for t in trainings) if trainings else None,
        "best_epoch": fmean(t.best.number for t in trainings) if trainings else None,
        "still_improving": sum(training.still_improving for training in trainings),
        "train_seconds": round(fmean(t.seconds for t in trainings), 1) if trainings else None,
    }
    for test_set in summary.shown_sets:
        for metric in _METRICS:
            if summary.has(test_set, metric):
                row |= spread(f"{test_set}_{metric}", summary.values(test_set, metric))
    return row | {"runs": run_ids(summary.results)}

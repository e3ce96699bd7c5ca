"""`false_alarms.csv`: the share of the texts with no entity that a model gives one.

It is counted from the predictions, so runs whose stored scores lack it have it too.
"""

from statistics import fmean
from typing import NamedTuple

import pandas as pd

from gemnet.report.record import Record
from gemnet.report.summary import Summary, spread
from gemnet.report.tallies import tally


class Alarms(NamedTuple):
    empty_texts: int
    percents: list[float]
    """One for each finished seed."""

    @property
    def mean(self) -> float:
        return fmean(self.percents)


def alarms_of(record: Record, model: Summary) -> dict[str, Alarms]:
    """For each set that has an empty text."""
    seeds = [tally(record, result, record.profile_of(model)).alarms for result in model.finished]
    return {
        name: Alarms(empty, [100 * seed[name][0] / empty for seed in seeds])
        for name, (_, empty) in seeds[0].items()
        if empty
    }


def alarms_table(record: Record) -> pd.DataFrame:
    return pd.DataFrame(
        model.labels
        | {"test_set": name, "empty_texts": alarms.empty_texts}
        | spread("false_alarms", alarms.percents)
        | model.trace
        for model in record.finished
        for name, alarms in alarms_of(record, model).items()
    )

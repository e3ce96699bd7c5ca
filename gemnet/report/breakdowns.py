"""Tables that break a model's results down: by type, by kind of name, false alarms and cost.

Scores by type are the paper's Tables 7 and 16. A false alarm is an entity predicted in a text that
has none. Those are counted from the stored predictions.
"""

from collections.abc import Iterator, Mapping
from itertools import chain
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from gemnet.evaluation.scores import MEASURES
from gemnet.evaluation.significance import f1_of
from gemnet.report.record import Record
from gemnet.report.summary import Summary, run_ids, spread
from gemnet.report.tallies import LISTED, SEEN, tallies_of, tally

Baselines = Mapping[tuple[str, str, str], Summary]
"""What each model's gain is measured from, by the model's key."""

_KINDS = {  # The bits that are looked at, and their values.
    "seen in training": (SEEN, SEEN),
    "unseen": (SEEN, 0),
    "in the gazetteer": (LISTED, LISTED),
    "not in the gazetteer": (LISTED, 0),
    "unseen, in the gazetteer": (SEEN | LISTED, LISTED),
    "unseen, not in the gazetteer": (SEEN | LISTED, 0),
}


def per_type_table(record: Record, baselines: Baselines) -> pd.DataFrame:
    def mean(model: Summary, test_set: str, type_: str, metric: str) -> float:
        return fmean(e.sets[test_set].per_type[type_][metric] for e in model.evaluations)

    rows = []
    for model in record.finished:
        baseline = baselines.get(model.key)
        for name, scores in model.evaluations[0].sets.items():
            for type_, gold in scores.gold_entities.items():
                if not gold:
                    continue
                row = model.labels | {"test_set": name, "type": type_, "gold_entities": gold}
                ours = {f"ner_{m}": mean(model, name, type_, f"ner_{m}") for m in MEASURES}
                theirs = mean(baseline, name, type_, "ner_f1") if baseline else None
                rows.append(row | ours | _beside(ours["ner_f1"], theirs) | _trace(model, baseline))
    return pd.DataFrame(rows).round(4)


def per_name_table(record: Record, baselines: Baselines) -> pd.DataFrame:
    rows = (_per_name(record, model, baselines.get(model.key)) for model in record.finished)
    return pd.DataFrame(chain.from_iterable(rows)).round(4)


def _per_name(record: Record, model: Summary, baseline: Summary | None) -> Iterator[dict[str, Any]]:
    if not (profile := record.profile_of(model)):
        return
    # The baseline has no gazetteer, so its names are looked up in the model's.
    ours = [tally(record, result, profile).kinds for result in model.finished]
    theirs = [tally(record, r, profile).kinds for r in baseline.finished] if baseline else []
    # The profile is of the whole train split and the real gazetteer.
    is_whole = model.settings.get("train.fraction", 1) == 1 and model.entry.test_source != "folds"
    known = SEEN if is_whole else 0
    known |= LISTED if profile.gazetteer and "coverage.percent" not in model.settings else 0
    for test_set in model.test_sets:
        if not all(test_set in kinds for kinds in (*ours, *theirs)):
            continue
        for names, (bits, value) in _KINDS.items():
            chosen = np.arange(4) & bits == value
            counts, other = (
                np.array([np.array(kinds[test_set])[chosen].sum(axis=0) for kinds in side])
                for side in (ours, theirs)
            )
            if bits & ~known or not (gold := int(counts[0, 2])):
                continue
            f1 = float(f1_of(counts).mean())
            row = {"test_set": test_set, "names": names, "gold_entities": gold}
            row["ner_precision"] = float((100 * counts[:, 0] / np.maximum(1, counts[:, 1])).mean())
            row |= {"ner_recall": 100 * float(counts[:, 0].mean()) / gold, "ner_f1": f1}
            beside = _beside(f1, float(f1_of(other).mean()) if theirs else None)
            yield model.labels | row | beside | _trace(model, baseline)


def cost_table(record: Record) -> pd.DataFrame:
    def seconds(model: Summary) -> float:
        return fmean(training.seconds for training in model.trainings)

    rows = []
    for model in record.finished:
        baseline = record.baseline_of(model)
        paces = [e.sentences_per_second for e in model.evaluations if e.sentences_per_second]
        works = [training.work or 0 for training in model.trainings]
        machines = (", ".join(map(" ".join, t.hardware.items())) for t in model.trainings)
        row = {
            "updates": fmean(training.epochs[-1].updates for training in model.trainings),
            "work": round(fmean(works), 1) if all(works) else None,
            "train_seconds": round(seconds(model), 1),
            "times_baseline": round(seconds(model) / seconds(baseline), 2) if baseline else None,
            "tagged_per_second": round(fmean(paces)) if paces else None,
            "hardware": "; ".join(dict.fromkeys(machines)),
        }
        rows.append(model.labels | row | _trace(model, baseline))
    return pd.DataFrame(rows)


def _beside(f1: float, baseline_f1: float | None) -> dict[str, float | None]:
    return {"baseline_f1": baseline_f1, "gain": None if baseline_f1 is None else f1 - baseline_f1}


def _trace(model: Summary, baseline: Summary | None) -> dict[str, object]:
    results = [*model.results, *(baseline.results if baseline else ())]
    return model.trace | {"runs": run_ids(results)}


class Alarms(NamedTuple):
    empty_texts: int
    percents: list[float]
    """The percent of those texts that were given an entity, for each finished seed."""

    @property
    def mean(self) -> float:
        return fmean(self.percents)


def alarms_of(record: Record, model: Summary) -> dict[str, Alarms]:
    """Return the model's false alarms in each set that has a text with no entity."""
    seeds = [seed.alarms for seed in tallies_of(record, model)]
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

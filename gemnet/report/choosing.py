"""Choosing the best model on dev: on all of it, or on the set that `--choose-on` names."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from gemnet.core.errors import InputError, unknown
from gemnet.data.corpus import name_of_corpus
from gemnet.evaluation.significance import f1_of
from gemnet.report.record import BASELINE, Record
from gemnet.report.summary import Summary, spread
from gemnet.report.tallies import counts_of
from gemnet.tracking.results import Result


@dataclass(frozen=True)
class Chooser:
    """Ranks models by their F1 on dev, or on one of its sets."""

    record: Record
    dev_set: str | None = None

    @classmethod
    def among(cls, record: Record, models: Sequence[Summary], name: str | None) -> "Chooser":
        """Return a chooser for the dev set or dev file `name`. Every model must have that set."""
        if name in (None, "dev"):
            return cls(record)
        known = shared_dev_sets(record, models)
        if found := dev_set_called(name, known):
            if _counts(record, models[0], found)[0, 2]:
                return cls(record, found)
            problem = "it has no entity, so every model's F1 there is 0. Name another set."
        elif dev_set_called(name, {s for m in models for s in m.test_sets} - {"dev"}):
            problem = "that is a test set, and test never chooses. Move some of it to a dev file."
        elif known:
            problem = unknown("dev set", name, known)
        else:
            problem = (
                "these runs recorded dev as a single set, so leave this option out. If dev has "
                "several files or domains, run the sweep again. It records them without training."
            )
        raise InputError(f"--choose-on {name}: {problem}")

    @property
    def place(self) -> str:
        return f"the dev set {self.dev_set}" if self.dev_set else "dev"

    def f1(self, model: Summary) -> float:
        """Return the model's F1 on the choosing set, averaged over its seeds."""
        if not self.dev_set:
            return model.f1_alone("dev")
        return float(f1_of(_counts(self.record, model, self.dev_set)).mean())

    def rank(self, model: Summary) -> tuple[bool, float, bool]:
        return rank(model, self.f1(model))

    def best_seed(self, model: Summary) -> Result:
        scores = np.array(model.values("dev", "ner_f1"))
        if self.dev_set:
            scores = f1_of(_counts(self.record, model, self.dev_set))
        return model.finished[int(scores.argmax())]


@dataclass(frozen=True)
class Choice:
    """A ranking of the models that were scored on the same dev and test sentences."""

    chooser: Chooser
    ranked: list[Summary]
    """The models, best on dev first. Oracles are included only if every gazetteer is one."""

    @property
    def record(self) -> Record:
        return self.chooser.record

    @property
    def best(self) -> Summary:
        return self.ranked[0]

    @property
    def is_upper_bound(self) -> bool:
        return any(model.entry.oracle for model in self.ranked)


def choices(record: Record, choose_on: str | None = None) -> list[Choice]:
    """Rank the models of each corpus. Models scored on different sentences are ranked apart."""
    tasks: dict[tuple[object, ...], list[Summary]] = {}
    for model in comparable(record.candidates):
        key = model.entry.data, model.entry.test_digest, model.settings.get("digest.dev")
        tasks.setdefault(key, []).append(model)
    found, refusals = [], []
    for models in tasks.values():
        fair = [model for model in models if not model.entry.oracle]
        rivals = fair if any(model.entry.arm != BASELINE for model in fair) else models
        try:
            chooser = Chooser.among(record, rivals, choose_on)
        except InputError as error:  # The name may be another corpus's.
            chooser = Chooser(record)
            refusals.append(error)
        found.append(Choice(chooser, sorted(rivals, key=chooser.rank)))
    if refusals and len(refusals) == len(tasks):
        raise refusals[-1]
    return found


def comparable(models: Sequence[Summary]) -> list[Summary]:
    """Keep only the models whose test scores can be compared.

    If an ablation made its own test set for a corpus, drop the models without it: they were scored
    on other dev texts, or trained on its test texts. If some scores leave out the test texts that
    train also holds, drop the models whose scores count them.
    """
    counted = {model.entry.data for model in models if model.entry.shared}
    models = [m for m in models if m.entry.shared or m.entry.data not in counted]
    made = {model.entry.data for model in models if model.entry.test_source != "files"}
    return [m for m in models if m.entry.data not in made or "test" in m.test_sets]


def dev_set_called(name: str, known: Collection[str]) -> str | None:
    """Find the dev set that the user means by `name`, which may be the name of a file."""
    spellings = [name, f"{Path(name).name}:all", name_of_corpus(Path(name))]
    return next((spelt for spelt in spellings if spelt in known), None)


def rank(model: Summary, f1: float | None = None) -> tuple[bool, float, bool]:
    """Return a sort key that puts the best model first.

    Models with a failed seed come last, since the surviving seeds inflate their mean. So do those
    that `--seeds auto` dropped. On equal F1, the baseline wins because it is simpler.
    """
    f1 = model.f1_alone("dev") if f1 is None else f1
    return "failed" in model.status or model.is_dropped, -f1, model.entry.arm != BASELINE


def shared_dev_sets(record: Record, models: Sequence[Summary]) -> list[str]:
    profiles = map(record.profile_of, models)
    each = [profile.dev_members if profile else {} for profile in profiles]
    return [name for name in next(iter(each), ()) if all(name in sets for sets in each)]


def dev_sets_table(record: Record) -> pd.DataFrame:
    """Build `dev_sets.csv`: each model's F1 on each set that `--choose-on` can name."""
    rows = []
    for model in record.finished:
        for name in shared_dev_sets(record, [model]):
            counts = _counts(record, model, name)
            row = {"dev_set": name, "gold_entities": int(counts[0, 2])}
            scores = spread("ner_f1", f1_of(counts).tolist())
            rows.append(model.labels | row | scores | model.trace)
    return pd.DataFrame(rows)


def _counts(record: Record, model: Summary, dev_set: str) -> np.ndarray:
    """Count the right, predicted and gold entities of each finished seed, as [seeds, 3]."""
    return counts_of(record, model)[f"dev/{dev_set}"].sum(axis=1)

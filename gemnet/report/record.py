"""All that a store holds, arranged for the tables that look across studies."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from gemnet.evaluation.predictions import Predictions
from gemnet.report.summary import Summary, summarise
from gemnet.tracking.profile import Profile
from gemnet.tracking.results import Result
from gemnet.tracking.search import Search
from gemnet.tracking.store import Store
from gemnet.training.outcome import evaluation_folder

BASELINE = "none"

_SAME_TASK = ("digest.train", "digest.dev", "digest.encoder", "train.fraction", "data.lowercase")
_SAME_INPUTS = ("digest.embeddings", "digest.selection")


@dataclass(frozen=True, eq=False)
class Record:
    store: Store
    cache: Path
    results: list[Result]
    profiles: dict[str, Profile]
    aside: Collection[str] = ()
    """The studies whose trials are no models to choose from."""
    searches: Sequence[Search] = ()
    outdated: int = 0
    """The trials that are left out because an input has changed."""
    tuning: Collection[str] = ()
    """The studies that ask which config is best, and not whether the gazetteer helps."""

    def of_study(self, study: str) -> list[Result]:
        return [result for result in self.results if result.study == study]

    @cached_property
    def models(self) -> list[Summary]:
        """Each config that was scored on its own corpus, with the seeds of all studies together."""
        unique = {
            (result.entry.data, result.entry.evaluation_key): result
            for result in sorted(self.results, key=lambda r: r.entry.profile in self.profiles)
            if result.study not in self.aside and not result.entry.is_foreign
        }
        return summarise(list(unique.values()))

    @cached_property
    def finished(self) -> list[Summary]:
        return [model for model in self.models if model.finished]

    def profile_of(self, summary: Summary) -> Profile | None:
        profiles = (self.profiles.get(result.entry.profile) for result in reversed(summary.results))
        return next(filter(None, profiles), None)

    def baseline_of(self, model: Summary) -> Summary | None:
        """The arm `none` with the same settings, or failing that, the best on dev."""
        if model.entry.arm == BASELINE:
            return None
        rivals, settings = self._baselines.get(_task(model), []), model.settings.items()
        return max(rivals, key=lambda b: (b.settings.items() <= settings, b.dev_f1), default=None)

    @cached_property
    def _baselines(self) -> dict[tuple[object, ...], list[Summary]]:
        baselines: dict[tuple[object, ...], list[Summary]] = {}
        for model in self.finished:
            if model.entry.arm == BASELINE:
                baselines.setdefault(_task(model), []).append(model)
        return baselines

    def predictions(
        self, result: Result, profile: Profile | None
    ) -> Iterator[tuple[Predictions, dict[str, np.ndarray]]]:
        """Dev's, then test's, with their sets. Only a profile knows the sets within test."""
        folder = evaluation_folder(result.entry.evaluation_key)
        with self.store.explaining():
            stored = {file.path for file in self.store.artifacts(result.run).list_artifacts(folder)}
        for split in ("dev", "test"):
            if (path := f"{folder}/{split}.txt") not in stored:
                continue
            with ExitStack() as stack:
                with self.store.explaining():
                    file = stack.enter_context(self.store.fetched(result.run, path))
                predictions = Predictions(file)
            sets = {split: np.arange(len(predictions.gold))}
            if profile and split == "test":
                sets = {name: profile.positions(name) for name in profile.members}
            yield predictions, sets


def _task(model: Summary) -> tuple[object, ...]:
    entry = model.entry
    # Beside a transformer, only the sub-tagger reads word vectors.
    vectors = model.settings.get("digest.vectors") if entry.encoder == "bilstm" else None
    settings = map(model.settings.get, (*_SAME_TASK, *_SAME_INPUTS))
    return entry.data, entry.test_digest, entry.encoder, vectors, *settings

"""`Record`: everything in a store, arranged for the tables that compare across studies."""

from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

import numpy as np

from gemnet.config.arms import BASELINE
from gemnet.evaluation.predictions import Predictions
from gemnet.report.summary import Summary, summarise
from gemnet.tracking.profile import Profile
from gemnet.tracking.results import Result
from gemnet.tracking.search import Search
from gemnet.tracking.store import Store
from gemnet.training.outcome import evaluation_folder

ABLATION = "ablation"
CONFIRMATION = "confirm"
"""The study that trains a search's finalists with every seed."""

_SAME_TASK = ("digest.train", "digest.dev", "digest.encoder", "train.fraction", "data.lowercase")
_SAME_INPUTS = ("digest.embeddings", "digest.selection")


@dataclass(frozen=True)
class SweepCommand:
    """What the report must know of a study's command in order to suggest it."""

    name: str
    """The word after `gemnet sweep`."""
    script: str
    """The file in `sweeps/` that runs it."""
    takes_auto_seeds: bool = False
    """Whether it asks what beats `none` on dev, which `--seeds auto` can settle."""
    has_controls: bool = False
    options: Collection[str] = ()
    """Its own options that take a value. The ablation does not have them."""
    flags: Collection[str] = ()
    """Its own options that take no value."""


@dataclass(frozen=True, eq=False)
class Record:
    store: Store
    cache: Path
    results: list[Result]
    profiles: dict[str, Profile]
    aside: Collection[str] = ()
    """The studies whose trials are not candidates for the best model."""
    searches: Sequence[Search] = ()
    outdated: int = 0
    """The number of trials that are left out because an input file has changed."""
    commands: Sequence[SweepCommand] = ()

    def of_study(self, study: str) -> list[Result]:
        return [result for result in self.results if result.study == study]

    @cached_property
    def studies(self) -> dict[str, list[Summary]]:
        """Each study's configs and controls, without those that were scored on another corpus."""
        results: dict[str, list[Result]] = {}
        for result in self.results:
            if result.study not in self.aside and not result.entry.is_foreign:
                results.setdefault(result.study, []).append(result)
        return {study: summarise(results[study]) for study in sorted(results)}

    @cached_property
    def all_models(self) -> list[Summary]:
        """The models of every study. A config that several studies ran is there once for each."""
        return list(chain(*self.studies.values()))

    @cached_property
    def models(self) -> list[Summary]:
        """Each config once, with the seeds of a single study.

        That study is the ablation, or else one that gave the config a control, or else the one that
        finished the most seeds.
        """

        def claim(model: Summary) -> tuple[bool, bool, int]:
            is_ablation = model.study == ABLATION and bool(model.finished)
            return is_ablation, self.control_of(model) is not None, len(model.finished)

        shown = {model.key: model for model in sorted(self.all_models, key=claim)}
        return [shown[model.key] for model in summarise(self.results) if model.key in shown]

    @cached_property
    def finished(self) -> list[Summary]:
        return [model for model in self.models if model.finished]

    @cached_property
    def candidates(self) -> list[Summary]:
        """The models to choose from. A control is only there to be measured against."""
        return [model for model in self.finished if not model.entry.control_of]

    @cached_property
    def found_by_search(self) -> set[str]:
        """The keys of the configs that searches drew and confirmed, not their starting ones."""
        finalists = (candidate for search in self.searches for candidate in search.candidates)
        confirmed = {key for finalist in finalists for key in finalist.evaluation_keys}
        drawn = {r.entry.config_key for r in self.results if r.entry.evaluation_key in confirmed}
        return drawn - {search.start.config_key for search in self.searches}

    @cached_property
    def tuned_settings(self) -> dict[str, set[str]]:
        """The settings that were searched, by the key of each config that won a search."""
        config_of = {r.entry.evaluation_key: r.entry.config_key for r in self.results}
        winners = ((s.candidates[0].evaluation_keys[0], s) for s in self.searches if s.candidates)
        return {config_of[key]: set(s.space) for key, s in winners if key in config_of}

    def profile_of(self, model: Summary) -> Profile | None:
        """Return a model's data profile, or if that is outdated, another study's for its config."""
        own = (result.entry.profile for result in reversed(model.results))
        others = (m.entry.profile for m in reversed(self.all_models) if m.key == model.key)
        return next(filter(None, map(self.profiles.get, chain(own, others))), None)

    def baseline_of(self, model: Summary) -> Summary | None:
        """Return the `none` model with the same settings, or failing that, the best one on dev.

        It comes from the model's own study, unless that study has none.
        """
        if model.entry.arm == BASELINE or model.entry.control_of:
            return None
        task, settings = task_of(model), model.settings.items()
        plain = (other for other in self.all_models if other.entry.arm == BASELINE)
        rivals = [other for other in plain if other.finished and task_of(other) == task]
        rivals = [rival for rival in rivals if rival.study == model.study] or rivals
        return max(rivals, key=lambda b: (b.settings.items() <= settings, b.dev_f1), default=None)

    def control_of(self, model: Summary) -> Summary | None:
        """Return the same config trained with an empty gazetteer, if its study has finished one."""
        for other in reversed(self.studies.get(model.study, [])):
            entry = other.entry
            if (entry.data, entry.control_for, entry.test_digest) == model.key and other.finished:
                return other
        return None

    def predictions(
        self, result: Result, profile: Profile | None
    ) -> Iterator[tuple[Predictions, dict[str, np.ndarray]]]:
        """Yield a run's dev predictions and then its test predictions.

        Each comes with the positions of its sets' sentences. Without a profile, the sets within
        test are not known.
        """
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


def task_of(model: Summary) -> tuple[object, ...]:
    """Return a key shared by the models with the same sentences, encoder and word inputs."""
    entry = model.entry
    # Beside a transformer, only the sub-tagger reads word vectors.
    vectors = model.settings.get("digest.vectors") if entry.encoder == "bilstm" else None
    settings = map(model.settings.get, (*_SAME_TASK, *_SAME_INPUTS))
    return entry.data, entry.test_digest, entry.encoder, vectors, *settings

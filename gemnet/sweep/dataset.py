"""The profile and the warnings of a corpus and its gazetteer, made once for all sweeps.

A profile holds the statistics of a corpus's sets, and how well the gazetteer covers them. An oracle
is a gazetteer that was given gold entities.
"""

import json
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from gemnet.config.layers import as_typed
from gemnet.core.cache import cached
from gemnet.core.errors import InputError
from gemnet.core.keys import digest
from gemnet.data.clusters import cluster_names, numbered
from gemnet.data.corpus import Corpus
from gemnet.data.text import TextRule
from gemnet.evaluation.entities import statistics_of
from gemnet.evaluation.lookup import Finder
from gemnet.evaluation.survey import SAY_WHETHER_ORACLE, SURVEY_VERSION, Survey, whole
from gemnet.evaluation.traffic import Traffic
from gemnet.gazetteer.coverage import Labels
from gemnet.gazetteer.entries import Gazetteer
from gemnet.inputs.spec import RESULTS_VERSION, InputFile, open_log
from gemnet.tracking.profile import PROFILE_PREFIX, Profile, TypeSummary

if TYPE_CHECKING:
    from gemnet.training.prepare import Preparer

EXAMPLE_NAMES = 2


@dataclass(frozen=True)
class Dataset:
    """A corpus with its gazetteer, and the settings that their profile depends on."""

    corpus: Corpus
    gazetteers: tuple[InputFile, ...]
    """Every gazetteer file that the command was given, even where the arm reads none."""
    rule: TextRule = field(default_factory=TextRule)
    labels: tuple[str, ...] = ()
    excluded: tuple[str, ...] = ()
    oracle: bool | None = None
    """Whether the user declared the gazetteer an oracle. None if they did not say."""
    unlabelled: tuple[InputFile, ...] = ()
    """The command's query logs. Only the warnings depend on them."""
    before_folds: Corpus | None = None
    """The corpus to warn about, where `corpus` pools folds whose texts are also in train."""

    @property
    def settings(self) -> str:
        """The settings that are not the default, as a user would type them."""
        lists = {"data.exclude_domains": self.excluded, "coverage.labels": self.labels}
        splits = self.corpus.dev.sentences, self.corpus.test.sentences
        lists["scoring.unmarked"] = max(tuple(sentences.unmarked) for sentences in splits)
        words = [f"{name}={as_typed(values)}" for name, values in lists.items() if values]
        words += ["matcher.loose=true"] if self.rule.loose else []
        return " ".join(words if self.rule.lowercase else [*words, "data.lowercase=false"])

    @property
    def inputs(self) -> dict[str, str]:
        """The digest of each of its inputs, by name."""
        files = {f"gazetteer {file.path.resolve()}": file.digest for file in self.gazetteers}
        return self.corpus.versions | files

    @cached_property
    def key(self) -> str:
        corpus = self.corpus
        text = corpus.name, corpus.train.digest, corpus.dev.digest, corpus.test_digest
        dev_sets: list[object] = [self._dev_members] if corpus.dev.sets else []
        later = dev_sets + ([self.rule] if self.rule.version > 1 else [])
        later += [corpus.groups] if corpus.groups else []
        later += ["declared no oracle"] if self.oracle is False else []
        return digest(RESULTS_VERSION, text, self.inputs, self.settings, bool(self.oracle), *later)

    @property
    def _dev_members(self) -> dict[str, list[tuple[int, int]]]:
        return {name: _ranges(at) for name, at in self.corpus.dev.sets.items()}

    def profile(self, cache: Path, preparer: "Callable[[], Preparer]") -> Profile:
        """Return the profile. Raise if the gazetteer looks like an oracle and is not declared."""
        profile = Profile.read(self._folder(cache, preparer) / "value.json")
        if profile.suspicion and self.oracle is None:
            raise InputError(f"{profile.gazetteer}: {profile.suspicion} {SAY_WHETHER_ORACLE}")
        return profile

    def warnings(self, cache: Path, preparer: "Callable[[], Preparer]") -> list[str]:
        self.profile(cache, preparer)
        folders = [
            self._folder(cache, preparer),
            *([self._of_log(cache)] if self.unlabelled else []),
        ]
        return [text for at in folders for text in json.loads((at / "warnings.json").read_bytes())]

    def separation(self, cache: Path) -> dict[str, float]:
        """Return how well a classifier tells each dev set from the query log. Empty with no log.

        The values are ROC AUC in percent.
        """
        file = self._of_log(cache) / "separation.json" if self.unlabelled else None
        return json.loads(file.read_bytes()) if file else {}

    def _of_log(self, cache: Path) -> Path:
        def write(folder: Path) -> None:
            traffic = Traffic.of(self.corpus, open_log(self.unlabelled))
            (folder / "warnings.json").write_text(json.dumps(traffic.warnings(self.corpus)))
            (folder / "separation.json").write_text(json.dumps(traffic.separation))

        logs = [file.digest for file in self.unlabelled]
        return cached(cache / f"log-beside-{digest(self.key, logs, SURVEY_VERSION)}", write)

    def _folder(self, cache: Path, preparer: "Callable[[], Preparer]") -> Path:
        def write(folder: Path) -> None:
            finder = self._finder(preparer()) if self.gazetteers else None
            survey = Survey(self.corpus, self.rule, finder)
            fields = self._of_corpus(survey)
            if finder:
                fields |= self._of_gazetteer(
                    survey, finder, preparer().shared.gazetteer(self.gazetteers)
                )
            survey = replace(survey, corpus=self.before_folds) if self.before_folds else survey
            suspicion = "" if self.oracle else survey.suspicion
            Profile(**fields, suspicion=suspicion).write(folder / "value.json")
            (folder / "warnings.json").write_text(json.dumps(survey.warnings(bool(self.oracle))))

        return cached(cache / f"{PROFILE_PREFIX}{digest(self.key, SURVEY_VERSION)}", write)

    @property
    def _gold_types(self) -> set[str]:
        return {*self.corpus.train.types, *self.corpus.dev.types, *self.corpus.test.types}

    def _finder(self, preparer: "Preparer") -> Finder:
        matcher = preparer.shared.matcher(self.gazetteers, self.rule)
        return Finder(matcher, Labels(matcher.types, self._gold_types, self.labels), self.rule)

    def _of_corpus(self, survey: Survey) -> dict[str, Any]:
        corpus = self.corpus
        return {
            "key": self.key,
            "data": corpus.name,
            "inputs": self.inputs,
            "lowercase": self.rule.lowercase,
            "text_rule": self.rule.version,
            "settings": self.settings,
            "oracle": bool(self.oracle),
            "train": statistics_of(corpus.train.sentences, {"": whole(corpus.train)})[""],
            "sets": statistics_of(corpus.dev.sentences, {"dev": whole(corpus.dev)})
            | statistics_of(corpus.test.sentences, corpus.test_sets),
            "members": {name: _ranges(at) for name, at in corpus.test_sets.items()},
            "dev_members": self._dev_members,
            "clusters": {
                name: numbered(cluster_names(split.sentences, corpus.groups)).tolist()
                for name, split in (("dev", corpus.dev), ("test", corpus.test))
                if corpus.groups
            },
            "seen": sorted(survey.seen),
        }

    def _of_gazetteer(self, survey: Survey, finder: Finder, gazetteer: Gazetteer) -> dict[str, Any]:
        return {
            "gazetteer": " + ".join(file.path.name for file in self.gazetteers),
            "types": {
                type_: TypeSummary(entries=len(names), examples=list(islice(names, EXAMPLE_NAMES)))
                for type_, names in gazetteer.items()
            },
            "train_coverage": survey.train.coverage(),
            "coverage": {name: lookup.coverage() for name, lookup in survey.sets.items()},
            "is_typed": len(finder.labels.without_type) < len(self._gold_types),
            "listed": sorted(
                {match.name for lookup in survey.sets.values() for match in lookup.matches}
            ),
        }


def _ranges(positions: np.ndarray) -> list[tuple[int, int]]:
    firsts = np.flatnonzero(np.diff(positions, prepend=-2) != 1)
    lasts = np.append(firsts[1:], len(positions)) - 1
    return list(zip(positions[firsts].tolist(), (positions[lasts] + 1).tolist(), strict=True))

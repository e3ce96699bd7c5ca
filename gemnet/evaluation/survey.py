"""Finding what would make a corpus's scores misleading, such as shared texts or an oracle list."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import sqrt
from typing import NamedTuple

import numpy as np

from gemnet.data.clusters import held_by
from gemnet.data.corpus import Corpus, Split
from gemnet.data.text import TextRule
from gemnet.evaluation.entities import Entities, count_empty
from gemnet.evaluation.lookup import Finder, Lookup
from gemnet.gazetteer.codes import spelling

SURVEY_VERSION = 4
"""Raise this when the warnings change, since sweeps keep them in their cache."""

MIN_GAP = 10
"""The smallest difference in coverage, in points, that gets a warning."""
MIN_ERRORS = 2.5
"""By how many standard errors two shares must differ to get a warning."""
NEARLY_ALL = 0.95
MIN_NEW_NAMES = 10
MIN_ODDS_RATIO = 5
SAY_WHETHER_ORACLE = (
    "If any of its names came from those labels, add --set gazetteer.oracle=true, which marks its "
    "scores as an upper bound. If none did, add --set gazetteer.oracle=false."
)
NO_TEST_ENTITY = (
    "the test set has no entity, so its F1 will be 0 whatever the model does. Check that its "
    "labels were exported, or remove the file."
)
NO_COVERAGE = "the gazetteer holds none of its entities. Check which columns are read."


class _Share(NamedTuple):
    part: float
    whole: int

    @property
    def value(self) -> float:
        return self.part / max(1, self.whole)

    def errors_above(self, other: "_Share") -> float:
        pooled = _Share(self.part + other.part, self.whole + other.whole).value
        if not (self.whole and other.whole and 0 < pooled < 1):
            return 0
        error = sqrt(pooled * (1 - pooled) * (1 / self.whole + 1 / other.whole))
        return (self.value - other.value) / error

    def is_far_above(self, other: "_Share") -> bool:
        mine, theirs = self.value, other.value
        return (
            mine - theirs >= 2 * MIN_GAP / 100
            and mine * (1 - theirs) >= MIN_ODDS_RATIO * theirs * (1 - mine)
            and self.errors_above(other) >= MIN_ERRORS
        )


@dataclass(frozen=True)
class Survey:
    corpus: Corpus
    """It must have counted the texts that it shares with train, as `without_shared` does."""
    rule: TextRule
    finder: Finder | None
    with_train_matches: bool = False
    """Whether to list the matches in train too. No warning needs them."""

    @cached_property
    def seen(self) -> set[str]:
        """The `spelling` of each entity in train."""
        entities = Entities.of(self.corpus.train.sentences)
        names = entities.names(np.arange(len(entities.begins)))
        return {spelling(name, self.rule) for name in names}

    @cached_property
    def shared(self) -> dict[str, dict[str, int]]:
        """For dev and test, the number of sentences that are also in each earlier split."""
        corpus = self.corpus
        (in_dev,) = held_by(corpus.dev.sentences, corpus.test.sentences)
        test = {"train": corpus.shared, "dev": int(in_dev.sum())}
        return {"dev": {"train": corpus.dev_shared}, "test": test}

    @cached_property
    def train(self) -> Lookup:
        assert self.finder
        train = self.corpus.train
        sets = {"train": whole(train)}
        return self.finder.look_up(train.sentences, sets, self.with_train_matches)["train"]

    @cached_property
    def sets(self) -> dict[str, Lookup]:
        """The gazetteer's matches in `dev` and in each test set."""
        assert self.finder
        corpus, look_up = self.corpus, self.finder.look_up
        dev = look_up(corpus.dev.sentences, {"dev": whole(corpus.dev)})
        return dev | look_up(corpus.test.sentences, corpus.test_sets)

    def warnings(self, oracle: bool | None) -> list[str]:
        """List the warnings.

        `oracle` is the user's setting of `gazetteer.oracle`, or None if unset.
        """
        found = [*self._of_shared_text(), *self._of_empty_texts()]
        if self.corpus.test.sentences and not self.corpus.test.types:
            found.append(NO_TEST_ENTITY)
        if self.finder and self.finder.matcher.types:
            found += self._of_coverage(self.finder)
        if self.suspicion and oracle is None:
            found.append(f"{self.suspicion} {SAY_WHETHER_ORACLE}")
        return [f"{self.corpus.name}: {warning}" for warning in found]

    def _of_shared_text(self) -> Iterator[str]:
        sizes = {"dev": len(self.corpus.dev.sentences), "test": len(self.corpus.test.sentences)}
        pairs = [
            f"{count:,} of {sizes[split]:,} in {split} are also in {other}"
            for split, earlier in self.shared.items()
            for other, count in earlier.items()
            if count
        ]
        if pairs:
            aside = " The test score leaves out those that are in train."
            yield (
                f"sentences are shared between splits: {', '.join(pairs)}."
                + (aside if 0 < self.shared["test"]["train"] < sizes["test"] else "")
            )

    def _of_empty_texts(self) -> Iterator[str]:
        if not any(count_empty(s.sentences, whole(s)) for s in (self.corpus.dev, self.corpus.test)):
            yield (
                "every text that is scored has an entity, so no score shows how often a model "
                "invents one. If your traffic has texts with none, add some."
            )

    @property
    def _scored(self) -> dict[str, Lookup]:
        """The test sets, or dev if there are none."""
        return {name: self.sets[name] for name in self.corpus.test_sets or ["dev"]}

    def _of_coverage(self, finder: Finder) -> Iterator[str]:
        if not any(lookup.coverage().untyped for lookup in (self.train, *self.sets.values())):
            yield NO_COVERAGE
        is_typed = not set(finder.labels.without_type) & set(self.corpus.train.types)

        def share(lookup: Lookup) -> _Share:
            mentions = lookup.mentions
            held = sum(n * (m.typed if is_typed else m.untyped) for m, n in mentions.items())
            return _Share(held, mentions.total())

        train = share(self.train)
        far = {
            name: of_set.value
            for name, of_set in zip(self._scored, map(share, self._scored.values()), strict=True)
            if 100 * abs(of_set.value - train.value) >= MIN_GAP
            and abs(of_set.errors_above(train)) >= MIN_ERRORS
        }
        if far:
            shown = [f"{value:.0%} in {name}" for name, value in far.items()]
            more = f" and others in {len(far) - 5} sets" if len(far) > 5 else ""
            others = ", ".join(shown[:5]) + more
            yield (
                f"there is a gap in the gazetteer's coverage: {train.value:.0%} of the entities in "
                f"train, but {others}. A model trusts the gazetteer as far as it could in train. "
                "`gemnet sweep coverage` shows what the gap costs."
            )

    @cached_property
    def suspicion(self) -> str:
        """Why the gazetteer looks as if it was made from the scored labels. Empty if it does not.

        A list made independently of the corpus covers unseen names no better than those of train.
        """
        if not (self.finder and self.finder.matcher.types):
            return ""
        in_train = self.train.held_names()
        for name, lookup in reversed(self._scored.items()):
            in_set = lookup.held_names()
            new = [held for spelt, held in in_set.items() if spelt not in self.seen]
            old = [held for spelt, held in in_train.items() if spelt not in in_set]
            tested, trained = _Share(sum(new), len(new)), _Share(sum(old), len(old))
            is_whole = tested.whole >= MIN_NEW_NAMES and tested.value >= NEARLY_ALL
            if is_whole or tested.is_far_above(trained):
                return (
                    f"the gazetteer looks made from the {'dev' if name == 'dev' else 'test'} "
                    f"labels: it holds {tested.value:.0%} of the {tested.whole:,} names in {name} "
                    f"that are not in train, and {trained.value:.0%} of those only in train."
                )
        return ""


def whole(split: Split) -> np.ndarray:
    return np.arange(len(split.sentences))

"""The recipe for coverage studies: oracle gazetteers, which list a set share of gold entities."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain

import numpy as np

from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence, Span
from gemnet.data.text import TextRule
from gemnet.gazetteer.codes import spelling
from gemnet.gazetteer.coverage import GRID, REAL, Labels, coverage_name
from gemnet.gazetteer.matcher import Matched, Matcher
from gemnet.inputs.base import Arrays, Names, Sentences
from gemnet.inputs.examples import Examples
from gemnet.inputs.matches import Gazetteers, Matches
from gemnet.inputs.prepared import IN_GRID
from gemnet.inputs.recipes.base import TrainSet


def with_oracles(data: TrainSet) -> TrainSet:
    """Replace each split's gazetteer with an oracle of the coverage `coverage.percent`.

    Dev and test are also matched at each coverage of the grid, and with the real gazetteer.
    """
    config, spec = data.config, data.spec
    assert config.coverage and config.matcher and config.coverage.percent is not None
    percent = config.coverage.percent
    labels = Labels(data.shape.gazetteer_types, data.shape.labels, config.coverage.labels)
    if labels.without_type:
        data.shared.warn_once(
            "%s: no type of the gazetteer stands for %s, so an oracle lists those names under "
            "new types that have no false matches. Pair them as in coverage.labels=[PER=%s].",
            *(spec.corpus.name, ", ".join(labels.without_type), labels.without_type[0]),
        )
    real, rule = data.listed, config.rule
    oracle_of = cache(lambda packed: Oracle(real.matcher, packed, labels, rule, spec.seed))
    at_coverage = partial(OracleNames, oracle_of, [real.key, labels.type_of, spec.seed])
    gazetteers = {coverage_name(p): at_coverage(p) for p in sorted({*map(float, GRID), percent})}
    matches = CoveredMatches(labels.types, config.matcher.overlaps, labels)

    def grid(split: Sentences) -> Examples:
        columns = {
            name: matches.in_cache(replace(split, names=names), data.cache)
            for name, names in {**gazetteers, REAL: real}.items()
        }
        column = Gazetteers(columns, coverage_name(percent))
        return Examples.in_cache(split, {}, data.cache).swap([], matches=column)

    grids = {name + IN_GRID: grid(split) for name, split in data.splits.items() if name != "train"}
    splits = {name: replace(s, names=at_coverage(percent)) for name, s in data.splits.items()}
    data = replace(data, splits=splits, encoded=data.encoded | grids)
    if config.coverage.dynamic:  # Start from full coverage; training hides matches at random.
        data = data.with_train(names=at_coverage(100.0))
    return data.with_shape(gazetteer_types=labels.types)


class Oracle:
    """A gazetteer of any chosen coverage: the real one, with a share of a split's gold names.

    All gold names are removed, and then put back in one seeded order, so a smaller gazetteer is
    part of a larger. A name comes back with its gold types and the types that it had, so it is no
    less ambiguous than before.
    """

    def __init__(
        self, real: Matcher, split: Iterable[Sentence], labels: Labels, rule: TextRule, seed: int
    ) -> None:
        self._real, self._rule = real, rule
        mentions = Counter[str]()
        gold: defaultdict[str, set[str]] = defaultdict(set)
        for words, spans, _ in split:
            for start, end, label in spans:
                mentions[name := spelling(words[start:end], rule)] += 1
                if label in labels.type_of:  # Else train lacks it, and no model could use it.
                    gold[labels.type_of[label]].add(name)
        self._gold = Matcher(gold, rule)
        names = sorted(mentions)
        random.Random(seed).shuffle(names)
        counts = np.array([mentions[name] for name in names])
        # A name returns at the midpoint of its mentions, so the share is nearest to the target.
        entries = 100 * (counts.cumsum() - counts / 2) / max(1, counts.sum())
        self._returns_at = dict(zip(names, entries.tolist(), strict=True))

    def find(self, words: Sequence[str], percent: float) -> list[Span]:
        """Find every match at a coverage of `percent`, including overlapping ones."""
        matches = sorted({*self._real.find(words, "all"), *self._gold.find(words, "all")})
        return [
            match
            for match in matches
            if self._returns_at.get(spelling(words[match.start : match.end], self._rule), -1)
            < percent
        ]


@dataclass(frozen=True)
class OracleNames(Names):
    """An oracle gazetteer, made to hold `percent` of the entities of the split that it matches."""

    oracle_of: Callable[[Packed], Oracle]
    made_from: object
    percent: float

    @property
    def key(self) -> object:
        return self.made_from, self.percent

    def find(self, sentences: Packed) -> Iterator[Matched]:
        oracle = self.oracle_of(sentences)
        for words in chain.from_iterable(sentences.word_blocks()):
            yield Matched(words, listed := oracle.find(words, self.percent), listed)


@dataclass(frozen=True)
class CoveredMatches(Matches):
    """The match matrix, and an array `held` with each sentence's counts from `Labels.held`."""

    labels: Labels

    def key(self, sentences: Sentences) -> object:
        return super().key(sentences), self.labels.label_of

    def encode(self, sentences: Sentences) -> Arrays:
        packed, held = sentences.packed, np.zeros((len(sentences.packed), 3), dtype=np.int16)

        def counted(names: Names) -> Iterator[Matched]:
            rows = zip(names.find(packed), packed.pick_spans(range(len(packed))), strict=True)
            for at, (matched, spans) in enumerate(rows):
                held[at] = self.labels.held(spans, matched.shown)
                yield matched

        assert sentences.names
        return self.arrays(counted(sentences.names)) | {"held": held}

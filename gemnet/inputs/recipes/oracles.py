"""The recipe for coverage studies: oracle gazetteers, which list a set share of gold entities."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain

import numpy as np

from gemnet.data.packed import Packed
from gemnet.gazetteer.coverage import GRID, REAL, Labels, Oracle, coverage_name
from gemnet.gazetteer.partial import Matched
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

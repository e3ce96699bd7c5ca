"""What a sweep's trials share while they are prepared, read or built on first use."""

import math
import random
from collections.abc import Sequence
from functools import cache, cached_property, lru_cache

from gemnet.data.augment import with_swapped_entities
from gemnet.data.corpus import Corpus, Split
from gemnet.data.files import UTF8
from gemnet.data.queries import QueryLog, Words
from gemnet.data.sentence import normalise
from gemnet.data.vectors import Vectors, read_vectors
from gemnet.errors import InputError
from gemnet.gazetteer.entries import Gazetteer, read_gazetteer
from gemnet.gazetteer.matcher import Matcher
from gemnet.gazetteer.partial import Partials
from gemnet.model.shape import Lexicon
from gemnet.training.examples import Stored
from gemnet.training.pretrained import open_pretrained
from gemnet.training.spec import InputFile


class Readings:
    """Reads each gazetteer, log and tokenizer at most once."""

    def __init__(self, corpora: Sequence[Corpus]) -> None:
        self._corpora = corpora
        self.pretrained = cache(open_pretrained)
        self.gazetteer = cache(self._read_gazetteer)
        self.matcher = cache(self._build_matcher)
        self.whole_matcher = cache(lambda files, lower: Matcher(self.gazetteer(files), lower))
        self.partials = cache(lambda whole, lowercase: Partials(whole, whole.types, lowercase))
        self.vectors = lru_cache(4)(self._read_vectors)  # Slotted words differ by seed.
        self.queries = cache(_read_queries)
        self.training_split = cache(_training_split)
        self.lexicon = cache(lambda folder, name: Lexicon(**Stored(folder).json(name)))

    @cached_property
    def _vocabulary(self) -> set[str]:
        splits = [split for c in self._corpora for split in (c.train, c.dev, c.test)]
        return {word for split in splits for word in split.sentences.vocabulary}

    def _read_gazetteer(self, files: tuple[InputFile, ...]) -> Gazetteer:
        return read_gazetteer([file.path for file in files], files[0].encoding if files else UTF8)

    def _build_matcher(self, files: tuple[InputFile, ...], lowercase: bool) -> Matcher:
        return Matcher(self.gazetteer(files), lowercase, self._vocabulary)

    def _read_vectors(
        self, file: InputFile | None, lowercase: bool, also: frozenset[str] = frozenset()
    ) -> Vectors:
        if file is None:
            return Vectors(0, {})
        words = {normalise(word, lowercase) for word in self._vocabulary | also}
        wanted = words | {word.lower() for word in words}
        return read_vectors(file.path, wanted, lowercase, file.encoding)


def _read_queries(files: tuple[InputFile, ...]) -> list[Words]:
    if not files:
        return []
    ask = "Add a header line that calls it 'query'"
    return QueryLog([file.path for file in files], files[0].encoding, None, ask).survey().sample


def _training_split(train: Split, fraction: float, times: int, seed: int) -> Split:
    subset = _subset(train, fraction, seed)
    return subset if times == 1 else Split(with_swapped_entities(subset.sentences, times, seed))


def _subset(train: Split, fraction: float, seed: int) -> Split:
    """For one seed, a smaller fraction's sentences are among a larger one's."""
    if fraction == 1:
        return train
    order = list(range(len(train.sentences)))
    random.Random(seed).shuffle(order)
    chosen = sorted(order[: math.ceil(round(fraction * len(order), 6))])
    subset = Split(train.sentences.pick(chosen))
    if not subset.types:
        raise InputError(f"train.fraction={fraction} leaves no entity to learn. Raise it.")
    return subset

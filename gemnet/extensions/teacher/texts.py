"""The texts that a teacher labels: the log's queries, and variants of the training texts."""

import random
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from gemnet.core.errors import InputError
from gemnet.data.clusters import normalised, normalised_texts
from gemnet.data.joining import CorpusTokenizer
from gemnet.data.packed import Packed
from gemnet.data.queries import Words
from gemnet.data.sentence import MAX_SENTENCE_WORDS
from gemnet.extensions.teacher.settings import TeacherSettings
from gemnet.gazetteer.entries import Gazetteer
from gemnet.inputs.spec import TrainingSpec

LISTED_NAMES = 100_000
"""The most gazetteer names that variants draw from."""
FROM_TRAIN, FROM_LIST, DELETED = 0.6, 0.25, 0.15
"""How often an entity is replaced by a training entity, by a gazetteer name, or by nothing."""


def texts_to_label(spec: TrainingSpec, gazetteer: Gazetteer) -> list[Words]:
    """Return distinct texts, none of which is in train, dev or test. Every seed gets the same."""
    corpus, rng = spec.corpus, random.Random(0)
    train = corpus.train.sentences
    tokenizer = CorpusTokenizer(train, spec.config.rule)
    names = list(chain.from_iterable(gazetteer.values()))
    listed = [tokenizer.text(name) for name in rng.sample(names, min(len(names), LISTED_NAMES))]
    count = spec.config.section(TeacherSettings).variants
    drawn = [*map(tokenizer.query, spec.queries), *islice(variants(train, listed, rng), count)]
    texts = {normalised(words): words for words in drawn if 0 < len(words) <= MAX_SENTENCE_WORDS}
    for split in (corpus.train, corpus.dev, corpus.test, *corpus.withheld):
        for known in normalised_texts(split.sentences):
            texts.pop(known, None)
    if not texts:
        raise InputError(
            "--teacher: the teacher has no text to label, because every query of the log is in "
            "train, dev or test. Give another log, or raise teacher.variants."
        )
    return list(texts.values())


def variants(train: Packed, listed: Sequence[Words], rng: random.Random) -> Iterator[Words]:
    """Yield training texts without end, each with one entity replaced or deleted.

    The new name may be of any type, since the teacher labels the result.
    """
    places = [(words, start, end) for words, spans, _ in train for start, end, _ in spans]
    entities = [words[start:end] for words, start, end in places]
    sources: list[Sequence[Words]] = [entities, listed or entities, [()]]
    while True:
        words, start, end = rng.choice(places)
        (names,) = rng.choices(sources, (FROM_TRAIN, FROM_LIST, DELETED))
        yield (*words[:start], *rng.choice(names), *words[end:])

"""The words and characters that get ids: those of the sentences that are trained on."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from gemnet.data.corpus import Split
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence
from gemnet.inputs.base import Sentences
from gemnet.inputs.recipes.base import TrainSet
from gemnet.inputs.shape import Lexicon

MAX_LEARNED_WORDS = 100_000


def build_lexicon(words: Iterable[str], vector_dim: int) -> Lexicon:
    counts = Counter(words)
    learned = [] if vector_dim else [word for word, _ in counts.most_common(MAX_LEARNED_WORDS)]
    # Characters of only one word are left unknown, so that the unknown character gets trained.
    chars = Counter(char for word in counts for char in set(word))
    common = sorted(char for char, count in chars.items() if count > 1)
    return Lexicon(chars=common, words=learned, vector_dim=vector_dim)


def with_lexicon(data: TrainSet) -> TrainSet:
    """A saved model holds its lexicon as text, so a word that only a log holds stays out of it."""
    train = data.train
    if data.rounds and data.spec.unlabelled:
        key, rounds = ("not from the log", train.split.digest), data.rounds["rounds"]
        train = replace(train, split=data.shared.once(key, lambda: _own(train.packed, rounds)))
    return data.with_shape(lexicon=lexicon_of(train, data))


def _own(sentences: Packed, rounds: np.ndarray) -> Split:
    """The labelled sentences, and of each added one only its names, whose frame may be a log's."""
    return Split(
        Sentence(words, ())
        for (whole, spans, _), is_added in zip(sentences, rounds.tolist(), strict=True)
        for words in ([whole[start:end] for start, end, _ in spans] if is_added else [whole])
    )


def lexicon_of(sentences: Sentences, data: TrainSet) -> Lexicon:
    """One object for all trials, as it may hold 100,000 words."""

    def build() -> object:
        dim = data.resources.vectors(sentences.packed.vocabulary).dim
        return build_lexicon(sentences.forms(), dim).model_dump()

    key = sentences.split.digest, data.resources.vectors_key, sentences.rule
    return data.shared.once(
        ("lexicon", key), lambda: Lexicon(**data.cache.json("lexicon", key, build))
    )

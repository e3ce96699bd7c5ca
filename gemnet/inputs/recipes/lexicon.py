"""The recipe that builds the lexicon: the training words and characters that get ids."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from gemnet.data.corpus import Split
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence
from gemnet.data.vectors import Vectors
from gemnet.inputs.base import Sentences
from gemnet.inputs.recipes.base import TrainSet
from gemnet.inputs.shape import Lexicon

MAX_LEARNED_WORDS = 100_000


def build_lexicon(words: Iterable[str], vectors: Vectors) -> Lexicon:
    """Choose the characters that get ids, and the words that `vectors` leaves to be learned."""
    counts = Counter(words)
    learned = [word for word, _ in counts.most_common() if vectors.needs_learning(word)]
    # Characters of only one word are left unknown, so that the unknown character gets trained.
    chars = Counter(char for word in counts for char in set(word))
    common = sorted(char for char, count in chars.items() if count > 1)
    return Lexicon(chars=common, words=learned[:MAX_LEARNED_WORDS], vector_dim=vectors.dim)


def with_lexicon(data: TrainSet) -> TrainSet:
    """Add the BiLSTM's lexicon to the shape.

    A saved model holds its lexicon as text, so words that occur only in a query log are left out.
    """
    train = data.train
    if data.rounds and data.spec.unlabelled:
        key, rounds = ("not from the log", train.split.digest), data.rounds["rounds"]
        train = replace(
            train, split=data.shared.once(key, lambda: _without_log_words(train.packed, rounds))
        )
    return data.with_shape(lexicon=lexicon_of(train, data))


def _without_log_words(sentences: Packed, rounds: np.ndarray) -> Split:
    """Return the labelled sentences, and only the entity names of sentences that a recipe added.

    The words around those names may come from a query log.
    """
    return Split(
        Sentence(words, ())
        for (whole, spans, _), is_added in zip(sentences, rounds.tolist(), strict=True)
        for words in ([whole[start:end] for start, end, _ in spans] if is_added else [whole])
    )


def lexicon_of(sentences: Sentences, data: TrainSet) -> Lexicon:
    """Return these sentences' lexicon. Trials share one object, as it may hold 100,000 words."""

    def build() -> object:
        vectors = data.resources.vectors(sentences.packed.vocabulary)
        return build_lexicon(sentences.forms(), vectors).model_dump()

    key = sentences.split.digest, data.resources.vectors_key, sentences.rule
    return data.shared.once(
        ("lexicon", key), lambda: Lexicon(**data.cache.json("lexicon", key, build))
    )

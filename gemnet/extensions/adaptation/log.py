"""Recipes that add a log's queries to the training split, for a later stage to label."""

from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np

from gemnet.core.files import save_arrays
from gemnet.data.corpus import Split
from gemnet.data.joining import CorpusTokenizer
from gemnet.data.packed import Packed
from gemnet.data.sentence import MAX_SENTENCE_WORDS, Sentence
from gemnet.extensions.adaptation.settings import AdaptSettings, RobustSettings
from gemnet.gazetteer.coverage import Labels
from gemnet.inputs.columns import Stored
from gemnet.inputs.recipes.base import TrainSet

UNLABELLED = -1
"""The round number of a log's query, which keeps it out of every epoch until it has labels."""
SINGLE_WORDS = "single words"


def add_log(data: TrainSet) -> TrainSet:
    """Append the log's queries to the training split, with no labels.

    Slotted queries are dropped unless the stage's few epochs will read them. The array `listed`,
    stored beside the rounds, has a row for each match in the log: the query's index in the split,
    the first word, the word after the last, and the label's index, or -1 if it has none.
    """
    spec, config = data.spec, data.config
    settings, robust = config.section(AdaptSettings), config.section(RobustSettings)
    train, labels, types = data.train.packed, data.shape.labels, data.shape.gazetteer_types

    def write(folder: Path) -> None:
        rounds, draws = np.zeros(len(train), int), np.ones(len(train))
        if data.rounds:
            rounds, draws = data.rounds["rounds"], data.rounds["draws"]
        place = np.arange(len(rounds)) - np.searchsorted(rounds, rounds)  # Within its round.
        is_read = (rounds == 0) | ((rounds <= settings.epochs) & (place < settings.queries))
        kept = np.flatnonzero(is_read)
        tokenizer = CorpusTokenizer(spec.corpus.train.sentences, config.rule)
        tokenized = map(tokenizer.query, dict.fromkeys(spec.queries))
        queries = [words for words in tokenized if 0 < len(words) <= MAX_SENTENCE_WORDS]
        Packed.of(chain(train.pick(kept), (Sentence(q, (), "log") for q in queries))).save(folder)
        label_of = Labels(types, labels, robust.labels).label_of
        matcher = data.shared.matcher(spec.gazetteers, data.config.rule.caseless, whole=True)
        listed = [
            (at, start, end, labels.index(label) if (label := label_of[type_]) else -1)
            for at, words in enumerate(queries, start=len(kept))
            for start, end, type_ in matcher.find(words, "all")
        ]
        save_arrays(
            folder,
            rounds=np.append(rounds[kept], np.full(len(queries), UNLABELLED)),
            draws=np.append(draws[kept], np.ones(len(queries))),
            listed=np.array(listed, np.int64).reshape(-1, 4),
        )

    inputs = [spec.digests.get(name) for name in ("gazetteer", "unlabelled", "left_out")]
    used = settings.epochs, settings.queries, robust.labels
    folder = data.cache.folder("log", [data.train.split.digest, inputs, *used, spec.seed], write)
    return replace(data.with_train(split=Split(Packed.load(folder))), rounds=Stored(folder))


def add_single_words(data: TrainSet) -> TrainSet:
    """Add a split with each distinct training word as its own text, in the vocabulary's order."""
    words = Split(Sentence((word,), ()) for word in data.train.packed.vocabulary)
    alone = replace(data.train, split=words, names=replace(data.listed, whole=True), context=None)
    return replace(data, splits=data.splits | {SINGLE_WORDS: alone})

"""Making the dev or test data that a corpus has no file for: held-out parts, or five folds.

Clusters are never split, so no model is scored on a near copy of a text that it learned from.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain

import numpy as np

from gemnet.core.keys import digest
from gemnet.data.clusters import cluster_names
from gemnet.data.corpus import Corpus, Split, dev_sets_of, test_sets_of
from gemnet.data.packed import Packed

DEV_SHARE = 0.1
MAX_DEV_TEXTS = 5_000
"""The limit on dev's size. It is scored after every epoch, and more would add little precision."""
FOLDS = 5
LARGE = 3_000
"""The number of distinct texts from which a corpus can spare a held-out test set."""
TEST_SHARE, FEWEST_TESTED, MOST_TESTED = 0.1, 500, 5_000
"""The approximate share of a large corpus's texts to hold out, and the bounds on their number."""


@dataclass(frozen=True)
class CrossValidation:
    """The folds of a corpus, each a corpus with its own train, dev and test."""

    folds: Sequence[Corpus]
    pooled: Corpus
    """The corpus that is scored: all the folds' test texts, and their dev texts if they differ."""


def held_out_dev(sentences: Packed, groups: Mapping[str, str]) -> tuple[Split, Split] | None:
    """Divide sentences into train and dev. Return None if too few of them have an entity.

    Clusters are chosen by their hashes, so the order of a file does not matter, and few change
    sides when it grows.
    """
    names = (name.encode(errors="surrogatepass") for name in cluster_names(sentences, groups))
    hashes = b"".join(hashlib.blake2b(name, digest_size=8).digest() for name in names)
    texts, text_of = np.unique(np.frombuffer(hashes, dtype="<u8"), return_inverse=True)
    begins, _ = sentences.entity_ends()
    of_entity = text_of[np.searchsorted(sentences.starts, begins, side="right") - 1]
    last_of_type = np.zeros(len(sentences.types), dtype=np.int64)
    np.maximum.at(last_of_type, sentences.tags[begins] // 2, of_entity)
    labelled = np.unique(of_entity)
    spare = np.setdiff1d(labelled, last_of_type)  # So that train keeps every type.
    if not len(spare):
        return None
    share = min(DEV_SHARE, MAX_DEV_TEXTS / len(texts))
    plain = np.setdiff1d(np.arange(len(texts)), labelled)
    chosen = spare[: max(1, round(share * len(labelled)))], plain[: round(share * len(plain))]
    is_dev = np.isin(text_of, np.concatenate(chosen))
    return _split(sentences, ~is_dev), _split(sentences, is_dev)


def is_large(corpus: Corpus) -> bool:
    """Return whether a corpus has enough distinct texts to hold out a test set."""
    return _different_texts(corpus.train, corpus.dev) >= LARGE


def _different_texts(*splits: Split) -> int:
    return len({text for split in splits for text in cluster_names(split.sentences, {})})


def with_held_out_test(corpus: Corpus) -> Corpus | None:
    """Move a part of train into test. Return None if train has too few entities to share."""
    sentences = corpus.train.sentences
    places = _places(sentences, corpus, never_tested=corpus.dev.sentences)
    count = _different_texts(corpus.train) * (places >= 0).mean()
    wanted = min(max(TEST_SHARE * count, FEWEST_TESTED), MOST_TESTED)
    is_test = (places >= 0) & (places % max(2, round(count / wanted)) == 0)
    train, test = _split(sentences, ~is_test), _split(sentences, is_test)
    if not (train.types and test.types):
        return None
    sets = test_sets_of({corpus.folder: test.sentences})
    return replace(corpus, train=train, test=test, test_sets=sets, test_source="held out")


def cross_validation(corpus: Corpus, *, keeps_dev: bool) -> CrossValidation | None:
    """Split the corpus into folds. Return None if a fold's train, dev or test has no entity.

    If `keeps_dev` is true, only train is split, and every fold has the corpus's dev. Otherwise
    dev's texts are split too, and each fold takes a tenth of the texts as its own dev.
    """
    sentences, never_tested = corpus.train.sentences, corpus.dev.sentences
    if not keeps_dev:
        sentences, never_tested = Packed.of(chain(sentences, never_tested)), Packed.of([])
    places, folds = _places(sentences, corpus, never_tested), []
    for number in range(FOLDS):
        is_test = (places >= 0) & (places % FOLDS == number)
        is_dev = (places % (2 * FOLDS) == (number + 1) % FOLDS) & (not keeps_dev)
        train, test = _split(sentences, ~is_test & ~is_dev), _split(sentences, is_test)
        dev = corpus.dev if keeps_dev else _split(sentences, is_dev)
        if not (train.types and dev.types and test.types):
            return None
        sets = {"test": np.arange(len(test.sentences))}
        folds.append(replace(corpus, train=train, dev=dev, test=test, test_sets=sets))
    test, dev = Split(chain(*(fold.test.sentences for fold in folds))), corpus.dev
    if not keeps_dev:
        chosen_on = Packed.of(chain(*(fold.dev.sentences for fold in folds)))
        dev = Split(chosen_on, dev_sets_of({corpus.folder: chosen_on}))
    sets = test_sets_of({corpus.folder: test.sentences})
    pooled = replace(corpus, dev=dev, test=test, test_sets=sets, test_source="folds")
    return CrossValidation(folds, pooled)


def _places(sentences: Packed, corpus: Corpus, never_tested: Packed) -> np.ndarray:
    """Return the rank of each sentence's cluster, in an order that ignores the file's order.

    Clusters with an entity come first, so that dealing them out in turn spreads those evenly. A
    cluster that is also in `never_tested` gets -1.
    """
    names = cluster_names(sentences, corpus.groups)
    spans = sentences.pick_spans(range(len(sentences)))
    labelled = {name for name, entities in zip(names, spans, strict=True) if entities}
    free = set(names).difference(cluster_names(never_tested, corpus.groups))
    order = sorted(free, key=lambda name: (name not in labelled, digest(name)))
    place_of = {name: place for place, name in enumerate(order)}
    return np.array([place_of.get(name, -1) for name in names])


def _split(sentences: Packed, chosen: np.ndarray) -> Split:
    return Split(sentences.subset(np.flatnonzero(chosen)))

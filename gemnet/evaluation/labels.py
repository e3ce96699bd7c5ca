"""`scoring.labels`: scores that count only the labels that a user cares about."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from gemnet.core.errors import InputError, unknown
from gemnet.core.keys import digest
from gemnet.data.corpus import Corpus
from gemnet.data.packed import Packed
from gemnet.data.sentence import UNTYPED, type_key


def scored_on(corpus: Corpus, labels: Sequence[str]) -> Corpus:
    """Limit a corpus's scores to some labels. That changes its test data, but no training."""
    if not labels:
        return corpus
    known = {type_key(label): label for label in corpus.train.types}
    for label in labels:
        if label not in known:
            raise InputError(f"scoring.labels: {unknown('label', label, known.values())}")
    scored, test = tuple(known[label] for label in labels), f"test {corpus.folder}"
    if not restricted(corpus.dev.sentences, scored).tags.any():
        raise InputError(f"scoring.labels: dev has no {' or '.join(scored)}. Name more labels.")
    versions = corpus.versions | {test: digest(corpus.versions[test], scored)}
    return replace(corpus, scored=scored, versions=versions)


def restricted(sentences: Packed, labels: Collection[str]) -> Packed:
    """Drop the entities of other labels, if any are named. Those with no type stay."""
    if not labels:
        return sentences
    is_kept = [type_ in labels or type_ == UNTYPED for type_ in sentences.types]
    tags = sentences.tags * np.append(False, np.repeat(is_kept, 2))[sentences.tags]
    return sentences.retagged(tags, sentences.types)

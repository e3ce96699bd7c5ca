"""The sub-tagger's training set: gazetteer names, and as many phrases that are not names."""

import random
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from gemnet.core.errors import InputError
from gemnet.core.files import save_arrays
from gemnet.data.corpus import Split
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence
from gemnet.data.text import TextRule
from gemnet.gazetteer.entries import Gazetteer
from gemnet.gazetteer.matcher import Matcher
from gemnet.inputs.base import Sentences
from gemnet.inputs.columns import PerSentence
from gemnet.inputs.examples import Examples
from gemnet.inputs.recipes.base import TrainSet
from gemnet.inputs.recipes.lexicon import lexicon_of
from gemnet.inputs.words import Words

PHRASES = "phrases"
VERSION = 2
"""A part of the phrases' cache key. Raise it when they are drawn differently."""
CONTROL_NEGATIVES = 1_000
"""The number of single words used as negatives if there are no names, as in a control."""

Phrase = tuple[str, ...]


def limit_spans(data: TrainSet) -> TrainSet:
    """Set the longest segment, and drop training sentences that have a longer entity.

    The semi-Markov CRF could give such a sentence no likelihood.
    """
    assert data.config.subtagger
    limit, sentences = data.config.subtagger.max_span, data.train.packed
    lengths = [end - start for sentence in sentences for start, end, _ in sentence.spans]
    max_span = min(max(lengths), limit or max(lengths))
    data = data.with_shape(max_span=max_span)
    if not (left_out := sum(length > max_span for length in lengths)):
        return data
    kept = Split(s for s in sentences if all(end - at <= max_span for at, end, _ in s.spans))
    if not kept.types:
        raise InputError(f"subtagger.max_span={limit} leaves no entity to learn. Raise it.")
    data.shared.warn_once(
        "%s: the subtagger arm cannot tag more than subtagger.max_span=%d words. %d of %d "
        "training entities are longer, and it leaves their sentences out.",
        *(data.spec.corpus.name, max_span, left_out, len(lengths)),
    )
    return replace(data.with_train(split=kept), entities_left_out=left_out)


def add_phrases(data: TrainSet) -> TrainSet:
    """Add the split PHRASES and its lexicon, which only the sub-tagger reads."""
    assert data.config.subtagger
    names, files, max_span = data.config.subtagger.names, data.spec.gazetteers, data.shape.max_span
    rule, resources = data.train.rule, data.resources
    if not data.shape.gazetteer_types:
        places = ", ".join(str(file.path) for file in files)
        raise InputError(f"{places}: no names for the subtagger arm to learn. Add some.")

    def write(folder: Path) -> None:
        phrases, targets = sample_phrases(
            data.shared.gazetteer(files),
            data.listed.matcher,
            list(data.train.packed),
            names=names,
            max_span=max_span,
            rule=rule,
        )
        if not phrases:
            raise InputError(
                f"{files[0].path}: no name is as short as the longest entity, of "
                f"{max_span} words, so the subtagger arm has nothing to learn."
            )
        Packed.of(Sentence(phrase, ()) for phrase in phrases).save(folder)
        save_arrays(folder, values=targets)

    key = [data.train.split.digest, data.spec.digests["gazetteer"], names, max_span, VERSION]
    folder = data.cache.folder("phrases", key, write)
    phrases = Sentences(Split(Packed.load(folder)), rule)
    lexicon = lexicon_of(phrases, data)
    examples = Examples.in_cache(phrases, {"phrase_words": Words(lexicon, resources)}, data.cache)
    examples = examples.swap([], phrase_types=PerSentence(folder))
    data = replace(data, encoded=data.encoded | {PHRASES: examples})
    return data.with_shape(phrase_lexicon=lexicon)


def sample_phrases(
    gazetteer: Gazetteer,
    matcher: Matcher,
    train: Sequence[Sentence],
    *,
    names: int | None,
    max_span: int,
    rule: TextRule,
) -> tuple[list[Phrase], np.ndarray]:
    """Return sampled names and negatives, and a matrix of the gazetteer types that each has.

    The sample is the same for every seed.
    """
    rng = random.Random(0)
    per_type = max(1, names // len(gazetteer)) if names else None
    row_of: dict[Phrase, int] = {}

    for listed in gazetteer.values():
        fitting = sorted({name for name in listed if len(name.split()) <= max_span})
        for name in rng.sample(fitting, min(per_type or len(fitting), len(fitting))):
            if len(phrase := rule.phrase(name)) <= max_span:  # Unspaced scripts split here.
                row_of.setdefault(phrase, len(row_of))

    lengths = Counter(map(len, row_of) if any(gazetteer.values()) else [1] * CONTROL_NEGATIVES)
    negatives = _negatives(lengths, train, matcher, rng)
    targets = np.zeros((len(row_of) + len(negatives), len(gazetteer)), dtype=bool)
    for column, listed in enumerate(gazetteer.values()):
        targets[[row_of[p] for p in map(rule.phrase, listed) if p in row_of], column] = True
    return [*row_of, *negatives], targets


def _negatives(
    wanted: Counter[int], train: Sequence[Sentence], matcher: Matcher, rng: random.Random
) -> list[Phrase]:
    """Sample n-grams of the training text that are neither entities nor gazetteer names.

    `wanted` gives the number for each length. Liu et al. did not publish their negatives, so this
    method is our choice.
    """
    taken = [
        {(start, end) for start, end, _ in (*sentence.spans, *matcher.find(sentence.words, "all"))}
        for sentence in train
    ]
    negatives: list[Phrase] = []
    for length, count in sorted(wanted.items()):
        places = [
            (sentence.words, start)
            for sentence, spans in zip(train, taken, strict=True)
            for start in range(len(sentence.words) - length + 1)
            if (start, start + length) not in spans
        ]
        if places:
            negatives += [words[at : at + length] for words, at in rng.choices(places, k=count)]
    return negatives

"""The sub-tagger's training set: gazetteer names, and as many phrases that are not names."""

import random
from collections import Counter
from collections.abc import Sequence

import numpy as np

from gemnet.data.sentence import Sentence, normalise
from gemnet.gazetteer.entries import Gazetteer
from gemnet.gazetteer.matcher import Matcher

Phrase = tuple[str, ...]


def sample_phrases(
    gazetteer: Gazetteer,
    matcher: Matcher,
    train: Sequence[Sentence],
    *,
    names: int | None,
    max_span: int,
    lowercase: bool,
) -> tuple[list[Phrase], np.ndarray]:
    """Phrases, and which gazetteer types each has. The sample is the same for every seed."""
    rng = random.Random(0)
    per_type = max(1, names // len(gazetteer)) if names else None
    row_of: dict[Phrase, int] = {}

    def as_phrase(name: str) -> Phrase:
        return tuple(normalise(name, lowercase).split())

    for listed in gazetteer.values():
        fitting = sorted({name for name in listed if len(name.split()) <= max_span})
        for name in rng.sample(fitting, min(per_type or len(fitting), len(fitting))):
            row_of.setdefault(as_phrase(name), len(row_of))

    negatives = _negatives(Counter(map(len, row_of)), train, matcher, rng)
    targets = np.zeros((len(row_of) + len(negatives), len(gazetteer)), dtype=bool)
    for column, listed in enumerate(gazetteer.values()):
        targets[[row_of[p] for p in map(as_phrase, listed) if p in row_of], column] = True
    return [*row_of, *negatives], targets


def _negatives(
    wanted: Counter[int], train: Sequence[Sentence], matcher: Matcher, rng: random.Random
) -> list[Phrase]:
    """n-grams of the training text that are neither entities nor entries, matched in length.

    Liu et al. did not publish their negatives, so this is our choice.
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

"""The check that a graph computes what the network does."""

import random
from itertools import cycle, islice
from pathlib import Path

import numpy as np

from gemnet.core.errors import InputError
from gemnet.data.sentence import Span
from gemnet.gazetteer.live import LiveNames
from gemnet.gazetteer.partial import Matched
from gemnet.tagger.names import FoundNames
from gemnet.tagger.predictor import Predictor

# Letter case, marks, other scripts, and what a tokenizer might take for its own.
WORDS = "the New York price of 12 AT&T beyoncé spider-man in ? 東京 [SEP] </s> <pad> \u200b zqxjv"
LENGTHS = (1, 2, 3, 5, 8, 13, 40)
TOLERANCE = 1e-3
"""Of the largest emission. Rounding gives about a thousandth of that."""


def require_agreement(source: Path, saved: Predictor, graph: Predictor, names: LiveNames) -> None:
    """On made-up sentences with made-up matches."""
    rng, words, matched = random.Random(0), cycle(WORDS.split(" ")), []
    for length in LENGTHS:
        sentence = list(islice(words, length))
        types, starts = names.index.types, range(0, length - 1, 3)
        made_up = [Span(at, at + rng.randint(1, 2), rng.choice(types)) for at in starts if types]
        matched.append(Matched(sentence, names.find(sentence), made_up))
    found = FoundNames(matched, names.partials)
    expected, given = saved.emissions(found), graph.emissions(found)
    if not (gap := np.abs(given - expected).max()) <= TOLERANCE * np.abs(expected).max():
        raise InputError(
            f"{source}: a package cannot carry this network: its scores differ from torch's by "
            f"{gap:.2g}. Serve this model with MLflow."
        )

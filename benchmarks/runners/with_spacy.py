"""spaCy's default recogniser with word vectors, and its entity ruler."""

import random
import warnings
from collections.abc import Sequence
from itertools import count, product
from typing import Any

import numpy as np
import spacy
from spacy.cli.init_config import init_config
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vectors import Vectors
from thinc.api import NumpyOps, set_current_ops

from gemnet.data.sentence import Sentence, Span, to_tags
from gemnet.evaluation.scores import score

BATCH_SIZE, DROPOUT = 32, 0.1
PATIENCE_EPOCHS = 5
"""Training ends after this many epochs with no better dev F1, or spaCy's own patience if longer."""
SHORTEST = (1, 2, 3, 4)
"""The fewest words in a name that the ruler may take. Short names are often ordinary words."""


def trained(
    train: Sequence[Sentence], dev: Sequence[Sentence], vectors: dict[str, np.ndarray], seed: int
) -> tuple[Any, int]:
    """Train until dev stops improving. Return the pipeline at its best epoch, and that epoch."""
    set_current_ops(NumpyOps(use_blis=False))  # BLIS is slow on a processor that it does not know.
    spacy.util.fix_random_seed(seed)
    config = init_config(lang="en", pipeline=["ner"], optimize="efficiency", silent=True)
    config["components"]["tok2vec"]["model"]["embed"]["include_static_vectors"] = True
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    table = np.stack([*vectors.values()])
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=table, keys=list(vectors))
    examples = [
        Example(_doc(nlp, sentence), _doc(nlp, sentence, with_entities=True)) for sentence in train
    ]
    patience = max(PATIENCE_EPOCHS, config["training"]["patience"] * BATCH_SIZE / len(train))
    optimiser, best, best_epoch, weights = nlp.initialize(lambda: examples), -1.0, 0, b""
    for epoch in count(1):
        random.shuffle(examples)
        for batch in spacy.util.minibatch(examples, BATCH_SIZE):
            nlp.update(batch, drop=DROPOUT, sgd=optimiser)
        if (f1 := _f1(nlp, dev)) > best:
            best, best_epoch, weights = f1, epoch, nlp.to_bytes(exclude=["vocab", "tokenizer"])
        if epoch - best_epoch >= patience:
            break
    return nlp.from_bytes(weights, exclude=["vocab", "tokenizer"]), best_epoch


def add_best_ruler(
    nlp: Any, names: Sequence[tuple[Sequence[str], str]], dev: Sequence[Sentence]
) -> str:
    """Add the entity ruler that is best on dev, and describe it.

    Whichever of the ruler and the recogniser comes first wins an overlap.
    """

    warnings.filterwarnings("ignore", r"\[W036\]")  # A list may have no name that is long enough.

    def f1_with(choice: tuple[str, int]) -> float:
        place, shortest = choice
        if nlp.has_pipe("entity_ruler"):
            nlp.remove_pipe("entity_ruler")
        nlp.add_pipe("entity_ruler", **{place: "ner"}).add_patterns(
            [{"label": t, "pattern": " ".join(name)} for name, t in names if len(name) >= shortest]
        )
        return _f1(nlp, dev)

    nlp.tokenizer = lambda text: Doc(nlp.vocab, text.split(" "))  # As the corpus is cut.
    f1_with(best := max(product(("before", "after"), SHORTEST), key=f1_with))
    return "{} the recogniser, names of {} words or more".format(*best)


def tag(nlp: Any, sentences: Sequence[Sentence]) -> list[list[Span]]:
    docs = nlp.pipe(_doc(nlp, sentence) for sentence in sentences)
    return [[Span(entity.start, entity.end, entity.label_) for entity in doc.ents] for doc in docs]


def _f1(nlp: Any, sentences: Sequence[Sentence]) -> float:
    return score(sentences, tag(nlp, sentences)).overall["ner_f1"]


def _doc(nlp: Any, sentence: Sentence, *, with_entities: bool = False) -> Any:
    tags = to_tags(sentence.spans, len(sentence.words)) if with_entities else None
    return Doc(nlp.vocab, list(sentence.words), ents=tags)

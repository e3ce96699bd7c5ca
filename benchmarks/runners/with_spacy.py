"""spaCy's default recogniser with word vectors, and its entity ruler."""

import random
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from typing import Any

import spacy
from spacy.cli.init_config import init_config
from spacy.tokens import Doc
from spacy.training import Example
from spacy.vectors import Vectors

from gemnet.data.sentence import Sentence, Span, to_tags
from gemnet.data.vectors import read_vectors
from gemnet.evaluation.scores import score

EPOCHS, BATCH_SIZE, DROPOUT = 8, 32, 0.1
SHORTEST = (1, 2, 3, 4)
"""Words in a name that the ruler takes. A large list's short names are mostly ordinary words."""


def trained(train: Sequence[Sentence], dev: Sequence[Sentence], vectors: Path, seed: int) -> Any:
    spacy.util.fix_random_seed(seed)
    config = init_config(lang="en", pipeline=["ner"], optimize="efficiency", silent=True)
    config["components"]["tok2vec"]["model"]["embed"]["include_static_vectors"] = True
    nlp = spacy.util.load_model_from_config(config, auto_fill=True)
    table = read_vectors(vectors, None, lowercase=True)
    words = list(table.of_word)
    nlp.vocab.vectors = Vectors(strings=nlp.vocab.strings, data=table.table(words), keys=words)
    examples = [
        Example(_doc(nlp, sentence), _doc(nlp, sentence, with_entities=True)) for sentence in train
    ]
    optimiser, best, weights = nlp.initialize(lambda: examples), -1.0, b""
    for _ in range(EPOCHS):
        random.shuffle(examples)
        for batch in spacy.util.minibatch(examples, BATCH_SIZE):
            nlp.update(batch, drop=DROPOUT, sgd=optimiser)
        if (f1 := _f1(nlp, dev)) > best:
            best, weights = f1, nlp.to_bytes(exclude=["vocab", "tokenizer"])
    return nlp.from_bytes(weights, exclude=["vocab", "tokenizer"])


def add_best_ruler(
    nlp: Any, names: Sequence[tuple[Sequence[str], str]], dev: Sequence[Sentence]
) -> str:
    """Says which that is. Whichever of the ruler and the recogniser comes first wins an overlap."""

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

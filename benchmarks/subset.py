"""The part of a corpus on which contenders are compared, in files that all of them read."""

import json
import random
from collections.abc import Iterable
from pathlib import Path

from gemnet.data.conll import write_conll
from gemnet.data.corpus import Corpus
from gemnet.data.reading import read_corpus
from gemnet.data.sentence import Sentence

QUERIES = "en-orcas"
LEFT_OUT = "domain_adapt"
"""MultiCoNER's 100 training sentences from the domains of its test sets."""


def excluded_domains(data: Path) -> list[str]:
    return sorted(read_corpus(data).domains & {LEFT_OUT})


def write_subset(data: Path, folder: Path, train: int, dev: int, test: int, queries: int) -> int:
    """Seeded samples of at most these sizes. Returns the number of training sentences."""
    corpus = read_corpus(data, tuple(excluded_domains(data)))
    folder.mkdir()
    for name, size in (("train", train), ("dev", dev), ("test", test)):
        sample = _sample(getattr(corpus, name).sentences or corpus.dev.sentences, size)
        write_conll(folder / f"{name}.txt", (Sentence(s.words, s.spans) for s in sample))
    texts = [sentence.words for sentence in _sample(_queries(corpus), queries)]
    (folder / "queries.json").write_text(json.dumps(texts))
    return min(train, len(corpus.train.sentences))


def _queries(corpus: Corpus) -> Iterable[Sentence]:
    if QUERIES in corpus.test_sets:
        return corpus.test.sentences.pick(corpus.test_sets[QUERIES])
    return corpus.test.sentences or corpus.dev.sentences


def _sample(sentences: Iterable[Sentence], size: int) -> list[Sentence]:
    every = list(sentences)
    return random.Random(0).sample(every, min(size, len(every)))

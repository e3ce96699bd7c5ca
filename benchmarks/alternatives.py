"""What users would do without gemnet: the list alone, and spaCy with and without an entity ruler.

They get what gemnet's BiLSTM gets: the same lower-cased words, word vectors and test texts. Dev
chooses spaCy's epoch, and how its entity ruler is used.
"""

import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import pandas as pd

from benchmarks.runners import with_spacy
from benchmarks.subset import excluded_domains
from gemnet.data.files import UTF8
from gemnet.data.reading import read_corpus
from gemnet.data.sentence import Sentence, Span, entity_types, type_key
from gemnet.data.text import TextRule
from gemnet.evaluation.scores import score
from gemnet.gazetteer.entries import read_gazetteer
from gemnet.gazetteer.matcher import Matcher
from gemnet.inputs.vector_sources import default_vectors, find_vectors, load_vectors

LIST, SPACY, RULER = "the list alone", "spaCy", "spaCy with an entity ruler"


def by_list(
    matcher: Matcher, train: Sequence[Sentence], texts: Sequence[Sentence]
) -> list[list[Span]]:
    """Tag the longest matches. A name with several types gets the one commonest in train."""
    uses = Counter(span.type for sentence in train for span in sentence.spans)
    label_of = {type_key(label): label for label in entity_types(train)}

    def tagged(sentence: Sentence) -> list[Span]:
        matches = matcher.find(sentence.words, "longest")
        found = [Span(start, end, label_of[type_key(type_)]) for start, end, type_ in matches]
        found.sort(key=lambda span: uses[span.type])
        return sorted({span[:2]: span for span in found}.values())

    return list(map(tagged, texts))


def alternatives(data: Path, gazetteer: Path, seeds: int) -> pd.DataFrame:
    """Return a row for each system and seed, with its F1 on dev and on each test set."""
    corpus = read_corpus(data, tuple(excluded_domains(data))).without_shared()
    train, dev, test = (
        [text._replace(words=tuple(map(str.lower, text.words))) for text in split.sentences]
        for split in (corpus.train, corpus.dev, corpus.test)
    )
    texts = [*dev, *test]
    sets = {"dev": range(len(dev))} | {n: len(dev) + at for n, at in corpus.test_sets.items()}
    words = sorted({word for text in (*train, *texts) for word in text.words})
    table = load_vectors(find_vectors(default_vectors(), UTF8), None, lowercase=True).table(words)
    listed = by_list(Matcher(read_gazetteer([gazetteer]), TextRule(), set(words)), train, texts)
    names = {
        (text.words[start:end], type_)
        for text, spans in zip(texts, listed, strict=True)
        for start, end, type_ in spans
    }

    def row(system: str, seed: int, choice: str, found: list[list[Span]]) -> dict[str, object]:
        scores = {
            name: score([texts[at] for at in rows], [found[at] for at in rows]).overall["ner_f1"]
            for name, rows in sets.items()
        }
        print(f"{data.name}: {system}, seed {seed}: test F1 {scores['test']:.1f}", file=sys.stderr)
        return {"system": system, "seed": seed, "dev_chose": choice, **scores}

    def rows() -> Iterator[dict[str, object]]:
        yield row(LIST, 1, "", listed)
        for seed in range(1, seeds + 1):
            nlp, epoch = with_spacy.trained(train, dev, dict(zip(words, table, strict=True)), seed)
            yield row(SPACY, seed, f"epoch {epoch}", with_spacy.tag(nlp, texts))
            ruler = with_spacy.add_best_ruler(nlp, sorted(names), dev)
            yield row(RULER, seed, ruler, with_spacy.tag(nlp, texts))

    return pd.DataFrame(rows())

"""A gazetteer as the tagger: python -m benchmarks.list_alone DATA GAZETTEER

The longest matches are the entities. Of a name's types, the one commonest in train counts.
"""

from collections import Counter
from pathlib import Path

import typer

from gemnet.data.corpus import read_corpus
from gemnet.data.sentence import Sentence, Span
from gemnet.data.text import TextRule
from gemnet.evaluation.scores import score
from gemnet.gazetteer.entries import read_gazetteer
from gemnet.gazetteer.matcher import Matcher


def main(data: Path, gazetteer: Path) -> None:
    corpus = read_corpus(data, ())
    dev, test = list(corpus.dev.sentences), list(corpus.test.sentences)
    uses = Counter(span.type for sentence in corpus.train.sentences for span in sentence.spans)
    words = {word for sentence in (*dev, *test) for word in sentence.words}
    matcher = Matcher(read_gazetteer([gazetteer]), TextRule(True, 2), words)

    def tagged(sentence: Sentence) -> list[Span]:
        found = sorted(matcher.find(sentence.words, "longest"), key=lambda span: uses[span.type])
        return sorted({span[:2]: span for span in found}.values())

    sets = {name: [test[at] for at in rows] for name, rows in corpus.test_sets.items()}
    for name, gold in ({"dev": dev} | sets).items():
        print(f"{name}: {score(gold, list(map(tagged, gold))).overall['ner_f1']:.1f}")


if __name__ == "__main__":
    typer.run(main)

"""What users would do without gemnet, on its sentences: python -m benchmarks.alternatives

It prints a CSV. Dev chooses spaCy's epoch, and how its entity ruler is used.
"""

import json
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Annotated

import pandas as pd
import typer

from benchmarks.harness import timed
from benchmarks.runners import with_spacy
from benchmarks.subset import excluded_domains
from gemnet.data.conll import write_conll
from gemnet.data.corpus import read_corpus
from gemnet.data.sentence import Sentence, Span
from gemnet.data.text import TextRule
from gemnet.evaluation.scores import score
from gemnet.gazetteer.entries import read_gazetteer
from gemnet.gazetteer.matcher import Matcher
from gemnet.inputs.recipes.sentences import subset_of
from gemnet.report.summary import spread
from gemnet.studies.options import PRESET_TRANSFORMERS

Tag = Callable[[Sequence[Sentence]], list[list[Span]]]


def by_list(matcher: Matcher, train: Sequence[Sentence]) -> Tag:
    """The longest matches. Of a name's types, the one commonest in train counts."""
    uses = Counter(span.type for sentence in train for span in sentence.spans)

    def tagged(sentence: Sentence) -> list[Span]:
        found = sorted(matcher.find(sentence.words, "longest"), key=lambda span: uses[span.type])
        return sorted({span[:2]: span for span in found}.values())

    return lambda sentences: list(map(tagged, sentences))


def by_flair(python: Path, seed: int, **splits: Sequence[Sentence]) -> list[list[Span]]:
    """Dev's entities, then test's."""
    with tempfile.TemporaryDirectory() as folder:
        for name, sentences in splits.items():
            write_conll(Path(folder, f"{name}.txt"), (Sentence(*s[:2]) for s in sentences))
        encoder = PRESET_TRANSFORMERS["quick"]
        timed("benchmarks.runners.flair_entities", folder, encoder, seed, python=python)
        found = json.loads(Path(folder, "entities.json").read_text())
    return [[Span(*span) for span in spans] for spans in found]


def main(
    data: Path,
    gazetteer: Path,
    vectors: Annotated[Path | None, typer.Option(help="Adds spaCy, with these vectors.")] = None,
    flair_python: Annotated[Path | None, typer.Option(help="Adds flair, with MiniLM.")] = None,
    fraction: Annotated[float, typer.Option(help="As train.fraction, seed for seed.")] = 1,
    seeds: int = 3,
    flair_seeds: Annotated[int, typer.Option(help="Its first seeds only: it is slow.")] = 3,
) -> None:
    corpus = read_corpus(data, tuple(excluded_domains(data)))
    dev, test = list(corpus.dev.sentences), list(corpus.test.sentences)
    texts = [*dev, *test]
    words = {word for sentence in texts for word in sentence.words}
    matcher = Matcher(read_gazetteer([gazetteer]), TextRule(True, 2), words)
    sets = {name: len(dev) + rows for name, rows in corpus.test_sets.items()}

    def systems(seed: int) -> Iterator[tuple[str, str, list[list[Span]]]]:
        train = list(subset_of(corpus.train, fraction, seed).sentences)
        yield "the list alone", "", (listed := by_list(matcher, train)(texts))
        if vectors:
            nlp = with_spacy.trained(train, dev, vectors, seed)
            yield "spaCy", "", with_spacy.tag(nlp, texts)
            names = {
                (text.words[start:end], type_)
                for text, spans in zip(texts, listed, strict=True)
                for start, end, type_ in spans
            }
            ruler = with_spacy.add_best_ruler(nlp, sorted(names), dev)
            yield "spaCy with an entity ruler", ruler, with_spacy.tag(nlp, texts)
        if flair_python and seed <= flair_seeds:
            yield "flair", "", by_flair(flair_python, seed, train=train, dev=dev, test=test)

    scores: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    choices = defaultdict(list)
    for seed in range(1, seeds + 1):
        for system, choice, found in systems(seed):
            choices[system].append(choice)
            for name, rows in ({"dev": range(len(dev))} | sets).items():
                f1 = score([texts[at] for at in rows], [found[at] for at in rows]).overall["ner_f1"]
                scores[system][f"{name}_ner_f1"].append(f1)
            print(f"{system}, seed {seed}: test F1 {f1:.1f}", file=sys.stderr)
    table = [
        {"system": system, "fraction": fraction, "seeds": len(choices[system])}
        | {key: value for item in by_set.items() for key, value in spread(*item).items()}
        | {"dev_chose": "; ".join(filter(None, choices[system]))}
        for system, by_set in scores.items()
    ]
    pd.DataFrame(table).to_csv(sys.stdout, index=False)


if __name__ == "__main__":
    typer.run(main)

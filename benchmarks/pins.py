"""What adding, pinning and blocking a name mend and break. Arguments: MODEL DEV_FILE TEST_FILE

The names are taken from the model's own errors, as a user takes them from complaints.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

import torch

from gemnet import Tagger
from gemnet.data.formats import read_packed
from gemnet.data.sentence import Sentence, Span, type_key
from gemnet.evaluation.scores import score

Names = dict[str, list[str]]
Place = tuple[int, Span]
"""An entity, with the position of its sentence."""


def tagged(tagger: Tagger, gold: Sequence[Sentence]) -> list[list[Span]]:
    found = tagger.tag_many(sentence.words for sentence in gold)
    return [[Span(e.start_word, e.end_word, e.type) for e in entities] for entities in found]


def places(spans: Iterable[Iterable[Span]]) -> set[Place]:
    return {(at, span) for at, own in enumerate(spans) for span in own}


def names_of(errors: Iterable[Place], gold: Sequence[Sentence]) -> Names:
    """Each under the label of its first error, since it can be pinned to only one."""
    label_of: dict[str, str] = {}
    for at, (start, end, label) in sorted(errors):
        label_of.setdefault(" ".join(gold[at].words[start:end]).lower(), label)
    names = defaultdict(list)
    for name, label in label_of.items():
        names[label].append(name)
    return names


def main(model: str, *paths: str) -> None:
    torch.set_num_threads(1)
    files = {Path(path).name: list(read_packed(Path(path))) for path in paths}
    plain = Tagger.load(model)
    truth = {name: places(sentence.spans for sentence in gold) for name, gold in files.items()}
    before = {name: tagged(plain, gold) for name, gold in files.items()}
    for name, gold in files.items():
        print(f"{name}: F1 {score(gold, before[name]).overall['ner_f1']:.1f}")

    first, gold = next(iter(files.items()))
    found, types = places(before[first]), plain.gazetteer_types
    missed = {place for place in truth[first] - found if type_key(place[1].type) in types}
    false = {place for place in found - truth[first] if type_key(place[1].type) in types}
    print(f"Of the gazetteer's types in {first}: {len(missed)} missed, {len(false)} false")
    remedies: list[tuple[Callable[[Tagger, Names], None], set[Place]]] = [
        (Tagger.add_names, missed),
        (Tagger.pin_names, missed),
        (Tagger.block_names, false),
    ]
    for remedy, errors in remedies:
        remedy(tagger := Tagger.load(model), names_of(errors, gold))
        for name, sentences in files.items():
            after = tagged(tagger, sentences)
            was, now = places(before[name]), places(after)
            mended = f"{len(errors - (now ^ truth[name]))} mended, " if name == first else ""
            print(
                f"{remedy.__name__}, {name}: {mended}{len((now - was) & truth[name])} gained, "
                f"{len((was - now) & truth[name])} lost, "
                f"F1 {score(sentences, after).overall['ner_f1']:.1f}"
            )


if __name__ == "__main__":
    main(*sys.argv[1:])

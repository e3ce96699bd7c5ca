"""Entity-swap augmentation: the same sentences again, with other names of the same types."""

import random
from collections import defaultdict
from collections.abc import Iterator

from gemnet.data.corpus import Split
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence, Span
from gemnet.inputs.recipes.base import TrainSet


def swap_entities(data: TrainSet) -> TrainSet:
    assert data.config.augment
    given = data.train.packed, data.config.augment.times, data.spec.seed
    swapped = data.shared.once(("swaps", given), lambda: Split(with_swapped_entities(*given)))
    return data.with_train(split=swapped)


def with_swapped_entities(sentences: Packed, times: int, seed: int) -> Iterator[Sentence]:
    """The sentences, then `times` - 1 copies in their order, so that neighbours stay neighbours.

    Each entity of a copy is another of its type's distinct names, unless the type has only one.
    """
    places: defaultdict[str, dict[tuple[str, ...], int]] = defaultdict(dict)
    for sentence in sentences:
        for start, end, type_ in sentence.spans:
            places[type_].setdefault(sentence.words[start:end], len(places[type_]))
        yield sentence
    names, rng = {type_: list(seen) for type_, seen in places.items()}, random.Random(seed)

    def other(name: tuple[str, ...], type_: str) -> tuple[str, ...]:
        count = len(names[type_])
        return names[type_][(places[type_][name] + rng.randrange(1, max(2, count))) % count]

    for _ in range(times - 1):
        for words, spans, domain in sentences:
            swapped: list[str] = []
            moved, done = [], 0
            for start, end, type_ in spans:
                swapped += words[done:start]
                name, done = other(words[start:end], type_), end
                moved.append(Span(len(swapped), len(swapped) + len(name), type_))
                swapped += name
            yield Sentence((*swapped, *words[done:]), tuple(moved), domain)

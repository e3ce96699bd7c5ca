"""The recipes that shrink or enlarge the training set: a random fraction, and entity swaps."""

import math
import random
from collections import defaultdict
from collections.abc import Iterator

from gemnet.core.errors import InputError
from gemnet.data.corpus import Split
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence, Span
from gemnet.inputs.recipes.base import TrainSet


def take_fraction(data: TrainSet) -> TrainSet:
    """Keep the share `train.fraction` of the training sentences (paper, Table 9)."""
    fraction = data.config.train.fraction
    if fraction == 1:
        return data
    given = data.train.split, fraction, data.spec.seed
    return data.with_train(split=data.shared.once(("fraction", given), lambda: subset_of(*given)))


def subset_of(train: Split, fraction: float, seed: int) -> Split:
    """Draw a random subset. For one seed, a smaller subset is contained in a larger one."""
    order = list(range(len(train.sentences)))
    random.Random(seed).shuffle(order)
    chosen = sorted(order[: math.ceil(round(fraction * len(order), 6))])
    subset = Split(train.sentences.pick(chosen))
    if not subset.types:
        raise InputError(f"train.fraction={fraction} leaves no entity to learn. Raise it.")
    return subset


def swap_entities(data: TrainSet) -> TrainSet:
    """Add copies of the training sentences in which entities have other names of their type."""
    assert data.config.augment
    given = data.train.packed, data.config.augment.times, data.spec.seed
    swapped = data.shared.once(("swaps", given), lambda: Split(with_swapped_entities(*given)))
    return data.with_train(split=swapped)


def with_swapped_entities(sentences: Packed, times: int, seed: int) -> Iterator[Sentence]:
    """Yield the sentences, and then `times` - 1 copies with their entities replaced.

    Each copy keeps the order, so that neighbours stay neighbours. An entity is replaced by another
    of its type's distinct names, unless the type has only one.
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

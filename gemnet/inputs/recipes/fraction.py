"""A share of the training sentences (paper, Table 9)."""

import math
import random

from gemnet.core.errors import InputError
from gemnet.data.corpus import Split
from gemnet.inputs.recipes.base import TrainSet


def take_fraction(data: TrainSet) -> TrainSet:
    fraction = data.config.train.fraction
    if fraction == 1:
        return data
    given = data.train.split, fraction, data.spec.seed
    return data.with_train(split=data.shared.once(("fraction", given), lambda: subset_of(*given)))


def subset_of(train: Split, fraction: float, seed: int) -> Split:
    """For one seed, a smaller fraction's sentences are among a larger one's."""
    order = list(range(len(train.sentences)))
    random.Random(seed).shuffle(order)
    chosen = sorted(order[: math.ceil(round(fraction * len(order), 6))])
    subset = Split(train.sentences.pick(chosen))
    if not subset.types:
        raise InputError(f"train.fraction={fraction} leaves no entity to learn. Raise it.")
    return subset

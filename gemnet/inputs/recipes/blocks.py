"""The recipe for document context: blocks of adjacent sentences, which stand in for documents."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import numpy as np

from gemnet.core.files import load_array, save_arrays
from gemnet.inputs.base import Context
from gemnet.inputs.prepared import ALONE
from gemnet.inputs.recipes.base import TrainSet


def with_context(data: TrainSet) -> TrainSet:
    """Give every split its blocks, and add copies of dev and test that are read with no context."""
    splits = {name: replace(s, context=_context(data, name)) for name, s in data.splits.items()}
    alone = {name + ALONE: split for name, split in data.splits.items() if name != "train"}
    return replace(data, splits=splits | alone)


def _context(data: TrainSet, name: str) -> Context:
    settings, corpus, split = data.config.context, data.spec.corpus, data.splits[name].split
    assert settings
    seed = data.spec.seed if settings.shuffled else None
    sets = corpus.test_sets.values() if name == "test" else ()

    def write(folder: Path) -> None:
        blocks = form_blocks(split.sentences.domains, sets, settings.sentences, seed)
        if data.rounds and name == "train":  # An added query has no neighbours.
            apart = blocks.max() + 1 + np.arange(len(blocks))
            blocks = np.where(data.rounds["rounds"] != 0, apart, blocks)
        save_arrays(folder, values=np.unique(blocks, return_inverse=True)[1])

    key = [corpus.test_digest if sets else split.digest, settings.sentences, seed]
    folder = data.cache.folder("blocks", key, write)
    return Context(load_array(folder, "values"), settings.pieces, folder.name)


def form_blocks(
    domains: np.ndarray, sets: Iterable[np.ndarray], size: int, shuffle_seed: int | None
) -> np.ndarray:
    """Return each sentence's block number, for blocks of up to `size` sentences.

    All sentences of a block have the same domain and belong to the same test `sets`. With a seed, a
    sentence's neighbours are drawn at random from its domain and sets.
    """
    group = np.asarray(domains, dtype=np.int64)
    for members in sets:
        group = 2 * group
        group[members] += 1
        group = np.unique(group, return_inverse=True)[1]
    order = np.arange(len(group))
    if shuffle_seed is not None:
        order = np.random.default_rng(shuffle_seed).permutation(order)
    order = order[np.argsort(group[order], kind="stable")]
    place_in_group = np.arange(len(order)) - np.searchsorted(group[order], group[order])
    blocks = np.empty_like(order)
    blocks[order] = np.cumsum(place_in_group % size == 0) - 1
    return blocks

"""Blocks of adjacent sentences, which stand in for documents."""

from collections.abc import Iterable

import numpy as np


def form_blocks(
    domains: np.ndarray, sets: Iterable[np.ndarray], size: int, shuffle_seed: int | None
) -> np.ndarray:
    """Each sentence's block. None mixes domains, or reaches into one of `sets` from outside.

    With a seed, a sentence's neighbours are drawn at random from its domain and sets.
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

"""Grouping sentences of similar length into batches, to waste little work on padding.

A batch here is an array of sentence indices.
"""

import numpy as np

MAX_TRAINING_WORDS = 16_384
"""The most words in a padded training batch, which bounds memory on very long sentences."""
INFERENCE_WORDS = {"cpu": 1_024, "cuda": 16_384, "onnx": 256}
SMALLEST_AUTO, LARGEST_AUTO = 32, 256


def auto_batch_size(sentences: int) -> int:
    """Return the square root of an epoch's number of sentences, within fixed limits.

    A large corpus learns best with less noise in each update, and a small one needs enough updates
    in an epoch.
    """
    return min(max(round(sentences**0.5), SMALLEST_AUTO), LARGEST_AUTO)


def training_batches(
    sizes: np.ndarray, batch_size: int, rng: np.random.Generator, *, equal_sizes: bool = False
) -> list[np.ndarray]:
    """Return random batches in random order. Their number is the same on every call.

    With `equal_sizes`, all sentences of a batch have exactly the same size.
    """
    shuffled = rng.permutation(len(sizes))
    order = shuffled[np.argsort(sizes[shuffled], kind="stable")]
    groups = np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1) if equal_sizes else [order]
    batches = [b for group in groups for b in _cut(group, sizes, batch_size, MAX_TRAINING_WORDS)]
    return [batches[at] for at in rng.permutation(len(batches))]


def inference_batches(sizes: np.ndarray, device_type: str) -> list[np.ndarray]:
    """Return batches of sentences sorted by size, each as large as suits the device."""
    order = np.argsort(sizes, kind="stable")
    return _cut(order, sizes, len(sizes), INFERENCE_WORDS[device_type])


def block_batches(
    blocks: np.ndarray, windows: np.ndarray, batch_size: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """Return training batches for document context.

    A block's sentences stay together, because they share windows.
    """
    pieces = np.diff(np.unique(windows, axis=0)).sum()
    size = min(batch_size, max(1, MAX_TRAINING_WORDS * len(blocks) // pieces))
    order = np.argsort(rng.permutation(blocks.max() + 1)[blocks], kind="stable")
    batches = np.split(order, range(size, len(order), size))
    return [batches[at] for at in rng.permutation(len(batches))]


def window_batches(windows: np.ndarray, device_type: str) -> list[np.ndarray]:
    """Return inference batches for document context. Sentences of one window share a batch."""
    distinct, window_of, counts = np.unique(
        windows, axis=0, return_inverse=True, return_counts=True
    )
    members = np.split(np.argsort(window_of, kind="stable"), np.cumsum(counts)[:-1])
    batches = inference_batches(np.diff(distinct)[:, 0], device_type)
    return [np.concatenate([members[at] for at in batch]) for batch in batches]


def _cut(order: np.ndarray, sizes: np.ndarray, sentences: int, words: int) -> list[np.ndarray]:
    """Cut sentences, sorted by size, into batches of at most `sentences` and `words`.

    It starts from the longest, because a batch's longest sentence sets its padded size.
    """
    batches, end = [], len(order)
    while end:
        start = max(0, end - min(sentences, max(1, words // sizes[order[end - 1]])))
        batches.append(order[start:end])
        end = start
    return batches

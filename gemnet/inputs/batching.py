"""Batches of sentences of about one size, so that little is spent on padding."""

import numpy as np

MAX_TRAINING_WORDS = 16_384
"""Very long sentences make smaller batches, to bound memory."""
INFERENCE_WORDS = {"cpu": 1_024, "cuda": 16_384, "onnx": 256}
SMALLEST_AUTO, LARGEST_AUTO = 32, 256


def auto_batch_size(sentences: int) -> int:
    """The square root of an epoch's sentences. A large corpus learns best with less noise in each
    update, and a small one needs enough updates in an epoch."""
    return min(max(round(sentences**0.5), SMALLEST_AUTO), LARGEST_AUTO)


def training_batches(
    sizes: np.ndarray, batch_size: int, rng: np.random.Generator, *, equal_sizes: bool = False
) -> list[np.ndarray]:
    """Their members and order are drawn anew on each call; their number is always the same."""
    shuffled = rng.permutation(len(sizes))
    order = shuffled[np.argsort(sizes[shuffled], kind="stable")]
    groups = np.split(order, np.flatnonzero(np.diff(sizes[order])) + 1) if equal_sizes else [order]
    batches = [b for group in groups for b in _cut(group, sizes, batch_size, MAX_TRAINING_WORDS)]
    return [batches[at] for at in rng.permutation(len(batches))]


def inference_batches(sizes: np.ndarray, device_type: str) -> list[np.ndarray]:
    """Sorted by size, and each as large as suits the device."""
    order = np.argsort(sizes, kind="stable")
    return _cut(order, sizes, len(sizes), INFERENCE_WORDS[device_type])


def block_batches(
    blocks: np.ndarray, windows: np.ndarray, batch_size: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """For training with context. A block's sentences stay together, as they share windows."""
    pieces = np.diff(np.unique(windows, axis=0)).sum()
    size = min(batch_size, max(1, MAX_TRAINING_WORDS * len(blocks) // pieces))
    order = np.argsort(rng.permutation(blocks.max() + 1)[blocks], kind="stable")
    batches = np.split(order, range(size, len(order), size))
    return [batches[at] for at in rng.permutation(len(batches))]


def window_batches(windows: np.ndarray, device_type: str) -> list[np.ndarray]:
    """For inference with context. Each window is in one batch, with all its sentences."""
    distinct, window_of, counts = np.unique(
        windows, axis=0, return_inverse=True, return_counts=True
    )
    members = np.split(np.argsort(window_of, kind="stable"), np.cumsum(counts)[:-1])
    batches = inference_batches(np.diff(distinct)[:, 0], device_type)
    return [np.concatenate([members[at] for at in batch]) for batch in batches]


def _cut(order: np.ndarray, sizes: np.ndarray, sentences: int, words: int) -> list[np.ndarray]:
    """Cut from the long end, where a batch's last sentence sets its padded size."""
    batches, end = [], len(order)
    while end:
        start = max(0, end - min(sentences, max(1, words // sizes[order[end - 1]])))
        batches.append(order[start:end])
        end = start
    return batches

"""Where embeddings' vectors are cached, and whether the disk has room. This needs no torch."""

import shutil
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import numpy as np

from gemnet.core.errors import InputError
from gemnet.core.files import size_in_words
from gemnet.core.keys import DIGEST_LENGTH, digest
from gemnet.inputs.examples import Examples
from gemnet.inputs.prepared import Prepared
from gemnet.inputs.shape import TRANSFORMER_KINDS

STORED_AS = np.dtype(np.float16)
"""The type of cached vectors. Tagging rounds to it too, so that it matches training."""


def cache_entry(trial: Prepared, at: int, split: Examples) -> tuple[Path, int]:
    """Return the start of the path of one embedding's vectors for a split, and their bytes."""
    embedding, settings, context = trial.shape.embeddings[at], trial.config.context, None
    if split.blocks and settings and embedding.kind in TRANSFORMER_KINDS:
        context = split.blocks.folder.name, settings.pieces
    source = embedding.kind, embedding.revision, embedding.tuned_by
    size = int(split.lengths.sum()) * embedding.layers * embedding.width * STORED_AS.itemsize
    return trial.cache / f"vectors-{digest(source, split.text.folder.name, context)}", size


def announce(trials: Sequence[Prepared], say: Callable[[str], None], on_other_nodes: bool) -> None:
    """Say how much the cache will grow, and raise if that does not fit on the disk.

    Other nodes check their own disks. The size is an upper bound, because the test vectors of an
    embedding that a search drops are never made.
    """
    sizes = {place: size for trial in trials for place, size in _needs(trial)}
    made = "-" + "?" * DIGEST_LENGTH
    if size := sum(sizes[at] for at in sizes if not any(at.parent.glob(at.name + made))):
        where = "each node's temporary folder" if on_other_nodes else trials[0].cache
        if not on_other_nodes:
            require_room(size, trials[0].cache)
        say(f"The embeddings will take up to {size_in_words(size)} more in {where}.")


def require_room(size: int, folder: Path) -> None:
    """Raise if the disk of `folder` has fewer than `size` bytes free."""
    if size > (free := shutil.disk_usage(folder).free):
        raise InputError(
            f"{folder}: the embeddings need up to {size_in_words(size)} there, and "
            f"{size_in_words(free)} are free. Free some space, give another --out, or use fewer "
            "embeddings or seeds, or a lower augment.times."
        )


def _needs(trial: Prepared) -> Iterator[tuple[Path, int]]:
    """Yield the start of the path, and the bytes, of each cache entry that a trial needs."""
    for at, embedding in enumerate(trial.shape.embeddings):
        for split in trial.splits.values():
            if "words" in split.columns:  # Only the BiLSTM's splits are embedded.
                yield cache_entry(trial, at, split)
        if embedding.tuned_by:  # Its checkpoint, which is larger than the two copies that follow.
            yield trial.cache / f"trained-{embedding.tuned_by}", 4 * trial.sources[at].weight_bytes

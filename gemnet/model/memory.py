"""Keeping a large encoder's training within a few copies of its weights."""

import ctypes
import errno
import gc
import json
import os
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import save_file
from torch import Tensor

from gemnet.data.vectors import VECTOR_WORDS, VECTORS, VectorRows, Vectors

LARGE_BYTES = 2**28


def release() -> None:
    """glibc keeps gigabytes of freed activations, and no later tensor of another size fits them."""
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def write_tensors(
    path: Path, tensors: dict[str, Tensor], metadata: dict[str, str] | None = None
) -> None:
    """Straight to the file: as bytes they would take twice their size again."""
    path.touch()
    mode = path.stat().st_mode  # The library's own file is for its owner alone.
    try:
        save_file(tensors, path, metadata)
    except SafetensorError as error:
        for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            if f"os error {code})" in str(error):
                raise OSError(code, os.strerror(code)) from error
        raise
    path.chmod(mode)


def copied(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """On the CPU, and apart: safetensors refuses tensors that share memory."""
    return {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in weights.items()}


def write_vectors(folder: Path, vectors: Vectors) -> None:
    """Write word vectors as `read_saved_vectors` maps them."""
    assert isinstance(vectors.of_word, VectorRows)
    (folder / VECTOR_WORDS).write_text(json.dumps(list(vectors.of_word)))
    write_tensors(folder / VECTORS, {"vectors": torch.from_numpy(vectors.of_word.table)})

"""Helpers that free memory, and that copy and write tensors without wasting it.

They keep the training of a large encoder within a few times the size of its weights.
"""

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

from gemnet.data.vectors import VECTOR_WORDS, VECTORS, Vectors

LARGE_BYTES = 2**28


def release_memory() -> None:
    """Return freed memory to the operating system.

    Otherwise glibc keeps gigabytes of freed activations, which tensors of other sizes cannot reuse.
    """
    gc.collect()
    if trim := getattr(ctypes.CDLL(None), "malloc_trim", None):
        trim(0)


def write_tensors(
    path: Path, tensors: dict[str, Tensor], metadata: dict[str, str] | None = None
) -> None:
    """Write a safetensors file, and raise OSError if there is no room for it.

    The tensors go straight to the file. Serialising them first would take twice their size again.
    """
    path.touch()
    mode = path.stat().st_mode  # safetensors would make it readable only by its owner.
    try:
        save_file(tensors, path, metadata)
    except SafetensorError as error:
        for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            if f"os error {code})" in str(error):
                raise OSError(code, os.strerror(code)) from error
        raise
    path.chmod(mode)


def cpu_copies(weights: dict[str, Tensor]) -> dict[str, Tensor]:
    """Return separate CPU copies of the tensors. safetensors refuses tensors that share memory."""
    return {name: tensor.to("cpu", copy=True).contiguous() for name, tensor in weights.items()}


def write_vectors(folder: Path, vectors: Vectors) -> None:
    """Write word vectors in the format that `read_saved_vectors` memory-maps."""
    (folder / VECTOR_WORDS).write_text(json.dumps(vectors.index()))
    write_tensors(folder / VECTORS, {"vectors": torch.from_numpy(vectors.rows)})

"""Keeping a large encoder's training within a few copies of its weights."""

import ctypes
import errno
import gc
import os
from pathlib import Path

from safetensors import SafetensorError
from safetensors.torch import save_file
from torch import Tensor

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

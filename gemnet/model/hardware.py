"""Where a trial computes, and in which precision."""

import ctypes
import os
import platform
from dataclasses import dataclass, replace
from functools import cache
from typing import TYPE_CHECKING

import torch

from gemnet.model.precision import cpu_has_bf16

if TYPE_CHECKING:  # benchmarks/step.py runs where only torch is installed.
    from gemnet.config.schema import Precision

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


@dataclass(frozen=True)
class Hardware:
    device: torch.device
    bf16: bool

    @classmethod
    def detect(cls, precision: "Precision") -> "Hardware":
        """`auto` takes bf16 only where there are instructions for it: emulated, it is slower."""
        tune_process()
        if torch.cuda.is_available():
            device, native = "cuda", torch.cuda.is_bf16_supported(including_emulation=False)
            # Otherwise cuDNN rounds an LSTM's fp32 products to tf32, in kernels chosen by shape.
            torch.backends.cudnn.allow_tf32 = False
        else:
            device, native = "cpu", cpu_has_bf16()
        return cls(torch.device(device), native if precision == "auto" else precision == "bf16")

    def set_deterministic(self, wanted: bool) -> None:
        """For each trial, since a worker is reused. A CPU's kernels always are."""
        if self.device.type == "cuda":
            torch.use_deterministic_algorithms(wanted)
            torch.backends.cudnn.deterministic = wanted

    def for_tagging(self) -> "Hardware":
        """Return this device in fp32. In bf16, a text's tags would depend on its batch."""
        return replace(self, bf16=False)

    def for_split(self, name: str) -> "Hardware":
        """Return the hardware for a split's frozen vectors. All but train's are used to tag."""
        return self if name == "train" else self.for_tagging()

    def autocast(self) -> torch.autocast:
        return torch.autocast(self.device.type, torch.bfloat16, enabled=self.bf16)

    def describe(self) -> dict[str, str]:
        """All that can change a result, though it is no setting."""
        is_gpu = self.device.type == "cuda"
        return {
            "device": torch.cuda.get_device_name() if is_gpu else "cpu",
            "precision": "bf16" if self.bf16 else "fp32",
            "threads": str(torch.get_num_threads()),
            "torch": str(torch.__version__),
        }


@cache
def tune_process() -> None:
    """Before torch makes its first kernel."""
    # torch keeps CPU kernels for each shape that it meets. Batches have so many shapes that, at the
    # default of 1,024 in each of these caches, the kernels take gigabytes.
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "256")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "16")
    os.environ.setdefault("CUBLAS_WORKSPACE_CONFIG", ":4096:8")  # Lets cuBLAS be deterministic.
    # glibc gives large blocks back at once, so each step would fault their pages in anew.
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        ctypes.CDLL(None).mallopt(_M_TRIM_THRESHOLD, 512 * 2**20)

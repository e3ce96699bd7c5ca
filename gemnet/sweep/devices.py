"""A worker's GPU: whether torch can use it, how much of it a trial may take, and hiding it."""

import os
import subprocess
import warnings
from contextlib import suppress
from dataclasses import dataclass

from gemnet.core.errors import InputError, first_line

CONTEXT_BYTES = 2**30
"""Allowed for what CUDA and its libraries hold in each process, outside torch's allocator."""
DRIVERS = {"12": 525, "13": 580}
"""The oldest NVIDIA driver for each major version of CUDA."""


@dataclass(frozen=True)
class Card:
    """A node's smallest GPU, as torch finds it."""

    memory: int = 0
    """In bytes. 0 where it is not known."""
    fault: str = ""
    """Why torch cannot use it."""
    is_foreign: bool = False
    """The fault is no broken driver: this torch is not made for such a GPU."""
    is_exclusive: bool = False
    """It admits one process at a time."""


def find_card() -> Card:
    """Starts CUDA in this process."""
    import torch

    if (card := _start_cuda()).fault:
        return card
    devices = map(torch.cuda.get_device_properties, range(torch.cuda.device_count()))
    return Card(min(device.total_memory for device in devices), is_exclusive=_is_exclusive())


def claim_device() -> None:
    """Before torch looks for one: the GPU that Ray gave this worker, or else none."""
    import ray

    if not ray.get_gpu_ids():
        hide_gpus()
    elif fault := _start_cuda().fault:
        raise InputError(
            f"node {ray.util.get_node_ip_address()} was asked for a GPU, but {fault} "
            "To train on the CPU, ask for no GPU (--gpus-per-trial 0)."
        )


def hide_gpus() -> None:
    """Ray leaves them all in sight of a worker that asked for none. CUDA reads this only once."""
    os.environ.update(CUDA_VISIBLE_DEVICES="", HIP_VISIBLE_DEVICES="")


def limit_memory(share: float) -> None:
    """So that a trial that outgrows its share runs out of memory itself, and not its neighbours."""
    import torch

    context = CONTEXT_BYTES / torch.cuda.get_device_properties(0).total_memory
    torch.cuda.set_per_process_memory_fraction(max(share - context, share / 2))


def _start_cuda() -> Card:
    import torch

    try:
        with warnings.catch_warnings(action="ignore"):
            torch.cuda.init()
    except (AssertionError, RuntimeError) as error:
        reason = first_line(error).partition(". ")[0].rstrip(".")
        fault = f"torch {torch.__version__} cannot use it ({reason})."
        if not (cuda := torch.version.cuda):
            return Card(fault=f"{fault} A GPU needs a CUDA or ROCm build.", is_foreign=True)
        oldest = DRIVERS.get(cuda.partition(".")[0])
        driver = f"driver {oldest} or later" if oldest else "a driver that supports that"
        return Card(
            fault=f"{fault} It is built for CUDA {cuda}, which needs an NVIDIA GPU with {driver}: "
            "install that, or a torch built for the CUDA version that nvidia-smi shows.",
            is_foreign="no NVIDIA driver" in reason,
        )
    return Card()


def _is_exclusive() -> bool:
    query = ["nvidia-smi", "--query-gpu=compute_mode", "--format=csv,noheader"]
    with suppress(OSError, subprocess.TimeoutExpired):
        return b"Exclusive" in subprocess.run(query, capture_output=True, timeout=30).stdout
    return False

"""`Bench`: the object in each worker process that holds one training and times it."""

import gc
import os
import time
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import psutil
import torch

from gemnet.extensions.gpu_benchmark.agreement import Agreement, compare
from gemnet.extensions.gpu_benchmark.plain import PlainSteps
from gemnet.extensions.gpu_benchmark.steps import Steps
from gemnet.extensions.gpu_benchmark.workload import BERT, MINI_BERT, Size, Workload
from gemnet.inputs.prepared import Prepared
from gemnet.model.hardware import Hardware
from gemnet.training.loop import require_finite
from gemnet.training.stage import WHOLE

CONTEXT_BYTES = 2**30
"""An allowance for the GPU memory that CUDA uses in each process, which torch does not count."""
HEADROOM = 1.25
WARM_UP_SECONDS = 20
"""The longest warm-up. Kernels are chosen or compiled for each new batch shape."""


@dataclass(frozen=True)
class Speed:
    sentences_per_second: float
    memory_bytes: int
    """The peak GPU memory that torch reserved. On a CPU, the process's resident memory."""


class Bench:
    def __init__(self, size: Size, folder: Path) -> None:
        self._size, self._folder = size, folder
        self._hardware = Hardware.detect("auto")
        self._is_gpu = self._hardware.device.type == "cuda"
        self._steps: Any = None
        torch.set_num_threads(1)  # As a trial has. More would stall each other on a busy machine.

    @cached_property
    def _workload(self) -> Workload:
        return Workload(self._size, self._folder)

    def describe(self) -> dict[str, str]:
        return self._hardware.describe()

    def trial(self, encoder: str, arm: str) -> Prepared:
        return self._workload.trial(encoder, arm)

    def compare(self, encoder: str, arm: str, stage: int) -> list[Agreement]:
        self.unload()
        trial = self.trial(MINI_BERT if encoder == BERT else encoder, arm)
        return compare(trial, stage, [self._in(name) for name in self.precisions()])

    def precisions(self) -> list[str]:
        return ["fp32", "bf16"] if self._hardware.bf16 else ["fp32"]

    def load(self, trial: Prepared, stage: int = WHOLE) -> None:
        self.unload()
        self._steps = Steps(trial, self._hardware, stage)
        self._steps.store_span_features()
        self._warm_up()

    def load_plain(self, precision: str) -> None:
        self.unload()
        trial, sentences = self.trial(BERT, "none"), self._workload.sentences
        size = trial.batch_size
        self._steps = PlainSteps(trial.encoder.folder, sentences, size, self._in(precision))
        self._warm_up()

    def unload(self) -> None:
        self._steps = None
        gc.collect()
        if self._is_gpu:
            torch.cuda.empty_cache()
            torch.cuda.reset_peak_memory_stats()

    def time(self, seconds: float) -> Speed:
        started, sentences = time.perf_counter(), 0
        while time.perf_counter() < started + seconds:
            sentences += sum(map(len, self._train_until(started + seconds)))
        rate = sentences / (time.perf_counter() - started)
        return Speed(rate, torch.cuda.max_memory_reserved() if self._is_gpu else _resident())

    def room(self) -> int:
        """Return how many processes like this one the memory and cores allow in all."""
        more = psutil.virtual_memory().available / (HEADROOM * _resident())
        if self._is_gpu:
            each = HEADROOM * torch.cuda.max_memory_reserved() + CONTEXT_BYTES
            more = min(more, torch.cuda.mem_get_info()[0] / each)
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        return min(cores or 1, 1 + int(more))

    def _in(self, precision: str) -> Hardware:
        return Hardware(self._hardware.device, bf16=precision == "bf16")

    def _warm_up(self) -> None:
        """Train on each batch once, and keep for the timing only the batches that there was time
        for.
        """
        self._steps.batches = self._train_until(time.perf_counter() + WARM_UP_SECONDS)

    def _train_until(self, end: float) -> list[Any]:
        """Train until `end` or for one pass.

        Wait for the device, and return the batches that were used.
        """
        losses = []
        for loss in self._steps.run(self._steps.batches):
            losses.append(loss)
            if time.perf_counter() >= end:
                break
        require_finite(losses, 1, "from random weights")  # Waits for all that was launched.
        return self._steps.batches[: len(losses)]


def _resident() -> int:
    return psutil.Process().memory_info().rss

"""Running the parts of the benchmark in order of importance, within a time limit."""

import logging
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import product
from pathlib import Path

from gemnet.config.arms import ARMS, FROM_SCRATCH
from gemnet.doctor.findings import BENCHMARK_SECONDS
from gemnet.extensions.gpu_benchmark.agreement import LIMITS, Agreement
from gemnet.extensions.gpu_benchmark.bench import Bench
from gemnet.extensions.gpu_benchmark.results import ArmResult, Measurement, PackedSpeed
from gemnet.extensions.gpu_benchmark.workers import WorkerError, Workers
from gemnet.extensions.gpu_benchmark.workload import BERT, FULL, Size
from gemnet.inputs.encoders import BILSTM
from gemnet.training.stage import FROZEN, WHOLE

log = logging.getLogger(__name__)

PROCESSES = (1, 2, 3, 4, 6, 8, 12, 16)
PACKED_ARM = "moe"

Part = tuple[str, Callable[[], None]]


def measure_gpu(
    size: Size = FULL,
    arms: Sequence[str] = tuple(FROM_SCRATCH),
    seconds: float = BENCHMARK_SECONDS,
    cores: int = max(PROCESSES),
) -> Measurement:
    """Benchmark the first GPU, or else the CPU. `cores` limits how many trainings run at once."""
    started, found = time.monotonic(), Measurement(size.name)
    with tempfile.TemporaryDirectory(prefix="gemnet-gpu-") as folder:
        workers = Workers(size, Path(folder), seconds)
        try:
            for name, run in _Parts(workers, found, size, arms, cores).in_order():
                if found.unfinished:
                    found.unfinished.append(name)
                    continue
                log.info("%3.0f s: %s", time.monotonic() - started, name)
                try:
                    run()
                except TimeoutError:
                    found.unfinished.append(name)
                except WorkerError as error:
                    found.faults.append(f"{name} failed ({error}). {_remedy(str(error))}")
        finally:
            workers.keep(0)
    if found.unfinished and not all(row.agreements for row in found.arms):
        found.faults.append(
            "not every arm was compared in time. Stop what else uses this machine, and try again: "
            "if it stops at the same part, that part hangs."
        )
    found.seconds = time.monotonic() - started
    return found


class _Parts:
    def __init__(
        self, workers: Workers, found: Measurement, size: Size, arms: Sequence[str], cores: int
    ) -> None:
        self._workers, self._found, self._seconds, self._cores = workers, found, size.seconds, cores
        found.arms += [
            ArmResult(encoder, arm, stage)
            for encoder, arm in product((BERT, BILSTM), arms)
            for stage in ((FROZEN, WHOLE) if "stage1" in ARMS[arm].sections else (WHOLE,))
        ]

    def in_order(self) -> Iterator[Part]:
        yield "starting", self._start
        if not self._found.hardware and self._found.faults:
            return
        for row in self._found.arms:
            yield f"comparing {row.name}", partial(self._compare, row)
        yield "timing the plain loop", self._time_plain
        for encoder in (BERT, BILSTM):
            yield f"packing {encoder}", partial(self._pack, encoder)
        for row in self._found.arms:
            yield f"timing {row.name}", partial(self._time, row)

    def _start(self) -> None:
        self._found.hardware = self._workers.one(Bench.describe)

    def _compare(self, row: ArmResult) -> None:
        row.agreements = self._workers.one(Bench.compare, row.encoder, row.arm, row.stage)
        self._found.faults += [_difference(row, a) for a in row.agreements if not a.is_close]

    def _time(self, row: ArmResult) -> None:
        workers = self._workers
        workers.keep(1)
        workers.one(Bench.load, workers.one(Bench.trial, row.encoder, row.arm), row.stage)
        row.speed = workers.one(Bench.time, self._seconds)

    def _time_plain(self) -> None:
        for precision in self._workers.one(Bench.precisions):
            self._workers.one(Bench.load_plain, precision)
            self._found.plain[precision] = self._workers.one(Bench.time, 2 * self._seconds)

    def _pack(self, encoder: str) -> None:
        """Time 1, 2, 3 and more trainings at once.

        All workers start together, since starting is slow.
        """
        workers, packing = self._workers, PackedSpeed(encoder, PACKED_ARM)
        trial = workers.one(Bench.trial, encoder, PACKED_ARM)
        workers.one(Bench.load, trial)
        room = min(self._cores, workers.one(Bench.room))
        counts = [count for count in PROCESSES if count <= room]
        workers.each(counts[-1], Bench.load, trial)
        for count in counts:
            speeds = workers.each(count, Bench.time, 2 * self._seconds)
            packing.sentences_per_second[count] = sum(s.sentences_per_second for s in speeds)
        self._found.packings.append(packing)
        workers.each(counts[-1], Bench.unload)


def _difference(row: ArmResult, agreement: Agreement) -> str:
    most, least = LIMITS[agreement.precision]
    error = agreement.loss_error
    loss = "a loss is not finite" if error is None else f"losses differ by {error:.1%}"
    remedy = "Try another driver or build of torch, and until then use --gpus-per-trial 0."
    if agreement.precision == "bf16":
        remedy = "If fp32 agrees, use --set train.precision=fp32."
    return (
        f"{row.name} in {agreement.precision} differs from the CPU in fp32: {loss} "
        f"(limit {most:.1%}), and {agreement.same_tags:.1%} of the tags are the same "
        f"(limit {least:.0%}). {remedy}"
    )


def _remedy(error: str) -> str:
    if "out of memory" in error.lower() or "status -9" in error:
        return "Memory ran out: stop what else uses this machine or its GPU, and try again."
    if "No space left" in error:
        return "Set TMPDIR to a folder with 2 GB free."
    if error.startswith("ModuleNotFoundError"):
        return "Install that package."
    return "Trials would fail likewise: try another driver or build of torch."

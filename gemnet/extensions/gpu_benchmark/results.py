"""The benchmark's results for one device, as JSON and as text for a terminal."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table

from gemnet.extensions.gpu_benchmark.agreement import Agreement
from gemnet.extensions.gpu_benchmark.bench import Speed
from gemnet.extensions.gpu_benchmark.workload import BERT
from gemnet.training.stage import FROZEN

NEAR_BEST = 0.95
"""The fewest processes that reach this share of the top speed are recommended."""


@dataclass
class ArmResult:
    encoder: str
    arm: str
    stage: int
    agreements: list[Agreement] = field(default_factory=list)
    speed: Speed | None = None

    @property
    def name(self) -> str:
        return f"{self.encoder} {self.arm}" + (", stage 1" if self.stage == FROZEN else "")


@dataclass
class PackedSpeed:
    """The speed of several trainings of one arm that share the device."""

    encoder: str
    arm: str
    sentences_per_second: dict[int, float] = field(default_factory=dict)
    """The total speed, by the number of processes."""

    @property
    def best(self) -> int:
        rates = self.sentences_per_second
        return min(count for count in rates if rates[count] >= NEAR_BEST * max(rates.values()))

    @property
    def share(self) -> float:
        """The value for `--gpus-per-trial`, rounded down so that `best` trials fit."""
        return math.floor(1_000 / self.best) / 1_000


@dataclass
class Measurement:
    size: str
    hardware: dict[str, str] = field(default_factory=dict)
    arms: list[ArmResult] = field(default_factory=list)
    packings: list[PackedSpeed] = field(default_factory=list)
    plain: dict[str, Speed] = field(default_factory=dict)
    """The plain loop's speed in each precision."""
    faults: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)
    """The parts that there was no time for."""
    seconds: float = 0

    @property
    def times_plain(self) -> dict[str, float]:
        """BERT's speed at its best share, as a multiple of the plain loop's in each precision."""
        return {
            precision: packing.sentences_per_second[packing.best] / plain.sentences_per_second
            for packing in self.packings
            if packing.encoder == BERT
            for precision, plain in self.plain.items()
        }

    def as_json(self) -> dict[str, Any]:
        packings = [
            asdict(p) | {"best_processes": p.best, "best_share": p.share} for p in self.packings
        ]
        return asdict(self) | {"packings": packings, "times_plain": self.times_plain}

    def show(self, console: Console) -> None:
        lines = []
        if self.hardware:
            where = "{device}, {precision}, torch {torch}".format(**self.hardware)
            console.print(f"Training {self.size} and a BiLSTM on {where}:", soft_wrap=True)
            console.print(_table(self))
        for precision, speed in self.plain.items():
            lines.append(
                "The plain loop in {}: {} sentences/s, {} MB.".format(precision, *_speed(speed))
            )
        for packing in self.packings:
            rates = ", ".join(
                f"{n}: {rate:,.0f}" for n, rate in packing.sentences_per_second.items()
            )
            lines.append(f"Sentences/s of {packing.encoder} {packing.arm}, by processes: {rates}.")
            if self.hardware["device"] != "cpu":
                lines.append(f"  The best share: --gpus-per-trial {packing.share:g}")
        if ratios := [f"{ratio:.1f} x in {name}" for name, ratio in self.times_plain.items()]:
            lines.append(f"Packed BERT over the plain loop: {', '.join(ratios)}.")
        if left := self.unfinished:
            more = f", or for the {len(left) - 1} parts after it" if len(left) > 1 else ""
            lines.append(f"There was no time for {left[0]}{more}.")
        for line in (*lines, *(f"Fault: {fault}" for fault in self.faults)):
            console.print(line, soft_wrap=True)


def _table(found: Measurement) -> Table:
    precisions = list(dict.fromkeys(a.precision for row in found.arms for a in row.agreements))
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True, show_edge=False)
    table.add_column("", no_wrap=True)
    compared = [f"{name}\n{what}" for name in precisions for what in ("loss\nerror", "same\ntags")]
    for heading in ("sent.\n/s", "MB", *compared):
        table.add_column(heading, justify="right")
    for row in found.arms:
        cells = [cell for agreement in row.agreements for cell in _agreement(agreement)]
        table.add_row(row.name, *(_speed(row.speed) if row.speed else "--"), *cells)
    return table


def _speed(speed: Speed) -> tuple[str, str]:
    return f"{speed.sentences_per_second:,.0f}", f"{speed.memory_bytes / 1e6:,.0f}"


def _agreement(agreement: Agreement) -> tuple[str, str]:
    error = agreement.loss_error
    return "NaN" if error is None else f"{error:.2%}", f"{agreement.same_tags:.1%}"

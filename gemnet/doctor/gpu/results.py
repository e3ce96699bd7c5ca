"""What was measured on one device, and what follows from it."""

import math
from dataclasses import asdict, dataclass, field
from typing import Any

from gemnet.doctor.gpu.agreement import Agreement
from gemnet.doctor.gpu.bench import Speed
from gemnet.doctor.gpu.workload import BERT
from gemnet.training.stage import FROZEN

NEAR_BEST = 0.95
"""More processes are not worth their memory for less than this leaves to gain."""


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
    """Several trainings of one arm on the device at once."""

    encoder: str
    arm: str
    sentences_per_second: dict[int, float] = field(default_factory=dict)
    """Of all together, by the number of processes."""

    @property
    def best(self) -> int:
        rates = self.sentences_per_second
        return min(count for count in rates if rates[count] >= NEAR_BEST * max(rates.values()))

    @property
    def share(self) -> float:
        """Rounded down, so that `best` of them fit."""
        return math.floor(1_000 / self.best) / 1_000


@dataclass
class Measurement:
    size: str
    hardware: dict[str, str] = field(default_factory=dict)
    arms: list[ArmResult] = field(default_factory=list)
    packings: list[PackedSpeed] = field(default_factory=list)
    plain: dict[str, Speed] = field(default_factory=dict)
    """By precision."""
    faults: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)
    """The parts that there was no time for."""
    seconds: float = 0

    @property
    def times_plain(self) -> dict[str, float]:
        """BERT's sentences a second at its best share, over the plain loop's in each precision."""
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

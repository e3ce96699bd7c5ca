"""The doctor's findings about one machine."""

from dataclasses import asdict, dataclass
from typing import Any, Literal, Protocol

from rich.console import Console

BENCHMARK_SECONDS = 450
"""The GPU benchmark's time limit. With the command's start and end, that makes eight minutes."""


class Measurement(Protocol):
    """The result of the GPU benchmark, which is an extension."""

    faults: list[str]

    def as_json(self) -> dict[str, Any]: ...

    def show(self, console: Console) -> None: ...


@dataclass(frozen=True)
class Finding:
    """The result of one check."""

    subject: str
    text: str
    """What was found. For a warning or a fault, it ends with the remedy."""
    status: Literal["ok", "warning", "fault"] = "ok"


@dataclass
class Examined:
    """One machine, with its findings and any measurement of its GPU."""

    name: str
    findings: list[Finding]
    can_train: bool = False
    """Whether it has a GPU that torch can use."""
    measurement: Measurement | None = None

    @property
    def faults(self) -> int:
        of_training = len(self.measurement.faults) if self.measurement else 0
        return of_training + sum(finding.status == "fault" for finding in self.findings)

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.name,
            "findings": list(map(asdict, self.findings)),
            "measurement": self.measurement and self.measurement.as_json(),
        }

"""What the doctor says of one machine."""

from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING, Any, Literal

if TYPE_CHECKING:
    from gemnet.doctor.gpu.results import Measurement


@dataclass(frozen=True)
class Finding:
    subject: str
    text: str
    """That of a warning or a fault ends with the remedy."""
    status: Literal["ok", "warning", "fault"] = "ok"


@dataclass
class Examined:
    name: str
    findings: list[Finding]
    can_train: bool = False
    """It has a GPU that torch can use."""
    measurement: "Measurement | None" = None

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

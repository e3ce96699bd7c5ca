"""Where a sweep runs and where it keeps things."""

from dataclasses import dataclass
from pathlib import Path

from gemnet.core.credentials import refuse_credentials
from gemnet.core.errors import InputError


@dataclass(frozen=True)
class Placement:
    """The options that say where, and with which resources, and that change no result."""

    out: Path
    tracking_uri: str | None = None
    address: str | None = None
    """A Ray cluster. Without one, the sweep starts its own on this machine."""
    storage: str | None = None
    cpus_per_trial: int = 1
    gpus_per_trial: float | None = None
    """The GPUs for each trial. None chooses a share, if the cluster has or can get a GPU."""

    def __post_init__(self) -> None:
        for place in (self.out, self.address, self.storage):
            refuse_credentials(str(place))
        if self.address and "@" in self.address:
            raise InputError("--address: give HOST:PORT or auto, with no login.")
        if (gpus := self.gpus_per_trial) and not 0.01 <= gpus <= 1:
            raise InputError(
                f"--gpus-per-trial {gpus:g}: give 0, or a share of a GPU from 0.01 to 1."
            )
        if self.cpus_per_trial < 1:
            raise InputError(f"--cpus-per-trial {self.cpus_per_trial}: give 1 or more.")

    @property
    def cache(self) -> Path:
        return self.out.resolve() / "cache"

"""Where a sweep runs and where it keeps things."""

from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Site:
    out: Path
    tracking_uri: str | None = None
    address: str | None = None
    """A Ray cluster. Without one, the sweep starts its own on this machine."""
    storage: str | None = None
    cpus_per_trial: int = 1
    gpus_per_trial: float | None = None
    """None is one GPU where the cluster has or can get any."""

    @property
    def cache(self) -> Path:
        return self.out.resolve() / "cache"

"""How often a training writes its checkpoint, and where it goes from there."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from gemnet.core.errors import InputError

VARIABLE = "GEMNET_CHECKPOINT_SECONDS"


def _seconds_at_stake() -> float:
    given = os.environ.get(VARIABLE) or "60"
    if not given.isdecimal():
        raise InputError(
            f"{VARIABLE}={given}: give a whole number of seconds, or 0 for each epoch."
        )
    return int(given)


@dataclass(frozen=True)
class Saving:
    seconds: float = field(default_factory=_seconds_at_stake)
    """The work that a kill may lose, unless one epoch is longer. At 0, each epoch is written before
    it is reported."""
    whole: bool = False
    """With the weights that are not trained, so that it makes a model by itself."""
    upload: Callable[[Path], None] | None = None
    """Called in the background with each file that is written."""

"""The events that a running trial reports: its progress, its epochs and its warnings."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Episode:
    """One round of ACE's search: a choice of inputs, and what it scored."""

    number: int
    mask: dict[str, bool]
    """Whether each input of the BiLSTM is on, by its name."""
    probabilities: dict[str, float]
    """The controller's probability for each input, when it drew the mask."""
    score: float = 0
    """The best dev score of its epochs."""


@dataclass(frozen=True)
class Epoch:
    """One epoch of training, and its score on dev."""

    number: int
    """Counted from 1, through both stages."""
    stage: int
    """1 while the word expert is frozen, else 2."""
    updates: int
    train_loss: float
    dev_f1: float
    episode: Episode | None = None
    """The episode that ends with this epoch, if any."""
    is_early: bool = False
    """It came too soon to be kept, whatever its score, once there is an epoch that did not."""

    @property
    def merit(self) -> tuple[bool, float]:
        """The epoch with the greatest merit gives a trial its weights."""
        return not self.is_early, self.dev_f1


@dataclass(frozen=True)
class Progress:
    """How much of a phase is done, from 0 to 1."""

    phase: str
    """A key of `phase_costs`."""
    share: float
    detail: str = ""


@dataclass(frozen=True)
class History:
    """All epochs so far. Sent at the start and after each epoch."""

    epochs: tuple[Epoch, ...]
    left: int
    """The epochs that the latest stage is expected to run still. 0 once it has ended."""
    kept: int = 0
    """How many of them a checkpoint holds. A trial that is killed does the others again."""


@dataclass(frozen=True)
class Notice:
    """A warning for the user."""

    text: str


Event = Progress | History | Notice
Listener = Callable[[Event], None]

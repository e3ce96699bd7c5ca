"""The events that a running trial reports: its progress, its epochs and its warnings."""

from collections.abc import Callable
from dataclasses import dataclass


@dataclass(frozen=True)
class Episode:
    """One round of a search among the BiLSTM's inputs: a choice of them, and what it scored."""

    number: int
    mask: dict[str, bool]
    """Whether each input of the BiLSTM is on, by its name."""
    probabilities: dict[str, float]
    """The controller's probability for each input at the time that it drew the mask."""
    score: float = 0
    """The best dev score of its epochs."""


@dataclass(frozen=True)
class Epoch:
    """One epoch of training, and its score on dev."""

    number: int
    """The epoch's number, counted from 1 across all stages."""
    stage: int
    """The paper's training stage: 1 while the word expert is frozen, and 2 afterwards."""
    updates: int
    train_loss: float
    dev_f1: float
    episode: Episode | None = None
    """The episode that ends with this epoch, if any."""
    is_early: bool = False
    """Whether it is too early to keep. Any epoch that is not early outranks it."""

    @property
    def rank(self) -> tuple[bool, float]:
        """The sort key for epochs. A trial keeps the weights of the epoch with the greatest."""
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
    """The epochs so far. This event is sent at the start and after each epoch."""

    epochs: tuple[Epoch, ...]
    left: int
    """The number of epochs that the current stage is still expected to run, or 0 at its end."""
    kept: int = 0
    """The number of epochs saved in a checkpoint. A killed trial repeats the rest."""


@dataclass(frozen=True)
class Notice:
    """A warning for the user."""

    text: str


Event = Progress | History | Notice
Listener = Callable[[Event], None]

"""The stored state of one search, from which it continues and its tables and plots are made."""

from typing import Any, Literal

from pydantic import BaseModel

from gemnet.config.space import Space, Value
from gemnet.core.documents import Versioned
from gemnet.tracking.manifest import Entry

ATTACHMENT_PREFIX = "search-"


class Attempt(BaseModel, frozen=True):
    """One config that a search drew, and how far its trial came."""

    values: dict[str, Value]
    trial_key: str
    state: Literal["unfinished", "finished", "pruned", "failed"] = "unfinished"
    curve: tuple[float, ...] = ()
    """The best dev F1 so far, after each epoch with nothing frozen."""
    epochs: int = 0
    epochs_left: int = 0


class Candidate(BaseModel, frozen=True):
    """A config that was run again with every seed."""

    number: int | None
    """Its attempt's number, from 1. None is the config that the search started from."""
    evaluation_keys: list[str]
    values: dict[str, Value]
    config: dict[str, Any]
    """Its settings, as a config file holds them."""


class Search(Versioned, frozen=True):
    """A search's ranges, its attempts, and the best configs that were confirmed."""

    key: str
    start: Entry
    preset: str
    space: Space
    attempts: tuple[Attempt, ...] = ()
    candidates: tuple[Candidate, ...] = ()
    """The configs of the most thorough confirmation that has ended, the best on dev first."""
    effort: tuple[int, int, int] = (0, 0, 0)
    """That confirmation's numbers of attempts, seeds and top configs."""
    revision: int = 0

    @property
    def progress(self) -> tuple[int, int]:
        """How far it has come. Of several stored copies, the furthest is the latest."""
        return len(self.attempts), self.revision

    @property
    def share_pruned(self) -> float:
        """The share of the allowed epochs that pruning saved. Early stopping might have, too."""
        saved = sum(attempt.epochs_left for attempt in self.attempts if attempt.state == "pruned")
        return saved / max(1, saved + sum(attempt.epochs for attempt in self.attempts))

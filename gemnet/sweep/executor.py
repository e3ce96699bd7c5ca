"""What an executor is given, and the one form in which a trial ends."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from traceback import format_exception
from typing import Literal

from gemnet.core.errors import InputError, ServiceError, TrainingError, first_line, lack_of_disk
from gemnet.core.storage import Storage
from gemnet.inputs.prepared import Prepared
from gemnet.sweep.budget import Budget
from gemnet.sweep.progress import Display
from gemnet.sweep.trial import Trial
from gemnet.training.events import Epoch, Event, History
from gemnet.training.outcome import best_of, resumption
from gemnet.training.saving import Saving

_NO_MEMORY = ("can't allocate", "CUDA error: out of memory", "_STATUS_ALLOC_FAILED")
"""As the CPU's allocator, CUDA itself, and cuBLAS or cuDNN say it."""


@dataclass(frozen=True)
class Task:
    """All that a worker needs for one trial."""

    trial: Prepared
    storage: Storage
    place: str
    """The trial's folder in the storage."""
    saving: Saving = field(default_factory=Saving)


@dataclass(frozen=True)
class Outcome:
    """How a trial ended."""

    error: str = ""
    """Empty when the trial has finished."""
    cause: Literal["config", "input", "memory", "disk", "passing", "code"] | None = None
    """`passing` is worth a retry, and `memory` one with more of a GPU. Only `config` would also
    fail on another day or machine."""
    traceback: str = ""


def outcome_of(error: Exception) -> Outcome:
    """Its message for the user, and its cause, which decides on a retry."""
    if isinstance(error, TrainingError | InputError):
        return Outcome(str(error), "config" if isinstance(error, TrainingError) else "input")
    if message := shortage(error):
        return Outcome(message, "disk" if lack_of_disk(error) else "memory")
    if isinstance(error, ServiceError):
        return Outcome(str(error), "passing")
    # After a GPU's error, its process is of no more use, but a new one may be.
    is_passing = isinstance(error, ConnectionError | TimeoutError) or _is(error, "AcceleratorError")
    message = f"it raised {type(error).__name__}: {first_line(error).rstrip('.')}."
    return Outcome(message, "passing" if is_passing else "code", "".join(format_exception(error)))


def shortage(error: Exception) -> str:
    """The message for a lack of memory or disk. Empty for any other error."""
    is_named = any(words in str(error) for words in _NO_MEMORY)
    if is_named or _is(error, "MemoryError", "OutOfMemoryError"):
        return (
            f"out of memory ({first_line(error)}). Lower train.batch_size, or run fewer trials at "
            "once with a higher --cpus-per-trial or --gpus-per-trial."
        )
    return lack_of_disk(error)


def _is(error: Exception, *names: str) -> bool:
    """By name, since importing torch may be what failed."""
    return any(kind.__name__ in names for kind in type(error).__mro__)


class Executor(ABC):
    """Runs jobs: on Ray Tune, or in this process."""

    shares_disk = True
    """Whether trials read this process's cache, and not copies of it."""

    def start(self) -> None:  # noqa: B027
        """Refuse now what could not run."""

    @abstractmethod
    def run(self, jobs: Iterator["Job"], display: Display) -> None:
        """A job is drawn only when there is room for it, so it may depend on those that have ended.

        Each hears its trial's events until it asks to stop, or else ends with one `Outcome`.
        """


class Job:
    """The driver's side of one trial. It keeps the display up to date."""

    def __init__(
        self, trial: Trial, task: Callable[[], Task], display: Display, budget: Budget | None = None
    ) -> None:
        self.trial, self.task, self.display, self._budget = trial, task, display, budget
        self.outcome: Outcome | None = None
        self.epochs: tuple[Epoch, ...] | None = None
        """None until a worker has told of them, and for a trial that only scores stored weights."""

    @property
    def is_overdue(self) -> bool:
        """The executor then stops all jobs, with no `Outcome`. Their checkpoints stay."""
        return bool(self._budget and self._budget.is_spent)

    def hear(self, event: Event) -> bool:
        """Whether to go on."""
        self.display.hear(self.trial.key, event)
        if isinstance(event, History):
            if self.epochs is None and event.epochs:
                self.display.say(f"{self.trial.entry.name}: {resumption(event.epochs)}")
            self.epochs = event.epochs
        return True

    def retrying(self, reason: str) -> None:
        """Tell the user why the trial starts again."""
        self.display.say(f"{self.trial.entry.name}: {reason}. It goes on from its checkpoint.")

    def end(self, outcome: Outcome) -> None:
        self.outcome = outcome
        verdict = f"failed: {outcome.error}" if outcome.error else f"finished{self.best}"
        self.display.end(self.trial.key, verdict)

    @property
    def best(self) -> str:
        """The best dev F1 so far, as the end of a message. Empty before the first epoch."""
        return f", dev F1 {best_of(self.epochs).dev_f1:.1f}" if self.epochs else ""


def place_of(trial: Trial) -> str:
    """The trial's folder in the storage."""
    return f"trials/{trial.key}"

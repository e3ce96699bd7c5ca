"""The driver's side of one running trial."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Protocol

from gemnet.sweep.ledger import Ledger
from gemnet.sweep.progress import Display
from gemnet.sweep.trial import Trial
from gemnet.training.events import Epoch, Event, History
from gemnet.training.outcome import best_of, resumption

if TYPE_CHECKING:
    from gemnet.sweep.worker import Ended, Order


class Judge(Protocol):
    """Whoever chose a trial, and may stop it early."""

    def prunes(self, trial: Trial, history: History) -> bool: ...

    def finished(self, trial: Trial, epochs: tuple[Epoch, ...]) -> None: ...

    def failed(self, trial: Trial, *, is_lasting: bool) -> None: ...


@dataclass
class TrialJob:
    trial: Trial
    cost: float
    order: Callable[[], "Order"]
    ledger: Ledger
    display: Display
    judge: Judge | None = None
    state: str = "waiting"
    epochs: tuple[Epoch, ...] | None = None
    """None until a worker has told of them, and for a trial that only scores stored weights."""

    def hear(self, event: Event) -> bool:
        self.display.hear(self.trial.key, event)
        self.state = "running"
        if not isinstance(event, History):
            return True
        if self.epochs is None and event.epochs:
            self.display.say(f"{self.trial.entry.name}: {resumption(event.epochs)}")
        self.epochs = event.epochs
        if self.judge and self.judge.prunes(self.trial, event):
            self._stop("pruned", f"pruned after epoch {len(event.epochs)}{self._best}")
            return False
        self.ledger.running(self.trial, event.epochs)
        return True

    def retrying(self, reason: str) -> None:
        self.display.say(f"{self.trial.entry.name}: {reason}. It goes on from its last epoch.")

    def end(self, ended: "Ended") -> None:
        if ended.error:
            self.give_up(ended.error)
            if self.judge:
                self.judge.failed(self.trial, is_lasting=ended.is_lasting)
            return
        self.state = "finished"
        self.ledger.finished(self.trial)
        self.display.end(self.trial.key, f"finished{self._best}")
        if self.judge:
            self.judge.finished(self.trial, self.epochs or self.ledger.epochs_of(self.trial))

    def give_up(self, error: str) -> None:
        self._stop("failed", f"failed: {error}", error)

    def interrupt(self) -> None:
        if self.state == "running":
            self.state = "interrupted"
            self.ledger.stopped(self.trial, self.epochs, "interrupted")

    @property
    def _best(self) -> str:
        return f", dev F1 {best_of(self.epochs).dev_f1:.1f}" if self.epochs else ""

    def _stop(self, state: str, verdict: str, error: str = "") -> None:
        self.state = state
        self.ledger.stopped(self.trial, self.epochs, state, error)
        self.display.end(self.trial.key, verdict)

"""A sweep's job: it is recorded in MLflow, and a search may prune it."""

from collections.abc import Callable
from dataclasses import replace
from typing import Protocol

from gemnet.sweep.budget import Budget
from gemnet.sweep.executor import Job, Outcome, Task
from gemnet.sweep.progress import Display
from gemnet.sweep.state import RunState
from gemnet.sweep.trial import Trial
from gemnet.tracking.recorder import TRACEBACK
from gemnet.training.events import Epoch, Event, History


class Pruner(Protocol):
    """Whoever chose a trial, and may stop it early."""

    def prunes(self, trial: Trial, history: History) -> bool:
        """Whether to stop the trial now. If so, the pruner hears no more of it."""

    def finished(self, trial: Trial, epochs: tuple[Epoch, ...]) -> None: ...

    def failed(self, trial: Trial, *, is_lasting: bool) -> None:
        """It `is_lasting` if the same config would fail again."""


class RecordedJob(Job):
    def __init__(
        self,
        trial: Trial,
        task: Callable[[], Task],
        display: Display,
        runs: RunState,
        pruner: Pruner | None,
        cost: float,
        budget: Budget,
    ) -> None:
        super().__init__(trial, task, display, budget)
        self._runs, self._pruner, self.cost, self.state = runs, pruner, cost, "waiting"
        self._kept: tuple[Epoch, ...] | None = None

    def hear(self, event: Event) -> bool:
        super().hear(event)
        self.state = "running"
        if not isinstance(event, History):
            return True
        if self._pruner and self._pruner.prunes(self.trial, event):
            self._stop("pruned")
            self.display.end(self.trial.key, f"pruned after epoch {len(event.epochs)}{self.best}")
            return False
        self._kept = event.epochs[: event.kept]  # MLflow cannot take back the points of a curve.
        self._runs.running(self.trial, self._kept)
        return True

    def end(self, outcome: Outcome) -> None:
        if outcome.traceback:
            where = f" The traceback is the file {TRACEBACK} of its MLflow run."
            outcome = replace(outcome, error=outcome.error + where)
        super().end(outcome)
        if outcome.error:
            self._stop("failed", outcome)
            if self._pruner:
                self._pruner.failed(self.trial, is_lasting=outcome.cause == "config")
            return
        self.state = "finished"
        self._runs.finished(self.trial)
        if self._pruner:
            self._pruner.finished(self.trial, self.epochs or self._runs.epochs_of(self.trial))

    def interrupt(self) -> None:
        """Record it as interrupted, if it was running."""
        if self.state == "running":
            self._stop("interrupted")

    def _stop(self, state: str, outcome: Outcome | None = None) -> None:
        self.state = state
        epochs = self._kept if state == "interrupted" else self.epochs
        self._runs.stopped(self.trial, epochs, state, outcome)

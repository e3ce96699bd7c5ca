"""One search in progress: it draws trials, prunes them, and stores every decision."""

import threading
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from gemnet.config.space import Value
from gemnet.core.files import replacing
from gemnet.sweep.sampling import curve_of, propose, should_prune
from gemnet.sweep.sweep import Sweep
from gemnet.sweep.trial import Trial
from gemnet.tracking.search import ATTACHMENT_PREFIX, Attempt, Search
from gemnet.training.events import Epoch, History


class Searcher:
    """Draws one search's trials with Optuna, and is their `Pruner`."""

    def __init__(
        self,
        search: Search,
        budget: int,
        path: Path,
        make_trial: Callable[[dict[str, Value]], Trial],
    ) -> None:
        """`path` keeps the state while MLflow cannot be reached."""
        self.search, self._budget, self._path, self._make_trial = search, budget, path, make_trial
        self._lock = threading.RLock()  # Trials are drawn in one thread, and end in another.
        self.trials = [self._trial(n, a.values) for n, a in enumerate(search.attempts, start=1)]

    @property
    def counted(self) -> tuple[Attempt, ...]:
        """Attempts past the budget, from an earlier and larger one, play no part."""
        return self.search.attempts[: self._budget]

    @property
    def missing(self) -> int:
        """How many attempts of the budget have yet to end."""
        return self._budget - sum(attempt.state != "unfinished" for attempt in self.counted)

    def draw(self, sweep: Sweep) -> Iterator[Trial]:
        """The trials that an earlier command left unfinished, then new ones."""
        self._sweep = sweep
        self.save(sweep)
        for trial, attempt in zip(list(self.trials), self.counted, strict=False):
            if attempt.state == "unfinished":
                yield trial
            else:
                sweep.recall(trial, attempt.state)
        while len(self.trials) < self._budget:
            if (values := propose(self.search.attempts, self.search.space)) is None:
                return
            self.trials.append(self._trial(len(self.trials) + 1, values))
            attempt = Attempt(values=values, trial_key=self.trials[-1].key)
            with self._lock:
                self.save(sweep, attempts=(*self.search.attempts, attempt))
            yield self.trials[-1]

    def prunes(self, trial: Trial, history: History) -> bool:
        attempt = self._attempt(trial, history.epochs, epochs_left=history.left)
        if not should_prune(attempt, self.counted, self.search.space):
            return False
        self._end(attempt, "pruned")
        return True

    def finished(self, trial: Trial, epochs: tuple[Epoch, ...]) -> None:
        self._end(self._attempt(trial, epochs), "finished")

    def failed(self, trial: Trial, *, is_lasting: bool) -> None:
        """Otherwise the machine was at fault, and the next command tries the same config."""
        if is_lasting:
            self._end(self._attempt(trial, ()), "failed")

    def save(self, sweep: Sweep, **changes: object) -> None:
        """Apply `changes` to the search, and write it to its file and then to MLflow."""
        with self._lock:
            changes["revision"] = self.search.revision + 1
            self.search = search = self.search.model_copy(update=changes)
            self._path.parent.mkdir(exist_ok=True)
            with replacing(self._path) as aside:
                search.write(aside)
            name = ATTACHMENT_PREFIX + search.key
            sweep.runs.writer.write(name, partial(sweep.recorder.attach, name, search))

    def _trial(self, number: int, values: dict[str, Value]) -> Trial:
        return replace(self._make_trial(values), note=f"search {number}")

    def _attempt(self, trial: Trial, epochs: tuple[Epoch, ...], epochs_left: int = 0) -> Attempt:
        attempt = next(a for a in self.search.attempts if a.trial_key == trial.key)
        changes = {"curve": curve_of(epochs), "epochs": len(epochs), "epochs_left": epochs_left}
        return attempt.model_copy(update=changes)

    def _end(self, attempt: Attempt, state: str) -> None:
        ended = attempt.model_copy(update={"state": state})
        with self._lock:
            attempts = [
                ended if a.trial_key == ended.trial_key else a for a in self.search.attempts
            ]
            self.save(self._sweep, attempts=tuple(attempts))

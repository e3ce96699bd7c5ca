"""A search in progress: Optuna draws its trials and prunes them, and every decision is stored."""

import math
import threading
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate
from pathlib import Path

from optuna.exceptions import ExperimentalWarning
from optuna.pruners import MedianPruner
from optuna.samplers import BaseSampler, RandomSampler, TPESampler

from gemnet.config.space import Range, Space, Value
from gemnet.core.files import replacing
from gemnet.sweep.sweep import Sweep
from gemnet.sweep.trial import Trial
from gemnet.tracking.replay import as_study, as_trial, distributions_of
from gemnet.tracking.search import ATTACHMENT_PREFIX, Attempt, Search
from gemnet.training.events import Epoch, History

RANDOM_ATTEMPTS = 8
FINISHED_BEFORE_PRUNING = 3
SHARE_BEFORE_PRUNING = 0.2
"""The share of a trial's epochs in which its score says more of the warm-up than of the config."""
REDRAWS = 200


class Searcher:
    """Draws one search's trials with Optuna, and is their `Pruner`."""

    def __init__(
        self,
        search: Search,
        budget: int,
        path: Path,
        make_trial: Callable[[dict[str, Value]], Trial],
    ) -> None:
        """Continue `search` up to `budget` attempts. `path` keeps it while MLflow is away."""
        self.search, self._budget, self._path, self._make_trial = search, budget, path, make_trial
        self._lock = threading.RLock()  # Trials are drawn in one thread, and end in another.
        self.trials = [self._trial(n, a.values) for n, a in enumerate(search.attempts, start=1)]

    @property
    def counted(self) -> tuple[Attempt, ...]:
        """The attempts within the budget. An earlier command may have had a larger one."""
        return self.search.attempts[: self._budget]

    @property
    def missing(self) -> int:
        """How many attempts of the budget have yet to end."""
        return self._budget - sum(attempt.state != "unfinished" for attempt in self.counted)

    def draw(self, sweep: Sweep) -> Iterator[Trial]:
        """Yield the trials that an earlier command left unfinished, and then new ones."""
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

    def should_prune(self, trial: Trial, history: History) -> bool:
        attempt = self._attempt(trial, history.epochs, history.left)
        return should_prune(attempt, self.counted, self.search.space)

    def on_end(self, trial: Trial, state: str, history: History) -> None:
        ended = self._attempt(trial, history.epochs, history.left)
        ended = ended.model_copy(update={"state": state})
        with self._lock:
            attempts = [ended if a.trial_key == trial.key else a for a in self.search.attempts]
            self.save(self._sweep, attempts=tuple(attempts))

    def save(self, sweep: Sweep, **changes: object) -> None:
        """Apply `changes` to the search, and write it to its file and then to MLflow."""
        with self._lock:
            changes["revision"] = self.search.revision + 1
            self.search = search = self.search.model_copy(update=changes)
            self._path.parent.mkdir(exist_ok=True)
            with replacing(self._path) as aside:
                search.write(aside)
            sweep.attach(ATTACHMENT_PREFIX + search.key, search)

    def _trial(self, number: int, values: dict[str, Value]) -> Trial:
        return replace(self._make_trial(values), note=f"search {number}")

    def _attempt(self, trial: Trial, epochs: tuple[Epoch, ...], epochs_left: int) -> Attempt:
        attempt = next(a for a in self.search.attempts if a.trial_key == trial.key)
        changes = {"curve": curve_of(epochs), "epochs": len(epochs), "epochs_left": epochs_left}
        return attempt.model_copy(update=changes)


def propose(attempts: Sequence[Attempt], space: Space) -> dict[str, Value] | None:
    """Draw values that no attempt has had. Return None if the space seems to hold no more."""
    with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
        guided = TPESampler(
            seed=len(attempts), n_startup_trials=RANDOM_ATTEMPTS, constant_liar=True
        )
    tried = [attempt.values for attempt in attempts]
    samplers: list[tuple[BaseSampler, int]] = [(guided, 1), (RandomSampler(len(attempts)), REDRAWS)]
    for sampler, draws in samplers:
        study = as_study(attempts, space, sampler)
        for _ in range(draws):
            drawn = study.ask(distributions_of(space)).params
            values = {name: _rounded(drawn[name], space[name]) for name in space}
            if values not in tried:
                return values
    return None


def curve_of(epochs: Sequence[Epoch]) -> tuple[float, ...]:
    """Return the best dev F1 so far at each unfrozen epoch, where trials are compared."""
    best = accumulate((epoch.dev_f1 for epoch in epochs), max)
    return tuple(f1 for epoch, f1 in zip(epochs, best, strict=True) if epoch.stage == 2)


def should_prune(attempt: Attempt, attempts: Sequence[Attempt], space: Space) -> bool:
    """Say whether it is below the finished attempts' median after as many unfrozen epochs."""
    steps = len(attempt.curve)
    if not steps or not attempt.epochs_left:
        return False
    warmup = math.ceil(SHARE_BEFORE_PRUNING * (steps + attempt.epochs_left))
    finished = [other for other in attempts if other.state == "finished"]
    pruner = MedianPruner(FINISHED_BEFORE_PRUNING, n_warmup_steps=warmup)
    return pruner.prune(as_study(finished, space, steps=steps), as_trial(attempt, space))


def _rounded(value: Value, values: Range | list[Value]) -> Value:
    """Round to three digits, which keeps a config readable and is finer than dev can tell."""
    if isinstance(values, list) or not isinstance(value, float):
        return value
    return min(max(float(f"{value:.3g}"), values.low), values.high)

"""Ray Tune, told what to run next and telling what happens."""

import logging
import os
import signal
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.logger import JsonLoggerCallback

from gemnet.sweep.cluster import Cluster
from gemnet.sweep.executor import Job, Outcome, Task
from gemnet.sweep.trainable import make_trainable
from gemnet.sweep.worker import EVENT, SweepOwner, post_task, withdraw_task
from gemnet.training.events import Event, History

ATTEMPTS_WITHOUT_PROGRESS = 4
MAX_ATTEMPTS = 100
RECOUNT_SLOTS_SECONDS = 5

_DIED = "its worker died (it was killed, ran out of memory or lost its node)"
_TUNE_SETTINGS = {
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",  # The one at the end is enough.
    "TUNE_MAX_PENDING_TRIALS_PG": "200",
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
}


def run_on_tune(
    jobs: Iterator[Job], cluster: Cluster, ship: Callable[[Task], dict[Path, str]], outputs: Path
) -> None:
    """Tune's own files go into a new folder in `outputs`."""
    name = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{uuid.uuid4().hex[:6]}"
    dispatcher = _Dispatcher(jobs, cluster, ship, name)
    bundle = {resource: amount for resource, amount in cluster.request.items() if amount}
    trainable = make_trainable(SweepOwner(name, cluster.worker_home))
    with _tune_settings(), _catching_interrupts(dispatcher.interrupted):
        tune.Tuner(
            tune.with_resources(trainable, tune.PlacementGroupFactory([bundle])),
            tune_config=tune.TuneConfig(
                search_alg=_Searcher(dispatcher),
                num_samples=-1,
                reuse_actors=True,
                trial_name_creator=_trial_id,
                trial_dirname_creator=_trial_id,
            ),
            run_config=tune.RunConfig(
                name=name,
                storage_path=str(outputs.resolve()),
                stop=_Stopper(dispatcher),
                callbacks=[_Failures(dispatcher), _EpochLogger()],
                failure_config=tune.FailureConfig(max_failures=MAX_ATTEMPTS),
                verbose=0,
            ),
        ).fit()
    if dispatcher.error:
        raise dispatcher.error
    if dispatcher.interrupted.is_set():
        raise KeyboardInterrupt


@dataclass
class _Attempts:
    job: Job
    epochs: int = 0
    failures: int = 0
    """Since the last new epoch."""
    raised: Outcome | None = None
    """Why this attempt is about to fail. A worker that dies says nothing."""


class _Dispatcher:
    def __init__(
        self,
        jobs: Iterator[Job],
        cluster: Cluster,
        ship: Callable[[Task], dict[Path, str]],
        name: str,
    ) -> None:
        self._jobs, self._cluster, self._ship, self._name = jobs, cluster, ship, name
        self._live: dict[str, _Attempts] = {}
        self._slots, self._counted = 0, -float("inf")
        self.interrupted = threading.Event()
        self.error: Exception | None = None
        """The driver's own. It is raised after the running trials, which are paid for."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Tune pickles its searcher and callbacks, for a restore that the keys make needless."""
        return object, ()

    def suggest(self, trial_id: str) -> dict[str, Any] | str | None:
        if time.monotonic() > self._counted + RECOUNT_SLOTS_SECONDS:
            self._slots, self._counted = self._cluster.slots(), time.monotonic()
        if self.error:
            return tune.search.Searcher.FINISHED
        if len(self._live) >= self._slots:
            return None
        try:
            job = next(self._jobs)
            post_task(self._name + trial_id, task := job.task(), self._ship(task))
        except StopIteration:
            return tune.search.Searcher.FINISHED
        except Exception as error:
            self.error = error
            return tune.search.Searcher.FINISHED
        self._live[trial_id] = _Attempts(job)
        return job.trial.tune_config

    def hear(self, trial_id: str, event: Event | Outcome, *, is_final: bool = False) -> bool:
        """Whether to go on."""
        if (live := self._live.get(trial_id)) is None:
            return False
        if isinstance(event, History) and len(event.epochs) > live.epochs:
            live.epochs, live.failures = len(event.epochs), 0
        if isinstance(event, Outcome) and event.cause == "passing" and not is_final:
            live.raised = event
            return True
        try:
            if isinstance(event, Outcome):
                live.job.end(event)
            elif live.job.hear(event):
                return True
        except Exception as error:
            self.error = error
        del self._live[trial_id]
        withdraw_task(self._name + trial_id)
        return False

    def failed(self, trial_id: str, *, will_retry: bool) -> None:
        """A trial that is given up here is stopped at the first report of its next attempt."""
        if (live := self._live.get(trial_id)) is None:
            return
        outcome, live.raised = live.raised or Outcome(_DIED, "passing"), None
        live.failures += 1
        reason = outcome.error.rstrip(".")
        if will_retry and live.failures < ATTEMPTS_WITHOUT_PROGRESS:
            live.job.retrying(reason)
        else:
            error = f"{reason}, {live.failures} times in a row."
            self.hear(trial_id, replace(outcome, error=error), is_final=True)


class _Searcher(tune.search.Searcher):
    def __init__(self, dispatcher: _Dispatcher) -> None:
        super().__init__()
        self._dispatcher = dispatcher

    def suggest(self, trial_id: str) -> dict[str, Any] | str | None:
        return self._dispatcher.suggest(trial_id)

    def on_trial_complete(self, *_: Any, **__: Any) -> None:
        """The stopper and the callback have heard it already."""


class _Stopper(tune.Stopper):
    def __init__(self, dispatcher: _Dispatcher) -> None:
        self._dispatcher = dispatcher

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return not self._dispatcher.hear(trial_id, result.pop(EVENT))

    def stop_all(self) -> bool:
        return self._dispatcher.interrupted.is_set()


class _Failures(tune.Callback):
    _next_look = 0.0

    def __init__(self, dispatcher: _Dispatcher) -> None:
        self._dispatcher = dispatcher

    def on_step_end(self, trials: list[Any], **_: Any) -> None:
        """Tune calls no hook for a trial that it drops because a reused worker was not ready."""
        if time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + RECOUNT_SLOTS_SECONDS
            self.on_experiment_end(trials)

    def on_experiment_end(self, trials: list[Any], **_: Any) -> None:
        for trial in (trial for trial in trials if trial.status == "ERROR"):
            self._dispatcher.failed(trial.trial_id, will_retry=False)

    def on_trial_recover(self, trial: Any, **_: Any) -> None:
        self._dispatcher.failed(trial.trial_id, will_retry=True)

    def on_trial_error(self, trial: Any, **_: Any) -> None:
        self._dispatcher.failed(trial.trial_id, will_retry=False)


class _EpochLogger(JsonLoggerCallback):
    """Tune's `params.json` and `result.json`, less the reports that only tell of progress."""

    def log_trial_result(self, iteration: int, trial: Any, result: dict[str, Any]) -> None:
        if "dev_f1" in result and not result.get("done"):
            super().log_trial_result(iteration, trial, result)


@contextmanager
def _tune_settings() -> Iterator[None]:
    """Only while it runs: the user's own Tuners may follow in this process."""
    logger, before = logging.getLogger("ray"), {name: os.getenv(name) for name in _TUNE_SETTINGS}
    level = logger.level
    os.environ.update(_TUNE_SETTINGS)
    logger.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        logger.setLevel(level)
        for name in _TUNE_SETTINGS:
            os.environ.pop(name, None)
        os.environ.update({name: value for name, value in before.items() if value is not None})


def _trial_id(trial: Any) -> str:
    return trial.trial_id


@contextmanager
def _catching_interrupts(interrupted: threading.Event) -> Iterator[None]:
    """Raised inside Ray, an interrupt may be swallowed. A second one is raised all the same."""

    def catch(number: int, _: object) -> None:
        interrupted.set()
        signal.signal(number, signal.default_int_handler)

    is_main = threading.current_thread() is threading.main_thread()  # No other gets signals.
    numbers = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, catch) for number in numbers}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

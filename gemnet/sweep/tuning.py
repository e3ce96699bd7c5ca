"""Ray Tune, told what to run next and telling what happens."""

import logging
import os
import signal
import tempfile
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

import ray
from ray import tune

from gemnet.errors import first_line
from gemnet.sweep.cluster import Cluster
from gemnet.sweep.worker import Ended, Order, trainable
from gemnet.training.events import Event, History

ATTEMPTS_WITHOUT_PROGRESS = 4
MAX_ATTEMPTS = 100
RECOUNT_SLOTS_SECONDS = 5

_TUNE_SETTINGS = {
    "RAY_AIR_NEW_OUTPUT": "0",
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_FUNCTION_THREAD_TIMEOUT_S": "60",  # For a pruned trial to clear up before the next.
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",  # Tune's snapshots are never read.
    "TUNE_MAX_PENDING_TRIALS_PG": "200",
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
}


class Job(Protocol):
    def order(self) -> Order: ...

    def hear(self, event: Event) -> bool:
        """Whether to go on."""

    def retrying(self, reason: str) -> None: ...

    def end(self, ended: Ended) -> None: ...


def run_jobs(jobs: Iterator[Job], cluster: Cluster, scratch: Path) -> None:
    """A job is drawn only when there is room for it, so it may depend on those that have ended."""
    os.environ.update(_TUNE_SETTINGS)
    logging.getLogger("ray").setLevel(logging.CRITICAL)
    dispatcher = _Dispatcher(jobs, cluster)
    bundle = {name: amount for name, amount in cluster.request.items() if amount}
    with (
        tempfile.TemporaryDirectory(prefix="scratch-", dir=scratch) as folder,
        _catching_interrupts(dispatcher.interrupted),
    ):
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
                name="gemnet",
                storage_path=folder,
                stop=_Stopper(dispatcher),
                callbacks=[_Failures(dispatcher)],
                failure_config=tune.FailureConfig(max_failures=MAX_ATTEMPTS),
                verbose=0,
            ),
        ).fit()
    if dispatcher.error:
        raise dispatcher.error
    if dispatcher.interrupted.is_set():
        raise KeyboardInterrupt


class _Attempts:
    def __init__(self, job: Job) -> None:
        self.job, self.epochs, self.failures, self.reason = job, 0, 0, ""
        self.order = ray.put(job.order())


class _Dispatcher:
    def __init__(self, jobs: Iterator[Job], cluster: Cluster) -> None:
        self._jobs, self._cluster = jobs, cluster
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
            self._live[trial_id] = _Attempts(next(self._jobs))
        except StopIteration:
            return tune.search.Searcher.FINISHED
        except Exception as error:
            self.error = error
            return tune.search.Searcher.FINISHED
        return {"order": self._live[trial_id].order}

    def hear(self, trial_id: str, event: Event | Ended) -> bool:
        """Whether to go on."""
        if (live := self._live.get(trial_id)) is None:
            return False
        if isinstance(event, History) and len(event.epochs) > live.epochs:
            live.epochs, live.failures = len(event.epochs), 0
        try:
            if isinstance(event, Ended):
                live.job.end(event)
            elif live.job.hear(event):
                return True
        except Exception as error:
            self.error = error
        del self._live[trial_id]
        return False

    def failed(self, trial_id: str, error: Exception | None, *, will_retry: bool) -> None:
        """A trial that is given up here is stopped at the first report of its next attempt."""
        if (live := self._live.get(trial_id)) is None:
            return
        live.failures += 1
        print(error)  # With its traceback, to where Ray prints.
        if will_retry and live.failures < ATTEMPTS_WITHOUT_PROGRESS:
            live.job.retrying(_reason(error))
        else:
            self.hear(trial_id, Ended(f"{_reason(error)}, {live.failures} times in a row."))


def _reason(error: Exception | None) -> str:
    if cause := getattr(error, "cause", None):
        return f"it raised {type(cause).__name__}: {first_line(cause).rstrip('.')}"
    return "its worker died (it was killed, ran out of memory or lost its node)"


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
        return not self._dispatcher.hear(trial_id, result["event"])

    def stop_all(self) -> bool:
        return self._dispatcher.interrupted.is_set()


class _Failures(tune.Callback):
    def __init__(self, dispatcher: _Dispatcher) -> None:
        self._dispatcher = dispatcher

    def on_trial_recover(self, trial: Any, **_: Any) -> None:
        self._dispatcher.failed(trial.trial_id, trial.get_pickled_error(), will_retry=True)

    def on_trial_error(self, trial: Any, **_: Any) -> None:
        self._dispatcher.failed(trial.trial_id, trial.get_pickled_error(), will_retry=False)


def _trial_id(trial: Any) -> str:
    return trial.trial_id


@contextmanager
def _catching_interrupts(interrupted: threading.Event) -> Iterator[None]:
    """Raised inside Ray, an interrupt may be swallowed. A second one is raised all the same."""

    def catch(number: int, _: object) -> None:
        interrupted.set()
        signal.signal(number, signal.default_int_handler)

    before = {number: signal.signal(number, catch) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)

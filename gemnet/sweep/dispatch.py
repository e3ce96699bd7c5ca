"""Ray Tune, told what to run next and telling what happens."""

import logging
import os
import signal
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Any

from ray import tune
from ray.tune.logger import JsonLoggerCallback

from gemnet.core.errors import ServiceError
from gemnet.sweep.allotment import Allotment, Request
from gemnet.sweep.autoscaler import NodeWait
from gemnet.sweep.cluster import Cluster
from gemnet.sweep.executor import Job, Outcome, Task
from gemnet.sweep.feed import Feed
from gemnet.sweep.footprint import Footprint, footprint_of
from gemnet.sweep.progress import Display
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
_SUGGESTED: dict[str, tune.PlacementGroupFactory] = {}
"""By a Tuner's name, the resources of its latest trial. Tune calls a pickled copy of `_resources`,
right after the searcher, so that can hold no more than the name."""


def run_on_tune(
    jobs: Iterator[Job],
    cluster: Cluster,
    ship: Callable[[Task], dict[Path, str]],
    outputs: Path,
    display: Display,
) -> None:
    """Tune's own files go into a new folder in `outputs`."""

    def ready(job: Job) -> _Attempts:
        task = job.task()
        return _Attempts(job, task, ship(task), footprint_of(task.trial))

    name = f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{uuid.uuid4().hex[:6]}"
    dispatcher = _Dispatcher(Feed(map(ready, jobs)), cluster, display, name)
    trainable = make_trainable(SweepOwner(name, cluster.worker_home, cluster.packs))
    with _tune_settings(), _catching_interrupts(dispatcher.interrupted), closing(dispatcher):
        tune.Tuner(
            tune.with_resources(trainable, partial(_resources, name)),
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


def _resources(name: str, config: dict[str, Any]) -> tune.PlacementGroupFactory:
    return _SUGGESTED.pop(name)


@dataclass
class _Attempts:
    job: Job
    task: Task
    inputs: dict[Path, str]
    need: Footprint
    request: Request = field(init=False)
    epochs: int = 0
    failures: int = 0
    """Since the last new epoch."""
    raised: Outcome | None = None
    """Why this attempt is about to fail. A worker that dies says nothing."""


class _Dispatcher:
    def __init__(
        self, feed: Feed[_Attempts], cluster: Cluster, display: Display, name: str
    ) -> None:
        self._feed, self._cluster, self._name = feed, cluster, name
        self._allotment = Allotment(cluster, display.remaining, display.say)
        self._node_wait = NodeWait(display.say)
        self._live: dict[str, _Attempts] = {}
        self._enlarged: list[_Attempts] = []
        """Out of memory. Tune cannot change a trial's resources, so each becomes a new one."""
        self.interrupted = threading.Event()
        self.has_given_up = False
        self.error: Exception | None = None
        """The driver's own. It is raised after the running trials, which are paid for."""

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Tune pickles its searcher and callbacks, for a restore that the keys make needless."""
        return object, ()

    @property
    def must_stop(self) -> bool:
        is_overdue = any(live.job.is_overdue for live in self._live.values())
        return is_overdue or self.interrupted.is_set() or self.has_given_up

    def close(self) -> None:
        self._feed.close()
        for trial_id in self._live:
            withdraw_task(self._name + trial_id)

    def suggest(self, trial_id: str) -> dict[str, Any] | str | None:
        try:
            if not self.error and (live := self._next()):
                post_task(self._name + trial_id, live.task, live.inputs)
                self._live[trial_id], _SUGGESTED[self._name] = live, self._placement(live.request)
                return live.job.trial.tune_config
        except Exception as error:
            self.error = error
        may_return = any(live.request.can_grow for live in self._live.values())
        is_over = self.error or (self._feed.is_spent and not may_return)
        return tune.search.Searcher.FINISHED if is_over else None

    def _next(self) -> _Attempts | None:
        if self._enlarged:
            return self._enlarged.pop(0)
        taken = (live.request for live in self._live.values())
        if self._feed.is_spent or not self._allotment.has_room(taken):
            return None
        if live := self._feed.take(block=not self._live):
            live.request = self._allotment.request(live.need)
        return live

    def _placement(self, request: Request) -> tune.PlacementGroupFactory:
        bundle = {resource: amount for resource, amount in request.resources.items() if amount}
        if selector := self._cluster.nodes.selector:
            return tune.PlacementGroupFactory([bundle], bundle_label_selector=[selector])
        return tune.PlacementGroupFactory([bundle])

    def look_at_nodes(self, *, trials_wait: bool) -> None:
        self._allotment.recount()
        if not trials_wait or (self._allotment.has_node and not self._cluster.growth):
            self._node_wait.end()
            return
        try:
            self._node_wait.check(has_node=self._allotment.has_node)
        except ServiceError as error:
            self.error, self.has_given_up = self.error or error, True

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
                self._end(live, event)
            elif live.job.hear(event):
                return True
        except Exception as error:
            self.error = error
        del self._live[trial_id]
        withdraw_task(self._name + trial_id)
        return False

    def _end(self, live: _Attempts, outcome: Outcome) -> None:
        if outcome.cause != "memory" or not live.request.can_grow:
            live.job.end(outcome)
            return
        before, live.request = live.request, self._allotment.enlarged(live.request, live.need)
        live.job.retrying(f"out of memory with {before.share}, so it gets {live.request.share}")
        self._enlarged.append(live)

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
        return self._dispatcher.must_stop


class _Failures(tune.Callback):
    _next_look = 0.0

    def __init__(self, dispatcher: _Dispatcher) -> None:
        self._dispatcher = dispatcher

    def on_step_end(self, trials: list[Any], **_: Any) -> None:
        """Tune calls no hook for a trial that it drops because a reused worker was not ready."""
        for trial in (trial for trial in trials if trial.status == "ERROR"):
            self._dispatcher.failed(trial.trial_id, will_retry=False)
        if time.monotonic() > self._next_look:
            self._next_look = time.monotonic() + RECOUNT_SLOTS_SECONDS
            self._dispatcher.look_at_nodes(trials_wait=any(t.status == "PENDING" for t in trials))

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

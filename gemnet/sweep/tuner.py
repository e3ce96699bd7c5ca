"""A sweep's Ray Tuner: its searcher, scheduler and callback.

The Tuner runs in a thread for as long as the command has trials. The searcher suggests those that
were submitted, whether they come from a grid, a round of seeds or Optuna. The scheduler gives each
its resources and a warm worker. The callback passes their events to the sweep's `Monitor`.
"""

import logging
import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from operator import attrgetter
from pathlib import Path
from queue import Empty, SimpleQueue
from typing import Any

from ray import tune
from ray.tune.experiment import Trial as TuneTrial
from ray.tune.logger import JsonLoggerCallback
from ray.tune.schedulers import FIFOScheduler

from gemnet.inputs.prepared import Prepared
from gemnet.sweep.failures import Failure
from gemnet.sweep.packing import Allotment, Request
from gemnet.sweep.progress import Monitor
from gemnet.sweep.ray_start import with_variables
from gemnet.sweep.trial import Trial
from gemnet.sweep.worker import ENDED, EVENT, Config, Mailbox, Metrics, metrics_of
from gemnet.training.events import History

ATTEMPTS_WITHOUT_PROGRESS = 4
IDLE_SECONDS = 120
"""How long a worker waits for its next trial. After that, a restart costs little beside the wait,
and the autoscaler may want the node back."""

_DIED = Failure("its worker died (it was killed, ran out of memory or lost its node)", "transient")
_TUNE_SETTINGS = {
    "RAY_AIR_NEW_OUTPUT": "0",
    "RAY_TRAIN_COUNT_PREEMPTION_AS_FAILURE": "1",  # So that Tune retries nothing by itself.
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_GLOBAL_CHECKPOINT_S": "1000000",  # The one at the end is enough.
    "TUNE_MAX_PENDING_TRIALS_PG": "200",
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
}


@dataclass(eq=False)
class Submission:
    """A trial that has not ended. Each attempt at it is a new trial to Tune."""

    trial: Trial
    prepared: Prepared
    inputs: dict[Path, str]
    """Its input folders' names in the storage, if the worker must fetch them."""
    request: Request
    monitor: Monitor
    has_worker: bool = False
    epochs: int = 0
    failures: int = 0
    """The transient failures since its last new epoch."""


class SweepTuner:
    """Runs the submitted trials, and suggests one again after a transient failure."""

    def __init__(
        self, trainable: Callable[[Config], None], mailbox: Mailbox, allotment: Allotment, out: Path
    ) -> None:
        """Start the Tuner. Its own files go into a new folder in `out`."""
        self.mailbox, self.allotment = mailbox, allotment
        self.queue: SimpleQueue[Submission | None] = SimpleQueue()
        self.attempts: dict[str, Submission] = {}
        """The suggested trials that have not ended, by Tune's trial id."""
        self.pruned: set[str] = set()
        self.is_closing = False
        self.error: Exception | None = None
        """An error of the driver's own. The running trials are paid for, so they may finish."""
        self._unended: set[Submission] = set()
        self._changed = threading.Event()
        self._thread = threading.Thread(target=self._fit, args=(trainable, out), daemon=True)
        self._thread.start()

    def __reduce__(self) -> tuple[type, tuple[()]]:
        """Pickle as nothing. Tune saves its searcher for a restore, but sweeps resume by key."""
        return object, ()

    @property
    def requests(self) -> list[Request]:
        """The resources of each trial that has not ended."""
        return [submission.request for submission in self._unended.copy()]

    @property
    def has_waiting_trials(self) -> bool:
        return not all(submission.has_worker for submission in self._unended.copy())

    def submit(self, submission: Submission) -> None:
        self._unended.add(submission)
        self.queue.put(submission)

    def wait(self) -> None:
        """Wait until a trial ends, or for a moment. Raise if the Tuner has crashed."""
        self._changed.wait(0.1)
        self._changed.clear()
        if self.error and not self._thread.is_alive():
            raise self.error

    def close(self) -> None:
        """Stop the running trials and the workers, and wait for Tune to write its files."""
        self.is_closing = True
        self.queue.put(None)
        self._thread.join()

    @contextmanager
    def deferring_errors(self) -> Iterator[None]:
        """Keep an exception in `error` instead of raising it."""
        try:
            yield
        except Exception as error:
            self.error = self.error or error

    def end_attempt(self, trial_id: str, failure: Failure | None) -> None:
        """Suggest the trial again if that may help, or else tell its monitor how it ended."""
        submission = self.attempts.pop(trial_id)
        trial, monitor, request = submission.trial, submission.monitor, submission.request
        if failure and failure.cause == "memory" and request.can_grow:
            submission.request = self.allotment.enlarged(request)
            reason = f"out of memory with {request.share}, so it gets {submission.request.share}"
            self._retry(submission, reason)
            return
        if failure and failure.cause == "transient":
            submission.failures += 1
            reason = failure.message.rstrip(".")
            if submission.failures < ATTEMPTS_WITHOUT_PROGRESS:
                self._retry(submission, reason)
                return
            failure = replace(failure, message=f"{reason}, {submission.failures} times in a row.")
        with self.deferring_errors():
            if failure:
                monitor.on_failed(trial, failure)
            elif trial_id in self.pruned:
                monitor.on_pruned(trial)
            else:
                monitor.on_finished(trial)
        self._unended.remove(submission)
        self._changed.set()

    def _retry(self, submission: Submission, reason: str) -> None:
        submission.monitor.on_retry(submission.trial, reason)
        submission.has_worker = False
        self.submit(submission)

    def _fit(self, trainable: Callable[[Config], None], out: Path) -> None:
        with self.deferring_errors(), _tune_settings():
            tune.Tuner(
                trainable,
                tune_config=tune.TuneConfig(
                    search_alg=_Searcher(self),
                    scheduler=_Scheduler(self),
                    num_samples=-1,
                    reuse_actors=True,
                    trial_name_creator=attrgetter("trial_id"),
                    trial_dirname_creator=attrgetter("trial_id"),
                ),
                run_config=tune.RunConfig(
                    name=f"{time.strftime('%Y-%m-%d_%H-%M-%S')}_{uuid.uuid4().hex[:6]}",
                    storage_path=str(out.resolve()),
                    callbacks=[_Callback(self)],
                    verbose=0,
                ),
            ).fit()


class _Searcher(tune.search.Searcher):
    """Suggests the queued trials in order."""

    def __init__(self, tuner: SweepTuner) -> None:
        super().__init__()
        self._tuner = tuner

    def suggest(self, trial_id: str) -> Config | str | None:
        tuner = self._tuner
        if tuner.is_closing:
            return self.FINISHED
        try:
            # With no trial to wait for, Tune's loop would spin.
            submission = tuner.queue.get(block=not tuner.attempts)
        except Empty:
            return None
        if submission is None:
            return self.FINISHED
        tuner.mailbox.put(
            trial_id, (submission.prepared, submission.trial.place, submission.inputs)
        )
        tuner.attempts[trial_id] = submission
        return submission.trial.tune_config

    def on_trial_complete(self, *_: Any, **__: Any) -> None:
        """Do nothing: the callback records each ending."""


class _Scheduler(FIFOScheduler):
    """Sets each trial's resources, stops the pruned ones, and keeps workers warm.

    Tune keeps only one worker for which it has no trial. So a trial that has ended is left idle,
    holding its worker, and is stopped only when another trial can take that over.
    """

    def __init__(self, tuner: SweepTuner) -> None:
        super().__init__()
        self._tuner = tuner
        self._idle_until: dict[TuneTrial, float] = {}
        self._given_a_worker: set[TuneTrial] = set()

    def on_trial_add(self, tune_controller: Any, trial: TuneTrial) -> None:
        trial.init_local_path()  # Tune cannot list a trial that is stopped before it has a folder.
        request = self._tuner.attempts[trial.trial_id].request
        bundles = [{name: amount for name, amount in request.resources.items() if amount}]
        selector = {"bundle_label_selector": [request.selector]} if request.selector else {}
        trial.update_resources(tune.PlacementGroupFactory(bundles, **selector))

    def on_trial_result(self, tune_controller: Any, trial: TuneTrial, result: Metrics) -> str:
        submission = self._tuner.attempts[trial.trial_id]
        if ENDED in result:
            if result[ENDED] and result[ENDED].cause == "transient":
                return self.CONTINUE  # The worker now raises, and Tune ends its process.
        elif submission.monitor.should_prune(submission.trial, result[EVENT]):
            self._tuner.pruned.add(trial.trial_id)
        else:
            return self.CONTINUE
        self._idle_until[trial] = time.monotonic() + IDLE_SECONDS
        return self.NOOP

    def on_trial_error(self, tune_controller: Any, trial: TuneTrial) -> None:
        """Give up the idle workers, which may have died with the same node."""
        self._idle_until = dict.fromkeys(self._idle_until, 0)

    def choose_trial_to_run(self, tune_controller: Any) -> TuneTrial | None:
        trials = list(tune_controller.get_live_trials())
        if self._tuner.is_closing:
            self._stop(tune_controller, trials)
            return None
        idle = self._idle_until
        self._stop(tune_controller, [trial for trial in idle if idle[trial] < time.monotonic()])
        for trial in trials:
            if idle and trial.status == TuneTrial.PENDING and trial not in self._given_a_worker:
                resources = trial.placement_group_factory
                alike = [other for other in idle if other.placement_group_factory == resources]
                # With other resources it needs a new worker, and the room that the idle ones hold.
                self._stop(tune_controller, alike[:1] or list(idle))
                if alike:
                    self._given_a_worker.add(trial)
                    return trial
        return super().choose_trial_to_run(tune_controller)

    def _stop(self, tune_controller: Any, trials: list[TuneTrial]) -> None:
        for trial in trials:
            self._idle_until.pop(trial, None)
            tune_controller.stop_trial(trial)


class _Callback(JsonLoggerCallback):
    """Passes each report to the trial's monitor, and writes only the epochs to `result.json`."""

    def __init__(self, tuner: SweepTuner) -> None:
        super().__init__()
        self._tuner = tuner

    def on_trial_result(self, trial: TuneTrial, result: Metrics, **info: Any) -> None:
        submission = self._tuner.attempts[trial.trial_id]
        if ENDED in result:
            if epochs := submission.monitor.epochs_of(submission.trial):
                result.update(metrics_of(epochs))  # Tune ranks trials by their last report.
            self._tuner.end_attempt(trial.trial_id, result.pop(ENDED))
            return
        event, submission.has_worker = result.pop(EVENT), True
        if isinstance(event, History) and len(event.epochs) > submission.epochs:
            submission.epochs, submission.failures = len(event.epochs), 0
        with self._tuner.deferring_errors():
            submission.monitor.on_event(submission.trial, event)
        if "dev_f1" in result:
            super().on_trial_result(trial=trial, result=result, **info)
        if trial.trial_id in self._tuner.pruned:
            self._tuner.end_attempt(trial.trial_id, None)

    def on_step_end(self, iteration: int, trials: list[TuneTrial], **_: Any) -> None:
        """Notice dead workers. `on_trial_error` is not called when a reused worker is stuck."""
        for trial in trials:
            if trial.status == TuneTrial.ERROR and trial.trial_id in self._tuner.attempts:
                self._tuner.end_attempt(trial.trial_id, _DIED)


@contextmanager
def _tune_settings() -> Iterator[None]:
    """Configure and silence Tune for the block only, since the user's own Tuners may follow."""
    logger = logging.getLogger("ray")
    level = logger.level
    logger.setLevel(logging.CRITICAL)
    try:
        with with_variables(_TUNE_SETTINGS):
            yield
    finally:
        logger.setLevel(level)

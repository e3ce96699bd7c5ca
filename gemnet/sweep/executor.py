"""The interface for running trials, and its implementation that needs no Ray."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace

from gemnet.core.storage import Storage
from gemnet.inputs.prepared import Prepared
from gemnet.sweep.failures import failure_of
from gemnet.sweep.progress import Monitor
from gemnet.sweep.trial import Trial
from gemnet.training.events import Event, Listener
from gemnet.training.outcome import CHECKPOINT, MODEL, CheckpointPolicy, evaluation_folder

Trials = Iterator[tuple[Trial, Prepared]]
"""The trials to run, each with its prepared inputs."""


class Executor(ABC):
    """Runs trials, on Ray Tune or in this process, and leaves their results in the storage."""

    shares_disk = True
    """Whether trials read this process's cache, and not copies of it."""

    def start(self) -> None:  # noqa: B027
        """Acquire the resources, and fail early if no trial could run."""

    @abstractmethod
    def run(self, trials: Trials, monitor: Monitor, must_stop: Callable[[], bool]) -> None:
        """Run the trials, and tell `monitor` of their events and of how each one ends.

        A trial is drawn only when there is room for it, so it may depend on those that have ended.
        Once `must_stop` is true, the running trials stop with no ending. Their checkpoints stay.
        """


class _Stopped(BaseException):
    """Ends a trial from inside its listener. No handler of `Exception` in training catches it."""


class InProcessExecutor(Executor):
    """Runs one trial after another in this process, with no retries."""

    def __init__(self, storage: Storage, threads: int | None = None) -> None:
        self._storage, self._threads = storage, threads

    def run(self, trials: Trials, monitor: Monitor, must_stop: Callable[[], bool]) -> None:
        while not must_stop() and (drawn := next(trials, None)):
            with monitor.display.showing(), suppress(_Stopped):
                self._run_one(*drawn, monitor, must_stop)

    def _run_one(
        self, trial: Trial, prepared: Prepared, monitor: Monitor, must_stop: Callable[[], bool]
    ) -> None:
        import torch

        def listen(event: Event) -> None:
            monitor.on_event(trial, event)
            if monitor.should_prune(trial, event):
                monitor.on_pruned(trial)
                raise _Stopped
            if must_stop():
                raise _Stopped

        if self._threads:
            torch.set_num_threads(self._threads)
        saving = CheckpointPolicy()
        try:
            run_in_storage(prepared, self._storage, trial.place, listen, saving)
        except Exception as error:
            monitor.on_failed(trial, failure_of(error))
        else:
            monitor.on_finished(trial)


def run_in_storage(
    trial: Prepared, storage: Storage, place: str, listener: Listener, saving: CheckpointPolicy
) -> None:
    """Resume a trial from its folder in the storage, and put its checkpoints and results there."""
    from gemnet.training.trial import run_trial  # Loads torch.

    saving = replace(saving, upload=lambda path: storage.put(path, f"{place}/{CHECKPOINT}"))
    with storage.workspace(place, trial.cache) as folder:
        had_model = storage.has(f"{place}/{MODEL}")
        start_from = MODEL if had_model else CHECKPOINT
        storage.get(f"{place}/{start_from}", folder / start_from)
        run_trial(trial, folder, listener, saving)
        for name in [*([] if had_model else [MODEL]), evaluation_folder(trial.evaluation_key)]:
            storage.put(folder / name, f"{place}/{name}")

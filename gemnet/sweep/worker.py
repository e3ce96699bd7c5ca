"""A sweep's side on a worker: it fetches its task, and reports every event but no checkpoint."""

import logging
import os
import pickle
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import ray
from ray import tune
from ray.experimental import internal_kv

from gemnet.core.errors import InputError
from gemnet.core.keys import digest
from gemnet.core.storage import Storage
from gemnet.sweep.devices import limit_memory
from gemnet.sweep.executor import Outcome, Task, outcome_of
from gemnet.sweep.trainable import Config, Metrics
from gemnet.training.events import Event, Notice, Progress

PROGRESS_SECONDS = 2.0
"""A report waits for the driver, so progress is not sent at each step."""
EVENT = "event"
"""In a report, what the driver listens to."""


def post_task(name: str, task: Task, inputs: dict[Path, str]) -> None:
    """In Ray's own table, so that a trial's config holds only its settings.

    `inputs` has each input folder's name in the storage. It is empty when the disk is shared.
    """
    internal_kv._internal_kv_put(name, pickle.dumps((task, inputs)), namespace="gemnet")


def withdraw_task(name: str) -> None:
    """Remove what `post_task` stored."""
    internal_kv._internal_kv_del(name, namespace="gemnet")


@dataclass
class SweepOwner:
    """A sweep's `Owner`: it reads the posted task, and reports to the driver through Tune."""

    prefix: str
    """With a trial's id, the name of its task."""
    home: str | None
    """The HOME for a worker that was started under another."""
    packs: bool
    """Whether shares of a GPU are chosen. A share that the user gave limits no memory."""
    _next_progress: float = 0
    _last: Metrics = field(default_factory=dict)

    @contextmanager
    def task(self, config: Config) -> Iterator[Task]:
        tune.report({EVENT: Progress("starting", 0)})  # A trial that was given up ends here.
        if self.home:
            os.environ["HOME"] = self.home
        name = self.prefix + tune.get_context().get_trial_id()
        task, inputs = pickle.loads(internal_kv._internal_kv_get(name, namespace="gemnet"))
        logger, handler = logging.getLogger("gemnet"), _AsNotices(logging.WARNING)
        logger.addHandler(handler)
        try:
            share = tune.get_context().get_trial_resources().required_resources.get("GPU", 0)
            if self.packs and share < 1:
                limit_memory(share)
            if inputs:
                trial = task.trial.moved(lambda folder: _fetch(task.storage, inputs[folder]))
                task = replace(task, trial=trial)
            yield task
        finally:
            logger.removeHandler(handler)

    def report(self, event: Event, metrics: Metrics) -> None:
        if isinstance(event, Progress):
            if time.monotonic() < self._next_progress:
                return
            self._next_progress = time.monotonic() + PROGRESS_SECONDS
        self._last = metrics or self._last
        tune.report(metrics | {EVENT: event})

    def end(self, error: Exception | None) -> None:
        """What a retry may cure is raised, and Tune retries it in a new process."""
        outcome = outcome_of(error) if error else Outcome()
        if error and outcome.cause == "passing":
            tune.report({EVENT: outcome})
            raise error
        tune.report(self._last | {EVENT: outcome, "done": True})


class _AsNotices(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        tune.report({EVENT: Notice(record.getMessage())})


def _fetch(storage: Storage, name: str) -> Path:
    folder = _node_cache(storage) / Path(name).name
    storage.get(name, folder)
    if not folder.exists():
        raise InputError(
            f"the storage {storage} lacks {name} on node {ray.util.get_node_ip_address()}. "
            "Give --storage a folder that every node mounts, or s3://BUCKET/PREFIX."
        )
    return folder


@cache
def _node_cache(storage: Storage) -> Path:
    """A node's copies of the inputs, which all its trials share."""
    root = Path(tempfile.gettempdir(), f"gemnet-{os.getuid()}")
    root.mkdir(mode=0o700, exist_ok=True)
    if root.stat().st_uid != os.getuid():
        raise InputError(f"{root}: belongs to another user. Set TMPDIR to another folder.")
    return root / digest(str(storage))

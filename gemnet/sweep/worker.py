"""What runs on a Ray worker: the trainable of a sweep, or of a user's own Tuner."""

import gc
import logging
import os
import pickle
import tempfile
import time
import uuid
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from gemnet.core.errors import InputError
from gemnet.core.keys import digest
from gemnet.core.storage import Storage
from gemnet.inputs.prepared import Prepared
from gemnet.sweep.cluster import Cluster, on_node
from gemnet.sweep.executor import run_in_storage
from gemnet.sweep.failures import failure_of
from gemnet.sweep.gpu import claim_device, limit_memory
from gemnet.sweep.plugins import install_plugins, packed_plugins
from gemnet.training.events import Epoch, Event, History, Listener, Notice, Progress
from gemnet.training.outcome import CheckpointPolicy, best_of

Config = dict[str, Any]
"""A Tune config: `arm`, `seed`, `encoder`, and settings by dotted key."""
Metrics = dict[str, Any]
Letter = tuple[Prepared, str, dict[Path, str]]
"""A trial's inputs, its folder in the storage, and the names there of the inputs to fetch."""

EVENT, ENDED = "event", "ended"
"""The keys of a sweep's reports. The last report has ENDED, with a `Failure` or None."""
PROGRESS_SECONDS = 2.0
"""The least time between reports of progress, since each report waits for the driver."""


def make_trainable(
    train: Callable[[Config], None], *, with_all_plugins: bool = True
) -> Callable[[Config], None]:
    """Wrap `train` for Tune: set up the device, the threads and the arms registered by now.

    A user's own Tuner needs all plugins, since it resolves its settings on the worker. A sweep's
    trial needs only that of its own arm.
    """
    plugins = packed_plugins()

    def gemnet(config: Config) -> None:
        # torch and transformers make millions of objects that all live on. At the default
        # threshold of 700, searching them for garbage delays the first step by a second.
        gc.set_threshold(100_000)
        # For a stopped trial to clean up. After Tune's 2 s, the next one in this process is lost.
        os.environ.setdefault("TUNE_FUNCTION_THREAD_TIMEOUT_S", "120")
        claim_device()
        import torch
        from ray import tune

        from gemnet.model.memory import release_memory

        torch.set_num_threads(max(1, int(tune.get_context().get_trial_resources().head_cpus)))
        install_plugins(plugins[n] for n in plugins if with_all_plugins or config["arm"] == n)
        gc.collect()
        gc.freeze()  # The collection after each trial then skips the libraries' objects.
        try:
            train(config)
        finally:  # For the next trial in this process, and for those that share its GPU.
            release_memory()
            torch.cuda.empty_cache()

    return gemnet


def with_metrics(report: Callable[[Event, Metrics], None]) -> Listener:
    """Make a listener that calls `report` with each event, and with metrics after a new epoch."""
    reported: int | None = None  # The first history is of epochs from before this attempt.

    def listen(event: Event) -> None:
        nonlocal reported
        metrics = {}
        if isinstance(event, History):
            if reported is not None and len(event.epochs) > reported:
                metrics = metrics_of(event.epochs)
            reported = len(event.epochs)
        report(event, metrics)

    return listen


def metrics_of(epochs: tuple[Epoch, ...]) -> Metrics:
    """Return what Tune is told after the last of these epochs. `dev_f1` is the best so far."""
    last = epochs[-1]
    return {
        "dev_f1": best_of(epochs).dev_f1,
        "epoch_dev_f1": last.dev_f1,
        "train_loss": last.train_loss,
        "epoch": last.number,
        "stage": last.stage,
    }


class Mailbox:
    """Holds each trial's `Prepared` for its worker, in a small Ray actor on the driver's node.

    Tune hands a trial only its config. That is copied into Tune's files, and must stay a config
    that `gemnet.trainable` takes, so the prepared inputs cannot travel in it.
    """

    def __init__(self) -> None:
        import ray

        class Letters:  # A local class travels by value, so its process imports nothing of ours.
            def __init__(self) -> None:
                self._letters: dict[str, bytes] = {}

            def put(self, trial_id: str, letter: bytes) -> None:
                self._letters[trial_id] = letter

            def take(self, trial_id: str) -> bytes:
                return self._letters.pop(trial_id)

        self.name = f"gemnet-{uuid.uuid4().hex}"
        here = on_node(ray.get_runtime_context().get_node_id())
        letters: Any = ray.remote(Letters)
        self._actor = letters.options(name=self.name, num_cpus=0, label_selector=here).remote()

    def put(self, trial_id: str, letter: Letter) -> None:
        import ray

        ray.get(self._actor.put.remote(trial_id, pickle.dumps(letter)))

    @staticmethod
    def take(name: str, trial_id: str) -> Letter:
        """Return what was `put` for this trial into the mailbox of this name."""
        import ray

        return pickle.loads(ray.get(ray.get_actor(name).take.remote(trial_id)))

    def close(self) -> None:
        import ray

        ray.kill(self._actor)


def sweep_trainable(mailbox: str, storage: Storage, cluster: Cluster) -> Callable[[Config], None]:
    """Make a sweep's trainable. It reports every event, and keeps checkpoints in the storage."""
    from ray import tune

    home, packs, saving = cluster.worker_home, cluster.packs, CheckpointPolicy()

    def train(config: Config) -> None:
        tune.report({EVENT: Progress("starting", 0)})
        if home:
            os.environ["HOME"] = home
        context = tune.get_context()
        prepared, place, inputs = Mailbox.take(mailbox, context.get_trial_id())
        share = context.get_trial_resources().required_resources.get("GPU", 0)
        if packs and share < 1:  # A share that the user gave limits no memory.
            limit_memory(share)
        logger, reporter = logging.getLogger("gemnet"), _Reporter(logging.WARNING)
        logger.addHandler(reporter)
        try:
            if inputs:
                prepared = prepared.moved(lambda folder: _download(storage, inputs[folder]))
            run_in_storage(prepared, storage, place, with_metrics(reporter.report), saving)
        finally:
            logger.removeHandler(reporter)

    trainable = make_trainable(train, with_all_plugins=False)

    def gemnet(config: Config) -> None:
        try:
            trainable(config)
        except Exception as error:
            tune.report({ENDED: (failure := failure_of(error))})
            if failure.cause == "transient":
                raise  # So that the retry gets a new process.
        else:
            tune.report({ENDED: None})

    return gemnet


class _Reporter(logging.Handler):
    """Sends a trial's events to the driver, and its logged warnings as notices."""

    _next_progress = 0.0

    def report(self, event: Event, metrics: Metrics) -> None:
        from ray import tune

        if isinstance(event, Progress):
            if time.monotonic() < self._next_progress:
                return
            self._next_progress = time.monotonic() + PROGRESS_SECONDS
        tune.report(metrics | {EVENT: event})

    def emit(self, record: logging.LogRecord) -> None:
        self.report(Notice(record.getMessage()), {})


def _download(storage: Storage, name: str) -> Path:
    """Copy an input folder from the storage to this node, unless it is there already."""
    import ray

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
    """Return the folder for this node's copies of the inputs, which all its trials share."""
    root = Path(tempfile.gettempdir(), f"gemnet-{os.getuid()}")
    root.mkdir(mode=0o700, exist_ok=True)
    if root.stat().st_uid != os.getuid():
        raise InputError(f"{root}: belongs to another user. Set TMPDIR to another folder.")
    return root / digest(str(storage))

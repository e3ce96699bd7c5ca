"""The Ray Tune trainable: one trial, on whichever node Ray chose, for a sweep or a user's Tuner."""

import gc
import os
from collections.abc import Callable
from contextlib import AbstractContextManager
from copy import copy
from typing import Any, Protocol

from gemnet.sweep.devices import claim_device
from gemnet.sweep.executor import Task
from gemnet.sweep.plugins import install_plugins, packed_plugins
from gemnet.training.events import Epoch, Event, History
from gemnet.training.outcome import best_of

Config = dict[str, Any]
"""`arm`, `seed`, `encoder`, and settings by dotted key."""
Metrics = dict[str, Any]


class Owner(Protocol):
    """Whose trials they are, as a worker knows it. A sweep and a user's Tuner differ only here."""

    def task(self, config: Config) -> AbstractContextManager[Task]:
        """The task that a trial's config stands for. It is done inside the block."""

    def report(self, event: Event, metrics: Metrics) -> None:
        """`metrics` are empty unless the event is the end of an epoch."""

    def end(self, error: Exception | None) -> None:
        """Called once the task is over, with None if it has finished."""


def make_trainable(owner: Owner) -> Callable[[Config], None]:
    """The function for Tune. It carries the arms that are registered by now."""
    plugins = packed_plugins()

    def gemnet(config: Config) -> None:
        # torch and transformers make millions of objects that all live on. At the default
        # threshold of 700, searching them for garbage delays the first step by a second.
        gc.set_threshold(100_000)
        # For a stopped trial to clear up. After Tune's 2 s, the next one in this process is lost.
        os.environ.setdefault("TUNE_FUNCTION_THREAD_TIMEOUT_S", "120")
        _run(config, copy(owner), plugins)

    return gemnet


def _run(config: Config, owner: Owner, plugins: dict[str, bytes]) -> None:
    reported: int | None = None  # The first history is of epochs from before this attempt.

    def listen(event: Event) -> None:
        nonlocal reported
        metrics = {}
        if isinstance(event, History):
            if reported is not None and len(event.epochs) > reported:
                metrics = metrics_of(event.epochs)
            reported = len(event.epochs)
        owner.report(event, metrics)

    try:
        claim_device()
        import torch
        from ray import tune

        from gemnet.sweep.work import clear_up, work

        torch.set_num_threads(max(1, int(tune.get_context().get_trial_resources().head_cpus)))
        install_plugins(plugins[name] for name in plugins if config.get("arm", name) == name)
        try:
            with owner.task(config) as task:
                work(task, listen)
        finally:
            clear_up()
    except Exception as error:
        owner.end(error)
    else:
        owner.end(None)


def metrics_of(epochs: tuple[Epoch, ...]) -> Metrics:
    """`dev_f1` is the best so far, as are the weights that the trial would leave."""
    last = epochs[-1]
    return {
        "dev_f1": best_of(epochs).dev_f1,
        "epoch_dev_f1": last.dev_f1,
        "train_loss": last.train_loss,
        "epoch": last.number,
        "stage": last.stage,
    }

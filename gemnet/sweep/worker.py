"""The Ray Tune trainable: one trial, on whichever node Ray chose."""

import os
import tempfile
import time
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import ray
import torch
from ray import tune

from gemnet.errors import InputError, TrainingError, first_line, lack_of_disk
from gemnet.storage import digest
from gemnet.sweep.shelf import Shelf
from gemnet.training.events import Event, History, Notice, Progress
from gemnet.training.memory import release
from gemnet.training.outcome import CHECKPOINT, MODEL, evaluation_folder
from gemnet.training.prepared import Prepared
from gemnet.training.trial import run_trial

PROGRESS_SECONDS = 2.0
"""A report waits for the driver, so progress is not sent at each step."""


@dataclass(frozen=True)
class Order:
    trial: Prepared
    shelf: Shelf
    place: str
    """The trial's folder on the shelf."""
    inputs: dict[Path, str]
    """Each input folder's name on the shelf. Empty when workers share the driver's disk."""
    threads: int
    home: str | None


@dataclass(frozen=True)
class Ended:
    error: str = ""
    is_lasting: bool = False
    """The config itself fails, so another machine or another day would not help."""


def trainable(config: dict[str, Any]) -> None:
    """Failures that a retry cannot cure are reported. The rest are raised, and Tune retries."""
    tune.report({"event": Progress("starting", 0)})
    order: Order = ray.get(config["order"])
    try:
        _work(order)
        ended = Ended()
    except (TrainingError, InputError) as error:
        ended = Ended(str(error), is_lasting=isinstance(error, TrainingError))
    except Exception as error:
        if not (message := shortage(error)):
            raise
        ended = Ended(message)
    release()  # This process takes the next trial.
    torch.cuda.empty_cache()  # For the trials that share this GPU.
    tune.report({"event": ended, "done": True})


def _work(order: Order) -> None:
    if order.home:
        os.environ["HOME"] = order.home
    torch.set_num_threads(order.threads)
    if ray.get_gpu_ids() and not torch.cuda.is_available():
        notice = (
            f"node {ray.util.get_node_ip_address()} was asked for a GPU, but torch "
            f"{torch.__version__} cannot use it, so trials run on the CPU. Check the driver."
        )
        tune.report({"event": Notice(notice)})
    shelf, trial = order.shelf, order.trial
    if order.inputs:
        trial = trial.moved(lambda folder: _fetch(shelf, order.inputs[folder]))
    results = (MODEL, evaluation_folder(trial.evaluation_key))
    next_progress = 0.0
    is_fetched = True  # The first history tells of the checkpoint that was fetched, or of none.

    def listen(event: Event) -> None:
        nonlocal next_progress, is_fetched
        if isinstance(event, History):
            if not is_fetched:
                shelf.put(folder / CHECKPOINT, f"{order.place}/{CHECKPOINT}")
            is_fetched = False
        elif time.monotonic() < next_progress:
            return
        else:
            next_progress = time.monotonic() + PROGRESS_SECONDS
        tune.report({"event": event})

    with shelf.workspace(order.place, trial.cache) as folder:
        had_model = shelf.has(f"{order.place}/{MODEL}")
        start_from = MODEL if had_model else CHECKPOINT
        shelf.get(f"{order.place}/{start_from}", folder / start_from)
        run_trial(trial, folder, listen)
        for name in results[had_model:]:
            shelf.put(folder / name, f"{order.place}/{name}")


def _fetch(shelf: Shelf, name: str) -> Path:
    folder = _node_cache(shelf) / Path(name).name
    shelf.get(name, folder)
    if not folder.exists():
        raise InputError(
            f"the storage {shelf} lacks {name} on node {ray.util.get_node_ip_address()}. "
            "Give --storage a folder that every node mounts, or s3://BUCKET/PREFIX."
        )
    return folder


@cache
def _node_cache(shelf: Shelf) -> Path:
    """A node's copies of the inputs, which all its trials share."""
    root = Path(tempfile.gettempdir(), f"gemnet-{os.getuid()}")
    root.mkdir(mode=0o700, exist_ok=True)
    if root.stat().st_uid != os.getuid():
        raise InputError(f"{root}: belongs to another user. Set TMPDIR to another folder.")
    return root / digest(str(shelf))


def shortage(error: Exception) -> str:
    """The message for a lack of memory or disk. Empty for any other error."""
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate" in str(error):
        return (
            f"out of memory ({first_line(error)}). Lower train.batch_size, or run fewer trials at "
            "once with a higher --cpus-per-trial or --gpus-per-trial."
        )
    return lack_of_disk(error)

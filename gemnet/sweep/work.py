"""Doing one task, in whichever process."""

import torch

from gemnet.model.memory import release
from gemnet.sweep.executor import Task
from gemnet.training.events import Event, History, Listener
from gemnet.training.outcome import CHECKPOINT, MODEL, evaluation_folder
from gemnet.training.trial import run_trial


def work(task: Task, listener: Listener) -> None:
    """Goes on from what the storage holds, and leaves each checkpoint and the results there."""
    storage, trial = task.storage, task.trial
    is_fetched = True  # The first history tells of the checkpoint that was fetched, or of none.

    def listen(event: Event) -> None:
        nonlocal is_fetched
        if isinstance(event, History):
            if not is_fetched:
                storage.put(folder / CHECKPOINT, f"{task.place}/{CHECKPOINT}")
            is_fetched = False
        listener(event)

    with storage.workspace(task.place, trial.cache) as folder:
        had_model = storage.has(f"{task.place}/{MODEL}")
        start_from = MODEL if had_model else CHECKPOINT
        storage.get(f"{task.place}/{start_from}", folder / start_from)
        run_trial(trial, folder, listen)
        for name in [*([] if had_model else [MODEL]), evaluation_folder(trial.evaluation_key)]:
            storage.put(folder / name, f"{task.place}/{name}")


def clear_up() -> None:
    """For the next trial in this process, and for those that share its GPU."""
    release()
    torch.cuda.empty_cache()

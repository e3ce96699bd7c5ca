"""Doing one task, in whichever process."""

from dataclasses import replace

import torch

from gemnet.model.memory import release
from gemnet.sweep.executor import Task
from gemnet.training.events import Listener
from gemnet.training.outcome import CHECKPOINT, MODEL, evaluation_folder
from gemnet.training.trial import run_trial


def work(task: Task, listener: Listener) -> None:
    """Goes on from what the storage holds, and leaves each checkpoint and the results there."""
    storage, trial = task.storage, task.trial
    saving = replace(
        task.saving, upload=lambda path: storage.put(path, f"{task.place}/{CHECKPOINT}")
    )
    with storage.workspace(task.place, trial.cache) as folder:
        had_model = storage.has(f"{task.place}/{MODEL}")
        start_from = MODEL if had_model else CHECKPOINT
        storage.get(f"{task.place}/{start_from}", folder / start_from)
        run_trial(trial, folder, listener, saving)
        for name in [*([] if had_model else [MODEL]), evaluation_folder(trial.evaluation_key)]:
            storage.put(folder / name, f"{task.place}/{name}")


def clear_up() -> None:
    """For the next trial in this process, and for those that share its GPU."""
    release()
    torch.cuda.empty_cache()

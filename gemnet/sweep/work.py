"""Doing one task, in whichever process."""

from traceback import format_exception

import torch

from gemnet.core.errors import InputError, ServiceError, TrainingError, first_line, lack_of_disk
from gemnet.model.memory import release
from gemnet.sweep.executor import Outcome, Task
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


def outcome_of(error: Exception) -> Outcome:
    """Its message for the user, and its cause, which decides on a retry."""
    if isinstance(error, TrainingError | InputError):
        return Outcome(str(error), "config" if isinstance(error, TrainingError) else "input")
    if message := shortage(error):
        return Outcome(message, "shortage")
    if isinstance(error, ServiceError):
        return Outcome(str(error), "passing")
    # After a GPU's error, its process is of no more use, but a new one may be.
    is_passing = isinstance(error, ConnectionError | TimeoutError | torch.AcceleratorError)
    message = f"it raised {type(error).__name__}: {first_line(error).rstrip('.')}."
    return Outcome(message, "passing" if is_passing else "code", "".join(format_exception(error)))


def shortage(error: Exception) -> str:
    """The message for a lack of memory or disk. Empty for any other error."""
    if isinstance(error, MemoryError | torch.OutOfMemoryError) or "can't allocate" in str(error):
        return (
            f"out of memory ({first_line(error)}). Lower train.batch_size, or run fewer trials at "
            "once with a higher --cpus-per-trial or --gpus-per-trial."
        )
    return lack_of_disk(error)

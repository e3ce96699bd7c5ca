"""Why a trial failed, and whether it is worth a retry."""

from dataclasses import dataclass
from traceback import format_exception
from typing import Literal

from gemnet.core.errors import InputError, ServiceError, TrainingError, first_line, lack_of_disk

_NO_MEMORY = ("can't allocate", "CUDA error: out of memory", "_STATUS_ALLOC_FAILED")
"""How the CPU's allocator, CUDA itself, and cuBLAS or cuDNN report a lack of memory."""


@dataclass(frozen=True)
class Failure:
    """The message and the cause of a failed trial."""

    message: str
    cause: Literal["config", "input", "memory", "disk", "transient", "code"]
    """`transient` is worth a retry, and `memory` a retry with more of a GPU. Only `config` would
    also fail on another day or machine."""
    traceback: str = ""


def failure_of(error: Exception) -> Failure:
    """Turn an exception into a message for the user, and classify its cause."""
    if isinstance(error, TrainingError | InputError):
        return Failure(str(error), "config" if isinstance(error, TrainingError) else "input")
    is_allocation = any(words in str(error) for words in _NO_MEMORY)
    if is_allocation or _is_named(error, "MemoryError", "OutOfMemoryError"):
        return Failure(
            f"out of memory ({first_line(error)}). Lower train.batch_size, or run fewer trials at "
            "once with a higher --cpus-per-trial or --gpus-per-trial.",
            "memory",
        )
    if message := lack_of_disk(error):
        return Failure(message, "disk")
    if isinstance(error, ServiceError):
        return Failure(str(error), "transient")
    # After a GPU error the process is of no more use, but a new one may work.
    is_transient = _is_named(error, "ConnectionError", "TimeoutError", "AcceleratorError")
    message = f"it raised {type(error).__name__}: {first_line(error).rstrip('.')}."
    traceback = "".join(format_exception(error))
    return Failure(message, "transient" if is_transient else "code", traceback)


def _is_named(error: Exception, *names: str) -> bool:
    """Check an exception's class by name, since importing torch may be what failed."""
    return any(kind.__name__ in names for kind in type(error).__mro__)

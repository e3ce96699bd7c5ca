"""Failures that are explained to the user in one message, with no traceback."""

import errno
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """A file or option is wrong. The message gives the place, the value and the remedy."""


class TrainingError(Exception):
    """A trial cannot go on, for a reason that the message states in full."""


class ServiceError(Exception):
    """Ray, the MLflow store or the shared storage failed. Trying again later may work."""


def first_line(error: BaseException) -> str:
    """Return the first line of an error's message, shortened to fit in one of ours."""
    line = str(error).strip().partition("\n")[0] or type(error).__name__
    return line if len(line) <= 300 else f"{line[:297]}..."


def lack_of_disk(error: BaseException) -> str:
    """Return the message for a full disk, or "" for any other error."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        return f"the disk is full ({error.strerror}). Free some space and run the command again."
    return ""


def unknown(what: str, value: str, choices: Iterable[str]) -> str:
    """Say that `value` is not one of `choices`, and which one was probably meant."""
    choices = list(choices)
    close = get_close_matches(value, choices, n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    return f"unknown {what} {value!r}.{guess} Choose from: {', '.join(choices)}."


def excerpt(text: str) -> str:
    """Quote a user's value, cut to fit in a message."""
    return repr(text if len(text) <= 80 else f"{text[:77]}...")

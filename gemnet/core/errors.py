"""Failures that are explained to the user in one message, with no traceback."""

import errno
import os
from collections.abc import Iterable
from difflib import get_close_matches


class InputError(Exception):
    """A file or option is wrong. The message gives the place, the value and the remedy."""


class TrainingError(Exception):
    """A trial cannot go on, for a reason that the message states in full."""


class ServiceError(Exception):
    """Ray, the MLflow store or the shared storage failed. Trying again later may work."""


def first_line(error: BaseException) -> str:
    """What another library's error says, cut to fit in a message."""
    line = str(error).strip().partition("\n")[0] or type(error).__name__
    return line if len(line) <= 300 else f"{line[:297]}..."


def disk_error_code(error: BaseException) -> int | None:
    """Return the error number if the cause is a full disk, a quota or a limit on a file's size.

    `shutil.copytree`, SQLite and the libraries written in Rust give it only in their message.
    """
    if isinstance(error, InputError | TrainingError | ServiceError):
        return None
    text = str(error)
    if "database or disk is full" in text:
        return errno.ENOSPC
    for code in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
        if f"[Errno {code}]" in text or f"(os error {code})" in text:
            return code
    return None


def lack_of_disk(error: BaseException) -> str:
    """The message for a full disk. Empty for any other error."""
    if not (code := disk_error_code(error)):
        return ""
    place = f"{path}: " if (path := getattr(error, "filename", None)) else ""
    return (
        f"{place}the disk is full ({os.strerror(code)}). Free some space and run the command again."
    )


def unknown(what: str, value: str, choices: Iterable[str]) -> str:
    """Say that `value` is not one of `choices`, and which one was probably meant."""
    choices = list(choices)
    close = get_close_matches(value, choices, n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    return f"unknown {what} {value!r}.{guess} Choose from: {', '.join(choices)}."


def excerpt(text: str) -> str:
    """Quote a user's value, cut to fit in a message."""
    return repr(text if len(text) <= 80 else f"{text[:77]}...")

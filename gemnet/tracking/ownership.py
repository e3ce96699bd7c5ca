"""Locking an output folder for one sweep, and closing the runs that a killed sweep left open."""

import os
import socket
import sys
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gemnet.core.errors import InputError
from gemnet.core.keys import digest
from gemnet.tracking.store import OWNER, STATE, Store

_URI_VARIABLE = "GEMNET_TRACKING_URI"


def owner_of(out: Path) -> str:
    """Identify an output folder among those that share a store."""
    return digest(socket.gethostname(), str(out.resolve()))


def holding(out: Path) -> AbstractContextManager[object]:
    """Lock the output folder for one sweep."""
    busy = f"--out {out}: another sweep is running there. Wait for it, or use another folder."
    return locked(out / "sweep.lock", busy, timeout=3)


def locked(file: Path, if_busy: str, timeout: float = 0) -> AbstractContextManager[object]:
    """Take a lock below OUT, or raise with `if_busy`. The system frees it if its holder dies."""
    try:
        return FileLock(file, timeout=timeout).acquire()
    except Timeout:
        raise InputError(if_busy) from None
    except OSError as error:
        raise InputError(
            f"{file.parent}: cannot be written ({error.strerror}). Give another --out."
        ) from None


def close_dead_runs(store: Store, out: Path) -> None:
    """Mark the open runs of `out` as interrupted. The caller must hold the folder's lock."""
    condition = "attributes.status = 'RUNNING'"
    if store.file is None or store.file.parent != out.resolve():
        # A shared store may have live runs of other folders.
        condition += f" and tags.`{OWNER}` = '{owner_of(out)}'"
    for run in (*store.runs("trial", condition), *store.runs("sweep", condition)):
        store.client.set_tag(run.info.run_id, STATE, "interrupted")
        store.client.set_terminated(run.info.run_id, "KILLED")


def close_dead_runs_if_idle(store: Store, out: Path) -> None:
    if (out / "sweep.lock").exists():
        with suppress(Timeout, PermissionError), FileLock(out / "sweep.lock", timeout=0):
            close_dead_runs(store, out)


def closing_command(store: Store, out: Path) -> tuple[list[str], dict[str, str]]:
    """Return a command that does `close_dead_runs_if_idle`, and the variables that it needs.

    The URI may hold a password, and any user of the machine can read a command line.
    """
    return [sys.executable, "-m", __name__, str(out.resolve())], {_URI_VARIABLE: store.uri}


if __name__ == "__main__":
    folder = Path(sys.argv[1])
    close_dead_runs_if_idle(Store(folder, os.environ[_URI_VARIABLE], create=False), folder)

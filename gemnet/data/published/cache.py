"""The folder for downloads, and writing to it safely from several processes."""

import logging
import os
import shutil
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from filelock import FileLock, Timeout

from gemnet.core.errors import InputError, lack_of_disk
from gemnet.core.files import filling, size_in_words

log = logging.getLogger(__name__)

LOG_SECONDS = 10


class DownloadError(Exception):
    """A download failed. The message is a clause, to which the caller adds the remedy."""


def cache_folder() -> Path:
    if chosen := os.environ.get("GEMNET_CACHE"):
        return Path(chosen).expanduser().absolute()
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "gemnet").absolute()


def keep(folder: Path, is_ready: Callable[[], bool], fill: Callable[[Path], None]) -> None:
    """Unless `is_ready`, have `fill` fill a new folder, and then replace `folder` with it."""
    if is_ready():
        return
    aside, old = (folder.with_name(f".{folder.name}.{state}") for state in ("partial", "old"))
    lock = FileLock(folder.with_name(f".{folder.name}.lock"))
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with suppress(Timeout):
            lock.acquire(blocking=False)
    except OSError as error:
        problem = lack_of_disk(error) or f"cannot be written ({error.strerror})."
        raise InputError(f"{folder.parent}: {problem} GEMNET_CACHE moves the cache.") from error
    if not lock.is_locked:
        log.info("Waiting for another process that is fetching %s.", folder.name)
        lock.acquire()
    try:
        if is_ready():
            return
        shutil.rmtree(old, ignore_errors=True)  # A killed process may have left it.
        with suppress(_AlreadyThere), filling(folder, aside):
            fill(aside)
            if is_ready():
                raise _AlreadyThere
            with suppress(FileNotFoundError):
                folder.rename(old)
    finally:
        shutil.rmtree(old, ignore_errors=True)
        lock.release()


class _AlreadyThere(Exception):
    """The user put the files in place during the download, so those are kept."""


def save(chunks: Iterable[bytes], path: Path, size: int | None, name: str) -> None:
    """Write a download to `path`, log its progress, and check its size."""
    log.info("Downloading %s%s.", name, "" if size is None else f" ({size_in_words(size)})")
    logged = time.monotonic()
    with path.open("wb") as file:
        for chunk in chunks:
            file.write(chunk)
            if time.monotonic() > logged + LOG_SECONDS:
                log.info("%s so far.", size_in_words(file.tell()))
                logged = time.monotonic()
    if size is not None and (got := path.stat().st_size) != size:
        raise DownloadError(f"{name} arrived with {got:,} bytes, not {size:,}")

"""Writing to MLflow in the background, so that no trial waits for it or fails with it."""

import logging
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from gemnet.core.errors import ServiceError
from gemnet.tracking.store import Store

log = logging.getLogger(__name__)

RETRY_SECONDS = 30

Write = Callable[[], object]


class BackgroundWriter:
    """Runs writes in order in a thread, and retries those that fail.

    A write replaces any pending one of the same subject, so it must hold the whole state.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._thread = ThreadPoolExecutor(max_workers=1)
        self._unwritten: dict[str, Write] = {}
        self._error: Exception | None = None
        self._retry_at = 0.0

    def write(self, subject: str, task: Write) -> None:
        self._thread.submit(self._add, subject, task)

    def flush(self) -> None:
        """Wait until all is written, or raise why it cannot be."""
        self._thread.submit(self._drain).result()
        if isinstance(self._error, ServiceError):
            raise ServiceError(
                f"{self._error} Finished work is kept: the same command records it and goes on."
            )
        if self._error:
            raise self._error

    def _add(self, subject: str, task: Write) -> None:
        self._unwritten.pop(subject, None)
        self._unwritten[subject] = task
        if time.monotonic() >= self._retry_at:
            self._drain()

    def _drain(self) -> None:
        for subject, task in list(self._unwritten.items()):
            try:
                with self._store.explaining():
                    task()
            except Exception as error:
                if self._error is None:
                    log.warning("%s Training goes on, and this is tried again.", error)
                self._error, self._retry_at = error, time.monotonic() + RETRY_SECONDS
                # To the end, so that it blocks no other.
                self._unwritten[subject] = self._unwritten.pop(subject)
                return
            del self._unwritten[subject]
        self._error, self._retry_at = None, 0.0

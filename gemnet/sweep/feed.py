"""Drawing a job and making its inputs in a thread, since every report waits for Tune's loop."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from typing import Generic, TypeVar

BRIEF_SECONDS = 0.2
"""Most draws are done by then. Tune ends a worker that it has no trial for at once."""

Item = TypeVar("Item")


class Feed(Generic[Item]):
    """Draws one item at a time, and none before it is asked for."""

    def __init__(self, items: Iterator[Item]) -> None:
        self._items, self._thread = items, ThreadPoolExecutor(1, "gemnet-feed")
        self._next: Future[Item | None] | None = None
        self.is_spent = False

    def take(self, *, block: bool) -> Item | None:
        """None while the item is being made, and after the last. Raises what the drawing did."""
        if self._next is None:
            self._next = self._thread.submit(next, self._items, None)
            wait([self._next], BRIEF_SECONDS)
        if not (block or self._next.done()):
            return None
        drawn, self._next = self._next, None
        item = drawn.result()
        self.is_spent = item is None
        return item

    def close(self) -> None:
        """Waits for a draw under way, which writes to the cache and the store."""
        self._thread.shutdown()

"""Giving a running server a new catalogue, when its process gets the signal SIGHUP.

No request can start a reload or name a file, so clients cannot change the catalogue.
"""

import logging
import signal
from collections.abc import Sequence
from queue import SimpleQueue
from threading import Thread

from gemnet.core.errors import InputError
from gemnet.tagger.tagger import Tagger

log = logging.getLogger(__name__)


class Reloader:
    """Reads the files of a catalogue again, in a thread of its own, while requests are answered."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths, self.state = paths, {"done": 0, "last_failed": False}
        """`state` is the outcome of the reloads so far, as `GET /health` gives it."""
        self._signals: SimpleQueue[int] = SimpleQueue()  # Safe to use in a signal's handler.

    def listen(self) -> None:
        """Catch the signal from now on. One that comes before `start` waits for it."""
        if hasattr(signal, "SIGHUP"):  # Windows has none.
            signal.signal(signal.SIGHUP, lambda number, _: self._signals.put(number))

    def start(self, tagger: Tagger) -> None:
        Thread(target=self._serve, args=[tagger], daemon=True).start()

    def _serve(self, tagger: Tagger) -> None:
        while self._signals.get():
            while not self._signals.empty():  # One reading serves all the signals so far.
                self._signals.get()
            self.reload(tagger)

    def reload(self, tagger: Tagger) -> None:
        """Replace the tagger's names. After any error, the tagger keeps its old names."""
        try:
            if not self._paths:
                raise InputError("there is no file to read. Serve with --gazetteer FILE.")
            tagger.set_gazetteer(self._paths)
        except Exception as error:
            self.state = self.state | {"last_failed": True}
            is_bug = not isinstance(error, InputError)
            log.error("Error: the old names stay in use: %s", error, exc_info=is_bug)
        else:
            self.state = {"done": self.state["done"] + 1, "last_failed": False}
            log.info("Reloaded the names from %s.", ", ".join(self._paths))

"""Giving a running server a new catalogue, when its process gets the signal SIGHUP.

No request can start a reload or name a file, so clients cannot change the catalogue.
"""

import logging
import signal
from collections.abc import Sequence
from queue import SimpleQueue
from threading import Thread
from typing import NamedTuple

from gemnet.core.errors import InputError
from gemnet.tagger.tagger import Tagger

log = logging.getLogger(__name__)


class Reloads(NamedTuple):
    """What has come of a server's reloads, as `GET /health` gives it."""

    done: int = 0
    last_failed: bool = False


class Reloader:
    """Reads the files of a catalogue again, in a thread of its own, while requests are answered."""

    def __init__(self, paths: Sequence[str]) -> None:
        self._paths, self.state = paths, Reloads()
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
        """Replace the tagger's names. After any fault, it keeps those that it has."""
        try:
            if not self._paths:
                raise InputError("there is no file to read. Serve with --gazetteer FILE.")
            tagger.set_gazetteer(self._paths)
        except Exception as error:
            self.state = Reloads(self.state.done, last_failed=True)
            is_bug = not isinstance(error, InputError)
            log.error("Error: the old names stay in use: %s", error, exc_info=is_bug)
        else:
            self.state = Reloads(self.state.done + 1)
            log.info("Reloaded the names from %s.", ", ".join(self._paths))

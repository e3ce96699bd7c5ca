"""A limit on a command's wall time."""

import math
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import timedelta

import pandas as pd

from gemnet.core.errors import InputError

CLOSING_SECONDS, CLOSING_SHARE = 5, 0.03
"""Both are kept for stopping the trials and Ray, and for the tables."""
MOST_KEPT = 0.7
_TIME = re.compile(r"((\d+|\d*\.\d+) *[a-z]+ *)+|\d+:\d\d:\d\d")
"""pandas alone would read 1,5h as 15 hours."""


class Budget:
    """With no limit, it is never spent."""

    def __init__(self, limit: str | float | timedelta | None, started: float) -> None:
        """A number is seconds. `started` is by `time.monotonic`."""
        self.is_limited, self._end = limit is not None, math.inf
        if limit is not None:
            seconds = _seconds(limit)
            closing = min(CLOSING_SECONDS + CLOSING_SHARE * seconds, seconds / 2)
            self._end = started + seconds - closing
        self._kept: Callable[[], float] = lambda: 0

    @property
    def is_spent(self) -> bool:
        return self.is_limited and time.monotonic() + self._kept() >= self._end

    @contextmanager
    def keeping(self, seconds: Callable[[], float]) -> Iterator[None]:
        """Inside, it is spent once only that much is left, or MOST_KEPT of what is left now."""
        before, most = self._kept, MOST_KEPT * max(0, self._end - time.monotonic())
        self._kept = lambda: min(seconds(), most)
        try:
            yield
        finally:
            self._kept = before


def _seconds(limit: str | float | timedelta) -> float:
    with suppress(ValueError, OverflowError):
        given = limit.total_seconds() if isinstance(limit, timedelta) else limit
        text = given.strip().lower() if isinstance(given, str) else f"{given}s"
        if _TIME.fullmatch(text) and (seconds := pd.Timedelta(text).total_seconds()) >= 1:
            return seconds
    raise InputError(f"--budget {limit}: give a time with its unit, such as 90s, 30m or 1h30m.")

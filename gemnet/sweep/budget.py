"""Time: the limit on a command's wall time, and a dry run's estimate of what its trials need."""

import math
import re
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import timedelta
from statistics import fmean

import pandas as pd

from gemnet.core.errors import InputError
from gemnet.core.formatting import roughly
from gemnet.tracking.manifest import Entry
from gemnet.tracking.results import Result

CLOSING_SECONDS, CLOSING_SHARE = 5, 0.03
"""The time and the share of a budget that are kept for stopping Ray and writing the tables."""
MOST_KEPT = 0.7
_TIME = re.compile(r"((\d+|\d*\.\d+) *[a-z]+ *)+|\d+:\d\d:\d\d")
"""pandas alone would read 1,5h as 15 hours."""


class Budget:
    """A limit on wall time, as `--budget` gives it. With no limit, it is never spent."""

    def __init__(self, limit: str | float | timedelta | None, started: float) -> None:
        """Read `limit`, where a number is seconds. `started` is a `time.monotonic()`."""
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
        """Keep `seconds()` for work after the block, but at most MOST_KEPT of what is left now."""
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


def time_needed(missing: Sequence[Entry], earlier: Sequence[Result], workers: int) -> str:
    """Say how long these trials will take on `workers` CPU workers, by the earlier runs.

    The sentence is empty if no trial has a comparable earlier run.
    """
    trainings, scorings = defaultdict(list), defaultdict(list)
    trained, on_gpu = set(), False
    for result in earlier:
        if (training := result.training) and (evaluation := result.evaluation):
            trained.add(result.entry.trial_key)
            on_gpu |= training.hardware.get("device") != "cpu"
            pace, sentences = evaluation.sentences_per_second, max(evaluation.sentences.values())
            for kind in _kinds(result.entry):
                trainings[kind].append(training.seconds)
                scorings[kind].append(sentences / pace if pace else 0)
    times = []
    for entry in missing:
        if kind := next((kind for kind in _kinds(entry) if kind in trainings), ()):
            to_train = 0 if entry.trial_key in trained else fmean(trainings[kind])
            times.append(to_train + fmean(scorings[kind]))
            trained.add(entry.trial_key)  # On other test data, it is only scored.
    if not times:
        return ""
    some = f"the {len(times)} with a comparable earlier run"
    which = "they" if len(times) == len(missing) else some
    text = f"By earlier runs, {which} take about {roughly(sum(times))} in all"
    workers = min(len(times), workers)
    if on_gpu or workers < 2:
        return f"{text}."
    return f"{text}, or {roughly(max(sum(times) / workers, *times))} with {workers} at once."


def _kinds(entry: Entry) -> list[tuple[str, ...]]:
    """List what makes a run comparable, nearest first: another seed, files, then settings."""
    model = entry.data, entry.encoder, entry.arm
    return [(entry.config_key,), (*model, entry.config), model]

"""Live progress: the running trials and the time left. A log gets plain lines instead."""

import threading
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from statistics import fmean

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

from gemnet.training.events import Event, History, Notice

LOG_SECONDS = 30
PACE_NEEDS_SECONDS = 5


@dataclass
class _Row:
    name: str
    costs: dict[str, float]
    done: float = 0
    heard_at: float | None = None
    """When `done` was last measured. None where the next measure is no step from it."""
    is_running: bool = False
    detail: str = ""
    best: str = ""

    @property
    def total(self) -> float:
        return sum(self.costs.values())


class Display:
    def __init__(self, console: Console) -> None:
        self._console, self._lock = console, threading.Lock()
        self._rows: dict[str, _Row] = {}
        self._totals: list[float] = []
        self._notices: set[Notice] = set()
        self._ended = self._unplanned = 0
        self._cost = self._seconds = self._first_heard = 0.0
        self._started = self._logged = time.monotonic()

    @contextmanager
    def showing(self) -> Iterator[None]:
        """On a terminal, keep the running trials' bars up to date while the block runs."""
        if not self._console.is_terminal:
            yield
            return
        with Live(
            console=self._console, get_renderable=self._render, refresh_per_second=1, transient=True
        ):
            yield

    def say(self, text: str) -> None:
        self._console.print(Text(text), soft_wrap=True)

    def expect(self, count: int) -> None:
        """Trials whose configs are not chosen yet."""
        self._unplanned = count

    def add(self, key: str, name: str, costs: dict[str, float]) -> None:
        """A trial that is to run, with its `phase_costs`."""
        with self._lock:
            self._rows[key] = _Row(name, costs)
            self._totals.append(self._rows[key].total)

    def hear(self, key: str, event: Event) -> None:
        """Move the trial's bar, and measure the pace from it. A notice is said only once."""
        row, now = self._rows[key], time.monotonic()
        row.is_running, self._first_heard = True, self._first_heard or now
        if isinstance(event, Notice):
            if event not in self._notices:
                self._notices.add(event)
                self.say(f"Warning: {event.text}")
        elif isinstance(event, History):
            if event.epochs:
                row.best = f"dev {max(epoch.dev_f1 for epoch in event.epochs):.1f}"
        elif event.phase in row.costs:
            phases = list(row.costs)
            earlier = sum(row.costs[phase] for phase in phases[: phases.index(event.phase)])
            done = earlier + event.share * row.costs[event.phase]
            if row.heard_at is not None and done >= row.done:
                self._cost += done - row.done
                self._seconds += now - row.heard_at
            row.done, row.heard_at, row.detail = done, now, f"{event.phase} {event.detail}"
        else:
            row.heard_at, row.detail = None, event.phase
        if not self._console.is_terminal and now > self._logged + LOG_SECONDS:
            self._logged = now
            with self._lock:  # Another thread adds rows.
                rows, overall = list(self._rows.values()), self._overall()
            running = [f"{r.name}: {r.detail.strip()}" for r in rows if r.is_running]
            self.say(f"{overall} ({'; '.join(running[:4])})")

    def end(self, key: str, verdict: str) -> None:
        """Drop the trial's bar, and print how it ended."""
        with self._lock:
            row = self._rows.pop(key)
            self._ended += 1
        self.say(f"[{self._ended}/{self._count}] {row.name}: {verdict}")

    def seconds_for(self, keys: Iterable[str | None]) -> float | None:
        """What is left of these trials, at the pace so far. An unknown one counts as an average."""
        if self._seconds < PACE_NEEDS_SECONDS or not self._cost:
            return None
        with self._lock:
            rows, usual = [self._rows.get(key or "") for key in keys], fmean(self._totals)
        left = [row.total - row.done if row else usual for row in rows]
        elapsed = time.monotonic() - self._first_heard  # With all workers, and all their pauses.
        return max(sum(left) * elapsed, max(left, default=0) * self._seconds) / self._cost

    @property
    def remaining(self) -> int:
        """How many trials have yet to end."""
        return len(self._rows) + self._unplanned

    @property
    def _count(self) -> int:
        return self._ended + self.remaining

    def _overall(self) -> str:
        elapsed = _clock(time.monotonic() - self._started)
        text = f"{self._ended}/{self._count} trials ended, {elapsed} elapsed"
        running = sum(row.is_running for row in self._rows.values())
        if not running:
            return f"{text}, waiting for a worker" if self._ended < self._count else text
        if self._seconds < PACE_NEEDS_SECONDS or not self._cost:
            return text
        left = [row.total - row.done for row in self._rows.values()]
        work = max((sum(left) + self._unplanned * fmean(self._totals)) / running, *left)
        return f"{text}, about {_clock(work * self._seconds / self._cost)} left"

    def _render(self) -> RenderableType:
        grid = Table.grid(padding=(0, 2))
        with self._lock:
            for row in [row for row in self._rows.values() if row.is_running][:20]:
                bar = ProgressBar(row.total, row.done, width=16)
                grid.add_row(Text(row.name), bar, Text(row.detail), Text(row.best))
            return Group(grid, Text(self._overall(), style="bold"))


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes}:{seconds:02}"

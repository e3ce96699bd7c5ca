"""Following running trials: `Monitor` receives their events, and `Display` shows them."""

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

from gemnet.sweep.failures import Failure
from gemnet.sweep.trial import Trial
from gemnet.training.events import Epoch, Event, History, Notice
from gemnet.training.outcome import best_of, episodes_of

LOG_SECONDS = 30
PACE_NEEDS_SECONDS = 5


@dataclass
class _Row:
    name: str
    costs: dict[str, float]
    done: float = 0
    measured_at: float | None = None
    """When `done` was last measured. None where the next measure tells nothing of the pace."""
    is_running: bool = False
    detail: str = ""
    best: str = ""

    @property
    def total(self) -> float:
        return sum(self.costs.values())


class Display:
    """Shows a bar for each running trial, and the time left. A log gets plain lines instead."""

    def __init__(self, console: Console) -> None:
        self._console, self._lock = console, threading.Lock()
        self._rows: dict[str, _Row] = {}
        self._totals: list[float] = []
        self._notices: set[Notice] = set()
        self._ended = self._unplanned = 0
        self._cost = self._seconds = self._first_event = 0.0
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
        """Note how many trials are to come beyond those that were added."""
        self._unplanned = count

    def add(self, key: str, name: str, costs: dict[str, float]) -> None:
        """Add a trial that is to run, with its `phase_costs`."""
        with self._lock:
            self._rows[key] = _Row(name, costs)
            self._totals.append(self._rows[key].total)

    def cost_of(self, key: str) -> float:
        return self._rows[key].total

    def on_event(self, key: str, event: Event) -> None:
        """Move the trial's bar, and measure the pace from it. A notice is said only once."""
        row, now = self._rows[key], time.monotonic()
        row.is_running, self._first_event = True, self._first_event or now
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
            if row.measured_at is not None and done >= row.done:
                self._cost += done - row.done
                self._seconds += now - row.measured_at
            row.done, row.measured_at, row.detail = done, now, f"{event.phase} {event.detail}"
        else:
            row.measured_at, row.detail = None, event.phase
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
        """Estimate the time left for these trials. An unknown key counts as an average trial."""
        if self._seconds < PACE_NEEDS_SECONDS or not self._cost:
            return None
        with self._lock:
            rows, usual = [self._rows.get(key or "") for key in keys], fmean(self._totals)
        left = [row.total - row.done if row else usual for row in rows]
        elapsed = time.monotonic() - self._first_event  # With all workers, and all their pauses.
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


class Monitor:
    """Receives what happens to an executor's trials, and shows it. A sweep's also records it."""

    def __init__(self, display: Display) -> None:
        self.display = display
        self.histories: dict[str, History] = {}
        """The latest of each running trial, by key. One that only scores weights has none."""

    def epochs_of(self, trial: Trial) -> tuple[Epoch, ...] | None:
        return history.epochs if (history := self.histories.get(trial.key)) else None

    def should_prune(self, trial: Trial, event: Event) -> bool:
        """Say whether to stop the trial at this event. If so, `on_pruned` follows `on_event`."""
        return False

    def on_event(self, trial: Trial, event: Event) -> None:
        self.display.on_event(trial.key, event)
        if isinstance(event, History):
            if trial.key not in self.histories and event.epochs:
                episodes = len(episodes_of(event.epochs))
                text = f"resumes after epoch {len(event.epochs)}"
                text += f" and episode {episodes}" if episodes else ""
                self.display.say(f"{trial.entry.name}: {text}.")
            self.histories[trial.key] = event

    def on_retry(self, trial: Trial, reason: str) -> None:
        self.display.say(f"{trial.entry.name}: {reason}. It resumes from its checkpoint.")

    def on_finished(self, trial: Trial) -> None:
        self._end(trial, "finished")

    def on_pruned(self, trial: Trial) -> None:
        self._end(trial, f"pruned after epoch {len(self.epochs_of(trial) or ())}")

    def on_failed(self, trial: Trial, failure: Failure) -> None:
        self.histories.pop(trial.key, None)
        self._end(trial, f"failed: {failure.message}")

    def _end(self, trial: Trial, verdict: str) -> None:
        if epochs := self.epochs_of(trial):
            verdict += f", dev F1 {best_of(epochs).dev_f1:.1f}"
        self.histories.pop(trial.key, None)
        self.display.end(trial.key, verdict)


def _clock(seconds: float) -> str:
    minutes, seconds = divmod(round(seconds), 60)
    return f"{minutes // 60} h {minutes % 60} min" if minutes >= 60 else f"{minutes}:{seconds:02}"

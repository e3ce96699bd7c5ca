"""A search's outputs: its best config, and its tables."""

import math
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import optuna
import pandas as pd
import yaml
from rich.console import Console

from gemnet.config.layers import CONFIG_FORMAT, as_typed
from gemnet.config.space import Range, Value, describe
from gemnet.core.files import replacing
from gemnet.report.ablation import summary_row
from gemnet.report.files import file_name
from gemnet.report.record import Record
from gemnet.report.study import StudyView
from gemnet.report.summary import Summary
from gemnet.report.terminal import print_line, print_table, score_cells, units_of
from gemnet.tracking.replay import as_study
from gemnet.tracking.results import Result
from gemnet.tracking.search import Attempt, Candidate, Search

MIN_FINISHED_FOR_IMPORTANCE = 4
TRUSTED_FINISHED, TRUSTED_PER_SETTING = 20, 5
"""Importances are unreliable with fewer finished trials than either of these asks for."""
EDGE = 0.05
"""The share of a range, at each end and on its own scale, that counts as its edge."""


@dataclass(frozen=True)
class SearchReport:
    """A search, and the results of the configs that it confirmed."""

    search: Search
    confirmed: list[tuple[Candidate, Summary]]
    """The confirmed configs, the best on dev first."""

    @classmethod
    def of(cls, search: Search, results: Sequence[Result]) -> "SearchReport":
        by_key = {result.entry.evaluation_key: result for result in results if result.evaluation}
        confirmed = [
            (candidate, Summary([by_key[key] for key in candidate.evaluation_keys]))
            for candidate in search.candidates
            if all(key in by_key for key in candidate.evaluation_keys)
        ]
        return cls(search, confirmed)

    @property
    def has_winner(self) -> bool:
        """Whether a confirmation has ended, and none of its winner's runs has been deleted."""
        return bool(self.confirmed) and self.confirmed[0][0] == self.search.candidates[0]

    def attempts_among(self, results: Sequence[Result]) -> list[Result]:
        keys = {attempt.trial_key for attempt in self.search.attempts}
        return [result for result in results if result.entry.trial_key in keys]

    @property
    def title(self) -> str:
        entry = self.search.start
        return f"{entry.data} {entry.short_encoder} {entry.arm}{' oracle' if entry.oracle else ''}"

    def folder(self, out: Path) -> Path:
        return out / "search" / file_name(self.title, self.search.key)

    @property
    def finished(self) -> list[Attempt]:
        return [attempt for attempt in self.search.attempts if attempt.state == "finished"]

    @cached_property
    def importances(self) -> dict[str, float]:
        """Each setting's fANOVA importance. Empty if too few trials finished, or all tie."""
        finished = self.finished
        if len(finished) < MIN_FINISHED_FOR_IMPORTANCE or len({a.curve[-1] for a in finished}) < 2:
            return {}
        with warnings.catch_warnings(action="ignore"):
            evaluator = optuna.importance.FanovaImportanceEvaluator(seed=0)
            study = as_study(finished, self.search.space)
            return optuna.importance.get_param_importances(study, evaluator=evaluator)

    @property
    def trials_needed(self) -> int:
        """How many trials must finish before the importances can be trusted."""
        return max(TRUSTED_FINISHED, TRUSTED_PER_SETTING * len(self.search.space))

    @property
    def lacks_trials(self) -> bool:
        """Whether it ranks several settings by importance on too few finished trials."""
        return len(self.search.space) > 1 and len(self.finished) < self.trials_needed

    @property
    def edges(self) -> dict[str, str]:
        """The settings whose best value is at an end of their range, each with that end."""
        best = self.search.candidates[0].values if self.search.candidates else {}
        ends = {name: edge_of(best.get(name), values) for name, values in self.search.space.items()}
        return {name: end for name, end in ends.items() if end}

    def doubts(self) -> Iterator[str]:
        """Yield a warning for each reason not to trust the search's result."""
        for name, end in self.edges.items():
            best, values = self.search.candidates[0].values[name], self.search.space[name]
            yield (
                f"The best {name}, {as_typed(best)}, is at or past the {end} end of its range "
                f"({describe(values)}). A better value may lie outside: widen the range in --space."
            )
        if self.lacks_trials:
            yield (
                f"Do not rely on the importances: {len(self.search.space)} settings need about "
                f"{self.trials_needed} finished trials, and this search has {len(self.finished)}. "
                "Search more trials or fewer settings."
            )

    def optima(self) -> list[dict[str, object]]:
        """Return each setting's range, start and best value (the paper's Tables 14 and 15)."""
        candidates = self.search.candidates
        start = next((candidate for candidate in candidates if candidate.number is None), None)
        return [
            {
                "setting": name,
                "range": describe(values),
                "start": as_typed(start.values[name]) if start else "",
                "best": as_typed(candidates[0].values[name]) if candidates else "",
                "importance": round(self.importances[name], 3)
                if name in self.importances
                else None,
                "edge": self.edges.get(name),
            }
            for name, values in self.search.space.items()
        ]

    def write_best_config(self, path: Path) -> None:
        """Write the winner as a file for `--config`."""
        best, summary = self.confirmed[0]
        mean, _ = summary.score("dev", "ner_f1")
        comment = (
            f"# The best config on dev for {' '.join(self.title.split())}: "
            f"F1 {mean:.2f} over {len(summary.results)} seed(s).\n"
            f"# Use it with --preset {self.search.preset} --config FILE.\n"
        )
        content = yaml.safe_dump({"format": CONFIG_FORMAT} | best.config, sort_keys=False)
        with replacing(path) as aside:
            aside.write_text(comment + content, encoding="utf-8")


def edge_of(best: Value, values: Range | list[Value]) -> str | None:
    """Return `low` or `high` if `best` lies at or beyond that end of a range of numbers.

    A list counts as a range if it holds three numbers or more. A low end of 0, or of the whole
    number 1, is no edge, since settings such as a dropout or a count of layers cannot go below it.
    """
    if isinstance(best, bool) or not isinstance(best, int | float):
        return None
    if isinstance(values, Range):
        low, high, share, is_log = values.low, values.high, EDGE, values.log
    else:
        numbers = [value for value in values if isinstance(value, int | float)]
        if len(numbers) < 3:
            return None
        low, high, share, is_log = min(numbers), max(numbers), 0, False
    if low == high:
        return None
    scale = math.log if is_log and best > 0 else float
    place = (scale(best) - scale(low)) / (scale(high) - scale(low))
    is_floor = low == 0 or (low == 1 and isinstance(low, int) and best >= 1)
    if place <= share and not is_floor:
        return "low"
    return "high" if place >= 1 - share else None


def search_doubts(record: Record) -> Iterator[str]:
    for report in reports_of(record):
        yield from (f"{report.title}: {doubt}" for doubt in report.doubts())


@lru_cache(1)
def reports_of(record: Record) -> list[SearchReport]:
    """Return a report for each search. This is cached, because the importances are slow."""
    return [SearchReport.of(search, record.results) for search in record.searches]


def search_tables(view: StudyView) -> dict[str, pd.DataFrame]:
    """Build the tables of best values, of all trials and of confirmed configs, by name."""
    optima, attempts, confirmed = [], [], []
    for report in reports_of(view.record):
        search = report.search
        names = ("data", "gazetteer", "oracle", "encoder", "arm")
        labels = {"search": search.key} | {name: getattr(search.start, name) for name in names}
        optima += [labels | row for row in report.optima()]
        for number, attempt in enumerate(search.attempts, start=1):
            outcome = {
                "trial": number,
                "trial_key": attempt.trial_key,
                "status": attempt.state,
                "dev_ner_f1": attempt.curve[-1] if attempt.curve else None,
                "epochs": attempt.epochs,
                "epochs_saved": attempt.epochs_left,
            }
            attempts.append(labels | outcome | attempt.values)
        for rank, (candidate, summary) in enumerate(report.confirmed, start=1):
            place = {"search": search.key, "rank": rank, "trial": candidate.number or "start"}
            confirmed.append(place | summary_row(summary))
    tables = {"search": optima, "search_trials": attempts, "search_confirmed": confirmed}
    return {name: pd.DataFrame(rows) for name, rows in tables.items()}


def print_searches(view: StudyView, console: Console) -> None:
    """Print each search that has a trial among the view's results."""
    for report in reports_of(view.record):
        if report.attempts_among(view.results):
            _print_search(report, view.out, console)


def _print_search(report: SearchReport, out: Path, console: Console) -> None:
    search, folder = report.search, report.folder(out)
    states = Counter(attempt.state for attempt in search.attempts)
    counts = ", ".join(f"{count} {state}" for state, count in sorted(states.items()))
    print_line(f"\nSearch on {report.title}", console, "bold")
    saved = f"Pruning saved up to {search.share_pruned:.0%} of their epochs."
    print_line(f"Trials: {counts}. {saved}\n", console)
    print_table(report.optima(), console)
    if report.confirmed:
        summaries = [summary for _, summary in report.confirmed]
        sets = list(dict.fromkeys(name for summary in summaries for name in summary.shown_sets))
        rows = [
            {
                "config": f"trial {candidate.number}" if candidate.number else "start",
                "seeds": len(summary.trainings),
                **score_cells(summary, sets),
            }
            for candidate, summary in report.confirmed
        ]
        print_line(f"Confirmed, the best on dev first: {units_of(summaries)}\n", console)
        print_table(rows, console, numbers=score_cells(summaries[0], sets))
    for doubt in report.doubts():
        print_line(doubt, console)
    if report.has_winner:
        print_line(f"Best config: {folder / 'best.yaml'}", console)
    print_line(f"Plots: {folder / 'history.png'}, {folder / 'importance.png'}", console)

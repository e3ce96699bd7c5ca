"""Plots of a search's history, and of how much each setting mattered."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import accumulate
from pathlib import Path
from typing import TYPE_CHECKING

from gemnet.report.figures import save_figure, titled_figure
from gemnet.report.study import SavedFigure, StudyView
from gemnet.studies.search.tables import MIN_FINISHED_FOR_IMPORTANCE, SearchReport, reports_of

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def write_searches(view: StudyView) -> Iterator[SavedFigure]:
    """Write each search's two plots and its best config into the search's folder."""
    for report in reports_of(view.record):
        folder, results = report.folder(view.out), report.attempts_among(view.record.results)
        for name, plot in (("history.png", plot_history), ("importance.png", plot_importance)):
            plot(report, folder / name)
            yield SavedFigure(view.name, report.title, folder / name, results)
        if report.has_winner:
            report.write_best_config(folder / "best.yaml")


def plot_history(report: SearchReport, path: Path) -> None:
    """Plot each trial's dev F1 in order, with the best so far."""
    figure, axes = _figure(f"Search history: {report.title}", height=4)
    numbered = list(enumerate(report.search.attempts, start=1))
    points = {
        state: [(n, a.curve[-1]) for n, a in numbered if a.state == state and a.curve]
        for state in ("finished", "pruned")
    }
    if points["finished"]:
        numbers, scores = zip(*points["finished"], strict=True)
        best = list(accumulate(scores, max))
        axes.scatter(numbers, scores, color="C0", label="finished", zorder=3)
        axes.step(
            [*numbers, len(numbered)], [*best, best[-1]], "C0", where="post", label="best so far"
        )
    if points["pruned"]:
        axes.scatter(
            *zip(*points["pruned"], strict=True), color="grey", marker="x", label="when pruned"
        )
    for candidate, summary in report.confirmed:
        if candidate.number is None:
            f1 = summary.evaluations[0].sets["dev"].overall["ner_f1"]
            axes.axhline(f1, color="C1", linestyle="--", label="starting config")
    if failed := [number for number, attempt in numbered if attempt.state == "failed"]:
        foot = axes.get_xaxis_transform()
        axes.plot(failed, [0.03] * len(failed), "C3v", transform=foot, label="failed")
    axes.set(xlabel="trial", ylabel="best dev F1 (%), seed 1")
    axes.locator_params(axis="x", integer=True)
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside lower center", ncols=5, frameon=False)
    save_figure(figure, path)


def plot_importance(report: SearchReport, path: Path) -> None:
    """Plot each setting's share of the variance in dev F1."""
    importances = report.importances
    figure, axes = _figure(f"Importance: {report.title}", height=1.5 + 0.3 * len(importances))
    if importances:
        bars = axes.barh(list(importances), list(importances.values()))
        axes.bar_label(bars, fmt="%.2f", padding=3)
        axes.invert_yaxis()
        axes.margins(x=0.1)
        finished = len(report.finished)
        label = f"share of the variance in dev F1 (fANOVA, {finished} finished trials)"
        doubt = f"\nUnreliable: it needs about {report.trials_needed} finished trials."
        axes.set_xlabel(label + doubt if report.lacks_trials else label)
    else:
        axes.set_axis_off()
        needs = f"This needs {MIN_FINISHED_FOR_IMPORTANCE} finished trials, with different scores."
        axes.text(0.5, 0.5, needs, horizontalalignment="center")
    save_figure(figure, path)


def _figure(title: str, height: float) -> tuple[Figure, Axes]:
    figure = titled_figure(title, (7.5, height))
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes

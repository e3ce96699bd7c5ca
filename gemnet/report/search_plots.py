"""A search's history, and how much each setting mattered."""

import warnings
from itertools import accumulate
from pathlib import Path

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from gemnet.report.search import MIN_FINISHED_FOR_IMPORTANCE, SearchReport
from gemnet.storage import replacing


def plot_history(report: SearchReport, path: Path) -> None:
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
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside lower center", ncols=5, frameon=False)
    _save(figure, path)


def plot_importance(report: SearchReport, path: Path) -> None:
    importances = report.importances
    figure, axes = _figure(f"Importance: {report.title}", height=1.5 + 0.3 * len(importances))
    if importances:
        bars = axes.barh(list(importances), list(importances.values()))
        axes.bar_label(bars, fmt="%.2f", padding=3)
        axes.invert_yaxis()
        axes.margins(x=0.1)
        finished = sum(attempt.state == "finished" for attempt in report.search.attempts)
        axes.set_xlabel(f"share of the variance in dev F1 (fANOVA, {finished} finished trials)")
    else:
        axes.set_axis_off()
        needs = f"This needs {MIN_FINISHED_FOR_IMPORTANCE} finished trials, with different scores."
        axes.text(0.5, 0.5, needs, horizontalalignment="center")
    _save(figure, path)


def _figure(title: str, height: float) -> tuple[Figure, Axes]:
    figure = Figure((7.5, height), layout="constrained")
    figure.suptitle(title, parse_math=False)
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    return figure, axes


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as aside, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # A data folder's name in another script.
        figure.savefig(aside, format="png", dpi=130)

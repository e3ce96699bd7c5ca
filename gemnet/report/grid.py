"""What `--vary` adds to the report: its columns' place, and a plot for each numeric setting."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

import pandas as pd

from gemnet.report.figures import panels_of
from gemnet.report.record import CONFIRMATION
from gemnet.report.study import Plot, StudyReport, StudyView
from gemnet.report.summary import Summary, summarise

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

GRID = "grid"
"""The kind of these figures, which starts their file names."""
LOG_SCALE_FROM = 8
"""The ratio of the largest value to the smallest from which the axis is logarithmic."""

Curve = dict[float | None, Summary]
"""A model for each value. An arm that does not use the setting has one model, at None."""


def with_varied_beside_config(table: pd.DataFrame, varied: Iterable[str]) -> pd.DataFrame:
    """Move the varied settings' columns among the labels, from wherever a row first had them."""
    keys = [key for key in varied if key in table]
    if not keys or "config" not in table:
        return table
    columns = [name for name in table.columns if name not in keys]
    at = columns.index("config") + 1
    return table[[*columns[:at], *keys, *columns[at:]]]


def grid_plots(studies: Sequence[tuple[StudyReport, StudyView]]) -> Iterator[Plot]:
    """Yield a plot for each study, corpus, encoder and varied numeric setting."""
    groups: dict[tuple[str, ...], list[Summary]] = {}
    views = (view for report, view in studies if report.competes or report.has_grid)
    for view in (view for view in views if view.name != CONFIRMATION):
        for model in summarise(view.results):
            if model.finished and not (entry := model.entry).control_of:
                place = view.name, entry.data, entry.short_encoder, entry.test_digest
                groups.setdefault(place, []).append(model)
    for (study, data, encoder, _), models in groups.items():
        for key in dict.fromkeys(name for model in models for name in model.entry.varied):
            curves = _curves(models, key)
            if any(None not in curve for curve in curves.values()):
                title = f"{key} in {study} of {data} {encoder}"
                drawn = [model for curve in curves.values() for model in curve.values()]
                results = [result for model in drawn for result in model.results]
                yield Plot(title, _figure(curves, key, title), results)


def _curves(models: Sequence[Summary], key: str) -> dict[str, Curve]:
    """Group the models that differ only in `key`, under the label that the legend gives them."""
    points: list[tuple[str, float | None, Summary]] = []
    for model in models:
        entry = model.entry
        others = [f"{name}={value}" for name, value in entry.axes.items() if name != key]
        label = " ".join([entry.arm, *(["(oracle)"] if entry.oracle else []), *others])
        value = entry.axes.get(key)
        if isinstance(value, int | float) and not isinstance(value, bool):
            points.append((label, value, model))
        elif key not in model.settings:
            points.append((label, None, model))
    uses = Counter((label, value) for label, value, _ in points)
    ambiguous = {label for (label, _), count in uses.items() if count > 1}
    curves: dict[str, Curve] = {}
    for label, value, model in points:
        if label in ambiguous:  # Sweeps with other settings or names share the store.
            rest = [word for word in model.entry.config.split() if not word.startswith(f"{key}=")]
            label = " ".join(filter(None, [label, model.entry.gazetteer, *rest]))
        curves.setdefault(label, {})[value] = model
    return curves


def _figure(curves: dict[str, Curve], key: str, title: str) -> Figure:
    models = [model for curve in curves.values() for model in curve.values()]
    sets = [name for name in models[0].test_sets if all(name in m.test_sets for m in models)]
    values = sorted({value for curve in curves.values() for value in curve if value is not None})
    is_foreign = models[0].entry.is_foreign  # Another corpus has other labels.
    metric, measure = ("md_f1", "mention F1") if is_foreign else ("ner_f1", "NER F1")
    figure, panels = panels_of(title, sets, (3.6, 2.7))
    for axes, name in zip(panels, sets, strict=True):
        for number, (label, curve) in enumerate(curves.items()):
            scores = {value: model.score(name, metric) for value, model in curve.items()}
            _draw(axes, scores, label, f"C{number % 10}")
        is_log = values[0] > 0 and values[-1] / values[0] >= LOG_SCALE_FROM
        axes.set(xscale="log" if is_log else "linear", xlabel=key, ylabel=measure)
        axes.set_xticks(values, [f"{value:g}" for value in values])
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
    handles, labels = panels[0].get_legend_handles_labels()
    columns = max(1, 60 // (max(map(len, labels)) + 6))
    legend = figure.legend(handles, labels, loc="outside lower center", ncols=columns)
    legend.set_frame_on(False)
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


def _draw(
    axes: Axes, scores: dict[float | None, tuple[float, float | None]], label: str, colour: str
) -> None:
    """Draw a curve's means and deviations, or a level line for an arm that ignores the setting."""
    if None in scores:
        mean, std = scores[None]
        axes.axhline(mean, color=colour, linestyle="--", label=label)
        axes.axhspan(mean - (std or 0), mean + (std or 0), color=colour, alpha=0.12, linewidth=0)
        return
    values = sorted(value for value in scores if value is not None)
    means, stds = [scores[v][0] for v in values], [scores[v][1] or 0 for v in values]
    axes.errorbar(values, means, stds, color=colour, marker="o", markersize=4, label=label)

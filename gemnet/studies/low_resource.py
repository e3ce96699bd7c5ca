"""The low-resource study (the paper's Table 9): the arms on nested subsets of train."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gemnet.config.arms import STUDY_ARMS
from gemnet.core.errors import InputError
from gemnet.gazetteer.coverage import coverage_name
from gemnet.report.ablation import by_config
from gemnet.report.figures import panels_of
from gemnet.report.record import SweepCommand
from gemnet.report.study import PageSection, Plot, StudyView
from gemnet.report.summary import Series, series_of
from gemnet.studies.design import Design, make_design
from gemnet.studies.options import Options

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PERCENTS = (5, 10, 20, 100)


def low_resource(options: Options, out: Path, percents: Sequence[float] = ()) -> Design:
    """Design a training for each cell on each of these percentages of the training sentences."""
    design = make_design(options, out, options.default_arms(*STUDY_ARMS["low-resource"]))
    design.require_unset("train.fraction", "--train-percent")
    for percent in percents:
        if not 0 < percent <= 100:
            raise InputError(f"--train-percent {percent:g}: give a number above 0, up to 100.")
    percents = [int(percent) if percent % 1 == 0 else percent for percent in percents]
    return design.with_cells(
        cell.varied({"train.fraction": percent / 100}, "--train-percent", train_percent=percent)
        for cell in design.cells
        for percent in sorted(set(percents or PERCENTS))
    )


def _plots(view: StudyView) -> Iterator[Plot]:
    plots: dict[tuple[str, ...], list[Series]] = {}
    for series in series_of(view.results, "train_percent", "train.fraction"):
        entry = series.entry
        plots.setdefault((entry.data, entry.short_encoder, entry.test_digest), []).append(series)
    for (data, encoder, _), curves in plots.items():
        if any(curve.test_sets for curve in curves):
            results = [result for curve in curves for result in curve.results]
            yield Plot(title := f"{data} {encoder}", _curves(curves, title), results)


def _curves(curves: Sequence[Series], title: str) -> "Figure":
    sets = list(dict.fromkeys(name for curve in curves for name in curve.test_sets))
    percents = sorted({percent for curve in curves for percent in curve.points})
    arms = [f"{curve.entry.arm}{' (oracle)' if curve.entry.oracle else ''}" for curve in curves]
    figure, panels = panels_of(f"Low resource: {title}", sets, (3.6, 2.7))
    for axes, name in zip(panels, sets, strict=True):
        for curve, arm in zip(curves, arms, strict=True):
            scores = {p: at.score(name, "ner_f1") for p, at in curve.points.items() if at.finished}
            means = [mean for mean, _ in scores.values()]
            stds = [std or 0 for _, std in scores.values()]
            told_apart = f"{arm}, {curve.labels['gazetteer']} {curve.labels['config']}"
            label = arm if arms.count(arm) == 1 else told_apart
            axes.errorbar(list(scores), means, stds, marker="o", markersize=4, label=label)
        axes.set(xscale="log", xlabel="training sentences (%)", ylabel="NER F1")
        axes.set_xticks(percents, map(coverage_name, percents))
        axes.minorticks_off()
        axes.spines[["top", "right"]].set_visible(False)
    handles, labels = panels[0].get_legend_handles_labels()
    columns = 4 if len(set(arms)) == len(arms) else 1
    legend = figure.legend(
        handles, labels, loc="outside lower center", ncols=columns, frameon=False
    )
    for text in legend.get_texts():
        text.set_parse_math(False)
    return figure


_SECTION = PageSection(
    "With less training data",
    "The same arms, trained on nested subsets of the training sentences (the paper's Table 9).",
    figures="low-resource",
    tables={"low_resource": None},
)

REPORT = by_config(
    "low_resource",
    _SECTION,
    figures=_plots,
    command=SweepCommand(
        "low-resource", "low_resource.py", takes_auto_seeds=True, options=["--train-percent"]
    ),
)

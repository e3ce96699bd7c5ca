"""Grouping results: a `Summary` holds one config's seeds, and a `Series` the configs of a curve."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev
from typing import Any

from gemnet.config.arms import BUILT_IN_ARMS, CONTROL, SWITCHED_OFF
from gemnet.evaluation.scores import shared_note
from gemnet.inputs.prepared import ALONE
from gemnet.tracking.manifest import Entry
from gemnet.tracking.results import Result
from gemnet.training.outcome import STILL_RISING, Evaluation, Training

LABELS = ("data", "gazetteer", "oracle", "vectors", "encoder", "arm", "config")
_ARMS_IN_ORDER = list(dict.fromkeys(["none", CONTROL, *BUILT_IN_ARMS]))


def run_ids(results: Sequence[Result]) -> str:
    return " ".join(dict.fromkeys(result.run_id for result in results if result.run_id))


def mean_and_std(values: Sequence[float]) -> tuple[float, float | None]:
    """Return the mean and the sample standard deviation, which is None for one value."""
    return fmean(values), stdev(values) if len(values) > 1 else None


def spread(name: str, values: Sequence[float]) -> dict[str, float | None]:
    """Return the columns `NAME_mean` and `NAME_std` for these values."""
    mean, std = mean_and_std(values)
    return {f"{name}_mean": round(mean, 4), f"{name}_std": None if std is None else round(std, 4)}


@dataclass(frozen=True, eq=False)
class Summary:
    """The results of one config, one for each seed."""

    results: Sequence[Result]

    @property
    def entry(self) -> Entry:
        return self.results[-1].entry

    @property
    def key(self) -> tuple[str, str, str]:
        return _key(self.entry)

    @property
    def study(self) -> str:
        return self.results[-1].study

    @property
    def finished(self) -> list[Result]:
        return [result for result in self.results if result.evaluation]

    @cached_property
    def settings(self) -> dict[str, Any]:
        """`Result.settings`, plus the sections that are switched off. Empty until a seed starts."""
        stored = next((result.settings for result in self.results if result.settings), {})
        return SWITCHED_OFF | stored if stored else {}

    @property
    def labels(self) -> dict[str, object]:
        labels = {name: getattr(self.entry, name) for name in LABELS} | self.entry.varied
        synthetic = ", ".join(self.entry.synthetic)
        return labels | {"synthetic": synthetic} if synthetic else labels

    @property
    def trace(self) -> dict[str, object]:
        """The last columns of a table's row: its status, its seeds and its MLflow runs."""
        return {"status": self.status, "seeds": len(self.finished), "runs": run_ids(self.results)}

    @property
    def trainings(self) -> list[Training]:
        return [result.training for result in self.results if result.training]

    @property
    def evaluations(self) -> list[Evaluation]:
        return [result.evaluation for result in self.results if result.evaluation]

    @property
    def status(self) -> str:
        """`finished` only when every seed is."""
        others = sorted({result.status for result in self.results} - {"finished"})
        return ", ".join(others) or "finished"

    @property
    def is_dropped(self) -> bool:
        """Whether `--seeds auto` dropped it, and no other sweep has given it more seeds."""
        return all(result.entry.dropped for result in self.results)

    @property
    def is_dropped_early(self) -> bool:
        """Whether it was dropped after one seed. It then gets no gain."""
        return self.is_dropped and len(self.results) == 1

    @property
    def is_cut_short(self) -> bool:
        """Whether its seeds were, on average, still improving on dev when their training ended.

        A model that continues from another's weights trains too briefly to be judged by this.
        """
        rises = [training.late_rise for training in self.trainings]
        return bool(rises) and fmean(rises) > STILL_RISING and "digest.start" not in self.settings

    @property
    def shared_note(self) -> str:
        """What to say beside its test score, if train holds some of the test texts."""
        return (
            shared_note(self.entry.shared, self.evaluations[0].sentences) if self.finished else ""
        )

    @property
    def test_sets(self) -> list[str]:
        return list(self.evaluations[0].sets) if self.evaluations else []

    @property
    def shown_sets(self) -> list[str]:
        """The sets in its tables.

        With document context, each is also scored without the context.
        """
        return list(self.evaluations[0].shown) if self.evaluations else []

    def values(self, test_set: str, metric: str) -> list[float]:
        """Return the metric's value for each finished seed."""
        return [evaluation.shown[test_set].overall[metric] for evaluation in self.evaluations]

    def has(self, test_set: str, metric: str) -> bool:
        """Return whether every finished seed has this metric."""
        return all(metric in evaluation.shown[test_set].overall for evaluation in self.evaluations)

    def score(self, test_set: str, metric: str) -> tuple[float, float | None]:
        return mean_and_std(self.values(test_set, metric))

    @property
    def dev_f1(self) -> float:
        return self.score("dev", "ner_f1")[0]

    @property
    def has_context(self) -> bool:
        return self.shown_sets != self.test_sets

    def f1_alone(self, test_set: str) -> float:
        """Return the mean F1 without document context, which is how a saved model reads a text."""
        return self.score(test_set + ALONE if self.has_context else test_set, "ner_f1")[0]


def summarise(results: Sequence[Result]) -> list[Summary]:
    """Group results by their keys, so that no mean mixes different configs or inputs."""
    groups: dict[tuple[str, ...], list[Result]] = {}
    for result in results:
        groups.setdefault(_key(result.entry), []).append(result)
    return in_order(map(Summary, groups.values()))


def in_order(summaries: Iterable[Summary]) -> list[Summary]:
    """Sort by corpus, encoder and arm, as the tables do."""

    def order(summary: Summary) -> tuple[object, ...]:
        entry = summary.entry
        arm = [*_ARMS_IN_ORDER, entry.arm].index(entry.arm), entry.arm  # Users' own come last.
        return entry.data, entry.encoder != "bilstm", entry.encoder, arm

    return sorted(summaries, key=order)


def _key(entry: Entry) -> tuple[str, str, str]:
    return entry.data, entry.config_key, entry.test_digest


@dataclass(frozen=True)
class Series:
    """Configs that differ in only one of a study's axes: a curve, or the rows of a heat map."""

    labels: dict[str, object]
    """The shared labels. Their `config` leaves out the setting that varies."""
    points: dict[float, Summary]

    @property
    def entry(self) -> Entry:
        return next(iter(self.points.values())).entry

    @property
    def test_sets(self) -> list[str]:
        return list(dict.fromkeys(name for p in self.points.values() for name in p.test_sets))

    @property
    def results(self) -> list[Result]:
        return [result for point in self.points.values() for result in point.results]


def series_of(results: Sequence[Result], axis: str, setting: str) -> list[Series]:
    found: dict[tuple[object, ...], Series] = {}
    for summary in summarise(results):
        entry = summary.entry
        rest = [word for word in entry.config.split(" ") if not word.startswith(f"{setting}=")]
        labels = summary.labels | {"config": " ".join(rest)}
        key = (*labels.values(), entry.test_digest, *sorted(entry.inputs.items()))
        found.setdefault(key, Series(labels, {})).points[float(entry.axes[axis])] = summary
    return [Series(series.labels, dict(sorted(series.points.items()))) for series in found.values()]

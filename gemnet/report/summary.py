"""Grouping results: a `Summary` holds one config's seeds, and a `Series` the configs of a curve."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev
from typing import Any

from gemnet.config.arms import BUILT_IN_ARMS, CONTROL, SWITCHED_OFF
from gemnet.evaluation.shared_texts import shared_note
from gemnet.inputs.prepared import ALONE
from gemnet.tracking.manifest import Entry
from gemnet.tracking.results import Result
from gemnet.training.outcome import STILL_RISING, Evaluation, Training

LABELS = ("data", "gazetteer", "oracle", "vectors", "encoder", "arm", "config")
_ARMS_IN_ORDER = list(dict.fromkeys(["none", CONTROL, *BUILT_IN_ARMS]))


def run_ids(results: Sequence[Result]) -> str:
    return " ".join(dict.fromkeys(result.run_id for result in results if result.run_id))


def mean_and_std(values: Sequence[float]) -> tuple[float, float | None]:
    """Of two or more values, the sample standard deviation."""
    return fmean(values), stdev(values) if len(values) > 1 else None


def spread(name: str, values: Sequence[float]) -> dict[str, float | None]:
    """The two columns of a score."""
    mean, std = mean_and_std(values)
    return {f"{name}_mean": round(mean, 4), f"{name}_std": None if std is None else round(std, 4)}


@dataclass(frozen=True)
class Summary:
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

    @property
    def settings(self) -> dict[str, Any]:
        """As `Result.settings`, with the sections that are off. Empty while no seed has started."""
        stored = next((result.settings for result in self.results if result.settings), {})
        return SWITCHED_OFF | stored if stored else {}

    @property
    def labels(self) -> dict[str, object]:
        return {name: getattr(self.entry, name) for name in LABELS}

    @property
    def trace(self) -> dict[str, object]:
        """The last columns of a table's row: whether it is whole, and where it comes from."""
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
        """Unless another sweep has given it more seeds."""
        return all(result.entry.dropped for result in self.results)

    @property
    def is_cut_short(self) -> bool:
        """On average, its seeds were still gaining on dev when a setting ended their training.

        A model that goes on from another's weights is not judged by its few last epochs.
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
        """With document context, each set a second time, read alone."""
        return list(self.evaluations[0].shown) if self.evaluations else []

    def values(self, test_set: str, metric: str) -> list[float]:
        """One for each finished seed."""
        return [evaluation.shown[test_set].overall[metric] for evaluation in self.evaluations]

    def has(self, test_set: str, metric: str) -> bool:
        """In every finished seed."""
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
        """As a saved model reads single texts."""
        return self.score(test_set + ALONE if self.has_context else test_set, "ner_f1")[0]


def summarise(results: Sequence[Result]) -> list[Summary]:
    """Grouped by key, so no mean mixes configs or inputs, whatever they are called."""
    groups: dict[tuple[str, ...], list[Result]] = {}
    for result in results:
        groups.setdefault(_key(result.entry), []).append(result)
    return in_order(map(Summary, groups.values()))


def in_order(summaries: Iterable[Summary]) -> list[Summary]:
    """As the tables list them: by corpus, encoder and arm."""

    def order(summary: Summary) -> tuple[object, ...]:
        entry = summary.entry
        arm = [*_ARMS_IN_ORDER, entry.arm].index(entry.arm), entry.arm  # Users' own come last.
        return entry.data, entry.encoder != "bilstm", entry.encoder, arm

    return sorted(summaries, key=order)


def _key(entry: Entry) -> tuple[str, str, str]:
    return entry.data, entry.config_key, entry.test_digest


@dataclass(frozen=True)
class Series:
    labels: dict[str, object]
    """Its `config` leaves out the setting that varies."""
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

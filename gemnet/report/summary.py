"""Results that differ in their seed alone, taken together."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from gemnet.config.arms import ARMS
from gemnet.tracking.manifest import Entry
from gemnet.tracking.results import Result
from gemnet.training.outcome import Evaluation, Training


@dataclass(frozen=True)
class Summary:
    results: Sequence[Result]

    @property
    def entry(self) -> Entry:
        return self.results[-1].entry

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
    def test_sets(self) -> list[str]:
        return list(self.evaluations[0].sets) if self.evaluations else []

    def score(self, test_set: str, metric: str) -> tuple[float, float | None]:
        """The mean over finished seeds and, of two or more, the sample standard deviation."""
        values = [evaluation.sets[test_set].overall[metric] for evaluation in self.evaluations]
        return fmean(values), stdev(values) if len(values) > 1 else None


def summarise(results: Sequence[Result]) -> list[Summary]:
    """Grouped by key, so no mean mixes configs or inputs, whatever they are called."""
    groups: dict[tuple[str, ...], list[Result]] = {}
    for result in results:
        entry = result.entry
        groups.setdefault((entry.data, entry.config_key, entry.test_digest), []).append(result)

    def order(summary: Summary) -> tuple[object, ...]:
        entry = summary.entry
        return entry.data, entry.encoder != "bilstm", entry.encoder, list(ARMS).index(entry.arm)

    return sorted(map(Summary, groups.values()), key=order)

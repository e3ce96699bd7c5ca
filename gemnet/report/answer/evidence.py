"""The first question, whether the gazetteer helps, and the comparison that settles it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from gemnet.report.choosing import Choice
from gemnet.report.comparisons import Comparison, Gain, compare
from gemnet.report.record import Record

YES, NO, NOT_YET = "yes", "no", "not yet"
NEGLIGIBLE = 1.0
"""Points of F1. An interval that holds zero and ends below this is a no."""


@dataclass(frozen=True)
class Evidence:
    choice: Choice
    comparisons: Sequence[Comparison]
    """Of the choice's corpus, the best on dev first."""
    leading: Comparison
    """The one that gives the verdict."""
    left_out: int = 0
    """The comparisons that a search added, and that do not widen these intervals."""

    @property
    def gain(self) -> Gain:
        return self.leading.gains[self.test_set]

    @property
    def test_set(self) -> str:
        return main_set(list(self.leading.gains))

    @cached_property
    def dispute(self) -> str:
        """Where dev's order of the models is at odds with test's verdict."""
        leading, f1 = self.leading, self.choice.chooser.f1
        if self.gain.verdict == "better":
            is_behind = f1(leading.model) <= f1(leading.baseline)
            return "test shows a gain, but dev does not" if is_behind else ""
        gains = (other.gains.get(self.test_set) for other in self.comparisons)
        is_other_better = any(gain and gain.verdict == "better" for gain in gains)
        return "another arm gains on test, but not the best on dev" if is_other_better else ""

    @property
    def verdict(self) -> str:
        if self.dispute:
            return NOT_YET
        if self.gain.verdict == "better":
            return YES
        return NO if self.gain.interval.high < NEGLIGIBLE else NOT_YET


def main_set(names: Sequence[str]) -> str:
    return "test" if "test" in names else "dev"


class Comparisons:
    """A store's comparisons, and those that it would hold had no search been run.

    A search adds configs with few seeds, and widens every interval. Neither unsettles a gain.
    """

    def __init__(self, record: Record, comparisons: Sequence[Comparison]) -> None:
        asked = {r.entry.config_key for r in record.results if r.study not in record.tuning}
        found = found_by_search(record)
        kept = [result for result in record.results if result.entry.config_key in asked - found]
        is_all = {model.entry.config_key for model in record.finished} <= asked - found
        self._all = comparisons
        self._untuned = comparisons if is_all else compare(replace(record, results=kept))
        self._adopted = asked & found

    def evidence(self, choice: Choice) -> Evidence | None:
        """None where no arm has a baseline."""
        tuned, untuned = self.among(choice), _among(self._untuned, choice)
        if not tuned:
            return None
        pools = [untuned, tuned]
        if tuned[0].model.entry.config_key in self._adopted:  # As by `ablation --tune`.
            pools.reverse()
        options = [
            Evidence(choice, pool, leading, tuned[0].family - leading.family)
            for pool in pools
            for leading in _leaders(pool)
        ]
        settled = [option for option in options if option.verdict == YES]
        return min(settled, key=lambda option: len(option.leading.pairs) == 1, default=options[0])

    def among(self, choice: Choice) -> list[Comparison]:
        return _among(self._all, choice)


def _among(comparisons: Sequence[Comparison], choice: Choice) -> list[Comparison]:
    by_key = {comparison.model.key: comparison for comparison in comparisons if comparison.gains}
    return [by_key[model.key] for model in choice.ranked if model.key in by_key]


def _leaders(comparisons: Sequence[Comparison]) -> Iterator[Comparison]:
    """The best on dev, then each next best that has more seeds, and so may be surer."""
    seeds = 0
    for comparison in comparisons:
        if len(comparison.pairs) > seeds:
            seeds = len(comparison.pairs)
            yield comparison


def found_by_search(record: Record) -> set[str]:
    """The keys of the configs that a search drew and confirmed, less those that it started from."""
    config_of = {result.entry.evaluation_key: result.entry.config_key for result in record.results}
    drawn = {
        config_of[key]
        for search in record.searches
        for candidate in search.candidates
        for key in candidate.evaluation_keys
        if key in config_of
    }
    return drawn - {search.start.config_key for search in record.searches}

"""Deciding whether the gazetteer helps, and which comparison gives that verdict.

An arm is one way of giving the gazetteer to a model. Its control is the same arm with no names.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from gemnet.evaluation.significance import NEGLIGIBLE
from gemnet.report.choosing import Choice
from gemnet.report.comparisons import Comparison, Gain
from gemnet.report.record import ABLATION

YES, NO, NOT_YET = "yes", "no", "not yet"


@dataclass(frozen=True)
class Evidence:
    choice: Choice
    comparisons: Sequence[Comparison]
    """The comparisons that were considered, with the best on dev first."""
    leading: Comparison
    """The comparison that gives the verdict."""

    @property
    def gain(self) -> Gain:
        return self.leading.gains[self.test_set]

    @property
    def test_set(self) -> str:
        """The name of the set that gives the verdict. It is `dev` if there is no test set."""
        return main_set(list(self.leading.gains))

    @property
    def lacks(self) -> str:
        """What a verdict still needs: `control`, or a value of `Gain.lacks`. Empty if nothing.

        Only a "yes" needs the control, since it is there to explain a gain.
        """
        would_be_yes = self.gain.verdict == "better" and not self.dispute
        is_unproved = would_be_yes and not self.leading.is_controlled
        return self.gain.lacks or ("control" if is_unproved else "")

    @property
    def gaining(self) -> list[Comparison]:
        """The comparisons whose arm beats its baseline on the set that gives the verdict."""
        gains = ((other, other.gains.get(self.test_set)) for other in self.comparisons)
        return [other for other, gain in gains if gain and gain.verdict == "better"]

    @cached_property
    def dispute(self) -> str:
        """A sentence on how dev and test disagree. Empty if they agree."""
        leading, f1 = self.leading, self.choice.chooser.f1
        if self.gain.verdict == "better":
            is_behind = f1(leading.model) <= max(f1(leading.baseline), f1(leading.plain))
            return "test shows a gain, but dev does not" if is_behind else ""
        is_other_better = any(other.plain.key == leading.plain.key for other in self.gaining)
        return "the best arm on dev has no gain on test, but another has" if is_other_better else ""

    @property
    def verdict(self) -> str:
        if self.lacks or self.dispute:
            return NOT_YET
        if self.gain.verdict == "better":
            return YES
        return NO if self.gain.interval.high < NEGLIGIBLE else NOT_YET


def main_set(names: Sequence[str]) -> str:
    """Return the set that gives the verdict: `test` if there is one, or else `dev`."""
    return "test" if "test" in names else "dev"


def among(comparisons: Sequence[Comparison], choice: Choice) -> list[Comparison]:
    """Return the comparisons of the choice's models, the best on dev first."""
    by_key = {comparison.model.key: comparison for comparison in comparisons if comparison.gains}
    return [by_key[model.key] for model in choice.ranked if model.key in by_key]


def _setup(comparison: Comparison) -> tuple[object, ...]:
    model = comparison.model
    return model.entry.encoder, model.entry.gazetteer, model.settings.get("train.fraction")


def evidence_for(choice: Choice, comparisons: Sequence[Comparison]) -> Evidence | None:
    """Take the verdict from the best arm on dev that has enough seeds and a control.

    If there is an ablation, other studies are ignored. Arms that finished learning replace the same
    arms that were cut short. Return None if no arm has a baseline.
    """
    pool = among(comparisons, choice)
    pool = [c for c in pool if c.model.study == ABLATION] or pool
    trained_out = {_setup(c) for c in pool if c.seeds > 1 and not c.cut_short}
    pool = [c for c in pool if not (c.plain.is_cut_short and _setup(c) in trained_out)]
    if not pool:
        return None
    first = Evidence(choice, pool, pool[0])
    others = (Evidence(choice, pool, other) for other in pool[1:] if other.is_controlled)
    if first.lacks == "seeds":
        return next((other for other in others if not other.lacks), first)
    if first.lacks == "control":
        return next((other for other in others if other.verdict == YES), first)
    return first

"""The report's opening: whether the gazetteer helps, which model to use, and what to run next."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import pandas as pd

from gemnet.evaluation.significance import Interval
from gemnet.report.alarms import alarms_of
from gemnet.report.answer import caveats, commands
from gemnet.report.answer.evidence import (
    NEGLIGIBLE,
    NO,
    NOT_YET,
    YES,
    Comparisons,
    Evidence,
    found_by_search,
)
from gemnet.report.answer.names import counted, label_of, listed, marks_of, name_of
from gemnet.report.answer.ties import Tie, seconds_of, ties_of
from gemnet.report.choosing import Choice, choices
from gemnet.report.comparisons import Comparison
from gemnet.report.record import BASELINE, Record
from gemnet.report.summary import Summary

MAX_GAIN = 100
"""Of F1. With two seeds an interval may pass it."""


class Step(NamedTuple):
    purpose: str
    command: str


def answers(
    record: Record, comparisons: Sequence[Comparison], choose_on: str | None = None
) -> list["Answer"]:
    """One for each corpus. `choose_on` is the dev set that chooses."""
    known = Comparisons(record, comparisons)
    return [
        Answer(choice, known.evidence(choice), known.among(choice))
        for choice in choices(record, choose_on)
    ]


def span(interval: Interval) -> str:
    return f"{max(interval.low, -MAX_GAIN):+z.1f} to {min(interval.high, MAX_GAIN):+z.1f}"


@dataclass(frozen=True)
class Answer:
    choice: Choice
    evidence: Evidence | None
    comparisons: Sequence[Comparison]
    """All of its corpus, a search's too, the best on dev first."""

    @property
    def data(self) -> str:
        return self.choice.best.entry.data

    @property
    def verdict(self) -> str:
        return self.evidence.verdict if self.evidence else NOT_YET

    @property
    def headline(self) -> str:
        """To follow the question: does the gazetteer help?"""
        if not (evidence := self.evidence):
            lacking = "no baseline" if self._listed else "no arm with a gazetteer"
            return f"Not yet: {lacking} has finished"
        interval = evidence.gain.interval
        if self.verdict == YES:
            said = f"Yes: it adds {interval.gain:.1f} points of F1"
        elif self.verdict == NOT_YET:
            said = f"Not yet: {evidence.dispute or 'the difference may be chance'}"
        elif interval.high < 0:
            said = f"No: it costs {-interval.gain:.1f} points of F1"
        else:
            said = f"No: it adds less than {NEGLIGIBLE:g} point of F1"
        if len(evidence.leading.pairs) == 1 and self.verdict != NOT_YET:
            said += ", on one seed"
        return f"{said} (an upper bound)" if self.choice.is_upper_bound else said

    @property
    def finding(self) -> str:
        """The gain, and how sure it is."""
        if not (evidence := self.evidence):
            return (
                f"It takes the arm {BASELINE}, which has no gazetteer, and an arm that has one, "
                "with the same encoder, data and seeds."
            )
        leading, gain = evidence.leading, evidence.gain
        tried = f", widened as {leading.family} models with a gazetteer were tried"
        return (
            f"On {evidence.test_set}, the arm {self._label(leading.model)} takes F1 from "
            f"{gain.baseline_f1:.1f} to {gain.ner_f1:.1f}: "
            f"{gain.interval.gain:+z.1f}, with a 95% interval of {span(gain.interval)} "
            f"({counted(len(leading.pairs), 'seed')}{tried if leading.family > 1 else ''}). "
            f"{leading.outlook(evidence.test_set) if self.verdict == NOT_YET else ''}"
        ).rstrip()

    @property
    def chosen(self) -> Summary:
        return self.choice.best

    @property
    def use(self) -> str:
        best = self.chosen
        name = name_of(best)
        if best.entry.arm == BASELINE:
            name = f"no gazetteer, with {best.entry.short_encoder}"
        if marks := marks_of(best, self.choice.ranked):
            name += f" ({marks})"
        if self.choice.is_upper_bound:
            return f"With such a list, use {name}"
        if self.verdict == NO and best.entry.arm != BASELINE:
            return f"Dev prefers {name}"
        return f"For now, use {name}" if self.verdict == NOT_YET else f"Use {name}"

    @cached_property
    def ties(self) -> list[Tie]:
        """Once the gazetteer is known to help, the baseline is no rival of its arms."""
        rivals = self.choice.ranked
        if self.verdict == YES and self.evidence:
            rivals = [model for model in rivals if model.key != self.evidence.leading.baseline.key]
        return ties_of(self.choice, rivals)

    @cached_property
    def cheaper(self) -> Tie | None:
        """The cheapest of the tied models, unless that is the chosen one."""
        return next((tie for tie in self.ties if tie.seconds < self._seconds), None)

    @property
    def reasons(self) -> list[str]:
        """Why this model, and which others would do."""
        chooser, best, ranked = self.choice.chooser, self.chosen, self.choice.ranked
        scores = f"F1 {chooser.f1(best):.1f} on {chooser.place}"
        if "test" in best.test_sets:
            scores += f" ({best.f1_alone('test'):.1f} on test)"
        scores += ", each sentence read alone" if best.has_context else ""
        if len(ranked) == 1:
            return [f"It is the only model, with {scores}."]
        equals = [self._label(m) for m in ranked[1:] if chooser.f1(m) == chooser.f1(best)]
        place = f"shares first place with {listed(equals)}" if equals else "is first"
        source = "A search found its config. " if self._is_tuned else ""
        first = f"{source}Of {len(ranked)} models it {place}, with {scores}."
        return [first, self._of_ties] if self.ties else [f"{first} No other is tied with it."]

    @property
    def _is_tuned(self) -> bool:
        return self.chosen.entry.config_key in found_by_search(self.choice.record)

    @property
    def _of_ties(self) -> str:
        f1 = self.choice.chooser.f1
        tied = sorted((tie.model for tie in self.ties), key=f1, reverse=True)
        labels = listed([f"{self._label(model)} at {f1(model):.1f}" for model in tied])
        text = f"Tied with it on dev, within chance: {labels}. The cheapest to train is "
        if not (tie := self.cheaper):
            return f"{text}{self._label(self.chosen)} itself, at {_duration(self._seconds)}."
        text += f"{self._label(tie.model)}: {_duration(tie.seconds)} against "
        text += _duration(self._seconds)
        if tie.on_test and tie.on_test.high < 0:
            return f"{text}, but it is {-tie.on_test.gain:.1f} behind on test."
        return f"{text}."

    @property
    def steps(self) -> list[Step]:
        choice, evidence = self.choice, self.evidence
        model = evidence.leading.model if evidence else next(iter(self._listed), self.chosen)
        if choice.is_upper_bound or not self._listed:
            return [Step("Next, measure your real list", commands.sweep_with_names(choice, model))]
        if not evidence or self.verdict == NOT_YET:
            more = evidence and evidence.gain.more_seeds
            seeds = len(evidence.leading.pairs) + more if evidence and more else None
            if again := commands.sweep_again(choice, model, seeds):
                return [Step("Next, add seeds until it is settled", again)]
            return [
                Step("Next, save it", commands.export(choice, self.chosen)),
                Step("Then draw more texts to label", "gemnet suggest my-model QUERIES"),
            ]
        if self.verdict == NO and self.chosen.entry.arm != BASELINE:
            baseline = next(model for model in choice.ranked if model.entry.arm == BASELINE)
            return [
                Step("Next, save the model with no gazetteer", commands.export(choice, baseline))
            ]
        steps = [Step("Next, save it", commands.export(choice, self.chosen))]
        if (tie := self.cheaper) and not (tie.on_test and tie.on_test.high < 0):
            steps.append(Step("Or the cheapest", commands.export(choice, tie.model)))
        return steps

    @property
    def caveats(self) -> list[str]:
        found = caveats.of_gain(self.evidence) if self.evidence else []
        if ahead := [tie for tie in self.ties if tie.on_test and tie.on_test.low > 0]:
            found.append(
                f"Tied on dev, but ahead on test: {listed([self._label(t.model) for t in ahead])}. "
                "Test chooses nothing. If it is more like your traffic than dev is, make a part "
                "of it a dev file, sweep again, and give that file to gemnet report --choose-on."
            )
        return found + caveats.of_choice(self.choice)

    @property
    def facts(self) -> list[str]:
        record, model = self.choice.record, next(iter(self._listed), None)
        facts = caveats.coverage(record, model) if model else []
        facts += caveats.false_alarms(record, self.chosen)
        return [*facts, f"The config of {name_of(self.chosen)}: {self.chosen.entry.config}."]

    @property
    def table(self) -> pd.DataFrame:
        """The gain that gives the verdict, on each set."""
        if not self.evidence:
            return pd.DataFrame()
        record, comparison = self.choice.record, self.evidence.leading
        profile = record.profile_of(comparison.model)
        coverage = "typed_coverage" if profile and profile.is_typed else "untyped_coverage"
        alarms = {
            f"{side.entry.arm}_false_alarms": alarms_of(record, side)
            for side in (comparison.baseline, comparison.model)
        }
        return pd.DataFrame(
            {
                "test_set": name,
                f"{BASELINE}_ner_f1": gain.baseline_f1,
                f"{comparison.model.entry.arm}_ner_f1": gain.ner_f1,
                "gain": gain.interval.gain,
                "95% interval": span(gain.interval),
                "verdict": gain.verdict,
                **{column: of[name].mean if name in of else None for column, of in alarms.items()},
                coverage: profile and profile.real_coverage(name),
                "runs": comparison.runs,
            }
            for name, gain in comparison.gains.items()
        )

    @property
    def _listed(self) -> list[Summary]:
        return [model for model in self.choice.ranked if model.entry.arm != BASELINE]

    @cached_property
    def _seconds(self) -> float:
        return seconds_of(self.choice.record, self.chosen)

    def _label(self, model: Summary) -> str:
        return label_of(model, self.choice.ranked)


def _duration(seconds: float) -> str:
    if seconds < 600:
        return f"{seconds:.{0 if seconds >= 10 else 1}f} s"
    return f"{seconds / 60:.0f} min" if seconds < 7_200 else f"{seconds / 3_600:.1f} h"

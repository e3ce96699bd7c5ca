"""The report's opening: whether the gazetteer helps, which model to use, and what to run next."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import pandas as pd

from gemnet.evaluation.significance import NEGLIGIBLE, Interval
from gemnet.evaluation.synthetic import synthetic_note
from gemnet.report.answer import caveats, commands, names
from gemnet.report.answer.evidence import NO, NOT_YET, YES, Evidence, among, evidence_for
from gemnet.report.answer.names import counted, listed, name_of
from gemnet.report.answer.outlook import Outlook, Step, after_stop, left_by_budget, outlook_of
from gemnet.report.answer.ties import Tie, cheapest_of, ties_of
from gemnet.report.breakdowns import alarms_of
from gemnet.report.choosing import Choice, choices
from gemnet.report.comparisons import Comparison
from gemnet.report.presentation import signed_bound
from gemnet.report.record import BASELINE, Record
from gemnet.report.summary import Summary

_LACKING = {
    "test": "there is no test set",
    "new texts": "the test texts are also in train",
    "texts": "there are too few test texts",
    "seeds": "one seed is not enough to tell",
    "control": "the control has not been trained",
}
_PLACES = {
    "files": "On test",
    "held out": "On a test set held out from the corpus",
    "folds": "In five-fold cross-validation",
}


def answers(
    record: Record, comparisons: Sequence[Comparison], choose_on: str | None = None
) -> list["Answer"]:
    """Return the answer for each corpus. `choose_on` is the dev set that chooses the model."""
    return [
        Answer(choice, evidence_for(choice, comparisons), among(comparisons, choice))
        for choice in choices(record, choose_on)
    ]


def span(interval: Interval) -> str:
    """Format an interval, as in "+1.2 to +3.4"."""
    return f"{signed_bound(interval.low)} to {signed_bound(interval.high)}"


@dataclass(frozen=True)
class Answer:
    """The answer for one corpus, as the sentences and commands that the page and terminal show."""

    choice: Choice
    evidence: Evidence | None
    comparisons: Sequence[Comparison]
    """All comparisons on its corpus, including a search's, with the best on dev first."""

    @property
    def data(self) -> str:
        return self.choice.best.entry.data

    @property
    def verdict(self) -> str:
        return self.evidence.verdict if self.evidence else NOT_YET

    @property
    def warning(self) -> str:
        """What comes before the verdict: a suspected oracle, or training that was cut short."""
        said = [self._stop.text] if self._stop else []
        if synthetic := self.chosen.entry.synthetic:
            said.append(synthetic_note(synthetic))
        profile = (
            self.choice.record.profile_of(self.evidence.leading.model) if self.evidence else None
        )
        if profile and profile.doubt:
            said.append(profile.doubt)
        if self.evidence and (short := self.evidence.leading.cut_short):
            settings = short[0].settings
            limit = "train.patience" if settings.get("train.epochs") == "auto" else "train.epochs"
            said.append(
                f"Training was cut short by {limit}={settings.get(limit)}: "
                f"{listed([model.entry.arm for model in short])} had not stopped improving on dev, "
                "so the gain may be wrong."
            )
        return " ".join(said)

    @property
    def headline(self) -> str:
        """The one-line reply to the question whether the gazetteer helps."""
        if not (evidence := self.evidence):
            lacking = "no baseline" if self._listed else "no arm with a gazetteer"
            return f"Not yet: {lacking} has finished"
        interval = evidence.gain.interval
        if self.verdict == YES:
            said = f"Yes: it adds {interval.gain:.1f} points of F1"
        elif self.verdict == NOT_YET:
            reason = _LACKING.get(evidence.lacks) or evidence.dispute
            said = f"Not yet: {reason or 'the difference may be noise'}"
        elif interval.high < 0:
            said = f"No: it costs {-interval.gain:.1f} points of F1"
        else:
            said = f"No: it adds less than {NEGLIGIBLE:g} point of F1"
        if len({names.gazetteer_digest(model) for model in self._listed}) > 1:
            said += f", for {evidence.leading.model.entry.gazetteer}"
        if evidence.test_set in evidence.leading.model.entry.synthetic:
            said += ", on synthetic texts"
        return f"{said} (an upper bound)" if self.choice.is_upper_bound else said

    @property
    def finding(self) -> str:
        """The gain, how sure it is, and what would settle it."""
        if not (evidence := self.evidence):
            return (
                f"An answer needs two models with the same encoder and data: the arm {BASELINE}, "
                "which uses no gazetteer, and an arm that uses it."
            )
        leading, gain, name = evidence.leading, evidence.gain, evidence.test_set
        place = _PLACES[leading.model.entry.test_source] if name == "test" else "On dev"
        sentences = [
            f"{place}, F1 is {gain.ner_f1:.1f} with the gazetteer (the arm "
            f"{self._label(leading.model)}) and {gain.baseline_f1:.1f} without it.",
            f"The gain is {gain.interval.gain:+z.1f}, with a 95% confidence interval of "
            f"{span(gain.interval)} ({counted(leading.seeds, 'seed')}).",
        ]
        if leading.family > 1:
            sentences.append(f"It is widened because {leading.family} models were compared.")
        if control := leading.control:
            plain = f"the arm {BASELINE}"
            described = f"the control ({control.entry.control_of} with an empty gazetteer)"
            start, other = (described, plain), leading.plain
            if leading.baseline is leading.plain:
                start, other = (plain, described), control
            score = other.score(name, "ner_f1")[0]
            sentences.append(f"The baseline is {start[0]}, and {start[1]} scores {score:.1f}.")
        if note := leading.model.shared_note:
            sentences.append(note)
        elsewhere = [c for c in evidence.gaining if c.plain.key != leading.plain.key]
        if elsewhere and self.verdict != YES:
            weaker = elsewhere[0]
            sentences.append(
                f"A weaker model, {self._label(weaker.model)}, does gain over its own baseline: "
                f"{weaker.gains[name].interval.gain:+.1f}, to F1 {weaker.gains[name].ner_f1:.1f}."
            )
        if self.verdict == NOT_YET and not self._stop:
            sentences.append(outlook_of(evidence).text)
        return " ".join(sentences)

    @cached_property
    def _stop(self) -> Outlook | None:
        record = self.choice.record
        study = (self.evidence.leading.model if self.evidence else self.chosen).study
        left = left_by_budget([r for r in record.of_study(study) if r.entry.data == self.data])
        return after_stop(record, self.evidence, left) if left else None

    @property
    def chosen(self) -> Summary:
        return self.choice.best

    @property
    def use(self) -> str:
        """The sentence that recommends a model."""
        best = self.chosen
        name = name_of(best)
        if best.entry.arm == BASELINE:
            name = f"no gazetteer, with {best.entry.short_encoder}"
        if marks := names.marks_of(best, self.choice.ranked):
            name += f" ({marks})"
        if self.choice.is_upper_bound:
            return f"With such a gazetteer, use {name}"
        if self.verdict == NO and best.entry.arm != BASELINE:
            return f"The best on dev is {name}"
        return f"For now, use {name}" if self.verdict == NOT_YET else f"Use {name}"

    @cached_property
    def ties(self) -> list[Tie]:
        """The models that are tied with the chosen one. After a "yes", `none` is not one."""
        rivals = self.choice.ranked
        if self.verdict == YES and self.evidence:
            rivals = [model for model in rivals if model.key != self.evidence.leading.plain.key]
        return ties_of(self.choice, rivals)

    @cached_property
    def cheaper(self) -> Tie | None:
        """A model that is as good as the chosen one, for clearly less work."""
        return cheapest_of(self.ties)

    @property
    def reasons(self) -> list[str]:
        """Sentences on why this model was chosen, and which others would do."""
        chooser, best, ranked = self.choice.chooser, self.chosen, self.choice.ranked
        scores = f"F1 {chooser.f1(best):.1f} on {chooser.place}"
        if "test" in best.test_sets:
            place = "cross-validated" if best.entry.test_source == "folds" else "on test"
            scores += f" ({best.f1_alone('test'):.1f} {place})"
        scores += ", without document context" if best.has_context else ""
        shared = [best.shared_note] if best.shared_note and not self.evidence else []
        if len(ranked) == 1:
            return [f"It is the only model, with {scores}.", *shared]
        equals = [self._label(m) for m in ranked[1:] if chooser.f1(m) == chooser.f1(best)]
        place = f"shares first place with {listed(equals)}" if equals else "ranks first"
        is_tuned = best.entry.config_key in self.choice.record.found_by_search
        source = "A hyperparameter search found its settings. " if is_tuned else ""
        first = f"{source}Of {len(ranked)} models it {place}, with {scores}."
        return [first, self._of_ties if self.ties else "No other model is tied with it.", *shared]

    @property
    def _of_ties(self) -> str:
        f1 = self.choice.chooser.f1
        labels = listed([f"{self._label(tie.model)} at {f1(tie.model):.1f}" for tie in self.ties])
        text = f"Tied with it, as their difference on dev may be noise: {labels}."
        if not (tie := self.cheaper):
            return text
        return (
            f"{text} The cheapest that is as good is {self._label(tie.model)}, which needs "
            f"{tie.work:.0%} of the compute to train."
        )

    @property
    def steps(self) -> list[Step]:
        """The commands to run next."""
        choice, evidence = self.choice, self.evidence
        model = evidence.leading.model if evidence else next(iter(self._listed), self.chosen)
        if self._stop and self.verdict == NOT_YET:
            return self._stop.steps
        if choice.is_upper_bound or not self._listed:
            return [
                Step("Next, measure your real gazetteer", commands.sweep_with_names(choice, model))
            ]
        if not evidence:
            return [Step("Next, train the baseline", commands.sweep_again(choice, model))]
        if evidence.leading.cut_short and (longer := commands.without_epoch_limit(choice, model)):
            save = Step("Or save the model as it is", commands.export(choice, self.chosen))
            return [Step("Next, train the arms until they stop improving", longer), save]
        if self.verdict == NOT_YET:
            return outlook_of(evidence).steps
        if self.verdict == NO and self.chosen.entry.arm != BASELINE:
            baseline = next(model for model in choice.ranked if model.entry.arm == BASELINE)
            return [
                Step("Next, save the model with no gazetteer", commands.export(choice, baseline))
            ]
        steps = [Step("Next, save the model", commands.export(choice, self.chosen))]
        if tie := self.cheaper:
            steps.append(Step("Or save the cheapest", commands.export(choice, tie.model)))
        if self._stop:
            steps.append(Step("Or resume the sweep", self._stop.steps[0].command))
        return steps

    @property
    def caveats(self) -> list[str]:
        found = caveats.of_gain(self.evidence) if self.evidence else []
        if ahead := [tie for tie in self.ties if tie.on_test and tie.on_test.low > 0]:
            found.append(
                f"Tied on dev, but ahead on test: {listed([self._label(t.model) for t in ahead])}. "
                "Models are never chosen on test. If your test texts are more like your real input "
                "than dev is, move some to a dev file, run the sweep again, and choose on that: "
                + commands.report_on(self.choice, "FILE")
            )
        return found + caveats.of_choice(self.choice)

    @property
    def facts(self) -> list[str]:
        record, model = self.choice.record, next(iter(self._listed), None)
        facts = caveats.coverage(record, model) if model else []
        facts += caveats.false_alarms(record, self.chosen)
        entry = self.chosen.entry
        facts.append(f"The preset and other settings of {name_of(self.chosen)}: {entry.config}.")
        if entry.reads_word_vectors:
            facts.append(f"Its word vectors: {entry.vectors or 'learned from scratch'}.")
        return facts

    @property
    def table(self) -> pd.DataFrame:
        """The comparison that gives the verdict, with a row for each set."""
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
                f"{comparison.baseline.entry.arm}_ner_f1": gain.baseline_f1,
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

    def _label(self, model: Summary) -> str:
        return names.label_of(model, self.choice.ranked)

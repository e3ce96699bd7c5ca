"""`significance.csv`: each arm against its baseline, with an interval.

A comparison draws only on its own study, so adding another study to the store changes no interval.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gemnet.data.clusters import FEWEST_CLUSTERS
from gemnet.evaluation.scores import is_memorised
from gemnet.evaluation.significance import Interval, SeedNoise, difference
from gemnet.report.record import ABLATION, Record, task_of
from gemnet.report.summary import Summary, run_ids
from gemnet.report.tallies import counts_of

ONE_SEED = (
    "A model with one seed gets no verdict. One training run cannot show how much F1 varies from "
    "seed to seed, so its interval may be too narrow."
)
NO_VERDICT = "no verdict"


@dataclass(frozen=True)
class Gain:
    """A model's gain in F1 over its baseline on one set."""

    baseline_f1: float
    ner_f1: float
    interval: Interval
    lacks: str = ""
    """What is missing for a verdict: `test`, `new texts`, `texts` or `seeds`.

    Empty if nothing is.
    """
    seeds_needed: int | None = None
    """About how many seeds on each side would settle it. None if only more texts can."""

    @property
    def verdict(self) -> str:
        if self.lacks:
            return NO_VERDICT
        if not self.interval.excludes_zero:
            return "unclear"
        return "better" if self.interval.gain > 0 else "worse"

    @property
    def columns(self) -> dict[str, object]:
        interval = self.interval
        ends = {"gain_low": interval.low, "gain_high": interval.high}
        return {"gain": interval.gain, **ends, "verdict": self.verdict}


@dataclass(frozen=True)
class Comparison:
    """A model with a gazetteer, compared with its baseline on each set."""

    model: Summary
    baseline: Summary
    """What the gains are measured from: `plain` or `control`."""
    plain: Summary
    """The arm `none`."""
    control: Summary | None
    """The model's own control, or else that of the best arm that shares its `plain`."""
    family: int
    """How many comparisons its study makes on this test data. Intervals are widened for them."""
    gains: dict[str, Gain]
    """The gain on each set, by the set's name."""

    @property
    def seeds(self) -> int:
        """The number of finished seeds of whichever side has fewer."""
        return min(len(self.model.finished), len(self.baseline.finished))

    @property
    def is_controlled(self) -> bool:
        """Whether its own control has finished two seeds or more."""
        control, key = self.control, self.model.entry.config_key
        return bool(control and control.entry.control_for == key and len(control.finished) > 1)

    @property
    def cut_short(self) -> list[Summary]:
        sides = self.plain, self.control, self.model
        return [side for side in sides if side and side.is_cut_short]

    @property
    def differences(self) -> str:
        """The settings of `none` that the model does not share, which may explain the gain."""
        others = sorted(self.plain.settings.items() - self.model.settings.items())
        return " ".join(f"{name}={list(v) if isinstance(v, tuple) else v}" for name, v in others)

    @property
    def runs(self) -> str:
        return run_ids([*self.model.finished, *self.baseline.finished])


def compare(record: Record) -> list[Comparison]:
    """Compare each finished model with its baseline, within the study that it is shown under."""
    found = {c.model: c for study in record.studies for c in compare_in(record, study)}
    return [found[model] for model in record.finished if model in found]


def compare_in(record: Record, study: str) -> Iterator[Comparison]:
    """Compare a study's models with their baselines."""
    models = [model for model in record.studies[study] if model.finished]
    pairs = [(model, plain) for model in models if (plain := record.baseline_of(model))]
    families = Counter(family_of(model, plain) for model, plain in pairs)
    contests: dict[object, tuple[Summary, list[Summary]]] = {}
    for model, plain in pairs:
        contests.setdefault((plain.key, family_of(model, plain)), (plain, []))[1].append(model)
    for plain, arms in contests.values():
        controls = {arm.key: own for arm in arms if (own := record.control_of(arm))}
        leader = max((a for a in arms if a.key in controls), key=lambda a: a.dev_f1, default=None)
        noise = noise_of(record, [plain, *arms, *controls.values()])
        for model in (arm for arm in arms if not arm.is_dropped_early):
            control = controls.get(model.key) or (controls[leader.key] if leader else None)
            baseline = _stronger_baseline(record, plain, control, noise) if control else plain
            family = families[family_of(model, plain)]
            gains = gains_over(record, model, baseline, family, noise)
            yield Comparison(model, baseline, plain, control, family, gains)


def _stronger_baseline(
    record: Record, plain: Summary, control: Summary, noise: dict[str, SeedNoise]
) -> Summary:
    """Choose the baseline: the better on dev, unless the other is clearly ahead on test.

    Looking at test can only lower a gain here. It is needed because a dev set of sentences does not
    show what training on synthetic queries adds on a test set of queries.
    """
    best, other = sorted([plain, control], key=lambda model: -model.f1_alone("dev"))
    on_test = gains_over(record, other, best, 1, noise).get("test")
    return other if on_test and on_test.verdict == "better" else best


def noise_of(record: Record, models: Sequence[Summary]) -> dict[str, SeedNoise]:
    """Estimate, for each set, how much these models' F1 varies from seed to seed."""
    sets: dict[str, list[np.ndarray]] = {}
    for model in models:
        for name, counts in counts_of(record, model).items():
            sets.setdefault(name, []).append(counts)
    return {name: SeedNoise.of(systems) for name, systems in sets.items()}


def noise_beside(record: Record, model: Summary, other: Summary) -> dict[str, SeedNoise]:
    """Pool the seed noise of two models and of the others in the first one's study and task."""
    study = record.studies[model.study]
    peers = {m.key: m for m in study if m.finished and task_of(m) == task_of(model)}
    return noise_of(record, list((peers | {other.key: other}).values()))


def gains_over(
    record: Record,
    model: Summary,
    baseline: Summary,
    family: int,
    noise: dict[str, SeedNoise] | None = None,
) -> dict[str, Gain]:
    """Return, for each set, the difference between the two models' mean F1 over their seeds."""
    ours, theirs, gains = counts_of(record, model), counts_of(record, baseline), {}
    for name in (name for name in model.test_sets if name in ours and name in theirs):
        if ours[name].shape[1] != theirs[name].shape[1]:  # The file's groups were edited between.
            continue
        found = difference(ours[name], theirs[name], (noise or {}).get(name))
        lacking = {
            "test": name == "dev",
            "new texts": is_memorised(model.entry.shared, model.evaluations[0].sentences),
            "texts": found.groups < FEWEST_CLUSTERS,
            "seeds": min(found.system.seeds, found.baseline.seeds) < 2,
        }
        lacks = next((what for what, is_lacking in lacking.items() if is_lacking), "")
        needed = None if lacks else found.seeds_to_settle(family)
        interval = found.interval(family)
        gains[name] = Gain(found.baseline.f1, found.system.f1, interval, lacks, needed)
    return gains


def family_of(model: Summary, plain: Summary | None) -> tuple[object, ...]:
    """Return a key shared by the comparisons that are corrected together for multiple testing.

    An ablation of another list, or with other settings, asks a separate question.
    """
    question = model.settings.get("digest.gazetteer"), plain and plain.entry.fixed_config
    return model.entry.data, model.entry.test_digest, question if model.study == ABLATION else ()


def pooled_rows(gains: pd.DataFrame) -> pd.DataFrame:
    """Keep each comparison's last row, which is that of all its test sets together."""
    return gains.drop_duplicates("runs", keep="last")


def significance_table(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    return pd.DataFrame(
        comparison.model.labels
        | {
            "baseline": comparison.baseline.entry.arm,
            "baseline_differs": comparison.differences,
            "test_set": test_set,
            "baseline_f1": gain.baseline_f1,
            "ner_f1": gain.ner_f1,
            **gain.columns,
            "more_seeds": max(0, (gain.seeds_needed or 0) - comparison.seeds) or None,
            "comparisons": comparison.family,
            "covers": "sentences and seeds" if comparison.seeds > 1 else "sentences only",
            "status": comparison.model.status,
            "seeds": comparison.seeds,
            "runs": comparison.runs,
        }
        for comparison in comparisons
        for test_set, gain in comparison.gains.items()
    )

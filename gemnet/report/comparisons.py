"""`significance.csv`: each arm against the baseline, with an interval."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from gemnet.evaluation.significance import MOST_SEEDS, Interval, f1_of, paired_spread
from gemnet.report.record import Record
from gemnet.report.summary import Summary, run_ids
from gemnet.report.tallies import tally
from gemnet.tracking.results import Result

ONE_SEED = (
    "With one seed, an interval covers only the choice of test sentences. It leaves out how much "
    "training varies from seed to seed, so it is too narrow."
)


@dataclass(frozen=True)
class Gain:
    baseline_f1: float
    ner_f1: float
    interval: Interval
    more_seeds: int | None = None
    """About how many would settle an unclear verdict. None where that cannot be told."""

    @property
    def verdict(self) -> str:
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
    model: Summary
    baseline: Summary
    pairs: list[tuple[Result, Result]]
    """The seeds that both have finished."""
    family: int
    """The comparisons on the same test data, for which its intervals are widened."""
    gains: dict[str, Gain]
    """By set."""

    @property
    def differences(self) -> str:
        """The baseline's settings that the model does not share. The gain is then also theirs."""
        others = sorted(self.baseline.settings.items() - self.model.settings.items())
        return " ".join(f"{name}={list(v) if isinstance(v, tuple) else v}" for name, v in others)

    def outlook(self, test_set: str) -> str:
        """What would settle an unclear verdict. Empty for any other."""
        if (gain := self.gains[test_set]).verdict != "unclear":
            return ""
        if len(self.pairs) == 1:
            return "One seed cannot tell what more would give. Run three, or --seeds auto."
        if gain.more_seeds is None:
            return f"Even {MOST_SEEDS} seeds would not settle it: only more sentences can."
        seeds = f"{gain.more_seeds} more seed{'s' if gain.more_seeds > 1 else ''}"
        return f"If the gain holds, about {seeds} would settle it."

    @property
    def runs(self) -> str:
        return run_ids([result for pair in self.pairs for result in pair])


def compare(record: Record) -> list[Comparison]:
    paired = [
        (model, baseline, pairs)
        for model in record.finished
        if (baseline := record.baseline_of(model)) and (pairs := _pairs(model, baseline))
    ]
    families = Counter(_family(model) for model, _, _ in paired)
    return [
        Comparison(model, baseline, pairs, family, gains_over(record, model, baseline, family))
        for model, baseline, pairs in paired
        for family in [families[_family(model)]]
    ]


def gains_over(record: Record, model: Summary, baseline: Summary, family: int) -> dict[str, Gain]:
    """By set, over the seeds that both have finished."""
    profile, pairs, gains = record.profile_of(model), _pairs(model, baseline), {}
    sides = [[tally(record, pair[side], profile).groups for pair in pairs] for side in (0, 1)]
    for name in model.test_sets if pairs else ():
        if all(name in groups for side in sides for groups in side):
            ours, theirs = (np.array([groups[name] for groups in side]) for side in sides)
            f1 = [float(f1_of(counts.sum(axis=1)).mean()) for counts in (theirs, ours)]
            spread = paired_spread(ours, theirs)
            needed = spread.seeds_to_settle(family) if len(pairs) > 1 else None
            more = needed - len(pairs) if needed and needed > len(pairs) else None
            gains[name] = Gain(f1[0], f1[1], spread.interval(family), more)
    return gains


def _pairs(model: Summary, baseline: Summary) -> list[tuple[Result, Result]]:
    by_seed = {result.entry.seed: result for result in baseline.finished}
    return [(r, by_seed[r.entry.seed]) for r in model.finished if r.entry.seed in by_seed]


def _family(model: Summary) -> tuple[str, str]:
    return model.entry.data, model.entry.test_digest


def significance_table(comparisons: Sequence[Comparison]) -> pd.DataFrame:
    return pd.DataFrame(
        comparison.model.labels
        | {
            "baseline_differs": comparison.differences,
            "test_set": test_set,
            "baseline_f1": gain.baseline_f1,
            "ner_f1": gain.ner_f1,
            **gain.columns,
            "more_seeds": gain.more_seeds,
            "comparisons": comparison.family,
            "covers": "sentences and seeds" if len(comparison.pairs) > 1 else "sentences only",
            "status": comparison.model.status,
            "seeds": len(comparison.pairs),
            "runs": comparison.runs,
        }
        for comparison in comparisons
        for test_set, gain in comparison.gains.items()
    )

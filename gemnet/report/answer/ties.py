"""The second question, which model: those that dev cannot tell from its best, and their cost."""

from dataclasses import dataclass
from statistics import fmean

import numpy as np

from gemnet.evaluation.significance import Interval, f1_of, paired_spread, unpaired_interval
from gemnet.report.choosing import Choice
from gemnet.report.record import Record
from gemnet.report.summary import Summary
from gemnet.report.tallies import tally


@dataclass(frozen=True)
class Tie:
    model: Summary
    seconds: float
    on_test: Interval | None
    """Its F1 less that of the best on dev. It warns, and chooses nothing."""


def ties_of(choice: Choice, rivals: list[Summary]) -> list[Tie]:
    """Those whose 95% interval against the best holds zero, the cheapest to train first."""
    record, best, name = choice.record, choice.best, choice.chooser.dev_set

    def is_tied(model: Summary) -> bool:
        if choice.chooser.f1(model) == choice.chooser.f1(best):
            return True
        on_dev = _difference(record, model, best, f"dev/{name}" if name else "dev")
        return on_dev is not None and on_dev.high >= 0

    ties = [
        Tie(model, seconds_of(record, model), _difference(record, model, best, "test"))
        for model in rivals
        if model is not best and "failed" not in model.status and is_tied(model)
    ]
    return sorted(ties, key=lambda tie: tie.seconds)


def seconds_of(record: Record, model: Summary) -> float:
    """To train one seed, with the trials that it builds on."""
    taken = {r.entry.trial_key: r.training.seconds for r in record.results if r.training}
    return fmean(
        sum(taken.get(key, 0) for key in (result.entry.trial_key, *result.entry.parents))
        for result in model.finished
    )


def _difference(record: Record, model: Summary, best: Summary, name: str) -> Interval | None:
    """None with document context, whose predictions say nothing of single texts."""
    if model.has_context or best.has_context:
        return None
    sides = [
        {r.entry.seed: tally(record, r, record.profile_of(side)).groups for r in side.finished}
        for side in (model, best)
    ]
    seeds = [seed for seed in sides[0] if all(name in side.get(seed, ()) for side in sides)]
    if not seeds:
        return None
    spread = paired_spread(*(np.array([side[seed][name] for seed in seeds]) for side in sides))
    scores = [f1_of(np.array([g[name] for g in side.values()]).sum(axis=1)) for side in sides]
    if len(scores[0]) == len(scores[1]):
        return spread.interval()
    return unpaired_interval(scores[0], scores[1], spread.of_sentences)

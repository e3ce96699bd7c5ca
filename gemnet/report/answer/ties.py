"""Finding the models that dev cannot distinguish from the best one, and the cheapest of them."""

from dataclasses import dataclass
from statistics import fmean

from gemnet.evaluation.significance import Interval, SeedNoise, difference
from gemnet.report.choosing import Choice
from gemnet.report.comparisons import noise_of
from gemnet.report.record import Record
from gemnet.report.summary import Summary
from gemnet.report.tallies import counts_of

AS_GOOD = 1.0
"""The points of F1 by which a cheaper model may be behind the chosen one, on dev and on test."""
WORTH_SAVING = 0.9
"""A model is offered as cheaper only if it takes at most this share of the chosen one's work."""


@dataclass(frozen=True)
class Tie:
    model: Summary
    on_dev: float
    """Its dev F1 minus the best model's."""
    on_test: Interval | None
    """The same difference on test. It is used for warnings, and never to favour a model."""
    work: float | None
    """Its training work as a share of the best model's. None if that was not recorded."""

    @property
    def is_as_good(self) -> bool:
        """Whether its scores are close to the best's.

        A wide interval alone can tie distant models.
        """
        on_test = self.on_test or Interval(0, 0, 0)
        return min(self.on_dev, on_test.gain) >= -AS_GOOD and on_test.high >= 0


def ties_of(choice: Choice, rivals: list[Summary]) -> list[Tie]:
    """Return the rivals whose 95% interval against the best model includes zero on dev.

    An arm that `--seeds auto` dropped has too few seeds to show that it is as good, so it is never
    tied.
    """
    record, best, name = choice.record, choice.best, choice.chooser.dev_set
    noise = noise_of(record, [model for model in choice.ranked if model.study == best.study])
    ties = []
    for model in rivals:
        if model is best or model.is_dropped or "failed" in model.status:
            continue
        gap = choice.chooser.f1(model) - choice.chooser.f1(best)
        on_dev = _difference(record, model, best, f"dev/{name}" if name else "dev", noise)
        if not gap or (on_dev and on_dev.high >= 0):
            ours, theirs = work_of(record, model), work_of(record, best)
            on_test = _difference(record, model, best, "test", noise)
            ties.append(Tie(model, gap, on_test, ours / theirs if ours and theirs else None))
    return ties


def cheapest_of(ties: list[Tie]) -> Tie | None:
    """Return the tie that is as good for the least work, if it saves enough."""
    cheaper = [tie for tie in ties if tie.is_as_good and tie.work and tie.work <= WORTH_SAVING]
    return min(cheaper, key=lambda tie: tie.work or 0, default=None)


def work_of(record: Record, model: Summary) -> float | None:
    """Return the mean work of training one seed, including the trials that it builds on."""
    if any(training.work is None for training in model.trainings):
        return None
    taken = {r.entry.trial_key: r.training.work or 0 for r in record.results if r.training}
    if any(key not in taken for result in model.finished for key in result.entry.parents):
        return None
    return fmean(
        sum(taken[key] for key in (result.entry.trial_key, *result.entry.parents))
        for result in model.finished
    )


def _difference(
    record: Record, model: Summary, best: Summary, name: str, noise: dict[str, SeedNoise]
) -> Interval | None:
    """Return the interval of the difference on one set, or None if the two cannot be compared.

    Predictions made with document context say nothing about single texts.
    """
    ours, theirs = (counts_of(record, side).get(name) for side in (model, best))
    if model.has_context or best.has_context or ours is None or theirs is None:
        return None
    if ours.shape[1] != theirs.shape[1]:
        return None
    return difference(ours, theirs, noise.get(name)).interval()

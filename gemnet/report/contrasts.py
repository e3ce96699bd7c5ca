"""`contrasts.csv`: gains of one arm over another, between models that differ only in their arm.

By default they answer the paper's questions. With `--baseline`, every arm is measured from one.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import pandas as pd

from gemnet.config.arms import BUILT_IN_ARMS
from gemnet.core.errors import InputError, unknown
from gemnet.report.choosing import rank
from gemnet.report.comparisons import (
    Comparison,
    compare_in,
    family_of,
    gains_over,
    noise_beside,
    significance_table,
)
from gemnet.report.record import ABLATION, BASELINE, CONFIRMATION, Record, task_of
from gemnet.report.summary import Summary, run_ids

QUESTIONS = {
    ("concat", "binary"): "CGR against binary features",
    ("moe", "concat"): "gate against concatenation",
    ("moe-2stage", "concat-2stage"): "gate against concatenation",
    ("concat-2stage", "concat"): "two stages against one",
    ("moe-2stage", "moe"): "two stages against one",
}
"""The paper's questions, by the arm and the arm that it is measured from."""
OWN_ARM = "own arm against the best built-in"
CHOSEN_BASELINE = "against the chosen baseline"


@dataclass(frozen=True)
class Contrast(Comparison):
    """A model compared with one of another arm, which is both its `baseline` and its `plain`."""

    question: str

    @property
    def differences(self) -> str:
        """The settings that were given to the baseline's arm and that this arm does not use."""
        own = self.model.entry.config.split(" ")
        return " ".join(word for word in self.baseline.entry.config.split(" ") if word not in own)


def find_contrasts(record: Record, baseline: str | None = None) -> list[Contrast]:
    """Return the contrasts of every study, those of the ablation first."""
    arms = dict.fromkeys(r.entry.arm for r in record.results if not r.entry.control_of)
    if baseline and baseline not in arms:
        raise InputError(f"--baseline: {unknown('arm', baseline, arms)}")
    studies = sorted(record.studies, key=lambda study: study != ABLATION)
    return [found for study in studies for found in _contrasts_in(record, study, baseline)]


def _contrasts_in(record: Record, study: str, baseline: str | None) -> Iterator[Contrast]:
    models = [m for m in record.studies[study] if m.finished and not m.entry.control_of]
    models = [model for model in models if not model.is_dropped_early]
    if study == CONFIRMATION:  # Only a search's winner stands for its arm.
        models = [model for model in models if model.entry.config_key in record.tuned_settings]
    pairs = [
        (model, rival, question, _family(record, model, rival))
        for model in models
        for rival, question in _rivals(record, model, models, baseline)
    ]
    families = Counter(family for *_, family in pairs)
    for model, rival, question, family in pairs:
        noise = noise_beside(record, model, rival)
        gains = gains_over(record, model, rival, families[family], noise)
        yield Contrast(model, rival, rival, None, families[family], gains, question)


def _rivals(
    record: Record, model: Summary, models: Sequence[Summary], baseline: str | None
) -> list[tuple[Summary, str]]:
    """Return the models to measure this one from, each with the question that it answers."""
    arm = model.entry.arm
    alike = [other for other in models if _differ_in_arm(record, model, other)]
    if baseline:
        return [(other, CHOSEN_BASELINE) for other in alike if other.entry.arm == baseline]
    if arm not in BUILT_IN_ARMS:
        built_in = [other for other in alike if other.entry.arm in BUILT_IN_ARMS]
        return [(min(built_in, key=rank), OWN_ARM)] if built_in else []
    asked = ((other, QUESTIONS.get((arm, other.entry.arm))) for other in alike)
    return [(other, question) for other, question in asked if question]


def _differ_in_arm(record: Record, a: Summary, b: Summary) -> bool:
    """Return whether two models have different arms, and agree in all that both of them use.

    They may differ in a setting that a search chose for each of them.
    """
    if a.entry.arm == b.entry.arm or task_of(a) != task_of(b):
        return False
    ours, theirs = _conditions(a), _conditions(b)
    searched = [record.tuned_settings.get(model.entry.config_key, set()) for model in (a, b)]
    tuned = searched[0] & searched[1]
    return all(ours[key] == theirs[key] for key in (ours.keys() & theirs.keys()) - tuned)


def _conditions(model: Summary) -> dict[str, object]:
    """Return a model's settings, inputs and axes. A key is absent if its arm has no use for it."""
    # A run keeps the digest of the first test data that it met. `task_of` has the current one.
    settings = {key: value for key, value in model.settings.items() if key != "digest.test"}
    if model.entry.arm == BASELINE:  # Its axes may only say that it has no list.
        return settings
    return {"coverage.percent": None} | model.entry.axes | settings


def _family(record: Record, model: Summary, rival: Summary) -> tuple[object, ...]:
    with_names = rival if model.entry.arm == BASELINE else model
    return family_of(with_names, record.baseline_of(with_names))


def contrasts_table(contrasts: Sequence[Contrast]) -> pd.DataFrame:
    """Build the table. A pair of models that several studies ran is shown for the first."""
    pairs: dict[object, Contrast] = {}
    for contrast in contrasts:
        pairs.setdefault((contrast.model.key, contrast.baseline.key), contrast)
    table = significance_table(list(pairs.values()))
    if not table.empty:
        table.insert(0, "contrast", [c.question for c in pairs.values() for _ in c.gains])
    return table


def verdicts_in(
    record: Record, study: str, contrasts: Sequence[Contrast] | None
) -> dict[tuple[str, str], dict[str, str]]:
    """Return each set's verdict on each of a study's models, by its row's `data` and `runs`.

    The verdicts are those of `contrasts`, or with None those against `none` and the control. A
    model that is measured from several configs of a baseline gets a verdict only if they agree.
    """
    if study not in record.studies:  # A search's trials are compared with nothing.
        return {}
    found = compare_in(record, study) if contrasts is None else contrasts
    rows: dict[tuple[str, str], dict[str, str]] = {}
    for comparison in (c for c in found if c.model.study == study):
        row = rows.setdefault((comparison.model.entry.data, run_ids(comparison.model.results)), {})
        for name, gain in comparison.gains.items():
            row[name] = gain.verdict if row.get(name, gain.verdict) == gain.verdict else "unclear"
    return rows

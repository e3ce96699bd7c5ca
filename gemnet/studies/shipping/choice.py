"""Choosing the run to export: the model that the report recommends, with its best seed on dev."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from gemnet.core.errors import InputError, unknown
from gemnet.inputs.encoders import find_encoder
from gemnet.report.choosing import Chooser, comparable
from gemnet.report.record import BASELINE, Record
from gemnet.report.summary import Summary
from gemnet.tracking.results import Result

log = logging.getLogger(__name__)

_ORACLE = "its gazetteer was given gold entities, so its scores are too high to choose by"


@dataclass(frozen=True)
class RunFilter:
    """The options of `gemnet export` that narrow the choice of run."""

    data: str | None = None
    encoder: str | None = None
    arm: str | None = None
    run: str | None = None


def choose(
    record: Record, wanted: RunFilter, choose_on: str | None = None
) -> tuple[Result, list[str]]:
    """Return the run to export, and notes for its model card. `choose_on` is the dev set to use."""
    if wanted.run and choose_on:
        raise InputError("--run leaves nothing for --choose-on to choose. Give one of them.")
    if wanted.run:
        result, notes = _named_run(record, wanted.run), list[str]()
    else:
        result, notes = _best_run(record, wanted, choose_on)
    profile = record.profiles.get(result.entry.profile)
    return result, [profile.doubt, *notes] if profile and result.entry.gazetteer else notes


def _best_run(record: Record, wanted: RunFilter, choose_on: str | None) -> tuple[Result, list[str]]:
    if not record.candidates:
        raise InputError(f"{record.store.name}: holds no finished model. Run an ablation first.")
    models = [model for model in record.models if not model.entry.control_of]
    if data := wanted.data:
        names = (data, Path(data).resolve().name)
        models = _only(models, "data", data, lambda model: model.entry.data in names)
    if encoder := wanted.encoder:
        # A folder is known by its content, wherever it is now.
        revision = find_encoder(encoder).revision if Path(encoder).is_dir() else ""
        models = _only(models, "encoder", encoder, lambda m: _has_encoder(m, encoder, revision))
    rivals = [model for model in models if not model.entry.oracle]
    if arm := wanted.arm:
        models = _only(models, "arm", arm, lambda model: model.entry.arm == arm.lower())
    finished = [model for model in models if model.finished]
    if not (fair := [model for model in finished if not model.entry.oracle]):
        raise InputError(
            f"{record.store.name}: every such run is an oracle: {_ORACLE}. "
            "'gemnet train' saves one, labelled as such."
        )
    if len(fair) < len(finished):
        log.info("Left out: %d model(s) with an oracle gazetteer.", len(finished) - len(fair))
    _require_one_dev_set(fair := comparable(fair))
    rivals = [model for model in rivals if model.entry.data == fair[0].entry.data]
    unfinished = _unfinished(rivals)
    if not arm and all(model.entry.arm == BASELINE for model in fair):
        _require_no_other_arm(record, rivals)
    chooser = Chooser.among(record, fair, choose_on)
    f1 = chooser.f1(best := min(fair, key=chooser.rank))
    log.info("Of %d model(s), the best on %s has a mean F1 of %.1f.", len(fair), chooser.place, f1)
    notes = [f"These arms had not finished when it was chosen: {unfinished}."] if unfinished else []
    return chooser.best_seed(best), notes


def _unfinished(models: list[Summary]) -> str:
    """List the models that lack a seed which their sweep expected."""
    return ", ".join(
        f"{model.entry.arm} with {model.entry.short_encoder} "
        f"({len(model.finished)} of {len(model.results)} seeds)"
        for model in models
        if model.status not in ("finished", "pruned")
    )


def _require_no_other_arm(record: Record, models: list[Summary]) -> None:
    """Refuse to choose the baseline arm, `none`, just because it finished first."""
    if waiting := _unfinished([model for model in models if model.entry.arm != BASELINE]):
        raise InputError(
            f"{record.store.name}: no arm with a gazetteer has finished: {waiting}. Run the sweep "
            f"again to finish them, or give --arm {BASELINE} for the model with no gazetteer."
        )


def _only(
    models: list[Summary], field: str, value: str, fits: Callable[[Summary], bool]
) -> list[Summary]:
    kept = list(filter(fits, models))
    if not any(model.finished for model in kept):
        choices = dict.fromkeys(getattr(model.entry, field) for model in models if model.finished)
        raise InputError(f"--{field}: among the finished runs, {unknown(field, value, choices)}")
    return kept


def _has_encoder(model: Summary, name: str, revision: str) -> bool:
    names = model.entry.encoder.lower(), model.entry.short_encoder.lower()
    return name.lower() in names or model.settings.get("digest.encoder") == revision


def _require_one_dev_set(models: list[Summary]) -> None:
    if len(corpora := sorted({model.entry.data for model in models})) > 1:
        raise InputError(f"the store has several corpora. Give --data: {', '.join(corpora)}.")
    if len({model.settings.get("digest.dev") for model in models}) > 1:
        raise InputError(
            f"{corpora[0]}: its runs have different dev sentences, so their scores do not compare. "
            "Give --run with an id from tables/scores.csv."
        )


def _named_run(record: Record, run_id: str) -> Result:
    of_run = [r for r in record.results if r.run_id == run_id and not r.entry.is_foreign]
    if not (finished := [result for result in of_run if result.evaluation]):
        problem = f"is {of_run[0].status}" if of_run else "is not a trial in this store's tables"
        raise InputError(f"--run {run_id}: {problem}. Give a run_id from tables/scores.csv.")
    if arm := finished[0].entry.control_of:
        raise InputError(
            f"--run {run_id}: is a control, which is trained only to be measured against. For such "
            f"a model, give 'gemnet train --arm {arm}' an empty gazetteer."
        )
    if finished[0].entry.oracle:
        raise InputError(f"--run {run_id}: {_ORACLE}. 'gemnet train' saves such a model.")
    return max(finished, key=lambda result: len(result.evaluation.sets))  # type: ignore[union-attr]

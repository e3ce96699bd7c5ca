"""The report's opening: which arm, by how much, how sure, and at what coverage."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd

from gemnet.core.errors import InputError
from gemnet.report.alarms import alarms_of
from gemnet.report.choosing import Chooser, shared_dev_sets
from gemnet.report.comparisons import ONE_SEED, Comparison
from gemnet.report.record import BASELINE, Record
from gemnet.report.summary import Summary

_DOUBTS = {
    "better": "",
    "unclear": ", though its gain may be chance",
    "worse": ", though test does not bear dev out",
}


@dataclass(frozen=True)
class Answer:
    headline: str
    findings: list[str]
    caveats: list[str]
    table: pd.DataFrame


def answers(
    record: Record, comparisons: Sequence[Comparison], choose_on: str | None = None
) -> list[Answer]:
    """One for each corpus. Scores on different dev or test sentences do not compete."""
    tasks: dict[tuple[object, ...], list[Summary]] = {}
    for model in record.finished:
        key = model.entry.data, model.entry.test_digest, model.settings.get("digest.dev")
        tasks.setdefault(key, []).append(model)
    compared = {id(comparison.model): comparison for comparison in comparisons if comparison.gains}
    choosers, refusals = [], []
    for models in tasks.values():
        try:
            choosers.append(Chooser.among(record, models, choose_on))
        except InputError as error:  # The name may be another corpus's.
            choosers.append(Chooser(record))
            refusals.append(error)
    if refusals and len(refusals) == len(tasks):
        raise refusals[-1]
    return [_answer(*pair, compared) for pair in zip(choosers, tasks.values(), strict=True)]


def _answer(chooser: Chooser, models: list[Summary], compared: dict[int, Comparison]) -> Answer:
    record, data = chooser.record, models[0].entry.data
    fair = [model for model in models if not model.entry.oracle]
    fair.sort(key=chooser.rank)
    listed = [model for model in fair if model.entry.arm != BASELINE]
    caveats = _caveats(record, models, fair) + _of_choice(chooser, fair)
    if not listed:
        reason = "No arm with a gazetteer has finished."
        if len(fair) < len(models):
            reason = (
                "Every gazetteer here is an oracle: it was given gold entities. Its scores show "
                "what such a list could bring, and choose nothing."
            )
        findings = [reason, *(_chosen(chooser, best, len(fair)) for best in fair[:1])]
        return Answer(f"{data}: no answer yet", findings, caveats, pd.DataFrame())
    best, model = fair[0], listed[0]
    findings, table = [_chosen(chooser, best, len(fair))], pd.DataFrame()
    if comparison := compared.get(id(model)):
        findings.append(_gain(comparison, is_best=model is best))
        caveats = _limits(comparison) + caveats
        table = _table(record, comparison)
    else:
        findings.append(
            f"There is no baseline to measure {_name(model)} against: run --arm none with the same "
            "encoder, data and seeds."
        )
    rival = next((other for other in fair if other.entry.arm == BASELINE), best)
    if rival is not best and not (comparison and comparison.baseline is rival):
        findings.append(
            f"The best model with no gazetteer is {_name(rival)}: {_scores(chooser, rival)}"
        )
    findings += _false_alarms(record, model) + _coverage(record, model)
    use = f"no gazetteer, with {best.entry.short_encoder}" if best is not model else _name(best)
    if comparison and best is model:
        use += _DOUBTS[comparison.gains[_main_set(list(comparison.gains))].verdict]
    return Answer(f"{data}: use {use}", findings, caveats, table)


def _name(model: Summary) -> str:
    return f"{model.entry.arm} with {model.entry.short_encoder}"


def _main_set(names: Sequence[str]) -> str:
    return "test" if "test" in names else "dev"


def _chosen(chooser: Chooser, best: Summary, among: int) -> str:
    place = f"the best on {chooser.place} of {among} models" if among > 1 else "the only model"
    return f"{_name(best)} is {place}: {_scores(chooser, best)}"


def _scores(chooser: Chooser, model: Summary) -> str:
    scores = f"F1 {chooser.f1(model):.1f} on {chooser.place}"
    if "test" in model.test_sets:
        scores += f" and {model.f1_alone('test'):.1f} on test"
    scores += ", with each sentence read alone" if model.has_context else ""
    return f"{scores}. Config: {model.entry.config}."


def _gain(comparison: Comparison, is_best: bool) -> str:
    name = _main_set(list(comparison.gains))
    gain, seeds, family = comparison.gains[name], len(comparison.pairs), comparison.family
    who = "the gazetteer" if is_best else f"the best arm with one, {_name(comparison.model)},"
    sure = {
        "better": "so the gain is unlikely to be chance",
        "worse": "so the loss is unlikely to be chance",
        "unclear": "which includes zero, so this may be chance",
    }[gain.verdict]
    return (
        f"On {name}, {who} changes F1 by {gain.interval.gain:+z.1f}, from {gain.baseline_f1:.1f} "
        f"to {gain.ner_f1:.1f}. The 95% interval is {gain.interval.low:+z.1f} to "
        f"{gain.interval.high:+z.1f} ({seeds} seed{'s' if seeds > 1 else ''}"
        f"{f', widened for {family} comparisons' if family > 1 else ''}), {sure}."
    )


def _limits(comparison: Comparison) -> list[str]:
    seeds, limits = len(comparison.pairs), []
    if differences := comparison.differences:
        limits.append(
            f"The baseline has other settings ({differences}), so not all of the difference need "
            "be the gazetteer's. Run --arm none with the same ones."
        )
    if comparison.model.has_context:
        limits.append(
            "The gain and its table are with document context, which a single text does not have."
        )
    if seeds < max(len(comparison.model.finished), len(comparison.baseline.finished)):
        limits.append(f"The difference is over the {seeds} seed(s) that both arms have finished.")
    return [*limits, ONE_SEED] if seeds == 1 else limits


def _false_alarms(record: Record, model: Summary) -> list[str]:
    alarms, baseline = alarms_of(record, model), record.baseline_of(model)
    if not (ours := alarms.get(name := _main_set(list(alarms)))):
        return []
    theirs = alarms_of(record, baseline).get(name) if baseline else None
    return [
        f"Of the {ours.empty_texts:,} {name} texts with no entity, {_name(model)} gives one to "
        f"{ours.mean:.0f}%" + (f", and the baseline to {theirs.mean:.0f}%." if theirs else ".")
    ]


def _of_choice(chooser: Chooser, fair: list[Summary]) -> list[str]:
    """What the choice rests on, and where another dev set would choose otherwise."""
    record, caveats = chooser.record, []
    if fair and not alarms_of(record, fair[0]):
        caveats.append(
            "Every dev and test text has an entity, so no score shows how often a model invents "
            "one."
        )
    if chooser.dev_set:
        caveats.append(
            f"Each model's epoch was chosen on all of dev. To save this one, give gemnet export "
            f"--choose-on {shlex.quote(chooser.dev_set)}."
        )
        if any(model.has_context for model in fair):
            caveats.append(f"The scores on {chooser.place} are with document context, where used.")
    elif others := [
        name
        for name in shared_dev_sets(record, fair)
        for by_set in [Chooser(record, name)]
        if min(map(by_set.rank, fair))[:2] < by_set.rank(fair[0])[:2]
    ]:
        caveats.append(
            f"Another model is the best on these sets of dev: {', '.join(others)}. If one is like "
            "your traffic, name it as --choose-on."
        )
    return caveats


def _coverage(record: Record, model: Summary) -> list[str]:
    if not (profile := record.profile_of(model)) or not profile.train_coverage:
        return ["Its coverage was not recorded. Running the sweep again adds it, with no training."]
    name, train = _main_set(model.test_sets), profile.train_coverage
    return [
        f"{profile.gazetteer} holds {profile.real_coverage(name):.0f}% of the {name} mentions and "
        f"{train.typed if profile.is_typed else train.untyped:.0f}% of the training ones, "
        f"{'with the right type' if profile.is_typed else 'under any type'}."
    ]


def _caveats(record: Record, models: list[Summary], fair: list[Summary]) -> list[str]:
    caveats, data = [], models[0].entry.data
    if "test" not in models[0].test_sets:
        caveats.append(
            "There is no test set. Epochs and arms were chosen on dev, which flatters it."
        )
    if fair and any(training.still_improving for training in fair[0].trainings):
        caveats.append("The chosen model's last epoch was its best: more epochs may score higher.")
    results = [r for model in record.models if model.entry.data == data for r in model.results]
    if lacking := sum(result.status != "finished" for result in results):
        caveats.append(
            f"{lacking} of {len(results)} trials failed or did not finish, and took no part."
        )
    return caveats


def _table(record: Record, comparison: Comparison) -> pd.DataFrame:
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
            "95% interval": f"{gain.interval.low:+z.1f} to {gain.interval.high:+z.1f}",
            "verdict": gain.verdict,
            **{column: of[name].mean if name in of else None for column, of in alarms.items()},
            coverage: profile and profile.real_coverage(name),
            "runs": comparison.runs,
        }
        for name, gain in comparison.gains.items()
    )

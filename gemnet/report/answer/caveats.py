"""The notes below an answer: its limits, the false alarms and the gazetteer's coverage."""

from gemnet.evaluation.scores import dev_shared_note
from gemnet.report.answer import commands
from gemnet.report.answer.evidence import Evidence, main_set
from gemnet.report.answer.names import label_of, name_of
from gemnet.report.answer.outlook import left_by_budget
from gemnet.report.breakdowns import alarms_of
from gemnet.report.choosing import Choice, Chooser, shared_dev_sets
from gemnet.report.record import BASELINE, Record
from gemnet.report.summary import Summary


def of_gain(evidence: Evidence) -> list[str]:
    """List the reasons why the gain may not be the gazetteer's alone."""
    comparison, limits = evidence.leading, []
    if differences := comparison.differences:
        limits.append(
            f"The baseline has other settings ({differences}), so part of the gain may come from "
            "those and not from the gazetteer. Run --arm none with the same settings."
        )
    f1, ranked = evidence.choice.chooser.f1, evidence.choice.ranked
    strongest = next(model for model in ranked if model.entry.arm == BASELINE)
    if strongest.key != comparison.plain.key and f1(strongest) > f1(comparison.baseline):
        limits.append(
            f"Another model with no gazetteer is ahead of this gain's baseline on dev: "
            f"{label_of(strongest, ranked)}, with F1 {f1(strongest):.1f} against "
            f"{f1(comparison.baseline):.1f}."
        )
    if comparison.model.has_context:
        limits.append("The gains were measured with neighbouring sentences, which a query lacks.")
    return limits


def of_choice(choice: Choice) -> list[str]:
    """List the weaknesses of the choice of model, such as a dev set that would choose another."""
    record, chooser, best, caveats = choice.record, choice.chooser, choice.best, []
    if "test" not in best.test_sets:
        caveats.append(
            "There is no test set. Epochs and arms were chosen on dev, so dev's F1 is optimistic."
        )
    profile, scored = record.profile_of(best), best.evaluations[0].sets["dev"].gold_entities
    if profile and any(n and t not in scored for t, n in profile.sets["dev"].by_type.items()):
        caveats.append(f"The scores count only these labels: {', '.join(scored)}.")
    if note := dev_shared_note(best.entry.dev_shared):
        caveats.append(note)
    if best.is_cut_short:
        caveats.append("The chosen model was still improving on dev when its training ended.")
    if len(best.finished) == 1 < max(len(model.finished) for model in choice.ranked):
        caveats.append("The chosen model has one seed, and others have more: its lead may be luck.")
    results = [r for m in record.models if m.entry.data == best.entry.data for r in m.results]
    stopped = len(left_by_budget(results))  # The note on the time budget covers those.
    if lacking := sum(result.status != "finished" for result in results) - stopped:
        caveats.append(
            f"{lacking} of {len(results)} training runs failed or did not finish, and are left out."
        )
    if not alarms_of(record, best):
        caveats.append(
            "Every dev and test text has an entity, so no score shows how often a model predicts "
            "one in a text that has none."
        )
    if chooser.dev_set:
        caveats.append(f"Each model's epoch was chosen on all of dev, not on {chooser.place}.")
        if any(model.has_context for model in choice.ranked):
            caveats.append(f"The scores on {chooser.place} are with document context, where used.")
    elif others := [
        name
        for name in shared_dev_sets(record, choice.ranked)
        for by_set in [Chooser(record, name)]
        if min(map(by_set.rank, choice.ranked))[:2] < by_set.rank(best)[:2]
    ]:
        caveats.append(
            f"Another model is the best on these parts of dev: {', '.join(others)}. If one of "
            f"them resembles your real input, choose on it: {commands.report_on(choice, others[0])}"
        )
    return caveats


def false_alarms(record: Record, model: Summary) -> list[str]:
    alarms, baseline = alarms_of(record, model), record.baseline_of(model)
    if not (ours := alarms.get(name := main_set(list(alarms)))):
        return []
    theirs = alarms_of(record, baseline).get(name) if baseline else None
    return [
        f"Of the {ours.empty_texts:,} {name} texts with no entity, {name_of(model)} predicts one "
        f"in {ours.mean:.0f}%" + (f", and the baseline in {theirs.mean:.0f}%." if theirs else ".")
    ]


def coverage(record: Record, model: Summary) -> list[str]:
    if not (profile := record.profile_of(model)) or not profile.train_coverage:
        return ["Coverage was not recorded. Running the sweep again adds it, with no training."]
    name, train = main_set(model.test_sets), profile.train_coverage
    return [
        f"{profile.gazetteer} holds {profile.real_coverage(name):.0f}% of the {name} mentions and "
        f"{train.typed if profile.is_typed else train.untyped:.0f}% of the training mentions, "
        f"{'with the right type' if profile.is_typed else 'under any type'}."
    ]

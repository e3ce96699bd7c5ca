"""What would settle an open answer. Each sentence is made with its command, so the two agree."""

from collections.abc import Sequence
from typing import NamedTuple

from gemnet.core.formatting import roughly
from gemnet.data.clusters import FEWEST_CLUSTERS
from gemnet.evaluation.significance import MOST_SEEDS
from gemnet.report.answer import commands
from gemnet.report.answer.evidence import NOT_YET, Evidence
from gemnet.report.answer.names import counted, listed
from gemnet.report.record import ABLATION, Record
from gemnet.tracking.results import Result


class Step(NamedTuple):
    purpose: str
    command: str


class Outlook(NamedTuple):
    text: str
    steps: list[Step]


def outlook_of(evidence: Evidence) -> Outlook:
    """Say what to do next when a sweep has ended and the answer is still "not yet"."""
    choice, model, lacks = evidence.choice, evidence.leading.model, evidence.lacks
    label_more = [
        Step("Next, save the model", commands.export(choice, choice.best)),
        Step("Then pick more texts to label", "gemnet suggest my-model QUERIES"),
    ]
    if lacks == "test" and model.study == ABLATION and model.entry.presets > 1:
        return Outlook("There are too few texts to cross-validate. Label more.", label_more)
    if lacks == "test":
        text = (
            "The epoch and the arm were chosen on dev, so dev cannot judge them fairly. The "
            "ablation sweep makes its own test set when there is no test file."
        )
        step = Step("Next, run the ablation", commands.ablation(choice, model))
        return Outlook(text, [step])
    if lacks == "new texts":
        return Outlook("A verdict needs test texts that are not in train.", label_more)
    if lacks == "texts":
        return Outlook(f"A verdict needs {FEWEST_CLUSTERS} different test texts.", label_more)
    if lacks == "seeds":
        step = Step("Next, add seeds", commands.sweep_again(choice, model))
        return Outlook("A verdict needs two seeds or more.", [step])
    if lacks == "control":
        text = (
            "The gain may come from the arm's extra layers or longer training. The control, which "
            "is the same arm with an empty gazetteer, would show whether it does."
        )
        step = Step("Next, train the control", commands.ablation(choice, model))
        return Outlook(text, [step])
    if evidence.dispute:
        return Outlook("Dev and test disagree. More labelled texts would resolve it.", label_more)
    if (needed := evidence.gain.seeds_needed) is None:
        text = f"Even {MOST_SEEDS} seeds would not decide it: only more labelled texts can."
        return Outlook(text, label_more)
    more = counted(needed - evidence.leading.seeds, "more seed")
    step = Step("Next, add those seeds", commands.sweep_again(choice, model, needed))
    return Outlook(f"If the gain holds, about {more} would give a clear yes or no.", [step])


def left_by_budget(results: Sequence[Result]) -> list[Result]:
    """Return the trials that are still to do because their sweep ran out of time."""
    return [r for r in results if r.stop and r.status in ("missing", "interrupted")]


def after_stop(record: Record, evidence: Evidence | None, left: Sequence[Result]) -> Outlook:
    """Say what the budget left undone, and what finishing it would settle."""
    stop = left[-1].stop
    assert stop
    seconds, count = stop.seconds_needed, stop.trials_left
    arms = listed(list(dict.fromkeys(result.entry.arm for result in left)))
    text = f"The sweep stopped at its time budget with {counted(count, 'trial')} left ({arms}). "
    text += f"About {roughly(seconds)} more would finish them. " if seconds else ""
    step = Step("Next, resume the sweep", commands.same_sweep(record, left[-1]))
    if evidence and evidence.verdict != NOT_YET:
        return Outlook(f"{text}That may change the size of the gain and the choice of arm.", [step])
    if not evidence or evidence.lacks in ("seeds", "control"):
        needs = "A verdict needs two seeds each of the arm none, another arm and its control."
        return Outlook(text + needs, [step])
    later = outlook_of(evidence)
    return Outlook(f"{text}That may change the choice of arm. {later.text}", [step])

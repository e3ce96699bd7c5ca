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
        Step("Next, save it", commands.export(choice, choice.best)),
        Step("Then draw more texts to label", "gemnet suggest my-model QUERIES"),
    ]
    if lacks == "test" and model.study == ABLATION and model.entry.presets > 1:
        return Outlook("There are too few texts to cross-validate. Label more.", label_more)
    if lacks == "test":
        text = (
            "Dev chose the epoch and the arm, so it cannot judge them. The ablation makes a test "
            "set of its own where there is no test file."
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
            "The gain may be that of the arm's extra layers or training. A control, which is the "
            "same arm with no names, would tell."
        )
        step = Step("Next, train the control", commands.ablation(choice, model))
        return Outlook(text, [step])
    if evidence.dispute:
        return Outlook(
            "Dev and test disagree, which more labelled texts would resolve.", label_more
        )
    if (needed := evidence.gain.seeds_needed) is None:
        text = f"Even {MOST_SEEDS} seeds would not settle it: only more labelled texts can."
        return Outlook(text, label_more)
    more = counted(needed - evidence.leading.seeds, "more seed")
    step = Step("Next, add those seeds", commands.sweep_again(choice, model, needed))
    return Outlook(f"If the gain holds, about {more} would settle it.", [step])


def left_by_budget(results: Sequence[Result]) -> list[Result]:
    """Return the trials that are still to do because their sweep ran out of time."""
    return [r for r in results if r.stop and r.status in ("missing", "interrupted")]


def after_stop(record: Record, evidence: Evidence | None, left: Sequence[Result]) -> Outlook:
    """Say what the budget left undone, and what finishing it would settle."""
    stop = left[-1].stop
    assert stop
    seconds, count = stop.seconds_needed, stop.trials_left
    arms = listed(list(dict.fromkeys(result.entry.arm for result in left)))
    text = f"The sweep stopped at its budget with {counted(count, 'trial')} left, of {arms}. "
    text += f"About {roughly(seconds)} more would finish them. " if seconds else ""
    step = Step("Next, go on with the sweep", commands.same_sweep(record, left[-1]))
    if evidence and evidence.verdict != NOT_YET:
        return Outlook(f"{text}That may change the size of the gain and the choice of arm.", [step])
    if not evidence or evidence.lacks in ("seeds", "control"):
        return Outlook(f"{text}A verdict needs two seeds of none, an arm and its control.", [step])
    later = outlook_of(evidence)
    return Outlook(f"{text}That may change the choice of arm. {later.text}", [step])

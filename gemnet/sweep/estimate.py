"""How long trials will take, by the earlier runs in their store."""

from collections import defaultdict
from collections.abc import Sequence
from statistics import fmean

from gemnet.core.durations import roughly
from gemnet.tracking.manifest import Entry
from gemnet.tracking.results import Result


def time_needed(missing: Sequence[Entry], earlier: Sequence[Result], workers: int) -> str:
    """A sentence. Empty where no trial is like an earlier one. `workers` are those on CPUs."""
    trainings, scorings = defaultdict(list), defaultdict(list)
    trained, on_gpu = set(), False
    for result in earlier:
        if (training := result.training) and (evaluation := result.evaluation):
            trained.add(result.entry.trial_key)
            on_gpu |= training.hardware.get("device") != "cpu"
            pace, sentences = evaluation.sentences_per_second, max(evaluation.sentences.values())
            for kind in _kinds(result.entry):
                trainings[kind].append(training.seconds)
                scorings[kind].append(sentences / pace if pace else 0)
    times = []
    for entry in missing:
        if kind := next((kind for kind in _kinds(entry) if kind in trainings), ()):
            to_train = 0 if entry.trial_key in trained else fmean(trainings[kind])
            times.append(to_train + fmean(scorings[kind]))
            trained.add(entry.trial_key)  # On other test data, it is only scored.
    if not times:
        return ""
    which = "they" if len(times) == len(missing) else f"the {len(times)} that have a like one"
    text = f"By earlier runs, {which} take about {roughly(sum(times))} in all"
    workers = min(len(times), workers)
    if on_gpu or workers < 2:
        return f"{text}."
    return f"{text}, or {roughly(max(sum(times) / workers, *times))} with {workers} at once."


def _kinds(entry: Entry) -> list[tuple[str, ...]]:
    """The nearest first: another seed, then other files or other settings of the same arm."""
    model = entry.data, entry.encoder, entry.arm
    return [(entry.config_key,), (*model, entry.config), model]

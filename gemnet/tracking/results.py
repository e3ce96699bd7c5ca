"""Reading back what the sweeps in a store expected, and what became of it."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from mlflow.entities import Run

from gemnet.tracking.manifest import MANIFEST, Entry, Manifest
from gemnet.tracking.store import ERROR, KEY, STARTED, STATE, Store, evaluated_tag
from gemnet.training.outcome import TRAINING, Evaluation, Training, scores_file


@dataclass(frozen=True)
class Result:
    study: str
    entry: Entry
    status: str
    """finished, failed, pruned, interrupted, running or missing."""
    run_id: str = ""
    error: str = ""
    training: Training | None = None
    evaluation: Evaluation | None = None


def read_results(store: Store) -> list[Result]:
    """Every trial that a sweep expected, less those whose inputs a later sweep found changed."""
    with store.explaining():
        sweeps = [run for run in store.runs("sweep") if MANIFEST in run.data.tags]
        sweeps.sort(key=lambda run: int(run.data.tags[STARTED]))
        manifests = [store.read(run, run.data.tags[MANIFEST], Manifest) for run in sweeps]
        runs = {run.data.tags[KEY]: run for run in store.runs("trial")}
        return [
            _result(store, study, entry, runs.get(entry.trial_key))
            for study, entry in _current(manifests)
        ]


def finished_evaluations(store: Store) -> set[str]:
    prefix = evaluated_tag("")
    with store.explaining():
        tags = (tag for run in store.runs("trial") for tag in run.data.tags)
        return {tag.removeprefix(prefix) for tag in tags if tag.startswith(prefix)}


def _current(manifests: Sequence[Manifest]) -> Iterable[tuple[str, Entry]]:
    expected = [(manifest.study, entry) for manifest in manifests for entry in manifest.entries]
    latest = {place: seen for _, entry in expected for place, seen in entry.inputs.items()}
    return {
        (study, entry.data, entry.evaluation_key): (study, entry)
        for study, entry in expected
        if entry.inputs.items() <= latest.items()
    }.values()


def _result(store: Store, study: str, entry: Entry, run: Run | None) -> Result:
    if run is None:
        return Result(study, entry, "missing")
    tags, run_id = run.data.tags, run.info.run_id
    if evaluated_tag(entry.evaluation_key) not in tags:
        # A finished run that lacks this evaluation was scored on other test data.
        status = "missing" if tags[STATE] == "finished" else tags[STATE]
        return Result(study, entry, status, run_id, tags.get(ERROR, ""))
    training = store.read(run, TRAINING, Training)
    evaluation = store.read(run, scores_file(entry.evaluation_key), Evaluation)
    return Result(study, entry, "finished", run_id, "", training, evaluation)

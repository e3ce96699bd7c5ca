"""Reading back what the sweeps in a store expected, and what became of it."""

from __future__ import annotations

from ast import literal_eval
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

from gemnet.config.schema import SECTIONS
from gemnet.core import migrations
from gemnet.tracking.manifest import MANIFEST, Axis, BudgetStop, Entry, Manifest
from gemnet.tracking.profile import PROFILE_PREFIX, Profile
from gemnet.tracking.search import ATTACHMENT_PREFIX, Search
from gemnet.tracking.store import ERROR, KEY, STARTED, STATE, Store, attachment_tag, evaluated_tag
from gemnet.training.outcome import TRAINING, Evaluation, Training, scores_file

if TYPE_CHECKING:
    from mlflow.entities import Run


@dataclass(frozen=True)
class Result:
    """A trial that a sweep expected, with what MLflow holds of it."""

    study: str
    entry: Entry
    status: str
    """finished, failed, pruned, interrupted, running or missing."""
    run_id: str = ""
    error: str = ""
    training: Training | None = None
    evaluation: Evaluation | None = None
    run: Run | None = None
    command: str = ""
    """The command of the latest sweep of its study that expected it."""
    stop: BudgetStop | None = None
    """Set if that sweep ran out of its time budget."""

    @cached_property
    def settings(self) -> dict[str, Any]:
        """The run's config by dotted key, and its inputs' digests. Empty if there is no run."""
        params = self.run.data.params if self.run else {}
        stored = {name: _typed(name, text) for name, text in params.items() if "." in name}
        return migrations.with_later_settings(stored, SECTIONS)


def _typed(name: str, text: str) -> object:
    """Turn a parameter back into its value, which MLflow keeps as text."""
    try:
        value = text if name.startswith("digest.") else literal_eval(text)
    except (ValueError, SyntaxError):  # One of a setting's named choices.
        return text
    return tuple(value) if isinstance(value, list) else value


def read_results(store: Store) -> tuple[list[Result], int]:
    """Read every trial that a sweep expected, and count those left out as an input has changed."""
    expected = expected_results(store)
    is_up_to_date = _up_to_date_test(expected)
    runs = {run.data.tags[KEY]: run for run in store.runs("trial")}
    current = _with_all_varied([result for result in expected if is_up_to_date(result.entry)])
    unique = {(r.study, r.entry.data, r.entry.evaluation_key): r for r in current}.values()
    entries = migrations.with_earlier_presets_marked([result.entry for result in unique])
    results = [
        _with_run(store, replace(result, entry=entry), runs.get(entry.trial_key))
        for result, entry in zip(unique, entries, strict=True)
    ]
    outdated = {r.entry.trial_key for r in expected} - {entry.trial_key for entry in entries}
    return results, len(outdated & runs.keys())


def expected_results(store: Store) -> list[Result]:
    """List the trials that the sweeps expected, even outdated ones, without reading their runs."""
    files = [(run, run.data.tags.get(attachment_tag(MANIFEST))) for run in _sweeps(store)]
    manifests = [(run.data.tags, store.read(run, file, Manifest)) for run, file in files if file]
    return [
        Result(of.study, entry, "missing", command=tags.get("command", ""), stop=of.stop)
        for tags, of in manifests
        for entry in of.entries
    ]


def _with_all_varied(expected: list[Result]) -> Iterator[Result]:
    """Keep a config's place in a grid when another sweep of its study asks for it with no grid."""
    varied: dict[tuple[str, str], dict[str, Axis]] = {}
    for result in expected:
        varied.setdefault((result.study, result.entry.config_key), {}).update(result.entry.varied)
    for result in expected:
        axes = result.entry.axes | varied[result.study, result.entry.config_key]
        yield replace(result, entry=result.entry.model_copy(update={"axes": axes}))


def read_searches(store: Store, *, current_only: bool = True) -> list[Search]:
    """Read the latest state of each search. By default, skip those whose inputs have changed."""
    stored = [
        store.read(run, file, Search)
        for run in _sweeps(store)
        for tag, file in run.data.tags.items()
        if tag.startswith(attachment_tag(ATTACHMENT_PREFIX))
    ]
    latest = {search.key: search for search in sorted(stored, key=lambda s: s.progress)}
    searches = [latest[key] for key in dict.fromkeys(search.key for search in stored)]
    if not searches or not current_only:
        return searches
    is_up_to_date = _up_to_date_test(expected_results(store))
    return [search for search in searches if is_up_to_date(search.start)]


def read_profiles(store: Store, results: Sequence[Result]) -> dict[str, Profile]:
    """Read the profiles that the results name, by key. Skip those whose inputs have changed."""
    keys = dict.fromkeys(result.entry.profile for result in results)
    files = {
        key: (run, run.data.tags[tag])
        for run in _sweeps(store)
        for key in keys
        if (tag := attachment_tag(PROFILE_PREFIX + key)) in run.data.tags
    }
    profiles = [store.read(run, file, Profile) for run, file in files.values()]
    latest = _latest_inputs(results)
    return {p.key: p for p in profiles if p.inputs.items() <= (p.inputs | latest).items()}


def finished_evaluations(store: Store) -> set[str]:
    """Return the evaluation keys for which the store has scores."""
    prefix, tags = evaluated_tag(""), (tag for run in store.runs("trial") for tag in run.data.tags)
    return {tag.removeprefix(prefix) for tag in tags if tag.startswith(prefix)}


def _sweeps(store: Store) -> list[Run]:
    """List the sweeps' runs in the order in which they last ran."""
    return sorted(store.runs("sweep"), key=lambda run: int(run.data.tags.get(STARTED, 0)))


def _latest_inputs(results: Sequence[Result]) -> dict[str, str]:
    return {place: seen for result in results for place, seen in _inputs_of(result.entry).items()}


def _inputs_of(entry: Entry) -> dict[str, str]:
    """Return an entry's inputs, with the declaration of an oracle tied to its corpus.

    A gazetteer may hold the gold entities of one corpus and be a real list for another. The corpus
    is known by its name, and also by its training texts in case it was copied or renamed.
    """
    inputs = {}
    for place, seen in entry.inputs.items():
        if place.startswith("oracle "):
            inputs[f"{place} for {entry.data}"] = seen
            inputs[f"{place} for {entry.train_digest or entry.data}"] = seen
        else:
            inputs[place] = seen
    return inputs


def _up_to_date_test(expected: Sequence[Result]) -> Callable[[Entry], bool]:
    """Make a test of whether an entry's inputs are those that were last seen in their places."""
    latest = _latest_inputs(expected)
    is_kept = migrations.was_not_retrained([result.entry for result in expected])
    return lambda entry: _inputs_of(entry).items() <= latest.items() and is_kept(entry)


def _with_run(store: Store, result: Result, run: Run | None) -> Result:
    """Fill in an expected result from its trial's run, if it has one."""
    if run is None:
        return result
    tags, key = run.data.tags, result.entry.evaluation_key
    result = replace(result, run=run, run_id=run.info.run_id)
    if evaluated_tag(key) not in tags:
        # A finished run that lacks this evaluation was scored on other test data.
        status = "missing" if tags[STATE] == "finished" else tags[STATE]
        return replace(result, status=status, error=tags.get(ERROR, ""))
    training = store.read(run, TRAINING, Training)
    evaluation = store.read(run, scores_file(key), Evaluation)
    return replace(result, status="finished", training=training, evaluation=evaluation)

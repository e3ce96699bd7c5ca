"""Reading back what the sweeps in a store expected, and what became of it."""

from __future__ import annotations

from ast import literal_eval
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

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
    """Set where that sweep stopped at its budget."""

    @cached_property
    def settings(self) -> dict[str, Any]:
        """Its stored config by dotted key, and the digests of its inputs. Empty before a start."""
        params = self.run.data.params if self.run else {}
        stored = {name: _typed(name, text) for name, text in params.items() if "." in name}
        return migrations.with_later_settings(stored, SECTIONS)


class _Sweep(NamedTuple):
    study: str
    command: str
    stop: BudgetStop | None


def _typed(name: str, text: str) -> object:
    """Turn a parameter back into its value, which MLflow keeps as text."""
    try:
        value = text if name.startswith("digest.") else literal_eval(text)
    except (ValueError, SyntaxError):  # One of a setting's named choices.
        return text
    return tuple(value) if isinstance(value, list) else value


def read_results(store: Store) -> tuple[list[Result], int]:
    """Read every trial that a sweep expected, and count those left out as an input has changed."""
    with store.explaining():
        expected = _expected(store)
        is_up_to_date = _up_to_date_test(expected)
        runs = {run.data.tags[KEY]: run for run in store.runs("trial")}
        current = _with_all_varied([(s, entry) for s, entry in expected if is_up_to_date(entry)])
        unique = {(s.study, e.data, e.evaluation_key): (s, e) for s, e in current}
        entries = migrations.with_earlier_presets_marked([e for _, e in unique.values()])
        results = [
            replace(
                _result(store, s.study, e, runs.get(e.trial_key)), command=s.command, stop=s.stop
            )
            for (s, _), e in zip(unique.values(), entries, strict=True)
        ]
    outdated = {e.trial_key for _, e in expected} - {e.trial_key for _, e in unique.values()}
    return results, len(outdated & runs.keys())


def _with_all_varied(expected: list[tuple[_Sweep, Entry]]) -> list[tuple[_Sweep, Entry]]:
    """Keep a config's place in a grid when another sweep of its study asks for it with no grid."""
    varied: dict[tuple[str, str], dict[str, Axis]] = {}
    for sweep, entry in expected:
        varied.setdefault((sweep.study, entry.config_key), {}).update(entry.varied)
    return [
        (
            sweep,
            entry.model_copy(update={"axes": entry.axes | varied[sweep.study, entry.config_key]}),
        )
        for sweep, entry in expected
    ]


def read_searches(store: Store, *, current_only: bool = True) -> list[Search]:
    with store.explaining():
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
        is_up_to_date = _up_to_date_test(_expected(store))
        return [search for search in searches if is_up_to_date(search.start)]


def read_profiles(store: Store, results: Sequence[Result]) -> dict[str, Profile]:
    """Read the profiles that the results name, by key, less those of inputs that have changed."""
    keys = dict.fromkeys(result.entry.profile for result in results)
    with store.explaining():
        files = {
            key: (run, run.data.tags[tag])
            for run in _sweeps(store)
            for key in keys
            if (tag := attachment_tag(PROFILE_PREFIX + key)) in run.data.tags
        }
        profiles = [store.read(run, file, Profile) for run, file in files.values()]
    latest = {place: seen for result in results for place, seen in result.entry.inputs.items()}
    return {p.key: p for p in profiles if p.inputs.items() <= (p.inputs | latest).items()}


def expected_entries(store: Store) -> list[Entry]:
    """Read every trial that a sweep expected, also those whose inputs have changed since."""
    with store.explaining():
        return [entry for _, entry in _expected(store)]


def finished_evaluations(store: Store) -> set[str]:
    prefix = evaluated_tag("")
    with store.explaining():
        tags = (tag for run in store.runs("trial") for tag in run.data.tags)
        return {tag.removeprefix(prefix) for tag in tags if tag.startswith(prefix)}


def _sweeps(store: Store) -> list[Run]:
    """List the sweeps' runs in the order in which they last ran."""
    return sorted(store.runs("sweep"), key=lambda run: int(run.data.tags.get(STARTED, 0)))


def _expected(store: Store) -> list[tuple[_Sweep, Entry]]:
    files = [(run, run.data.tags.get(attachment_tag(MANIFEST))) for run in _sweeps(store)]
    manifests = [(run, store.read(run, file, Manifest)) for run, file in files if file]
    return [
        (_Sweep(manifest.study, run.data.tags.get("command", ""), manifest.stop), entry)
        for run, manifest in manifests
        for entry in manifest.entries
    ]


def _up_to_date_test(expected: Sequence[tuple[_Sweep, Entry]]) -> Callable[[Entry], bool]:
    """Make a test of whether an entry's inputs are those that were last seen in their places."""
    latest = {place: seen for _, entry in expected for place, seen in entry.inputs.items()}
    is_kept = migrations.was_not_retrained([entry for _, entry in expected])
    return lambda entry: entry.inputs.items() <= latest.items() and is_kept(entry)


def _result(store: Store, study: str, entry: Entry, run: Run | None) -> Result:
    if run is None:
        return Result(study, entry, "missing")
    tags, run_id = run.data.tags, run.info.run_id
    if evaluated_tag(entry.evaluation_key) not in tags:
        # A finished run that lacks this evaluation was scored on other test data.
        status = "missing" if tags[STATE] == "finished" else tags[STATE]
        return Result(study, entry, status, run_id, tags.get(ERROR, ""), run=run)
    training = store.read(run, TRAINING, Training)
    evaluation = store.read(run, scores_file(entry.evaluation_key), Evaluation)
    return Result(study, entry, "finished", run_id, "", training, evaluation, run)

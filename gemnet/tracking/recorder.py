"""Writing a sweep's runs. Every call can be repeated, and a trial's key has one run."""

from __future__ import annotations

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from gemnet.core.documents import Versioned
from gemnet.core.keys import digest
from gemnet.tracking import overview
from gemnet.tracking.manifest import MANIFEST, Entry, Manifest
from gemnet.tracking.provenance import code_tags
from gemnet.tracking.store import (
    ERROR,
    KEY,
    KIND,
    OWNER,
    STARTED,
    STATE,
    TRAINED,
    Store,
    attachment_tag,
    evaluated_tag,
)
from gemnet.training.events import Epoch
from gemnet.training.outcome import (
    MODEL,
    TRAINING,
    Evaluation,
    Training,
    evaluation_folder,
    scores_file,
)

if TYPE_CHECKING:
    from mlflow.entities import Run

TRACEBACK = "traceback.txt"

Point = tuple[str, float, int]
"""A metric's name, its value, and the step."""

_TEST_DIGEST = "digest.test"
_DESCRIPTION = "mlflow.note.content"
_DESCRIBED = "gemnet.described"
_FINISHED_SEEDS = "sweep.finished_seeds"
"""A tag, because a continued sweep changes it, and MLflow cannot change a parameter."""
_GRID = re.compile(r"coverage [^/]+/.+/")
_STATUS = {
    "running": "RUNNING",
    "finished": "FINISHED",
    "failed": "FAILED",
    "interrupted": "KILLED",
    "pruned": "KILLED",
}


class Recorder:
    """Writes one sweep's parent run and its trials' runs to an MLflow store."""

    def __init__(self, store: Store, owner: str, key: str, name: str) -> None:
        """Open the sweep's parent run. The same command gets the same one."""
        self._store, self._client, self._owner = store, store.client, owner
        self.parent = store.find("sweep", key) or self._create("sweep", key, name, {})
        self._attached = dict(self.parent.data.tags)
        self._manifest: Manifest | None = None
        self._options: dict[str, str] = {}
        self._set_state(self.parent, "running")
        self._log(self.parent, tags={STARTED: time.time_ns(), "command": code_tags()["command"]})

    def set_option(self, name: str, value: str) -> None:
        """Record an option that cannot be worked out from the trials, such as `--seeds auto`."""
        self._options[name] = value

    def has(self, name: str) -> bool:
        return attachment_tag(name) in self._attached

    def expected(self) -> list[Entry]:
        """Read the trials that the sweep last expected. A new sweep has none."""
        if not (file := self._attached.get(attachment_tag(MANIFEST))):
            return []
        return self._store.read(self.parent, file, Manifest).entries

    def attach(self, name: str, document: Versioned) -> None:
        """Attach a document to the sweep's run. A tag names the new file once it is written."""
        if isinstance(document, Manifest):
            self._manifest = document
        file = f"{name}-{digest(document.model_dump_json())}.json"
        before = self._attached.get(attachment_tag(name))
        if file != before:
            self._store.write_text(self.parent, file, document.model_dump_json(indent=1))
            self._log(self.parent, tags={attachment_tag(name): file})
            self._attached[attachment_tag(name)] = file
            if before:
                self._store.artifacts(self.parent).delete_artifacts(before)

    def close(self, state: str) -> None:
        """Describe the sweep's results in its run, and record how it ended."""
        if self._manifest:
            self._describe(self._manifest, state)
        self._set_state(self.parent, state)

    def running(self, entry: Entry, params: Mapping[str, object], epochs: Sequence[Epoch]) -> Run:
        """Record a running trial's epochs so far."""
        run = self._trial_run(entry, params, epochs)
        if run.info.status != "RUNNING" or run.data.tags.get(OWNER) != self._owner:
            self._set_state(run, "running")
        return run

    def stopped(
        self,
        entry: Entry,
        params: Mapping[str, object],
        epochs: Sequence[Epoch] | None,
        state: str,
        error: str = "",
        traceback: str = "",
    ) -> None:
        """Record how a trial stopped. `epochs` is None if it had reported none."""
        run = self._trial_run(entry, params, epochs)
        if traceback:
            self._store.write_text(run, TRACEBACK, traceback)
        self._set_state(run, state, error)

    def finished(self, entry: Entry, params: Mapping[str, object], folder: Path) -> None:
        """Record the weights and scores that a finished trial left in `folder`."""
        training = Training.read(folder / TRAINING)
        evaluation = Evaluation.read(folder / scores_file(entry.evaluation_key))
        run = self._trial_run(entry, params, training.epochs)
        artifacts, predictions = self._store.artifacts(run), evaluation_folder(entry.evaluation_key)
        artifacts.log_artifacts(str(folder / predictions), predictions)
        if TRAINED not in run.data.tags:
            artifacts.log_artifacts(str(folder / MODEL), MODEL)
            summary = overview.trial_summary(entry, training, evaluation)
            self._store.write_text(run, overview.SUMMARY, summary)
        # A run shows the scores of one set of test data, so that no column mixes two.
        shown = run.data.tags.get(_TEST_DIGEST, entry.test_digest)
        is_own = shown == entry.test_digest or len(evaluation.sets) == 1
        scored = run if is_own else self._scoring_run(run, entry, params)
        metrics = {
            f"{_metric_name(name)}/{_metric_name(metric)}": value
            for name, scores in evaluation.shown.items()
            for metric, value in scores.flat().items()
            if metric in scores.overall or metric.startswith("ner_f1/")
        }
        metrics |= {
            overview.headline_name(_metric_name(name)): scores.overall["ner_f1"]
            for name, scores in evaluation.sets.items()
        }
        metrics |= {
            f"coverage {coverage}/{_metric_name(name)}/ner_f1": cell.scores.overall["ner_f1"]
            for coverage, cells in evaluation.grid.items()
            for name, cell in cells.items()
        }
        metrics |= {
            "best_epoch": training.best.number,
            "updates": training.epochs[-1].updates,
            "train_seconds": training.seconds,
        }
        tags = {f"hardware.{name}": value for name, value in training.hardware.items()}
        if len(evaluation.sets) > 1:
            tags[_TEST_DIGEST] = entry.test_digest
        self._log(scored, [(name, value, 0) for name, value in metrics.items()], tags=tags)
        # Last, because these say that all the rest is there.
        done = {TRAINED: "true", evaluated_tag(entry.evaluation_key): entry.test_digest}
        self._set_state(run, "finished", tags=done)

    def _describe(self, manifest: Manifest, state: str) -> None:
        """Write the sweep's table and description, unless it had finished with the same trials."""
        mark = f"{state} {digest(manifest.model_dump_json())}"
        is_described = self._attached.get(_DESCRIBED) == mark and _FINISHED_SEEDS in self._attached
        if state == "finished" and is_described:
            return
        scores = self._f1s(manifest.entries)
        table = overview.sweep_table(manifest, scores)
        self._store.write_text(self.parent, overview.TABLE, "".join(f"{row}\n" for row in table))
        text = overview.sweep_description(manifest, table, code_tags()["command"])
        # Read again: a description that the user has edited meanwhile is theirs.
        stored = self._client.get_run(self.parent.info.run_id).data
        tags = {_DESCRIBED: mark, _FINISHED_SEEDS: overview.finished_seeds(manifest, scores)}
        if stored.tags.get(_DESCRIPTION) is None or _is_ours(stored.tags):
            tags |= {_DESCRIPTION: text, f"{_DESCRIBED}.text": digest(text)}
        if not stored.params:
            self._log_data_sets(self.parent, manifest.entries)
            self._log(self.parent, params=overview.sweep_options(manifest, self._options))
        self._log(self.parent, tags=tags)

    def _f1s(self, entries: Sequence[Entry]) -> dict[str, overview.F1s]:
        """Read the F1 scores of the entries that have finished, by evaluation key."""
        trials = {run.data.tags[KEY]: run for run in self._store.runs("trial")}
        scorings = {run.data.tags[KEY]: run for run in self._store.runs("scoring")}
        scores: dict[str, overview.F1s] = {}
        for entry in entries:
            run = trials.get(entry.trial_key)
            if run and evaluated_tag(key := entry.evaluation_key) in run.data.tags:
                metrics = scorings.get(key, run).data.metrics
                scores[key] = {
                    name.removesuffix("/ner_f1"): value
                    for name, value in metrics.items()
                    if name.endswith("/ner_f1") and not _GRID.match(name)
                }
        return scores

    def _scoring_run(self, trial: Run, entry: Entry, params: Mapping[str, object]) -> Run:
        key = entry.evaluation_key
        name = f"{self._name(entry)} scored on {entry.test_digest[:6]}"
        parent = {"mlflow.parentRunId": trial.info.run_id}
        run = self._store.find("scoring", key) or self._create("scoring", key, name, parent)
        self._set_state(run, "finished")
        if not run.data.params:
            self._log(run, params=params)
        return run

    def _trial_run(
        self, entry: Entry, params: Mapping[str, object], epochs: Sequence[Epoch] | None
    ) -> Run:
        """Find or create the run of this key, and bring its curves up to `epochs`."""
        run = self._store.find("trial", entry.trial_key)
        if run and epochs is not None and _logged_epochs(run) > len(epochs):
            if TRAINED in run.data.tags:
                return run
            # Its checkpoint is gone, and MLflow cannot take back the points of a curve.
            self._client.delete_run(run.info.run_id)
            run = None
        if run is None:
            tags = {"mlflow.parentRunId": self.parent.info.run_id}
            run = self._create("trial", entry.trial_key, self._name(entry), tags)
        if not run.data.params:
            self._log_data_sets(run, [entry])
            self._log(run, params=params)
        if epochs and (new := epochs[_logged_epochs(run) :]):
            points = [point for epoch in new for point in _curve_points(epoch)]
            self._log(run, metrics=[*points, ("epochs", len(epochs), len(epochs))])
        return run

    def _name(self, entry: Entry) -> str:
        return overview.run_name(entry, self._manifest.entries if self._manifest else ())

    def _log_data_sets(self, run: Run, entries: Sequence[Entry]) -> None:
        from mlflow.entities import Dataset, DatasetInput, InputTag

        read = dict.fromkeys(used for entry in entries for used in overview.data_sets(entry))
        if inputs := [
            DatasetInput(
                Dataset(name, version, "local", source), [InputTag("mlflow.data.context", use)]
            )
            for name, version, source, use in read
        ]:
            self._client.log_inputs(run.info.run_id, inputs)

    def _create(self, kind: str, key: str, name: str, tags: dict[str, str]) -> Run:
        ours = {KIND: kind, KEY: key, OWNER: self._owner, STATE: "running"}
        tags = code_tags() | tags | ours
        return self._client.create_run(self._store.experiment_id, tags=tags, run_name=name[:250])

    def _set_state(
        self, run: Run, state: str, error: str = "", tags: Mapping[str, str] | None = None
    ) -> None:
        tags = {**(tags or {}), STATE: state, OWNER: self._owner}
        if error or ERROR in run.data.tags:
            tags[ERROR] = error
        self._log(run, tags=tags)
        if state == "running":
            self._client.update_run(run.info.run_id, status="RUNNING")
        else:
            self._client.set_terminated(run.info.run_id, _STATUS[state])

    def _log(
        self,
        run: Run,
        metrics: Sequence[Point] = (),
        params: Mapping[str, object] | None = None,
        tags: Mapping[str, object] | None = None,
    ) -> None:
        from mlflow.entities import Metric, Param, RunTag

        now = time.time_ns() // 1_000_000
        self._client.log_batch(
            run.info.run_id,
            metrics=[Metric(name, value, now, step) for name, value, step in metrics],
            params=[Param(name, str(value)[:5_000]) for name, value in (params or {}).items()],
            tags=[RunTag(name, str(value)) for name, value in (tags or {}).items()],
        )


def _curve_points(epoch: Epoch) -> Iterator[Point]:
    for name in ("dev_f1", "train_loss", "stage", "updates"):
        yield f"curve/{name}", getattr(epoch, name), epoch.number
    if episode := epoch.episode:
        yield "episode/score", episode.score, episode.number
        for kind, values in (("mask", episode.mask), ("probability", episode.probabilities)):
            for name, value in values.items():
                yield f"episode/{kind}/{_metric_name(name)}", float(value), episode.number


def _is_ours(tags: Mapping[str, str]) -> bool:
    return tags.get(f"{_DESCRIBED}.text") == digest(tags[_DESCRIPTION])


def _logged_epochs(run: Run) -> int:
    return int(run.data.metrics.get("epochs", 0))


def _metric_name(name: str) -> str:
    """Replace the characters that MLflow refuses. A digest keeps two changed names apart."""
    parts = [re.sub(r"[^\w\- .:]|^[. ]|[. ]$", "_", part) or "_" for part in name.split("/")]
    safe = "/".join(parts)[:100]
    return safe if safe == name else f"{safe}-{digest(name)[:6]}"

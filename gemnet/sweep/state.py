"""Which trials are done already, and moving their results from storage into MLflow."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from gemnet.core.cache import cached
from gemnet.core.keys import digest
from gemnet.core.storage import Storage
from gemnet.inputs.prepared import Prepared
from gemnet.sweep.failures import Failure
from gemnet.sweep.trial import Trial
from gemnet.tracking.recorder import Recorder
from gemnet.tracking.store import KEY, STATE, TRAINED, Store, evaluated_tag
from gemnet.tracking.writer import BackgroundWriter
from gemnet.training.events import Epoch
from gemnet.training.outcome import MODEL, TRAINING, Training, evaluation_folder


class RunState:
    """Each trial's state, from MLflow and the storage. MLflow is written in the background."""

    def __init__(self, store: Store, recorder: Recorder, storage: Storage, scratch: Path) -> None:
        self._store, self._recorder = store, recorder
        self._storage, self._scratch = storage, scratch
        self.writer = BackgroundWriter(store)
        self._finished: set[str] = set()
        self.reread()

    def reread(self) -> None:
        """Wait for the pending writes, then fetch the trials' runs again."""
        self.writer.flush()
        with self._store.explaining():
            self._runs = {run.data.tags[KEY]: run for run in self._store.runs("trial")}

    def is_done(self, trial: Trial) -> bool:
        """Say whether the trial has its scores. Any that wait in the storage are recorded now."""
        if trial.entry.evaluation_key in self._finished:
            return True
        run = self._runs.get(trial.key)
        if run and evaluated_tag(trial.entry.evaluation_key) in run.data.tags:
            if run.info.status != "FINISHED":
                self.record_stopped(trial, None, "finished")
            return True
        if all(self._storage.has(f"{trial.place}/{name}") for name in _results(trial)):
            self.record_finished(trial)
            return True
        return False

    def settle(self, trial: Trial, state: str) -> None:
        """Record how a trial ended, if MLflow was away or the sweep was killed at the time."""
        run = self._runs.get(trial.key)
        is_recorded = run is not None and run.data.tags[STATE] == state
        if not self.is_done(trial) and state != "finished" and not is_recorded:
            self.record_stopped(trial, None, state)

    def epochs_of(self, trial: Trial) -> tuple[Epoch, ...]:
        """Read the epochs of a trial that is done."""
        self.writer.flush()
        with self._store.explaining():
            run = self._runs.get(trial.key) or self._store.find("trial", trial.key)
            return self._store.read(run, TRAINING, Training).epochs

    def was_called_oracle(self, gazetteer_digest: str) -> bool:
        """Say whether any recorded trial had this gazetteer with `gazetteer.oracle` set."""
        said = {"digest.gazetteer": gazetteer_digest, "gazetteer.oracle": "True"}.items()
        return any(said <= run.data.params.items() for run in self._runs.values())

    def is_trained(self, trial: Trial) -> bool:
        """Say whether MLflow has the trial's weights, so that others may build on it."""
        run = self._runs.get(trial.key)
        return run is not None and TRAINED in run.data.tags

    def has_weights(self, trial: Trial) -> bool:
        """Say whether it is trained, or left its weights in the storage when scoring stopped."""
        return self.is_trained(trial) or self._storage.has(_model(trial))

    def with_stored_results(self, trial: Trial, prepared: Prepared) -> Prepared:
        """Fetch from MLflow what a trial builds on: its parents' weights, its folds' predictions.

        If it is trained already, its own weights go back into the storage, so that it only scores.
        """
        if self.is_trained(trial) and not self._storage.has(_model(trial)):
            with self._store.explaining(), self._store.fetched(self._runs[trial.key], MODEL) as at:
                self._storage.put(at, _model(trial))
        earlier = {p.key: self._copy(p, MODEL, f"trained-{p.key}") for p in trial.parents}
        for fold in trial.folds:
            key = fold.entry.evaluation_key
            earlier[key] = self._copy(fold, evaluation_folder(key), f"evaluated-{key}")
        return prepared.with_earlier_results(earlier)

    def _copy(self, trial: Trial, artifact: str, name: str) -> Path:
        """Copy an artifact of the trial's run into the cache."""
        run = self._runs[trial.key]

        def fetch(folder: Path) -> None:
            with self._store.explaining(), self._store.fetched(run, artifact) as fetched:
                shutil.copytree(fetched, folder, dirs_exist_ok=True)

        return cached(self._scratch / f"{name}-{digest(run.info.run_id)}", fetch)

    def record_running(self, trial: Trial, epochs: Sequence[Epoch]) -> None:
        """Record a running trial's epochs so far."""
        self.writer.write(
            trial.key, lambda: self._recorder.running(trial.entry, trial.params, epochs)
        )

    def record_stopped(
        self,
        trial: Trial,
        epochs: Sequence[Epoch] | None,
        state: str,
        failure: Failure | None = None,
    ) -> None:
        """Record its `state`. Unless that is pruned or finished, its files stay for a resume."""
        error, traceback = (failure.message, failure.traceback) if failure else ("", "")

        def record() -> None:
            self._recorder.stopped(trial.entry, trial.params, epochs, state, error, traceback)
            if state in ("pruned", "finished"):
                self._storage.remove(trial.place)

        self.writer.write(trial.key, record)

    def record_finished(self, trial: Trial) -> None:
        """Move a finished trial's weights and scores from the storage into MLflow."""
        self._finished.add(trial.entry.evaluation_key)

        def record() -> None:
            with self._storage.workspace(trial.place, self._scratch) as folder:
                for name in _results(trial):
                    self._storage.get(f"{trial.place}/{name}", folder / name)
                self._recorder.finished(trial.entry, trial.params, folder)
            self._storage.remove(trial.place)

        self.writer.write(trial.key, record)


def _model(trial: Trial) -> str:
    return f"{trial.place}/{MODEL}"


def _results(trial: Trial) -> tuple[str, str]:
    return MODEL, evaluation_folder(trial.entry.evaluation_key)

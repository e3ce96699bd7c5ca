"""A sweep: run the trials that are missing, and record them in MLflow by key."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from typing import Protocol

from gemnet.core.documents import Versioned
from gemnet.core.errors import ServiceError
from gemnet.core.formatting import roughly
from gemnet.core.keys import digest
from gemnet.inputs.prepared import Prepared
from gemnet.sweep.engine import Engine
from gemnet.sweep.executor import Trials
from gemnet.sweep.failures import Failure
from gemnet.sweep.progress import Display, Monitor
from gemnet.sweep.state import RunState
from gemnet.sweep.trial import Trial, input_warnings, with_parents
from gemnet.tracking.manifest import MANIFEST, BudgetStop, Manifest
from gemnet.tracking.ownership import owner_of
from gemnet.tracking.profile import PROFILE_PREFIX
from gemnet.tracking.recorder import TRACEBACK, Recorder
from gemnet.training.cost import phase_costs
from gemnet.training.events import Event, History


class Pruner(Protocol):
    """The search that chose a trial, and may stop it early."""

    def should_prune(self, trial: Trial, history: History) -> bool: ...

    def on_end(self, trial: Trial, state: str, history: History) -> None:
        """Note that the trial has `finished`, was `pruned`, or `failed` because of its config."""


class RecordingMonitor(Monitor):
    """Records each trial's epochs and its ending in MLflow, and keeps its pruner informed."""

    def __init__(self, display: Display, runs: RunState) -> None:
        super().__init__(display)
        self._runs = runs
        self._running: dict[str, Trial] = {}
        self.pruners: dict[str, Pruner] = {}
        self.finished: list[Trial] = []
        self.failed: list[Trial] = []

    def should_prune(self, trial: Trial, event: Event) -> bool:
        pruner = self.pruners.get(trial.key)
        return bool(pruner and isinstance(event, History) and pruner.should_prune(trial, event))

    def on_event(self, trial: Trial, event: Event) -> None:
        before = self.histories.get(trial.key)
        super().on_event(trial, event)
        self._running[trial.key] = trial
        if isinstance(event, History) and (before is None or before.kept != event.kept):
            # Only the epochs in a checkpoint, since MLflow cannot take back the points of a curve.
            self._runs.record_running(trial, event.epochs[: event.kept])

    def on_finished(self, trial: Trial) -> None:
        epochs = self.epochs_of(trial)
        super().on_finished(trial)
        self._running.pop(trial.key, None)
        self.finished.append(trial)
        self._runs.record_finished(trial)
        if pruner := self.pruners.get(trial.key):
            pruner.on_end(trial, "finished", History(epochs or self._runs.epochs_of(trial), 0))

    def on_pruned(self, trial: Trial) -> None:
        history = self.histories[trial.key]
        super().on_pruned(trial)
        del self._running[trial.key]
        self.pruners[trial.key].on_end(trial, "pruned", history)
        self._runs.record_stopped(trial, history.epochs, "pruned")

    def on_failed(self, trial: Trial, failure: Failure) -> None:
        if failure.traceback:
            where = f" The traceback is the file {TRACEBACK} of its MLflow run."
            failure = replace(failure, message=failure.message + where)
        self._runs.record_stopped(trial, self.epochs_of(trial), "failed", failure)
        super().on_failed(trial, failure)
        self._running.pop(trial.key, None)
        self.failed.append(trial)
        # With any other cause the machine was at fault, and the next command tries it again.
        if failure.cause == "config" and (pruner := self.pruners.get(trial.key)):
            pruner.on_end(trial, "failed", History((), 0))

    def record_interruptions(self) -> None:
        """Record the trials that started and did not end as interrupted."""
        while self._running:
            key, trial = self._running.popitem()
            history = self.histories.pop(key, None)
            kept = history.epochs[: history.kept] if history else None
            self._runs.record_stopped(trial, kept, "interrupted")


class Sweep:
    """One parent run in MLflow, and the trials below it."""

    def __init__(self, engine: Engine, recorder: Recorder, runs: RunState) -> None:
        self._engine, self.recorder, self.runs = engine, recorder, runs
        self._display, self._cache = Display(engine.console), engine.placement.cache
        self.monitor = RecordingMonitor(self._display, runs)
        self.is_cut_short = False
        """Whether the budget left trials undone."""
        self.expected: list[Trial] = []
        self._study = ""
        self._left: list[Trial] = []
        self._asked: set[str] = set()

    def expect(self, study: str, trials: Iterable[Trial], stop: BudgetStop | None = None) -> None:
        """Store the list of all the trials that the sweep's tables should hold."""
        self._study, self.expected = study, list(trials)
        entries = [trial.entry for trial in self.expected]
        self.attach(MANIFEST, Manifest(study=study, entries=entries, stop=stop))

    def attach(self, name: str, document: Versioned) -> None:
        """Attach a document to the sweep's run, in the background."""
        self.runs.writer.write(name, partial(self.recorder.attach, name, document))

    def prepare(self, trials: Sequence[Trial]) -> None:
        """Read every input and start Ray, so that what cannot work leaves no row in a table."""
        engine = self._engine
        self._check_oracles(trials)
        if missing := self._missing(trials):
            self._display.say("Preparing the inputs.")
            for trial in missing:
                engine.preparer.prepare(trial.spec)
            specs, elsewhere = [trial.spec for trial in missing], not engine.executor.shares_disk
            engine.preparer.announce(specs, self._display.say, elsewhere=elsewhere)
        for dataset in {t.dataset.key: t.dataset for t in trials if t.dataset}.values():
            if not self.recorder.has(name := PROFILE_PREFIX + dataset.key):
                self.attach(name, dataset.profile(self._cache, lambda: engine.preparer))
        for warning in input_warnings(trials, self._cache, lambda: engine.preparer):
            if warning not in engine.warned:
                engine.warned.add(warning)
                self._display.say(f"Warning: {warning}")
        if missing and not engine.budget.is_spent:
            engine.executor.start()

    def recall(self, trial: Trial, state: str) -> None:
        """Account for a trial that ended in an earlier command, and is not run again."""
        self.runs.settle(trial, state)
        if state == "failed":
            self.monitor.failed.append(trial)
            self._display.say(f"{trial.entry.name}: failed in an earlier command.")

    def run(self, trials: Sequence[Trial], what: str = "trials") -> None:
        """Run the missing trials while the budget lasts, each after those that it builds on."""
        self.runs.reread()
        unique = {trial.entry.evaluation_key: trial for trial in trials}.values()
        done, missing = sum(map(self.runs.is_done, unique)), self._missing(list(unique))
        budget, whole = self._engine.budget, done + len(missing)
        self._display.say(f"{done} of {whole} {what} are done already.")
        self._asked |= {trial.entry.evaluation_key for trial in (*unique, *missing)}
        failed = len(self.monitor.failed)  # A trial that failed before is tried again.
        while missing and not budget.is_spent:
            untrained = {trial.key for trial in missing}
            ready = [t for t in missing if untrained.isdisjoint(need.key for need in t.needs)]
            # Two test sets for one training take turns, and the second only scores.
            firsts: dict[str, Trial] = {}
            ready = [t for t in ready if firsts.setdefault(t.key, t) is t]
            if budget.is_limited and len(ready) < len(missing):
                seed = min(trial.spec.seed for trial in ready)
                ready = [trial for trial in ready if trial.spec.seed == seed]
            self._run_together(ready, later=len(missing) - len(ready))
            monitor = self.monitor
            ended = {t.entry.evaluation_key for t in (*monitor.finished, *monitor.failed[failed:])}
            missing = [trial for trial in missing if trial.entry.evaluation_key not in ended]
        self._left += missing
        self.is_cut_short |= bool(missing)

    def record_stop(self) -> list[str]:
        """If the budget left trials undone, note that for the report, and return a message."""
        if not (left := self._left):
            return []
        of_all = self._display.seconds_for(trial.key for trial in left)
        if self._study:
            stop = BudgetStop(trials_left=len(left), seconds_needed=of_all)
            self.expect(self._study, self.expected, stop)
        text = f"The budget is used up, with {len(left)} of {len(self._asked)} trials left."
        seed = min(trial.spec.seed for trial in left)
        of_seed = self._display.seconds_for(t.key for t in left if t.spec.seed == seed)
        if of_seed and of_all:
            text += f" About {roughly(of_all)} more of training would finish them"
            is_last = all(trial.spec.seed == seed for trial in left)
            text += "." if is_last else f", and {roughly(of_seed)} those of seed {seed}."
        return [f"{text} Run the same command to resume from the checkpoints."]

    def has_failed(self, trial: Trial) -> bool:
        """Say whether the trial has failed in this sweep."""
        return any(failed.key == trial.key for failed in self.monitor.failed)

    def seconds_for(self, trials: int) -> float:
        """Estimate the time for this many more average trials. 0 until their pace is known."""
        return self._display.seconds_for([None] * trials) or 0

    def _run_together(self, trials: Sequence[Trial], later: int) -> None:
        """Run trials that do not build on each other. `later` more will follow."""
        added = {trial.key: self._add(trial) for trial in trials}
        self._display.expect(later)
        able = []
        for trial in trials:
            if reason := self._lacks(trial):
                self.monitor.on_failed(trial, Failure(reason, "input"))
            else:
                able.append(trial)
        self._execute((trial, added[trial.key]) for trial in self._in_order(able))

    def _execute(self, trials: Trials) -> None:
        fetched = ((t, self.runs.with_stored_results(t, prepared)) for t, prepared in trials)
        self._engine.executor.run(fetched, self.monitor, lambda: self._engine.budget.is_spent)
        self.monitor.record_interruptions()
        self.runs.reread()

    def _in_order(self, trials: list[Trial]) -> list[Trial]:
        """Put the longest first, so that no worker starts one while the others are about to idle.

        Under a budget, go seed by seed with each baseline first, so that a stop leaves pairs.
        """
        cost_of = self._display.cost_of
        if not self._engine.budget.is_limited:
            return sorted(trials, key=lambda trial: -cost_of(trial.key))
        trials = sorted(trials, key=lambda t: (bool(t.spec.gazetteers), cost_of(t.key)))
        contests = [*dict.fromkeys(trial.contest for trial in trials)]
        return sorted(trials, key=lambda trial: (trial.spec.seed, contests.index(trial.contest)))

    def run_parents(self, trials: Sequence[Trial]) -> list[bool]:
        """Run what these trials build on, before a search of them. Return which can be searched."""
        if parents := [parent for trial in trials for parent in trial.parents]:
            self.run(parents)
        lacking = [self._lacks(replace(trial, folds=())) for trial in trials]  # A search has none.
        for trial, reason in zip(trials, lacking, strict=True):
            if reason and not self.is_cut_short:
                self._display.say(f"{trial.entry.name}: is not searched: {reason}")
        return [not reason for reason in lacking]

    def run_chosen(self, trials: Iterator[tuple[Trial, Pruner]], count: int) -> None:
        """Run a search's trials, about `count` of them. Each is drawn when a worker is free."""

        def draw() -> Trials:
            for drawn, (trial, pruner) in enumerate(trials, start=1):
                self._display.expect(max(0, count - drawn))
                if self.runs.is_done(trial):
                    pruner.on_end(trial, "finished", History(self.runs.epochs_of(trial), 0))
                else:
                    self.monitor.pruners[trial.key] = pruner
                    yield trial, self._add(trial)
            self._display.expect(0)

        if not self._engine.budget.is_spent:
            self._execute(draw())

    def _missing(self, trials: Sequence[Trial]) -> list[Trial]:
        missing = [trial for trial in trials if not self.runs.is_done(trial)]
        asked = set(map(id, missing))
        return [t for t in with_parents(missing) if id(t) in asked or not self.runs.is_done(t)]

    def _lacks(self, trial: Trial) -> str:
        """Say why the trial cannot run, now that its parents have. Empty if it can."""
        failed = [parent for parent in trial.parents if not self.runs.is_trained(parent)]
        failed += [fold for fold in trial.folds if not self.runs.is_done(fold)]
        return f"it needs {failed[0].entry.name}, which failed." if failed else ""

    def _check_oracles(self, trials: Sequence[Trial]) -> None:
        """Warn of a gazetteer that is called real now, and was called an oracle before."""
        called_real = {
            trial.spec.digests["gazetteer"]: trial.entry.gazetteer
            for trial in trials
            if trial.spec.config.gazetteer and not trial.spec.config.gazetteer.oracle
        }
        for key, name in called_real.items():
            if self.runs.was_called_oracle(key):
                self._display.say(
                    f"Warning: {name} was called an oracle in an earlier sweep, but this one calls "
                    "it real. If it was given this corpus's gold entities, "
                    "set gazetteer.oracle=true."
                )

    def _add(self, trial: Trial) -> Prepared:
        """Prepare a trial's inputs, and add it to the display."""
        prepared = self._engine.preparer.prepare(trial.spec)
        costs = phase_costs(prepared)
        if self.runs.has_weights(trial):
            costs = {"scoring": costs["scoring"]}
        self._display.add(trial.key, trial.entry.name, costs)
        return prepared


@contextmanager
def open_sweep(engine: Engine, name: str, key: object) -> Iterator[Sweep]:
    """Open the sweep of this key. On leaving, record how it ended, and wait for MLflow."""
    with engine.store.explaining():
        recorder = Recorder(engine.store, owner_of(engine.placement.out), digest(key), name)
    runs = RunState(engine.store, recorder, engine.storage, engine.placement.cache)
    sweep = Sweep(engine, recorder, runs)
    state, is_by_user = "failed", False
    said_before = len(engine.closing_messages)
    try:
        yield sweep
        engine.closing_messages[said_before:said_before] = sweep.record_stop()
        failed = len(sweep.monitor.failed)
        engine.failed_trials += failed
        state = "failed" if failed else "interrupted" if sweep.is_cut_short else "finished"
    except KeyboardInterrupt:
        state, is_by_user = "interrupted", True
        raise
    finally:
        sweep.monitor.record_interruptions()
        runs.writer.write("sweep", partial(recorder.close, state))
        # A store that fails must not hide an interrupt. The next sweep records what is left.
        with suppress(ServiceError) if is_by_user else nullcontext():
            runs.writer.flush()

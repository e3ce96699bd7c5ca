"""A sweep: run the trials that are missing, and record them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from itertools import chain

from gemnet.core.durations import roughly
from gemnet.core.errors import ServiceError
from gemnet.core.keys import digest
from gemnet.sweep.engine import Engine
from gemnet.sweep.executor import Job, Outcome, Task, place_of
from gemnet.sweep.job import Pruner, RecordedJob
from gemnet.sweep.progress import Display
from gemnet.sweep.state import RunState
from gemnet.sweep.trial import Trial, input_warnings, with_parents
from gemnet.tracking.manifest import MANIFEST, BudgetStop, Manifest
from gemnet.tracking.ownership import owner_of
from gemnet.tracking.profile import PROFILE_PREFIX
from gemnet.tracking.recorder import Recorder
from gemnet.training.cost import phase_costs


class Sweep:
    """One parent run in MLflow, and the trials below it."""

    def __init__(self, engine: Engine, recorder: Recorder, runs: RunState) -> None:
        self._engine, self.recorder, self.runs = engine, recorder, runs
        self._display, self._cache = Display(engine.console), engine.placement.cache
        self.jobs: list[RecordedJob] = []
        self.failed_earlier = 0
        self.is_cut_short = False
        """By the budget."""
        self._manifest: Manifest | None = None
        self._left: list[Trial] = []
        self._asked: set[str] = set()

    def expect(self, study: str, trials: Iterable[Trial]) -> None:
        """State all that the sweep's tables should hold."""
        self._attach(Manifest(study=study, entries=[trial.entry for trial in trials]))

    def _attach(self, manifest: Manifest) -> None:
        self._manifest = manifest
        self.runs.writer.write(MANIFEST, partial(self.recorder.attach, MANIFEST, manifest))

    def prepare(self, trials: Sequence[Trial]) -> None:
        """Read every input and start Ray, so that what cannot work leaves no row in a table."""
        engine = self._engine
        self._check_oracles(trials)
        if missing := self._missing(trials):
            self._display.say("Preparing the inputs.")
            prepared = [engine.preparer.prepare(trial.spec) for trial in missing]
            if any(trial.sources for trial in prepared):
                from gemnet.embeddings.cache import announce  # Loads torch.

                elsewhere = not engine.executor.shares_disk
                announce(prepared, self._display.say, on_other_nodes=elsewhere)
        for dataset in {t.dataset.key: t.dataset for t in trials if t.dataset}.values():
            if not self.recorder.has(name := PROFILE_PREFIX + dataset.key):
                profile = dataset.profile(self._cache, lambda: engine.preparer)
                self.runs.writer.write(name, partial(self.recorder.attach, name, profile))
        for warning in input_warnings(trials, self._cache, lambda: engine.preparer):
            if warning not in engine.warned:
                engine.warned.add(warning)
                self._display.say(f"Warning: {warning}")
        if missing and not engine.budget.is_spent:
            engine.executor.start()

    def recall(self, trial: Trial, state: str) -> None:
        """A trial that ended in an earlier command, and is not run again however it ended."""
        self.runs.settle(trial, state)
        if state == "failed":
            self.failed_earlier += 1
            self._display.say(f"{trial.entry.name}: failed in an earlier command.")

    def run(self, trials: Sequence[Trial], what: str = "trials") -> None:
        """Those that are missing, each after those that it builds on, while the budget lasts."""
        self.runs.reread()
        unique = {trial.entry.evaluation_key: trial for trial in trials}.values()
        done, missing = sum(map(self.runs.is_done, unique)), self._missing(list(unique))
        budget, whole = self._engine.budget, done + len(missing)
        self._display.say(f"{done} of {whole} {what} are done already.")
        self._asked |= {trial.entry.evaluation_key for trial in (*unique, *missing)}
        if earlier := sum(map(self.runs.was_done_by_first_rule, missing)):
            self._display.say(
                f"{earlier} of the others were done under the first text rule, which reads their "
                "text or names otherwise. To keep those runs, stop and add --set data.text_rule=1."
            )
        while missing and not budget.is_spent:
            untrained = {trial.key for trial in missing}
            ready = [t for t in missing if untrained.isdisjoint(need.key for need in t.needs)]
            # Two test sets for one training take turns, and the second only scores.
            firsts: dict[str, Trial] = {}
            ready = [t for t in ready if firsts.setdefault(t.key, t) is t]
            if budget.is_limited and len(ready) < len(missing):
                seed = min(trial.spec.seed for trial in ready)
                ready = [trial for trial in ready if trial.spec.seed == seed]
            jobs = [self._job(trial) for trial in ready]
            self._display.expect(len(missing) - len(jobs))
            for job in jobs:
                if reason := self._lacks(job.trial):
                    job.end(Outcome(reason, "input"))
            if able := self._in_order([job for job in jobs if not job.outcome]):
                self._engine.executor.run(iter(able), self._display)
            self.runs.reread()
            ended = {job.trial.entry.evaluation_key for job in jobs if job.outcome}
            missing = [trial for trial in missing if trial.entry.evaluation_key not in ended]
        self._left += missing
        self.is_cut_short |= bool(missing)

    def record_stop(self) -> list[str]:
        """If the budget left trials undone, note that for the report, and return a message."""
        if self._left and self._manifest:
            needed = self._display.seconds_for(trial.key for trial in self._left)
            self._attach(
                self._manifest.model_copy(
                    update={"stop": BudgetStop(trials_left=len(self._left), seconds_needed=needed)}
                )
            )
        return [self._what_is_left(self._left, len(self._asked))] if self._left else []

    def has_failed(self, trial: Trial) -> bool:
        """In this sweep."""
        return any(job.state == "failed" and job.trial.key == trial.key for job in self.jobs)

    def seconds_for(self, trials: int) -> float:
        """For so many more like those so far. 0 until their pace is known."""
        return self._display.seconds_for([None] * trials) or 0

    def _in_order(self, jobs: list[RecordedJob]) -> list[RecordedJob]:
        """The longest first, so that no worker starts one while the others are about to idle.

        Under a budget, seed by seed, each baseline before its rivals, so that a stop leaves pairs.
        """
        if not self._engine.budget.is_limited:
            return sorted(jobs, key=lambda job: -job.cost)
        jobs = sorted(jobs, key=lambda job: (bool(job.trial.spec.gazetteers), job.cost))
        contests = [*dict.fromkeys(job.trial.contest for job in jobs)]
        return sorted(jobs, key=lambda j: (j.trial.spec.seed, contests.index(j.trial.contest)))

    def _what_is_left(self, missing: Sequence[Trial], whole: int) -> str:
        text = f"The budget is used up, with {len(missing)} of {whole} trials left."
        seed = min(trial.spec.seed for trial in missing)
        of_seed = self._display.seconds_for(t.key for t in missing if t.spec.seed == seed)
        of_all = self._display.seconds_for(trial.key for trial in missing)
        if of_seed and of_all:
            text += f" About {roughly(of_all)} more of training would finish them"
            is_last = all(trial.spec.seed == seed for trial in missing)
            text += "." if is_last else f", and {roughly(of_seed)} those of seed {seed}."
        return f"{text} The same command goes on from the checkpoints."

    def run_parents(self, trials: Sequence[Trial]) -> list[bool]:
        """What `run_chosen` needs first, for variants of these trials. Says which can go on."""
        if parents := [parent for trial in trials for parent in trial.parents]:
            self.run(parents)
        lacking = [self._lacks(replace(trial, folds=())) for trial in trials]  # A search has none.
        for trial, reason in zip(trials, lacking, strict=True):
            if reason and not self.is_cut_short:
                self._display.say(f"{trial.entry.name}: is not searched: {reason}")
        return [not reason for reason in lacking]

    def run_chosen(self, trials: Iterator[tuple[Trial, Pruner]], count: int) -> None:
        """About `count` trials, each drawn when a worker is free for it."""
        budget = self._engine.budget

        def draw() -> Iterator[Job]:
            drawn = 0
            while not budget.is_spent and (chosen := next(trials, None)):
                (trial, pruner), drawn = chosen, drawn + 1
                self._display.expect(max(0, count - drawn))
                if self.runs.is_done(trial):
                    pruner.finished(trial, self.runs.epochs_of(trial))
                else:
                    yield self._job(trial, pruner)
            self._display.expect(0)

        jobs = draw()
        if first := next(jobs, None):
            self._engine.executor.run(chain([first], jobs), self._display)
        self.runs.reread()

    def _missing(self, trials: Sequence[Trial]) -> list[Trial]:
        missing = [trial for trial in trials if not self.runs.is_done(trial)]
        asked = set(map(id, missing))
        return [t for t in with_parents(missing) if id(t) in asked or not self.runs.is_done(t)]

    def _lacks(self, trial: Trial) -> str:
        """Why it cannot run, once its parents have. Empty if it can."""
        failed = [parent for parent in trial.parents if not self.runs.is_trained(parent)]
        failed += [fold for fold in trial.folds if not self.runs.is_done(fold)]
        return f"it needs {failed[0].entry.name}, which failed." if failed else ""

    def _check_oracles(self, trials: Sequence[Trial]) -> None:
        called_real = {
            trial.spec.digests["gazetteer"]: trial.entry.gazetteer
            for trial in trials
            if trial.spec.config.gazetteer and not trial.spec.config.gazetteer.oracle
        }
        for key, name in called_real.items():
            if self.runs.was_called_oracle(key):
                self._display.say(
                    f"Warning: {name} was called an oracle in an earlier sweep, but the tables "
                    "now call it real. If it was given gold entities, set gazetteer.oracle=true."
                )

    def _job(self, trial: Trial, pruner: Pruner | None = None) -> RecordedJob:
        prepared = self._engine.preparer.prepare(trial.spec)
        costs = phase_costs(prepared)
        if self.runs.has_weights(trial):
            costs = {"scoring": costs["scoring"]}
        self._display.add(trial.key, trial.entry.name, costs)

        def task() -> Task:
            self.runs.lend_weights(trial)
            models = {parent.key: self.runs.copy_weights(parent) for parent in trial.parents}
            models |= {f.entry.evaluation_key: self.runs.copy_evaluation(f) for f in trial.folds}
            return Task(prepared.given(models), self._engine.storage, place_of(trial))

        cost, budget = sum(costs.values()), self._engine.budget
        job = RecordedJob(trial, task, self._display, self.runs, pruner, cost, budget)
        self.jobs.append(job)
        return job


@contextmanager
def open_sweep(engine: Engine, name: str, key: object) -> Iterator[Sweep]:
    """On leaving, record how the sweep and its running trials ended, and wait for MLflow."""
    with engine.store.explaining():
        recorder = Recorder(engine.store, owner_of(engine.placement.out), digest(key), name)
    runs = RunState(engine.store, recorder, engine.storage, engine.placement.cache)
    sweep = Sweep(engine, recorder, runs)
    state, is_by_user = "failed", False
    said_before = len(engine.last_words)
    try:
        yield sweep
        engine.last_words[said_before:said_before] = sweep.record_stop()
        failed = sweep.failed_earlier + sum(job.state == "failed" for job in sweep.jobs)
        engine.failed_trials += failed
        state = "failed" if failed else "interrupted" if sweep.is_cut_short else "finished"
    except KeyboardInterrupt:
        state, is_by_user = "interrupted", True
        raise
    finally:
        for job in sweep.jobs:
            job.interrupt()
        runs.writer.write("sweep", partial(recorder.close, state))
        # After an interrupt, that is the news. The next sweep records what is left.
        with suppress(ServiceError) if is_by_user else nullcontext():
            runs.writer.flush()

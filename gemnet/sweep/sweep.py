"""A sweep: run the trials that are missing, and record them."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from itertools import chain

from gemnet.core.errors import ServiceError
from gemnet.core.keys import digest
from gemnet.sweep.engine import Engine
from gemnet.sweep.executor import Job, Outcome, Task, place_of
from gemnet.sweep.job import Pruner, RecordedJob
from gemnet.sweep.progress import Display
from gemnet.sweep.state import RunState
from gemnet.sweep.trial import Trial, input_warnings, with_parents
from gemnet.tracking.manifest import MANIFEST, Manifest
from gemnet.tracking.ownership import owner_of
from gemnet.tracking.profile import PROFILE_PREFIX
from gemnet.tracking.recorder import Recorder


class Sweep:
    """One parent run in MLflow, and the trials below it."""

    def __init__(self, engine: Engine, recorder: Recorder, runs: RunState) -> None:
        self._engine, self.recorder, self.runs = engine, recorder, runs
        self._display, self._cache = Display(engine.console), engine.placement.cache
        self.jobs: list[RecordedJob] = []
        self.failed_earlier = 0

    def expect(self, study: str, trials: Iterable[Trial]) -> None:
        """State all that the sweep's tables should hold."""
        manifest = Manifest(study=study, entries=[trial.entry for trial in trials])
        self.runs.writer.write(MANIFEST, partial(self.recorder.attach, MANIFEST, manifest))

    def prepare(self, trials: Sequence[Trial]) -> None:
        """Read every input and start Ray, so that what cannot work leaves no row in a table."""
        engine = self._engine
        self._check_oracles(trials)
        if missing := self._missing(trials):
            self._display.say("Preparing the inputs.")
            from gemnet.embeddings.cache import announce

            prepared = [engine.preparer.prepare(trial.spec) for trial in missing]
            announce(prepared, self._display.say, on_other_nodes=not engine.executor.shares_disk)
        for dataset in {t.dataset.key: t.dataset for t in trials if t.dataset}.values():
            if not self.recorder.has(name := PROFILE_PREFIX + dataset.key):
                profile = dataset.profile(self._cache, lambda: engine.preparer)
                self.runs.writer.write(name, partial(self.recorder.attach, name, profile))
        for warning in input_warnings(trials, self._cache, lambda: engine.preparer):
            if warning not in engine.warned:
                engine.warned.add(warning)
                self._display.say(f"Warning: {warning}")
        if missing:
            engine.executor.start()

    def recall(self, trial: Trial, state: str) -> None:
        """A trial that ended in an earlier command, and is not run again however it ended."""
        self.runs.settle(trial, state)
        if state == "failed":
            self.failed_earlier += 1
            self._display.say(f"{trial.entry.name}: failed in an earlier command.")

    def run(self, trials: Sequence[Trial]) -> None:
        """The longest first, so that no worker starts one while the others are about to idle."""
        self.runs.reread()
        unique = {trial.entry.evaluation_key: trial for trial in trials}.values()
        done, missing = sum(map(self.runs.is_done, unique)), self._missing(list(unique))
        self._display.say(f"{done} of {done + len(missing)} trials are done already.")
        if earlier := sum(map(self.runs.was_done_by_first_rule, missing)):
            self._display.say(
                f"{earlier} of the others were done under the first text rule, which reads their "
                "text or names otherwise. To keep those runs, stop and add --set data.text_rule=1."
            )
        while missing:
            untrained = {trial.key for trial in missing}
            ready = [t for t in missing if untrained.isdisjoint(t.entry.parents)]
            # Two test sets for one training take turns, and the second only scores.
            firsts: dict[str, Trial] = {}
            jobs = [self._job(t) for t in ready if firsts.setdefault(t.key, t) is t]
            self._display.expect(len(missing) - len(jobs))
            for job in jobs:
                if reason := self._lacks(job.trial):
                    job.end(Outcome(reason, "input"))
            if able := sorted((job for job in jobs if not job.outcome), key=lambda job: -job.cost):
                self._engine.executor.run(iter(able), self._display)
            self.runs.reread()
            taken = {job.trial.entry.evaluation_key for job in jobs}
            missing = [trial for trial in missing if trial.entry.evaluation_key not in taken]

    def run_parents(self, trials: Sequence[Trial]) -> list[bool]:
        """What `run_chosen` needs first, for variants of these trials. Says which can go on."""
        if parents := [parent for trial in trials for parent in trial.parents]:
            self.run(parents)
        lacking = list(map(self._lacks, trials))
        for trial, reason in zip(trials, lacking, strict=True):
            if reason:
                self._display.say(f"{trial.entry.name}: is not searched: {reason}")
        return [not reason for reason in lacking]

    def run_chosen(self, trials: Iterator[tuple[Trial, Pruner]], count: int) -> None:
        """About `count` trials, each drawn when a worker is free for it."""

        def draw() -> Iterator[Job]:
            for drawn, (trial, pruner) in enumerate(trials, start=1):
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
        failed = (parent for parent in trial.parents if not self.runs.is_trained(parent))
        return next((f"it needs {parent.entry.name}, which failed." for parent in failed), "")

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
        from gemnet.training.cost import phase_costs

        prepared = self._engine.preparer.prepare(trial.spec)
        costs = phase_costs(prepared)
        if self.runs.has_weights(trial):
            costs = {"scoring": costs["scoring"]}
        self._display.add(trial.key, trial.entry.name, costs)

        def task() -> Task:
            self.runs.lend_weights(trial)
            models = {parent.key: self.runs.copy_weights(parent) for parent in trial.parents}
            return Task(prepared.given(models), self._engine.storage, place_of(trial))

        job = RecordedJob(trial, task, self._display, self.runs, pruner, sum(costs.values()))
        self.jobs.append(job)
        return job


@contextmanager
def open_sweep(engine: Engine, name: str, key: object) -> Iterator[Sweep]:
    """On leaving, record how the sweep and its running trials ended, and wait for MLflow."""
    with engine.store.explaining():
        recorder = Recorder(engine.store, owner_of(engine.placement.out), digest(key), name)
    runs = RunState(engine.store, recorder, engine.storage, engine.placement.cache)
    sweep = Sweep(engine, recorder, runs)
    state = "failed"
    try:
        yield sweep
        failed = sweep.failed_earlier + sum(job.state == "failed" for job in sweep.jobs)
        engine.failed_trials += failed
        state = "failed" if failed else "finished"
    except KeyboardInterrupt:
        state = "interrupted"
        raise
    finally:
        for job in sweep.jobs:
            job.interrupt()
        runs.writer.write("sweep", partial(recorder.close, state))
        # After an interrupt, that is the news. The next sweep records what is left.
        with suppress(ServiceError) if state == "interrupted" else nullcontext():
            runs.writer.flush()

"""A sweep: run the trials that are missing, and record them."""

import shutil
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from rich.console import Console

from gemnet.compute.will import if_killed
from gemnet.data.corpus import Corpus
from gemnet.errors import InputError, ServiceError
from gemnet.storage import digest
from gemnet.sweep.job import Judge, TrialJob
from gemnet.sweep.ledger import Ledger
from gemnet.sweep.progress import Display
from gemnet.sweep.shelf import open_shelf
from gemnet.sweep.site import Site
from gemnet.sweep.trial import Trial, input_warnings, with_parents
from gemnet.sweep.workers import Workers
from gemnet.tracking.manifest import MANIFEST, Manifest
from gemnet.tracking.ownership import close_dead_runs, closing_command, holding, owner_of
from gemnet.tracking.profile import PROFILE_PREFIX
from gemnet.tracking.recorder import Recorder
from gemnet.tracking.store import Store

if TYPE_CHECKING:
    from gemnet.sweep.worker import Order


class Sweep:
    """One parent run in MLflow, and the trials below it."""

    def __init__(
        self,
        recorder: Recorder,
        ledger: Ledger,
        workers: Workers,
        display: Display,
        cache: Path,
        warned: set[str],
    ) -> None:
        """`warned` is shared by the sweeps of one command."""
        self.recorder, self.ledger, self._warned = recorder, ledger, warned
        self._workers, self._display, self._cache = workers, display, cache
        self.jobs: list[TrialJob] = []
        self.failed_earlier = 0

    def expect(self, study: str, trials: Iterable[Trial]) -> None:
        """State all that the sweep's tables should hold."""
        manifest = Manifest(study=study, entries=[trial.entry for trial in trials])
        self.ledger.scribe.write(MANIFEST, partial(self.recorder.attach, MANIFEST, manifest))

    def prepare(self, trials: Sequence[Trial]) -> None:
        """Read every input and start Ray, so that what cannot work leaves no row in a table."""
        self._check_oracles(trials)
        if missing := self._missing(trials):
            self._display.say("Preparing the inputs.")
            self._workers.prepare(missing, self._display)
        for subject in {t.subject.key: t.subject for t in trials if t.subject}.values():
            if not self.recorder.has(name := PROFILE_PREFIX + subject.key):
                profile = subject.profile(self._cache, lambda: self._workers.preparer)
                self.ledger.scribe.write(name, partial(self.recorder.attach, name, profile))
        for warning in input_warnings(trials, self._cache, lambda: self._workers.preparer):
            if warning not in self._warned:
                self._warned.add(warning)
                self._display.say(f"Warning: {warning}")
        if missing:
            self._workers.start()

    def recall(self, trial: Trial, state: str) -> None:
        """A trial that ended in an earlier command, and is not run again however it ended."""
        self.ledger.settle(trial, state)
        if state == "failed":
            self.failed_earlier += 1
            self._display.say(f"{trial.entry.name}: failed in an earlier command.")

    def run(self, trials: Sequence[Trial]) -> None:
        """The longest first, so that no worker starts one while the others are about to idle."""
        self.ledger.reread()
        unique = {trial.entry.evaluation_key: trial for trial in trials}.values()
        done, missing = sum(map(self.ledger.is_done, unique)), self._missing(list(unique))
        self._display.say(f"{done} of {done + len(missing)} trials are done already.")
        while missing:
            untrained = {trial.key for trial in missing}
            ready = [t for t in missing if untrained.isdisjoint(t.entry.parents)]
            # Two test sets for one training take turns, and the second only scores.
            firsts: dict[str, Trial] = {}
            jobs = [self._job(t) for t in ready if firsts.setdefault(t.key, t) is t]
            self._display.expect(len(missing) - len(jobs))
            if able := [job for job in jobs if self._has_parents(job)]:
                self._workers.run(iter(sorted(able, key=lambda job: -job.cost)), self._display)
            self.ledger.reread()
            taken = {job.trial.entry.evaluation_key for job in jobs}
            missing = [trial for trial in missing if trial.entry.evaluation_key not in taken]

    def run_parents(self, trials: Sequence[Trial]) -> None:
        """What `run_chosen` needs first, where its trials are variants of these."""
        if parents := [parent for trial in trials for parent in trial.parents]:
            self.run(parents)
        if failed := [parent for parent in parents if not self.ledger.has_weights(parent)]:
            raise InputError(f"the search needs {failed[0].entry.name}, which failed. See above.")

    def run_chosen(self, trials: Iterator[tuple[Trial, Judge]], count: int) -> None:
        """About `count` trials, each drawn when a worker is free for it."""

        def draw() -> Iterator[TrialJob]:
            for drawn, (trial, judge) in enumerate(trials, start=1):
                self._display.expect(max(0, count - drawn))
                if self.ledger.is_done(trial):
                    judge.finished(trial, self.ledger.epochs_of(trial))
                else:
                    yield self._job(trial, judge)
            self._display.expect(0)

        jobs = draw()
        if first := next(jobs, None):
            self._workers.run(chain([first], jobs), self._display)
        self.ledger.reread()

    def _missing(self, trials: Sequence[Trial]) -> list[Trial]:
        missing = [trial for trial in trials if not self.ledger.is_done(trial)]
        asked = set(map(id, missing))
        return [t for t in with_parents(missing) if id(t) in asked or not self.ledger.is_done(t)]

    def _has_parents(self, job: TrialJob) -> bool:
        for parent in job.trial.parents:
            if not self.ledger.has_weights(parent):
                job.give_up(f"it needs {parent.entry.name}, which failed.")
                return False
        return True

    def _check_oracles(self, trials: Sequence[Trial]) -> None:
        called_real = {
            trial.spec.digests["gazetteer"]: trial.entry.gazetteer
            for trial in trials
            if trial.spec.config.gazetteer and not trial.spec.config.gazetteer.oracle
        }
        for key, name in called_real.items():
            if self.ledger.was_called_oracle(key):
                self._display.say(
                    f"Warning: {name} was called an oracle in an earlier sweep, but the tables "
                    "now call it real. If it was given gold entities, set gazetteer.oracle=true."
                )

    def _job(self, trial: Trial, judge: Judge | None = None) -> TrialJob:
        from gemnet.training.cost import phase_costs

        prepared = self._workers.preparer.prepare(trial.spec)
        costs = phase_costs(prepared)
        if self.ledger.has_weights(trial):
            costs = {"scoring": costs["scoring"]}
        self._display.add(trial.key, trial.entry.name, costs)

        def order() -> "Order":
            self.ledger.lend_weights(trial)
            models = {parent.key: self.ledger.copy_weights(parent) for parent in trial.parents}
            return self._workers.order(trial, prepared.given(models))

        job = TrialJob(trial, sum(costs.values()), order, self.ledger, self._display, judge)
        self.jobs.append(job)
        return job


class Engine:
    """Holds the output folder, the store and Ray for one command, which may run several sweeps."""

    def __init__(
        self, site: Site, corpora: Sequence[Corpus], console: Console, stack: ExitStack
    ) -> None:
        self.site, self.console = site, console
        self._shelf = open_shelf(site.storage or str(site.out))
        self._shelf.check()
        stack.enter_context(holding(site.out))
        self.store = Store(site.out, site.tracking_uri, create=True)
        with self.store.explaining():
            close_dead_runs(self.store, site.out)
        stack.enter_context(if_killed(*closing_command(self.store, site.out)))
        site.cache.mkdir(exist_ok=True)
        for leftover in site.cache.glob("scratch-*"):
            shutil.rmtree(leftover, ignore_errors=True)
        self._workers = Workers(site, self._shelf, corpora, stack)
        self._warned: set[str] = set()
        self.failed_trials = 0

    @contextmanager
    def sweep(self, name: str, key: object) -> Iterator[Sweep]:
        with self.store.explaining():
            recorder = Recorder(self.store, owner_of(self.site.out), digest(key), name)
        ledger = Ledger(self.store, recorder, self._shelf, self.site.cache)
        display = Display(self.console)
        sweep = Sweep(recorder, ledger, self._workers, display, self.site.cache, self._warned)
        state = "failed"
        try:
            yield sweep
            failed = sweep.failed_earlier + sum(job.state == "failed" for job in sweep.jobs)
            self.failed_trials += failed
            state = "failed" if failed else "finished"
        except KeyboardInterrupt:
            state = "interrupted"
            raise
        finally:
            for job in sweep.jobs:
                job.interrupt()
            ledger.scribe.write("sweep", partial(recorder.close, state))
            # After an interrupt, that is the news. The next sweep records what is left.
            with suppress(*[ServiceError] * (state == "interrupted")):
                ledger.scribe.flush()

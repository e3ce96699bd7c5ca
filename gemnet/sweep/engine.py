"""What the sweeps of one command share."""

import shutil
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import cached_property, partial
from typing import TYPE_CHECKING

from rich.console import Console

from gemnet.core.storage import Storage, open_storage
from gemnet.data.corpus import Corpus
from gemnet.sweep.budget import Budget
from gemnet.sweep.devices import claim_device, hide_gpus
from gemnet.sweep.executor import Executor
from gemnet.sweep.in_process import InProcessExecutor
from gemnet.sweep.on_tune import TuneExecutor
from gemnet.sweep.placement import Placement
from gemnet.sweep.ray_start import is_on_worker
from gemnet.sweep.trial import Trial
from gemnet.sweep.watchdog import if_killed
from gemnet.tracking.ownership import close_dead_runs, closing_command, holding
from gemnet.tracking.store import Store, surely_lacks_any

if TYPE_CHECKING:
    from gemnet.training.prepare import Preparer


def executor_for(placement: Placement, storage: Storage, stack: ExitStack) -> Executor:
    """Inside a Ray task or trial, others could wait for ever for the resources that it holds."""
    if not is_on_worker():
        return TuneExecutor(placement, storage, stack)
    if placement.gpus_per_trial == 0:
        hide_gpus()
    else:
        claim_device()
    return InProcessExecutor()


class Engine:
    """Holds the output folder, the store and Ray for one command, which may run several sweeps."""

    def __init__(
        self,
        placement: Placement,
        corpora: Sequence[Corpus],
        console: Console,
        stack: ExitStack,
        budget: Budget | None = None,
        expected: Sequence[Trial] = (),
    ) -> None:
        """`expected` are trials that it will be asked for, done or not."""
        self.placement, self.console, self.budget = placement, console, budget or Budget(None, 0)
        self.storage = open_storage(placement.storage or str(placement.out))
        self.storage.check()
        stack.enter_context(holding(placement.out))
        self.executor = executor_for(placement, self.storage, stack)
        keys = [trial.entry.evaluation_key for trial in expected]
        open_store = partial(Store, placement.out, placement.tracking_uri, create=True)
        will_run = surely_lacks_any(placement.out, placement.tracking_uri, keys)
        if will_run and not placement.address:
            with ThreadPoolExecutor(1) as pool:  # Starting Ray is mostly waiting for its processes.
                opening = pool.submit(open_store)
                self.executor.start()
            self.store = opening.result()
        else:
            self.store = open_store()
        with self.store.explaining():
            close_dead_runs(self.store, placement.out)
        closing, variables = closing_command(self.store, placement.out)
        stack.enter_context(if_killed(*closing, variables=variables))
        placement.cache.mkdir(exist_ok=True)
        for leftover in placement.cache.glob("scratch-*"):
            shutil.rmtree(leftover, ignore_errors=True)
        self.last_words: list[str] = []
        """For the user, after the tables."""
        self.warned: set[str] = set()
        self._corpora, self.failed_trials = corpora, 0

    @cached_property
    def preparer(self) -> "Preparer":
        from gemnet.training.prepare import Preparer

        return Preparer(self.placement.cache, self._corpora)

"""What the sweeps of one command share: the output folder, the store and the executor."""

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
from gemnet.sweep.executor import Executor, InProcessExecutor
from gemnet.sweep.placement import Placement
from gemnet.sweep.ray_start import if_killed, is_on_worker
from gemnet.sweep.trial import Trial
from gemnet.tracking.ownership import close_dead_runs, closing_command, holding
from gemnet.tracking.store import Store, surely_lacks_any

if TYPE_CHECKING:
    from gemnet.training.prepare import Preparer


def executor_for(placement: Placement, storage: Storage, stack: ExitStack) -> Executor:
    """Choose Tune, except inside a Ray task or trial, whose resources others could never get."""
    from gemnet.sweep.gpu import claim_device, hide_gpus  # A dry run needs none of these.
    from gemnet.sweep.tune_executor import TuneExecutor

    if not is_on_worker():
        return TuneExecutor(placement, storage, stack)
    if placement.gpus_per_trial == 0:
        hide_gpus()
    else:
        claim_device()
    return InProcessExecutor(storage)


class Engine:
    """Holds the output folder, the store and Ray for one command, which may run several sweeps."""

    def __init__(
        self,
        placement: Placement,
        corpora: Sequence[Corpus],
        console: Console,
        stack: ExitStack,
        budget: Budget,
        expected: Sequence[Trial],
    ) -> None:
        """Lock and open the folder. Ray starts meanwhile if an `expected` trial is missing."""
        self.placement, self.console, self.budget = placement, console, budget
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
        self.closing_messages: list[str] = []
        """What to tell the user after the tables."""
        self.warned: set[str] = set()
        self._corpora, self.failed_trials = corpora, 0

    @cached_property
    def preparer(self) -> "Preparer":
        from gemnet.training.prepare import Preparer

        return Preparer(self.placement.cache, self._corpora)

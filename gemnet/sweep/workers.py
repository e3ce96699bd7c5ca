"""Getting trials onto Ray. It and torch load only when there is something to run."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, redirect_stdout
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from gemnet.data.corpus import Corpus
from gemnet.sweep.cluster import Cluster, connect
from gemnet.sweep.job import TrialJob
from gemnet.sweep.ledger import place_of
from gemnet.sweep.progress import Display
from gemnet.sweep.shelf import Shelf
from gemnet.sweep.site import Site
from gemnet.sweep.trial import Trial

if TYPE_CHECKING:
    from gemnet.sweep.worker import Order
    from gemnet.training.prepare import Preparer
    from gemnet.training.prepared import Prepared


class Workers:
    def __init__(
        self, site: Site, shelf: Shelf, corpora: Sequence[Corpus], stack: ExitStack
    ) -> None:
        """Ray, once started, stays until `stack` closes."""
        self._site, self._shelf, self._corpora, self._stack = site, shelf, corpora, stack
        self._shipped: set[str] = set()
        self._cluster: Cluster | None = None

    @cached_property
    def preparer(self) -> "Preparer":
        from gemnet.training.prepare import Preparer

        return Preparer(self._site.cache, self._corpora)

    def prepare(self, trials: Sequence[Trial], display: Display) -> None:
        from gemnet.training.vector_cache import announce

        prepared = [self.preparer.prepare(trial.spec) for trial in trials]
        announce(prepared, display.say, on_other_nodes=self._ships)

    @property
    def _ships(self) -> bool:
        return bool(self._site.address and self._site.storage)

    def start(self) -> Cluster:
        if self._cluster is None:
            self._cluster = self._stack.enter_context(connect(self._site, self._shelf))
        return self._cluster

    def run(self, jobs: Iterator[TrialJob], display: Display) -> None:
        cluster = self.start()
        from gemnet.sweep.tuning import run_jobs

        cpus, gpus = cluster.request["CPU"], cluster.request["GPU"]
        each = f"{cpus} CPU{'s' * (cpus > 1)}" + f" and {gpus:g} GPU" * bool(gpus)
        display.say(f"Running up to {cluster.slots()} at once, each with {each}.")
        # Ray prints pages about each lost worker, and to standard output.
        with (
            display.showing(),
            (self._site.out / "ray.log").open("a", buffering=1) as log,
            redirect_stdout(log),
        ):
            run_jobs(jobs, cluster, self._site.cache)

    def order(self, trial: Trial, prepared: "Prepared") -> "Order":
        from gemnet.sweep.worker import Order

        inputs: dict[Path, str] = {}
        encoders = [prepared.encoder, *(files.encoder for files in prepared.sources.values())]
        names = {own.folder: f"encoder-{own.revision}" for own in encoders if own}

        def ship(folder: Path) -> Path:
            inputs[folder] = name = f"inputs/{names.get(str(folder), folder.name)}"
            if name not in self._shipped and not self._shelf.has(name):
                self._shelf.put(folder, name)
            self._shipped.add(name)
            return folder

        if self._ships:
            prepared.moved(ship)
        threads, home = self._site.cpus_per_trial, self.start().worker_home
        return Order(prepared, self._shelf, place_of(trial), inputs, threads, home)

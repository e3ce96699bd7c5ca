"""The executor on Ray Tune. Ray loads only when there is something to run."""

from collections.abc import Iterator
from contextlib import ExitStack, redirect_stdout
from pathlib import Path

from gemnet.core.storage import Storage
from gemnet.sweep.cluster import Cluster, connect
from gemnet.sweep.executor import Executor, Job, Task
from gemnet.sweep.placement import Placement
from gemnet.sweep.progress import Display
from gemnet.sweep.ray_start import is_connected


class TuneExecutor(Executor):
    def __init__(self, placement: Placement, storage: Storage, stack: ExitStack) -> None:
        """Ray, once started, stays until `stack` closes."""
        self._placement, self._storage, self._stack = placement, storage, stack
        self._shipped: set[str] = set()
        self._cluster: Cluster | None = None
        self.shares_disk = not (placement.storage and (placement.address or is_connected()))

    def start(self) -> None:
        if self._cluster is None:
            self._cluster = self._stack.enter_context(connect(self._placement, self._storage))

    def run(self, jobs: Iterator[Job], display: Display) -> None:
        self.start()
        from gemnet.sweep.dispatch import run_on_tune

        assert self._cluster
        # Ray prints pages about each lost worker, and to standard output.
        with (
            display.showing(),
            (self._placement.out / "ray.log").open("a", buffering=1) as log,
            redirect_stdout(log),
        ):
            run_on_tune(jobs, self._cluster, self._ship, self._placement.out / "tune", display)

    def _ship(self, task: Task) -> dict[Path, str]:
        """Put its inputs into the storage, and give each folder's name there."""
        inputs: dict[Path, str] = {}
        encoders = [task.trial.encoder, *(files.encoder for files in task.trial.sources.values())]
        names = {encoder.folder: f"encoder-{encoder.revision}" for encoder in encoders if encoder}

        def ship(folder: Path) -> Path:
            inputs[folder] = name = f"inputs/{names.get(str(folder), folder.name)}"
            if name not in self._shipped and not self._storage.has(name):
                self._storage.put(folder, name)
            self._shipped.add(name)
            return folder

        if not self.shares_disk:
            task.trial.moved(ship)
        return inputs

"""The executor on Ray Tune. It hands a trial to the Tuner whenever the cluster has room for one.

Ray loads only when there is something to run.
"""

import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, redirect_stdout
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

from gemnet.core.storage import Storage
from gemnet.inputs.prepared import Prepared
from gemnet.sweep.autoscaler import NodeWait
from gemnet.sweep.cluster import Cluster, connect
from gemnet.sweep.executor import Executor, Trials
from gemnet.sweep.packing import Allotment
from gemnet.sweep.placement import Placement
from gemnet.sweep.progress import Monitor
from gemnet.sweep.ray_start import is_connected
from gemnet.sweep.worker import Mailbox, sweep_trainable

if TYPE_CHECKING:
    from gemnet.sweep.tuner import SweepTuner

RECOUNT_NODES_SECONDS = 5


class TuneExecutor(Executor):
    """Runs all of a command's trials through one Tuner, so that its workers stay warm."""

    def __init__(self, placement: Placement, storage: Storage, stack: ExitStack) -> None:
        """Ray and the Tuner, once started, stay until `stack` closes."""
        self._placement, self._storage, self._stack = placement, storage, stack
        self._uploaded: set[str] = set()
        self._cluster: Cluster | None = None
        self._tuner: SweepTuner | None = None
        self.shares_disk = not (placement.storage and (placement.address or is_connected()))

    def start(self) -> None:
        if self._cluster is None:
            self._cluster = self._stack.enter_context(connect(self._placement, self._storage))
            self._allotment, self._mailbox = Allotment(self._cluster), Mailbox()
            self._stack.callback(self._mailbox.close)
            self._stack.callback(self._close_tuner)

    def run(self, trials: Trials, monitor: Monitor, must_stop: Callable[[], bool]) -> None:
        if not (first := next(trials, None)):
            return
        tuner = self._open_tuner()
        with monitor.display.showing(), self._printing_to_log(), _sigterm_as_interrupt():
            try:
                self._feed(tuner, chain([first], trials), monitor, must_stop)
            finally:
                if tuner.requests or tuner.error:  # Closing is what stops the running trials.
                    self._close_tuner()
        if tuner.error:
            raise tuner.error

    def _feed(
        self, tuner: "SweepTuner", trials: Trials, monitor: Monitor, must_stop: Callable[[], bool]
    ) -> None:
        """Submit each trial when there is room, and watch the nodes until the last has ended."""
        from gemnet.sweep.tuner import Submission

        allotment, say = tuner.allotment, monitor.display.say
        allotment.recount()
        allotment.packing.expect(monitor.display.remaining, allotment.capacity)
        node_wait = NodeWait(say, may_grow=bool(allotment.cluster.growth))
        is_drawing, next_recount = True, time.monotonic() + RECOUNT_NODES_SECONDS
        while (is_drawing or tuner.requests) and not must_stop():
            if is_drawing and allotment.has_room(tuner.requests):
                is_drawing = False
                with tuner.deferring_errors():
                    if not tuner.error and (drawn := next(trials, None)):
                        _, prepared = drawn
                        request = allotment.request(prepared, say)
                        tuner.submit(Submission(*drawn, self._upload(prepared), request, monitor))
                        is_drawing = True
                continue
            tuner.wait()
            if time.monotonic() > next_recount:
                allotment.recount()
                has_node = allotment.capacity.fits_now(allotment.cluster.request)
                node_wait.check(trials_wait=tuner.has_waiting_trials, has_node=has_node)
                next_recount = time.monotonic() + RECOUNT_NODES_SECONDS

    def _open_tuner(self) -> "SweepTuner":
        self.start()
        from gemnet.sweep.tuner import SweepTuner

        if self._tuner is None:
            assert self._cluster
            trainable = sweep_trainable(self._mailbox.name, self._storage, self._cluster)
            outputs = self._placement.out / "tune"
            self._tuner = SweepTuner(trainable, self._mailbox, self._allotment, outputs)
        return self._tuner

    def _close_tuner(self) -> None:
        tuner, self._tuner = self._tuner, None
        if tuner:
            with self._printing_to_log():
                tuner.close()

    @contextmanager
    def _printing_to_log(self) -> Iterator[None]:
        """Send standard output to `ray.log`, since Ray prints pages there for each lost worker."""
        with (self._placement.out / "ray.log").open("a", buffering=1) as log, redirect_stdout(log):
            yield

    def _upload(self, prepared: Prepared) -> dict[Path, str]:
        """Put a trial's input folders into the storage, and return each one's name there."""
        inputs: dict[Path, str] = {}
        encoders = [prepared.encoder, *(files.encoder for files in prepared.sources.values())]
        names = {encoder.folder: f"encoder-{encoder.revision}" for encoder in encoders if encoder}

        def upload(folder: Path) -> Path:
            inputs[folder] = name = f"inputs/{names.get(str(folder), folder.name)}"
            if name not in self._uploaded and not self._storage.has(name):
                self._storage.put(folder, name)
            self._uploaded.add(name)
            return folder

        if not self.shares_disk:
            prepared.moved(upload)
        return inputs


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    """Treat SIGTERM as Ctrl-C. `ray.init` installs a handler that would only exit."""
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():  # No other gets signals.
            before = signal.signal(signal.SIGTERM, signal.default_int_handler)
            stack.callback(signal.signal, signal.SIGTERM, before)
        yield

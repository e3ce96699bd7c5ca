"""A training's state at the end of an epoch, in one safetensors file.

The file needs no state for the learning-rate schedule or the random numbers. The schedule is a
function of the step, and each epoch is seeded from the trial's seed, the stage and the epoch's
number. Weights that no stage has trained yet are left out too, because the seed and the pretrained
encoder reproduce them.
"""

import time
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from pathlib import Path

from safetensors import SafetensorError, safe_open
from torch import Tensor, nn
from torch.optim import Optimizer

from gemnet.core.cache import say_discarded
from gemnet.core.documents import Versioned
from gemnet.core.files import replacing
from gemnet.model.memory import LARGE_BYTES, cpu_copies, release_memory, write_tensors
from gemnet.training.events import Epoch, History, Listener
from gemnet.training.outcome import CheckpointPolicy

MAX_WRITE_SHARE = 0.03
"""The largest fraction of the training time that writing checkpoints may take."""

Weights = dict[str, Tensor]


class Position(Versioned, frozen=True):
    """How far a training has come. `epochs` are the scored ones, of all stages."""

    format: int = 2
    """The version of the file's format. In version 1, a checkpoint held every weight."""
    stage: int = -1
    stage_epochs: int = 0
    stage_epochs_left: int = 0
    epochs: tuple[Epoch, ...] = ()
    seconds: float = 0


class Checkpoint:
    """The keeper of a training's best weights, which writes the checkpoint file when one is due.

    If the file exists, its weights are loaded into `network`. Call `close` to wait for the last
    write.
    """

    def __init__(
        self, path: Path, network: nn.Module, listener: Listener, policy: CheckpointPolicy
    ) -> None:
        self._path, self._network, self._listener, self._policy = path, network, listener, policy
        self.position = Position()
        state = network.state_dict().keys()
        self._changed = set(state if policy.whole else state & dict(network.named_buffers()).keys())
        """The names of the weights that may differ from those of a new network."""
        self._best: Weights = {}
        self._initial: Weights = {}
        """The untrained values of weights whose training began after the best epoch."""
        self._is_at_best, self._epoch_seconds = False, 0.0
        if path.exists():
            self._load()
        self._clock_zero = time.monotonic() - self.position.seconds
        self._written = self.position
        self._started, self._cost = self.position, 0.0
        """The position of the latest write, and the seconds that it cost the training."""
        self._writer, self._writing = ThreadPoolExecutor(1), Future[None]()
        self._writing.set_result(None)
        self._report_history()

    @property
    def seconds(self) -> float:
        """The time spent on this training, including the time before it was resumed."""
        return time.monotonic() - self._clock_zero

    def is_past(self, stage: int) -> bool:
        """Return whether the stage with this number has ended."""
        return (self.position.stage, not self.position.stage_epochs_left) >= (stage, True)

    def resume(self, stage: int, optimiser: Optimizer) -> int:
        """Start or resume a stage, and return how many of its epochs are already done.

        If the stage was interrupted, the state of `optimiser` is restored.
        """
        trained = {id(weight) for group in optimiser.param_groups for weight in group["params"]}
        new = {
            name: weight.detach()
            for name, weight in self._network.named_parameters(remove_duplicate=False)
            if id(weight) in trained and name not in self._changed
        }
        # Save now if this stage trains new weights, since its epochs may be far longer.
        if self._started != self.position and (new or self._is_due()) and self._can_write():
            self._write(None)
        self._changed |= new.keys()
        self._initial |= cpu_copies(new) if self._best else {}
        if self.position.stage != stage or self.is_past(stage):
            return 0
        state: dict[int, Weights] = {}
        for name, tensor in read_part(self._path, "optimiser").items():
            parameter, _, moment = name.partition("/")
            state.setdefault(int(parameter), {})[moment] = tensor
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return self.position.stage_epochs

    def end_epoch(
        self,
        stage: int,
        optimiser: Optimizer,
        left: int,
        epoch: Epoch | None = None,
        *,
        carries_over: bool = False,
    ) -> None:
        """Record an epoch, keep its weights if they are the best, and write the file if due.

        `left` is the number of epochs left in the stage. After the last one, the network returns to
        its best weights, unless `carries_over` says that the next stage starts from the latest.
        """
        before = self.position
        is_best = epoch is not None and all(epoch.rank > e.rank for e in before.epochs)
        restores_best = bool(self._best) and not left and not carries_over
        if self._is_large:
            release_memory()
        if is_best:
            self._best, self._initial = {}, {}  # Free the old copy before making the new one.
            self._best = cpu_copies(self._changed_weights())
        elif restores_best:
            self._network.load_state_dict(self._best | self._initial, strict=False)
        self._is_at_best = is_best or restores_best
        self.position = Position(
            stage=stage,
            stage_epochs=before.stage_epochs + 1 if before.stage == stage else 1,
            stage_epochs_left=left,
            epochs=(*before.epochs, epoch) if epoch else before.epochs,
            seconds=self.seconds,
        )
        self._epoch_seconds = self.position.seconds - before.seconds
        if not self._policy.seconds:
            self._write(optimiser if left else None)
            self._writing.result()
        elif left and self._is_due() and self._can_write():  # `resume` writes after a stage.
            self._write(optimiser)
        self._report_history()

    def close(self) -> None:
        self._writer.shutdown()
        self._writing.result()

    def _is_due(self) -> bool:
        """Return whether a kill late in the next epoch would lose more work than is allowed."""
        at_risk = self.position.seconds - self._started.seconds + self._epoch_seconds
        return at_risk > self._policy.seconds

    def _can_write(self) -> bool:
        """Return whether the last write has finished, and another fits within MAX_WRITE_SHARE."""
        since = self.position.seconds - self._started.seconds
        return self._writing.done() and self._cost <= MAX_WRITE_SHARE * since

    def _write(self, optimiser: Optimizer | None) -> None:
        self._writing.result()  # Raises if the previous write failed.
        position, started = self.position, time.monotonic()
        parts = {"best": self._best, "network": {} if self._is_at_best else self._changed_weights()}
        parts["optimiser"] = {
            f"{parameter}/{moment}": tensor
            for parameter, moments in (optimiser.state_dict()["state"] if optimiser else {}).items()
            for moment, tensor in moments.items()
        }
        # On a CPU, a copy of a large optimiser would raise the peak of memory by a third.
        waits = self._is_large and next(self._network.parameters()).is_cpu
        parts["network"] = cpu_copies(parts["network"])
        parts["optimiser"] = parts["optimiser"] if waits else cpu_copies(parts["optimiser"])
        tensors = {f"{part}/{name}": t for part in parts for name, t in parts[part].items()}

        def write() -> None:
            with replacing(self._path) as aside:
                write_tensors(aside, tensors, {"position": position.model_dump_json()})
            tensors.clear()

        def in_background() -> None:
            used = time.thread_time()
            if not waits:
                write()
            if self._policy.upload:
                self._policy.upload(self._path)
            self._written, self._cost = position, self._cost + time.thread_time() - used

        if waits:
            write()
        self._started, self._cost = position, time.monotonic() - started
        self._writing = self._writer.submit(in_background)

    def _load(self) -> None:
        try:
            self.position = read_position(self._path)
        except SafetensorError:
            say_discarded(self._path)
            self._path.unlink()
            return
        self._best, latest = read_part(self._path, "best"), read_part(self._path, "network")
        self._changed |= self._best.keys() | latest.keys()
        if self._best:
            fresh = self._changed_weights()
            self._initial = cpu_copies(
                {name: fresh[name] for name in fresh.keys() - self._best.keys()}
            )
        self._network.load_state_dict(latest or self._best, strict=False)

    def _changed_weights(self) -> Weights:
        return {name: t for name, t in self._network.state_dict().items() if name in self._changed}

    @cached_property
    def _is_large(self) -> bool:
        return sum(weight.nbytes for weight in self._network.parameters()) > LARGE_BYTES

    def _report_history(self) -> None:
        position = self.position
        self._listener(
            History(position.epochs, position.stage_epochs_left, len(self._written.epochs))
        )


def read_position(path: Path) -> Position:
    """Read how far a checkpoint's training has come, without loading its tensors."""
    with safe_open(path, "pt") as file:
        return Position.model_validate_json(file.metadata()["position"])


def read_part(path: Path, part: str) -> dict[str, Tensor]:
    """Read the tensors of the part `best`, `network` or `optimiser`. A missing part is empty."""
    with safe_open(path, "pt") as file:
        names = [name for name in list(file.keys()) if name.startswith(f"{part}/")]
        return {name.partition("/")[2]: file.get_tensor(name).clone() for name in names}

"""A training's state at the end of an epoch, in one safetensors file.

The schedule is a function of the step, and each epoch seeds its own random numbers from the seed,
the stage and its number. So the position in the training restores both. Weights that no stage has
trained yet are left out: the seed and the encoder give them again.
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
from gemnet.model.memory import LARGE_BYTES, copied, release, write_tensors
from gemnet.training.events import Epoch, History, Listener
from gemnet.training.saving import Saving

MAX_SHARE = 0.03
"""Of the training's time, for writing checkpoints."""

Weights = dict[str, Tensor]


class Position(Versioned, frozen=True):
    """How far a training has come. `epochs` are the scored ones, of all stages."""

    format: int = 2
    """In the first, a checkpoint held every weight."""
    stage: int = -1
    stage_epochs: int = 0
    stage_epochs_left: int = 0
    epochs: tuple[Epoch, ...] = ()
    seconds: float = 0


class Checkpoint:
    """Keeps the best weights, and writes the file when that is due.

    Opening one that exists puts its weights into `network`. Close it, to wait for the last write.
    """

    def __init__(self, path: Path, network: nn.Module, listener: Listener, saving: Saving) -> None:
        self._path, self._network, self._listener, self._saving = path, network, listener, saving
        self.position = Position()
        state = network.state_dict().keys()
        self._changed = set(state if saving.whole else state & dict(network.named_buffers()).keys())
        """The names of the weights that may differ from those of a new network."""
        self._best: Weights = {}
        self._initial: Weights = {}
        """Of the best weights, those that had not been trained by then."""
        self._is_at_best, self._epoch_seconds = False, 0.0
        if path.exists():
            self._load()
        self._clock_zero = time.monotonic() - self.position.seconds
        self._written = self.position
        self._started, self._cost = self.position, 0.0
        """The position of the latest write, and the seconds that it took from the training."""
        self._writer, self._writing = ThreadPoolExecutor(1), Future[None]()
        self._writing.set_result(None)
        self._tell()

    @property
    def seconds(self) -> float:
        """Spent on this training, with those before it was resumed."""
        return time.monotonic() - self._clock_zero

    def is_past(self, stage: int) -> bool:
        """Whether that stage has ended."""
        return (self.position.stage, not self.position.stage_epochs_left) >= (stage, True)

    def resume(self, stage: int, optimiser: Optimizer) -> int:
        """The number of this stage's epochs that are done. `optimiser` goes on from them."""
        trained = {id(weight) for group in optimiser.param_groups for weight in group["params"]}
        new = {
            name: weight.detach()
            for name, weight in self._network.named_parameters(remove_duplicate=False)
            if id(weight) in trained and name not in self._changed
        }
        # A stage that trains more may have far longer epochs.
        if self._started != self.position and (new or self._is_due()) and self._can_write():
            self._write(None)
        self._changed |= new.keys()
        self._initial |= copied(new) if self._best else {}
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
        """After a stage's last one, the network returns to its best weights.

        Where it `carries_over`, the next stage starts from the latest ones instead.
        """
        before = self.position
        is_best = epoch is not None and all(epoch.merit > e.merit for e in before.epochs)
        returns = bool(self._best) and not left and not carries_over
        if self._is_large:
            release()
        if is_best:
            self._best, self._initial = {}, {}  # First, so that two copies are never held.
            self._best = copied(self._changed_weights())
        elif returns:
            self._network.load_state_dict(self._best | self._initial, strict=False)
        self._is_at_best = is_best or returns
        self.position = Position(
            stage=stage,
            stage_epochs=before.stage_epochs + 1 if before.stage == stage else 1,
            stage_epochs_left=left,
            epochs=(*before.epochs, epoch) if epoch else before.epochs,
            seconds=self.seconds,
        )
        self._epoch_seconds = self.position.seconds - before.seconds
        if not self._saving.seconds:
            self._write(optimiser if left else None)
            self._writing.result()
        elif left and self._is_due() and self._can_write():  # A stage's end waits for the next.
            self._write(optimiser)
        self._tell()

    def close(self) -> None:
        self._writer.shutdown()
        self._writing.result()

    def _is_due(self) -> bool:
        """A kill near the end of the next epoch would lose more than is allowed."""
        at_stake = self.position.seconds - self._started.seconds + self._epoch_seconds
        return at_stake > self._saving.seconds

    def _can_write(self) -> bool:
        since = self.position.seconds - self._started.seconds
        return self._writing.done() and self._cost <= MAX_SHARE * since

    def _write(self, optimiser: Optimizer | None) -> None:
        self._writing.result()  # It may have failed.
        position, started = self.position, time.monotonic()
        parts = {"best": self._best, "network": {} if self._is_at_best else self._changed_weights()}
        parts["optimiser"] = {
            f"{parameter}/{moment}": tensor
            for parameter, moments in (optimiser.state_dict()["state"] if optimiser else {}).items()
            for moment, tensor in moments.items()
        }
        # On a CPU, a copy of a large optimiser would raise the peak of memory by a third.
        waits = self._is_large and next(self._network.parameters()).is_cpu
        parts["network"] = copied(parts["network"])
        parts["optimiser"] = parts["optimiser"] if waits else copied(parts["optimiser"])
        tensors = {f"{part}/{name}": t for part in parts for name, t in parts[part].items()}

        def write() -> None:
            with replacing(self._path) as aside:
                write_tensors(aside, tensors, {"position": position.model_dump_json()})
            tensors.clear()

        def in_background() -> None:
            used = time.thread_time()
            if not waits:
                write()
            if self._saving.upload:
                self._saving.upload(self._path)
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
            self._initial = copied({name: fresh[name] for name in fresh.keys() - self._best.keys()})
        self._network.load_state_dict(latest or self._best, strict=False)

    def _changed_weights(self) -> Weights:
        return {name: t for name, t in self._network.state_dict().items() if name in self._changed}

    @cached_property
    def _is_large(self) -> bool:
        return sum(weight.nbytes for weight in self._network.parameters()) > LARGE_BYTES

    def _tell(self) -> None:
        position = self.position
        self._listener(
            History(position.epochs, position.stage_epochs_left, len(self._written.epochs))
        )


def read_position(path: Path) -> Position:
    with safe_open(path, "pt") as file:
        return Position.model_validate_json(file.metadata()["position"])


def read_part(path: Path, part: str) -> dict[str, Tensor]:
    """`best`, `network` or `optimiser`. Empty if the checkpoint has none."""
    with safe_open(path, "pt") as file:
        names = [name for name in list(file.keys()) if name.startswith(f"{part}/")]
        return {name.partition("/")[2]: file.get_tensor(name).clone() for name in names}

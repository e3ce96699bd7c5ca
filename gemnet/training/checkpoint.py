"""A training's state after its last whole epoch, in one safetensors file.

The schedule is a function of the step, and each epoch seeds its own random numbers from the seed,
the stage and its number. So the position in the training restores both.
"""

import time
from pathlib import Path

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from gemnet.core.cache import say_discarded
from gemnet.core.documents import Versioned
from gemnet.core.files import replacing
from gemnet.model.memory import LARGE_BYTES, copied, release, write_tensors
from gemnet.training.events import Epoch, History, Listener


class Position(Versioned, frozen=True):
    """How far a training has come. `epochs` are the scored ones, of all stages."""

    stage: int = -1
    stage_epochs: int = 0
    stage_epochs_left: int = 0
    epochs: tuple[Epoch, ...] = ()
    seconds: float = 0


class Checkpoint:
    """Opening one that exists puts its weights into `network`."""

    def __init__(self, path: Path, network: nn.Module, listener: Listener) -> None:
        self._path, self._network, self._listener = path, network, listener
        self.position = Position()
        self._best: dict[str, Tensor] = {}
        if path.exists():
            try:
                self.position = read_position(path)
            except SafetensorError:
                say_discarded(path)
                path.unlink()
            else:
                self._best = read_part(path, "best")
                network.load_state_dict(read_part(path, "network") or self._best)
        self._clock_zero = time.monotonic() - self.position.seconds
        self._tell()

    @property
    def seconds(self) -> float:
        """Spent on this training, with those before it was resumed."""
        return time.monotonic() - self._clock_zero

    def is_past(self, stage: int) -> bool:
        """Whether that stage has ended."""
        return (self.position.stage, not self.position.stage_epochs_left) >= (stage, True)

    def resume(self, stage: int, optimiser: torch.optim.Optimizer) -> int:
        """The number of this stage's epochs that are done. `optimiser` goes on from them."""
        if self.position.stage != stage:
            return 0
        state: dict[int, dict[str, Tensor]] = {}
        for name, tensor in read_part(self._path, "optimiser").items():
            parameter, _, moment = name.partition("/")
            state.setdefault(int(parameter), {})[moment] = tensor
        optimiser.load_state_dict(optimiser.state_dict() | {"state": state})
        return self.position.stage_epochs

    def save(
        self,
        stage: int,
        optimiser: torch.optim.Optimizer,
        left: int,
        epoch: Epoch | None = None,
        *,
        carries_over: bool = False,
    ) -> None:
        """End an epoch. After a stage's last one, the network returns to its best weights.

        Where it `carries_over`, the next stage starts from the latest ones instead.
        """
        before, is_last = self.position, left == 0
        returns = is_last and not carries_over
        is_best = epoch is not None and all(epoch.dev_f1 > e.dev_f1 for e in before.epochs)
        if sum(weight.nbytes for weight in self._network.parameters()) > LARGE_BYTES:
            release()
        if is_best:
            self._best.clear()
            self._best = copied(self._network.state_dict())
        elif returns and self._best:
            self._network.load_state_dict(self._best)
        self.position = Position(
            stage=stage,
            stage_epochs=before.stage_epochs + 1 if before.stage == stage else 1,
            stage_epochs_left=left,
            epochs=(*before.epochs, epoch) if epoch else before.epochs,
            seconds=self.seconds,
        )
        parts = {"best": self._best}
        if not self._best or not (is_best or returns):
            parts["network"] = copied(self._network.state_dict())
        if not is_last:
            parts["optimiser"] = {
                f"{parameter}/{moment}": tensor.cpu()
                for parameter, moments in optimiser.state_dict()["state"].items()
                for moment, tensor in moments.items()
            }
        tensors = {f"{part}/{name}": t for part in parts for name, t in parts[part].items()}
        with replacing(self._path) as aside:
            write_tensors(aside, tensors, {"position": self.position.model_dump_json()})
        self._tell()

    def _tell(self) -> None:
        self._listener(History(self.position.epochs, self.position.stage_epochs_left))


def read_position(path: Path) -> Position:
    with safe_open(path, "pt") as file:
        return Position.model_validate_json(file.metadata()["position"])


def read_part(path: Path, part: str) -> dict[str, Tensor]:
    """`best`, `network` or `optimiser`. Empty if the checkpoint has none."""
    with safe_open(path, "pt") as file:
        names = [name for name in list(file.keys()) if name.startswith(f"{part}/")]
        return {name.partition("/")[2]: file.get_tensor(name).clone() for name in names}

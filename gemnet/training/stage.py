"""A stretch of training: what is trained, on what, for how long, and what happens at its end."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from torch import nn

from gemnet.config.schema import StageSettings
from gemnet.inputs.examples import Examples
from gemnet.inputs.prepared import Prepared
from gemnet.model.hardware import Hardware
from gemnet.model.inference import OnShare
from gemnet.model.network import Network
from gemnet.training.checkpoint import Checkpoint
from gemnet.training.events import Epoch, Listener, Progress

FROZEN, WHOLE = 1, 2
"""The numbers of the paper's two stages. Those that repeat the second are numbered on from it."""


@dataclass(frozen=True)
class Stage:
    number: int
    """Stages run in this order. It seeds the stage's epochs, and a checkpoint names it."""
    phase: str
    settings: StageSettings
    rates: Sequence[tuple[Sequence[nn.Parameter], float]]
    """The parameters that are trained, and their learning rates. All others are frozen."""
    train: Examples
    dev: Examples
    batch_size: int
    metric: str = "ner_f1"
    on_end: Callable[[Epoch, Epoch], Epoch] = lambda last, best: last
    """From its last epoch and its best one, the record that is kept of the last."""
    carries_over: bool = False
    """The next stage starts from its latest weights, and not from the best so far."""
    part: tuple[int, int] = (0, 1)
    """Its place among the stages of its phase, from 0, and their number."""
    label: str = ""

    def progress(self, share: float, epoch: str) -> Progress:
        """From the share of this stage that is done, that of its whole phase."""
        before, count = self.part
        return Progress(self.phase, (before + share) / count, f"{self.label} {epoch}".lstrip())

    def with_splits(self, change: Callable[[str, Examples], Examples]) -> "Stage":
        """`change` gets each split's name, `train` or `dev`, and its examples."""
        return replace(self, train=change("train", self.train), dev=change("dev", self.dev))


@dataclass(frozen=True)
class Session:
    """One training in progress."""

    network: Network
    trial: Prepared
    hardware: Hardware
    checkpoint: Checkpoint
    listener: Listener
    scratch: Path
    """For arrays that no other trial reads."""

    def reporter(self, phase: str, split: str = "train") -> OnShare:
        """Tells the listener of a phase's progress. Past the train split, it counts as done."""
        return lambda share: self.listener(Progress(phase, share if split == "train" else 1))

    def head_rates(
        self, rate: float, crf_rate: float | None
    ) -> list[tuple[Sequence[nn.Parameter], float]]:
        """For all that follows the word expert."""
        network, transitions = self.network, [*self.network.decoder.transitions.parameters()]
        others = set(map(id, [*network.word_expert.parameters(), *transitions]))
        head = [parameter for parameter in network.parameters() if id(parameter) not in others]
        return [(head, rate), (transitions, crf_rate or rate)]


Plan = Callable[[Session, Stage], Iterator[Stage]]
"""Gives the stages that take one's place. It goes on only once the last that it gave has run."""

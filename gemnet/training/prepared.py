"""A trial's inputs as training reads them."""

from dataclasses import dataclass
from pathlib import Path

from gemnet.config.schema import TrialConfig
from gemnet.model.shape import Shape
from gemnet.training.encoders import Encoder
from gemnet.training.examples import Examples, Stored


@dataclass(frozen=True)
class Phrases:
    examples: Examples
    targets: Stored


@dataclass(frozen=True)
class Prepared:
    """All that a trial needs. The arrays stay on disk, so this is cheap to send to a worker."""

    config: TrialConfig
    seed: int
    evaluation_key: str
    encoder: Encoder
    encoder_weights: int
    shape: Shape
    train: Examples
    dev: Examples
    test: Examples | None
    test_sets: Stored
    phrases: Phrases | None
    entities_left_out: int
    """Training entities longer than the semi-Markov CRF's longest segment."""

    @property
    def cache(self) -> Path:
        return self.train.text.folder.parent

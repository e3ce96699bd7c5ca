"""A trial's inputs as training reads them."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from pathlib import Path
from typing import Any

from gemnet.config.schema import TrialConfig
from gemnet.model.shape import Shape
from gemnet.training.encoders import Encoder
from gemnet.training.examples import Examples, Stored, TestSets
from gemnet.training.oracles import Gazetteers


@dataclass(frozen=True)
class Phrases:
    examples: Examples
    targets: Stored


@dataclass(frozen=True)
class SourceFiles:
    """Where an embedding's weights are."""

    encoder: Encoder | None
    stored: Stored | None
    """A published file, converted. Or beside an encoder, the weights of its fine-tuning."""
    layer_weights: int
    weight_bytes: int = 0


def awaited(key: str) -> Path:
    """Stands for the folder of an earlier trial's weights, until `Prepared.given` names it."""
    return Path(f"awaited-{key}")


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
    test_sets: TestSets
    grid: dict[str, Gazetteers]
    """With `coverage.percent`, the gazetteers that `dev` and `test` are scored with."""
    phrases: Phrases | None
    entities_left_out: int
    """Training entities longer than the semi-Markov CRF's longest segment."""
    alone: dict[str, Examples]
    """With document context, `dev` and `test` without it."""
    sources: dict[int, SourceFiles]
    """By place in `shape.embeddings`."""
    selection: Stored | None
    """The weights of the search whose choice of inputs this trial takes."""

    @property
    def cache(self) -> Path:
        return self.train.text.folder.parent

    def given(self, models: dict[str, Path]) -> "Prepared":
        """With the folders of the weights of the trials that it builds on, by their keys."""
        folders = {awaited(key): folder for key, folder in models.items()}
        return self.moved(lambda folder: folders.get(folder, folder)) if folders else self

    def moved(self, move: Callable[[Path], Path]) -> "Prepared":
        """The same trial on another machine, which has each of its folders at `move(folder)`."""

        def visit(value: Any) -> Any:
            if isinstance(value, Stored):
                return type(value)(move(value.folder))
            if isinstance(value, Encoder) and value.folder:
                return replace(value, folder=str(move(Path(value.folder))))
            if isinstance(value, dict):
                return {name: visit(item) for name, item in value.items()}
            if is_dataclass(value) and not isinstance(value, type):
                parts = {field.name: visit(getattr(value, field.name)) for field in fields(value)}
                return replace(value, **parts)
            return value

        return visit(self)

"""A trial's inputs as training reads them."""

from collections.abc import Callable
from dataclasses import dataclass, fields, is_dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, cast

from gemnet.config.fields import AUTO
from gemnet.config.schema import TrialConfig
from gemnet.core.keys import file_digest
from gemnet.inputs.batching import auto_batch_size
from gemnet.inputs.columns import Stored
from gemnet.inputs.encoders import Encoder
from gemnet.inputs.examples import Examples, TestSets
from gemnet.inputs.matches import Gazetteers
from gemnet.inputs.shape import Shape

WEIGHTS = "weights.safetensors"
ALONE = " alone"
"""Ends the name of a split or set that is read without document context."""
IN_GRID = " in the grid"
"""Ends the name of a split whose `matches` are those of several gazetteers."""


@dataclass(frozen=True)
class SourceFiles:
    """Where an embedding's weights are."""

    encoder: Encoder | None
    stored: Stored | None
    """A published file, converted. Or beside an encoder, the weights of its fine-tuning."""
    layer_weights: int
    weight_bytes: int = 0

    @property
    def tuned_digest(self) -> str:
        """The digest of a fine-tuned encoder's weights, which vary with the hardware."""
        if not (self.encoder and self.stored):
            return ""
        path = self.stored.folder / WEIGHTS
        return _digest_of(path, path.stat().st_mtime_ns)


@cache
def _digest_of(path: Path, modified: int) -> str:
    return file_digest(path)


@dataclass(frozen=True)
class Folds:
    """Where the predictions of a cross-validated trial's folds are."""

    evaluations: dict[int, Stored]
    splits: tuple[str, ...]
    """Those that are pooled: test, and dev where each fold has its own."""


def awaited(key: str) -> Path:
    """Stands for the folder of an earlier trial's results, until `Prepared.given` names it."""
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
    splits: dict[str, Examples]
    """`train`, `dev`, `test` if there is one, and what recipes have added."""
    test_sets: TestSets
    entities_left_out: int
    """Training entities longer than the semi-Markov CRF's longest segment."""
    sources: dict[int, SourceFiles]
    """By place in `shape.embeddings`."""
    parents: dict[str, Stored]
    """The weights of the trials that it builds on, named as in `TrainingSpec.parents`."""
    scored: tuple[str, ...] = ()
    """As in `Corpus`."""
    folds: Folds | None = None

    @property
    def train(self) -> Examples:
        return self.splits["train"]

    @property
    def dev(self) -> Examples:
        return self.splits["dev"]

    @property
    def test(self) -> Examples | None:
        return self.splits.get("test")

    @property
    def batch_size(self) -> int:
        size = self.config.train.batch_size
        return auto_batch_size(len(self.train.of_epoch(1))) if size == AUTO else int(size)

    @property
    def cache(self) -> Path:
        return self.train.text.folder.parent

    def grid(self, split: str) -> Gazetteers | None:
        """The gazetteers that a split is scored with, where there are several."""
        if split + IN_GRID not in self.splits:
            return None
        return cast(Gazetteers, self.splits[split + IN_GRID].columns["matches"])

    def given(self, models: dict[str, Path]) -> "Prepared":
        """With the folders of the weights and evaluations that it builds on, by their keys."""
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

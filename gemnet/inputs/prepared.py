"""A prepared trial: its config, and the locations of all the arrays that training reads."""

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
"""The suffix for the name of a split or set that is read without document context."""
IN_GRID = " in the grid"
"""The suffix for the name of a split that is matched with gazetteers of several coverages."""


@dataclass(frozen=True)
class SourceFiles:
    """The location and size of a frozen embedding's weights."""

    encoder: Encoder | None
    stored: Stored | None
    """A published embedding file after conversion, or the fine-tuned weights of `encoder`."""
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
    """The locations of the predictions of a cross-validated trial's folds."""

    evaluations: dict[int, Stored]
    splits: tuple[str, ...]
    """The splits that are pooled: test, and also dev if each fold has its own."""


def placeholder_for(key: str) -> Path:
    """Return a stand-in folder for an earlier trial's results, which may not exist yet.

    `Prepared.with_earlier_results` replaces it.
    """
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
    """The splits `train`, `dev` and `test` (if there is one), and any that recipes added."""
    test_sets: TestSets
    entities_left_out: int
    """The number of training entities longer than the semi-Markov CRF's longest segment."""
    sources: dict[int, SourceFiles]
    """The files of each frozen embedding, by its index in `shape.embeddings`."""
    parents: dict[str, Stored]
    """The weights of the trials that it builds on, named as in `TrainingSpec.parents`."""
    scored: tuple[str, ...] = ()
    """The only labels that scores count, or empty for all. It is `Corpus.scored`."""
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
        """Return the gazetteers of several coverages that a split is scored with, if it has any."""
        if split + IN_GRID not in self.splits:
            return None
        return cast(Gazetteers, self.splits[split + IN_GRID].columns["matches"])

    def with_earlier_results(self, models: dict[str, Path]) -> "Prepared":
        """Return a copy that knows where the results of the trials that it builds on are.

        `models` maps the key of each training or evaluation to its folder.
        """
        folders = {placeholder_for(key): folder for key, folder in models.items()}
        return self.moved(lambda folder: folders.get(folder, folder)) if folders else self

    def moved(self, move: Callable[[Path], Path]) -> "Prepared":
        """Return a copy for another machine, with every folder replaced by `move(folder)`."""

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

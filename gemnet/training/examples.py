"""A split as flat arrays on disk, and the batches that are cut from them."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self

import numpy as np
import torch

from gemnet.data.packed import Packed
from gemnet.model.batch import Batch
from gemnet.storage import load_array, save_arrays
from gemnet.training import batching


class Rows(NamedTuple):
    """The place of a batch's words in arrays that have an entry for each word of the split."""

    sentences: np.ndarray  # [B]
    positions: np.ndarray  # [B, L]; padding repeats its sentence's last word
    mask: np.ndarray  # [B, L]


class Column(Protocol):
    """One field of a `Batch`, for a whole split."""

    def take(self, rows: Rows, device: torch.device) -> Any: ...


@dataclass(frozen=True)
class Stored:
    """Arrays in a folder, mapped on first use. It travels to a worker as the path alone."""

    folder: Path
    _arrays: dict[str, np.ndarray] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def in_memory(cls, **arrays: np.ndarray) -> Self:
        """For text that is tagged at once, and so needs no folder."""
        stored = cls(Path())
        stored._arrays.update(arrays)
        return stored

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._arrays:
            self._arrays[name] = load_array(self.folder, name)
        return self._arrays[name]

    def json(self, name: str = "value") -> Any:
        return json.loads((self.folder / f"{name}.json").read_text())

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return type(self), (self.folder,)


class PerWord(Stored):
    """The column whose array `values` is used as it is."""

    def take(self, rows: Rows, device: torch.device) -> torch.Tensor:
        return on_device(self["values"][rows.positions], device)


class PackedBits(Stored):
    """The column of the match matrix, at a bit per entry."""

    @staticmethod
    def write(folder: Path, matrices: Iterable[np.ndarray], width: int) -> None:
        save_arrays(folder, **PackedBits.arrays(matrices, width))

    @staticmethod
    def arrays(matrices: Iterable[np.ndarray], width: int) -> dict[str, np.ndarray]:
        bits = np.concatenate([np.packbits(matrix, axis=1) for matrix in matrices])
        return {"bits": bits, "width": np.array([width])}

    def take(self, rows: Rows, device: torch.device) -> torch.Tensor:
        bits = np.unpackbits(self["bits"][rows.positions], axis=-1, count=self["width"][0])
        return on_device(bits, device).float()


class Text(Stored):
    """The sentences themselves, and where each starts among the split's words."""

    def sentences(self) -> Packed:
        return Packed.load(self.folder)


class TestSets(Stored):
    """Each test set's sentences, as positions in the test split."""

    @staticmethod
    def write(folder: Path, sets: dict[str, np.ndarray]) -> None:
        (folder / "value.json").write_text(json.dumps(list(sets)))
        save_arrays(folder, **{str(at): np.asarray(sets[name]) for at, name in enumerate(sets)})

    def members(self) -> dict[str, np.ndarray]:
        return {name: self[str(at)] for at, name in enumerate(self.json())}


@dataclass(frozen=True)
class Examples:
    text: Text
    columns: dict[str, Column]
    """By the names of the fields of `Batch`."""
    blocks: Stored | None = None
    """With document context, its `values` are each sentence's block."""
    rounds: Stored | None = None
    """Its `rounds` say in which epoch, from 1 and then over again, each is read. 0 is in all."""

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def lengths(self) -> np.ndarray:
        return np.diff(self.text["starts"])

    @cached_property
    def sizes(self) -> np.ndarray:
        """What batches are sorted by: pieces where a transformer runs, as they cost most."""
        pieces = self.columns.get("pieces")
        if isinstance(pieces, Stored):
            return np.diff(pieces["word_starts"][self.text["starts"]])
        return self.lengths

    @property
    def windows(self) -> np.ndarray | None:
        """Where a transformer runs with context: each sentence's first and last piece to read."""
        pieces = self.columns.get("pieces")
        return pieces["windows"] if self.blocks and isinstance(pieces, Stored) else None

    def of_epoch(self, epoch: int) -> np.ndarray:
        if not self.rounds:
            return np.arange(len(self))
        rounds = self.rounds["rounds"]
        return np.flatnonzero((rounds == 0) | (rounds == (epoch - 1) % rounds.max() + 1))

    def without_rounds(self) -> Packed:
        """The sentences that every epoch reads."""
        sentences = self.text.sentences()
        if not self.rounds:
            return sentences
        return Packed.of(sentences.pick(np.flatnonzero(self.rounds["rounds"] == 0)))

    def training_batches(self, size: int, rng: np.random.Generator, epoch: int) -> list[np.ndarray]:
        own = self.of_epoch(epoch)
        if self.blocks and self.windows is not None:
            blocks, windows = self.blocks["values"][own], self.windows[own]
            return [own[at] for at in batching.block_batches(blocks, windows, size, rng)]
        return [own[at] for at in batching.training_batches(self.sizes[own], size, rng)]

    def inference_batches(self, device_type: str) -> list[np.ndarray]:
        if self.windows is not None:
            return batching.window_batches(self.windows, device_type)
        return batching.inference_batches(self.sizes, device_type)

    def rows(self, sentences: np.ndarray) -> Rows:
        lengths = self.lengths[sentences, None]
        word = np.arange(lengths.max())
        positions = self.text["starts"][sentences, None] + np.minimum(word, lengths - 1)
        return Rows(sentences, positions, word < lengths)

    def batch(self, sentences: np.ndarray, device: torch.device) -> Batch:
        rows = self.rows(sentences)
        fields = {name: column.take(rows, device) for name, column in self.columns.items()}
        return Batch(mask=on_device(rows.mask, device), **fields)

    def only(self, *names: str) -> "Examples":
        return replace(self, columns={n: c for n, c in self.columns.items() if n in names})

    def swap(self, old: Sequence[str], **new: Column) -> "Examples":
        kept = {name: column for name, column in self.columns.items() if name not in old}
        return replace(self, columns=kept | new)


def on_device(array: np.ndarray, device: torch.device) -> torch.Tensor:
    """A copy from pinned memory is queued behind the GPU's work, and the host does not wait."""
    tensor = torch.from_numpy(array)
    return (tensor.pin_memory() if device.type == "cuda" else tensor).to(device, non_blocking=True)

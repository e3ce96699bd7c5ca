"""Columns: arrays that cover a whole split, from which each batch takes its rows."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from gemnet.core.files import load_array

Array = TypeVar("Array")
"""A numpy array, or a torch tensor once the batch is on a device."""

_NO_FOLDER = Path()


class Rows(NamedTuple):
    """The indices of a batch's sentences and words in the arrays of the whole split."""

    sentences: np.ndarray  # [B]
    positions: np.ndarray  # [B, L]; padding repeats its sentence's last word
    mask: np.ndarray  # [B, L]


class Column(Protocol):
    """One field of a `Batch`, for a whole split."""

    def take(self, rows: Rows) -> Any:
        """Return a batch's rows: an array, or a named tuple or mapping of arrays."""


@dataclass(frozen=True)
class Stored:
    """Arrays in a folder, memory-mapped on first use. Only the path is sent to a worker."""

    folder: Path
    _arrays: dict[str, np.ndarray] = field(default_factory=dict, init=False, compare=False)

    @classmethod
    def in_memory(cls, **arrays: np.ndarray) -> Self:
        """Hold arrays with no folder, for text that is tagged at once."""
        stored = cls(_NO_FOLDER)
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


class StoredColumn(Stored, ABC):
    """A `Column` that cuts its rows from stored arrays."""

    @abstractmethod
    def take(self, rows: Rows) -> Any: ...


class PerWord(StoredColumn):
    """A column whose array `values` has an entry for each word."""

    def take(self, rows: Rows) -> np.ndarray:
        return self["values"][rows.positions]


class PerSentence(StoredColumn):
    """A column whose array `values` has an entry for each sentence."""

    def take(self, rows: Rows) -> np.ndarray:
        return self["values"][rows.sentences]


@dataclass(frozen=True)
class Numbered:
    """Several columns that fill one field of a batch, as a dictionary by index."""

    columns: Mapping[int, Column]

    def take(self, rows: Rows) -> dict[int, Any]:
        return {at: column.take(rows) for at, column in self.columns.items()}

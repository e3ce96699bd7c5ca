"""What every input is given, and what it offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from gemnet.core.cache import Cache
from gemnet.core.files import save_arrays
from gemnet.data.corpus import Split
from gemnet.data.packed import Packed
from gemnet.data.text import TextRule
from gemnet.data.vectors import Vectors
from gemnet.gazetteer.partial import Matched, Partials
from gemnet.inputs.columns import PerWord, StoredColumn

Arrays = dict[str, np.ndarray]


class Names(ABC):
    """The gazetteer that some sentences are matched with."""

    @property
    @abstractmethod
    def key(self) -> object:
        """What stands for these names in the key of a cached input."""

    @abstractmethod
    def find(self, sentences: Packed) -> Iterable[Matched]:
        """Each sentence's words and matches, in order."""

    def partials(self) -> Partials:
        """The counts that partial matches are read from. Not every gazetteer has them."""
        raise NotImplementedError("these names have no partial matches")


class Context(NamedTuple):
    """Which sentences are each other's neighbours."""

    blocks: np.ndarray  # [sentences]
    pieces: int
    """The window's size, without special tokens."""
    key: str = ""
    """The name of the blocks' folder in the cache."""


@dataclass(frozen=True)
class Sentences:
    """A split, with all that decides how inputs read it."""

    split: Split
    rule: TextRule
    names: Names | None = None
    context: Context | None = None

    @property
    def packed(self) -> Packed:
        return self.split.sentences

    def forms(self) -> Iterator[str]:
        """Each word in turn, as the model reads it."""
        return self.packed.forms(self.rule.form)


@dataclass(frozen=True)
class Resources:
    """The large files that inputs read: a sweep's, or a saved model's. Each opens on first use."""

    vectors: Callable[[Collection[str]], Vectors] = lambda words: Vectors(0, {})
    """With at least those of the given words."""
    tokenizer: Callable[[], tuple[Any, int]] = lambda: (None, 0)
    """And the most pieces that its encoder reads."""
    vectors_key: str = ""
    tokenizer_key: str = ""


class Input(ABC):
    """One field of a batch. Training caches its arrays by key, and tagging makes them anew."""

    @abstractmethod
    def key(self, sentences: Sentences) -> object:
        """All that the arrays depend on, beside the split and its text rule."""

    @abstractmethod
    def encode(self, sentences: Sentences) -> Arrays:
        """Named arrays for the whole split, as its `column` reads them."""

    def column(self, sentences: Sentences) -> type[StoredColumn]:
        """What cuts batches from the arrays."""
        return PerWord

    def write(self, sentences: Sentences, folder: Path) -> None:
        save_arrays(folder, **self.encode(sentences))

    def in_memory(self, sentences: Sentences) -> StoredColumn:
        return self.column(sentences).in_memory(**self.encode(sentences))

    def in_cache(self, sentences: Sentences, cache: Cache) -> StoredColumn:
        """Encodes only if the cache lacks this key."""
        kind, key = type(self).__name__.lower(), [sentences.split.digest, self.key(sentences)]
        return self.column(sentences)(cache.folder(kind, key, partial(self.write, sentences)))

"""The interface `Input`, and the sentences, gazetteer and resources that an input encodes."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from gemnet.core.cache import Cache
from gemnet.core.files import save_arrays
from gemnet.data.corpus import Split
from gemnet.data.packed import Packed
from gemnet.data.text import TextRule
from gemnet.data.vectors import NO_VECTORS, Vectors
from gemnet.gazetteer.matcher import Matched
from gemnet.inputs.columns import PerWord, StoredColumn

if TYPE_CHECKING:
    from gemnet.gazetteer.partial import Partials

Arrays = dict[str, np.ndarray]


class Names(ABC):
    """The gazetteer that some sentences are matched with."""

    @property
    @abstractmethod
    def key(self) -> object:
        """A value that identifies this gazetteer in the cache key of an input."""

    @abstractmethod
    def find(self, sentences: Packed) -> Iterable[Matched]:
        """Yield each sentence's words and matches, in order."""

    def partials(self) -> "Partials":
        """Return the word counts behind partial matches. Not every gazetteer has them."""
        raise NotImplementedError("this gazetteer does not support partial matches")


class Context(NamedTuple):
    """A split's document context: the block of neighbouring sentences that each one is in."""

    blocks: np.ndarray  # [sentences]
    pieces: int
    """The window's size in word pieces, without special tokens."""
    key: str = ""
    """The name of the blocks' folder in the cache."""


@dataclass(frozen=True)
class Sentences:
    """A split, with the text rule, gazetteer and context that it is encoded with."""

    split: Split
    rule: TextRule
    names: Names | None = None
    context: Context | None = None

    @property
    def packed(self) -> Packed:
        return self.split.sentences

    def forms(self) -> Iterator[str]:
        """Yield every word of the split, normalised as the model reads it."""
        return self.packed.forms(self.rule.form)


class Padded(NamedTuple):
    """The sentences of one batch, filled up with words until all have the same length."""

    matched: Sequence[Matched]
    form: Callable[[str], str]
    """A function from a word to the form that the model reads."""
    partials: "Partials | None"


@dataclass(frozen=True)
class Resources:
    """The large files that inputs read: a sweep's, or a saved model's. Each opens on first use."""

    vectors: Callable[[Collection[str]], Vectors] = lambda words: NO_VECTORS
    """A function that returns word vectors, covering at least the given words."""
    tokenizer: Callable[[], tuple[Any, int]] = lambda: (None, 0)
    """A function that returns the tokenizer, and the most word pieces that the encoder reads."""
    vectors_key: str = ""
    tokenizer_key: str = ""


class Input(ABC):
    """The encoder of one field of a batch. Training caches its arrays, and tagging does not."""

    @abstractmethod
    def key(self, sentences: Sentences) -> object:
        """Return everything that the arrays depend on, apart from the split and its text rule."""

    @abstractmethod
    def encode(self, sentences: Sentences) -> Arrays:
        """Return named arrays for the whole split, in the layout that `column` reads."""

    def encode_batch(self, batch: Padded) -> Any:
        """Return the field of one batch, as `column` would. Only a packaged BiLSTM needs this."""
        raise NotImplementedError

    def column(self, sentences: Sentences) -> type[StoredColumn]:
        """Return the class that cuts batches from the arrays."""
        return PerWord

    def write(self, sentences: Sentences, folder: Path) -> None:
        save_arrays(folder, **self.encode(sentences))

    def in_memory(self, sentences: Sentences) -> StoredColumn:
        """Encode the split, and keep the arrays in memory."""
        return self.column(sentences).in_memory(**self.encode(sentences))

    def in_cache(self, sentences: Sentences, cache: Cache) -> StoredColumn:
        """Return the split's arrays from the cache, encoding them first if they are not there."""
        kind, key = type(self).__name__.lower(), [sentences.split.digest, self.key(sentences)]
        return self.column(sentences)(cache.folder(kind, key, partial(self.write, sentences)))

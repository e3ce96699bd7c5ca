"""A split as flat arrays on disk, and the batches that are cut from them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from gemnet.core.cache import Cache
from gemnet.core.files import save_arrays
from gemnet.data.packed import Packed
from gemnet.inputs import batching
from gemnet.inputs.base import Input, Sentences
from gemnet.inputs.columns import Column, Rows, Stored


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
    """An encoded split: a column for each input."""

    text: Text
    columns: Mapping[str, Column]
    """By the names of the fields of `Batch`."""
    blocks: Stored | None = None
    """With document context, its `values` are each sentence's block."""
    rounds: Stored | None = None
    """Its `rounds` say in which epoch, from 1 and then over again, each is read. 0 is in all,
    and -1 in none."""

    @classmethod
    def in_memory(cls, sentences: Sentences, inputs: Mapping[str, Input]) -> "Examples":
        """For text that is read once."""
        columns = {name: input_.in_memory(sentences) for name, input_ in inputs.items()}
        blocks = Stored.in_memory(values=sentences.context.blocks) if sentences.context else None
        return cls(Text.in_memory(starts=sentences.packed.starts), columns, blocks)

    @classmethod
    def in_cache(
        cls, sentences: Sentences, inputs: Mapping[str, Input], cache: Cache
    ) -> "Examples":
        """For text that trials share."""
        text = Text(cache.folder("text", [sentences.split.digest], sentences.packed.save))
        columns = {name: input_.in_cache(sentences, cache) for name, input_ in inputs.items()}
        blocks = Stored(cache.root / sentences.context.key) if sentences.context else None
        return cls(text, columns, blocks)

    def __len__(self) -> int:
        return len(self.lengths)

    @cached_property
    def lengths(self) -> np.ndarray:
        starts = self.text["starts"]
        return starts[1:] - starts[:-1]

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
        """The positions of the sentences that this epoch reads."""
        if not self.rounds:
            return np.arange(len(self))
        rounds = self.rounds["rounds"]
        return np.flatnonzero((rounds == 0) | (rounds == (epoch - 1) % max(1, rounds.max()) + 1))

    def without_rounds(self) -> Packed:
        """The sentences that every epoch reads."""
        sentences = self.text.sentences()
        if not self.rounds:
            return sentences
        return Packed.of(sentences.pick(np.flatnonzero(self.rounds["rounds"] == 0)))

    def training_batches(self, size: int, rng: np.random.Generator, epoch: int) -> list[np.ndarray]:
        read = self.of_epoch(epoch)
        if self.blocks and self.windows is not None:
            blocks, windows = self.blocks["values"][read], self.windows[read]
            return [read[at] for at in batching.block_batches(blocks, windows, size, rng)]
        return [read[at] for at in batching.training_batches(self.sizes[read], size, rng)]

    def inference_batches(
        self, device_type: str, only: np.ndarray | None = None
    ) -> list[np.ndarray]:
        """Of all the sentences, or of `only` those."""
        read = np.arange(len(self)) if only is None else only
        if len(read) == 1:
            return [read]
        if self.windows is not None:
            return [read[at] for at in batching.window_batches(self.windows[read], device_type)]
        return [read[at] for at in batching.inference_batches(self.sizes[read], device_type)]

    def rows(self, sentences: np.ndarray) -> Rows:
        if len(sentences) == 1:  # A query that is tagged alone has no padding.
            start, end = self.text["starts"][sentences[0] : sentences[0] + 2].tolist()
            return Rows(sentences, np.arange(start, end)[None], np.ones((1, end - start), bool))
        lengths = self.lengths[sentences, None]
        word = np.arange(lengths.max())
        positions = self.text["starts"][sentences, None] + np.minimum(word, lengths - 1)
        return Rows(sentences, positions, word < lengths)

    def take(self, sentences: np.ndarray) -> dict[str, Any]:
        """The fields of these sentences' `Batch`, as arrays."""
        rows = self.rows(sentences)
        return {"mask": rows.mask} | {name: c.take(rows) for name, c in self.columns.items()}

    def only(self, *names: str) -> "Examples":
        """With no columns but these."""
        return replace(self, columns={n: c for n, c in self.columns.items() if n in names})

    def swap(self, old: Sequence[str], **new: Column) -> "Examples":
        """Without the `old` columns, and with the `new` ones."""
        kept = {name: column for name, column in self.columns.items() if name not in old}
        return replace(self, columns=kept | new)

"""The gazetteer's match matrix M as an input (paper, section 4.1), stored at a bit per entry."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from gemnet.config.schema import TrialConfig
from gemnet.data.packed import in_blocks
from gemnet.data.sentence import tag_set
from gemnet.gazetteer.matcher import Matched, Overlaps, match_matrices, resolve
from gemnet.inputs.base import Arrays, Input, Padded, Resources, Sentences
from gemnet.inputs.columns import Rows, StoredColumn
from gemnet.inputs.shape import Shape


@dataclass(frozen=True)
class Matches(Input):
    """The input that marks, for each word, the IOB2 tags of the gazetteer names that cover it."""

    types: Sequence[str]
    overlaps: Overlaps

    def key(self, sentences: Sentences) -> object:
        assert sentences.names
        return sentences.names.key, self.types, self.overlaps

    def encode(self, sentences: Sentences) -> Arrays:
        assert sentences.names
        return self.arrays(sentences.names.find(sentences.packed))

    def encode_batch(self, batch: Padded) -> np.ndarray:
        kept = [(len(words), resolve(shown, self.overlaps)) for words, _, shown in batch.matched]
        return match_matrices(kept, self.types).view(np.uint8).reshape(len(kept), kept[0][0], -1)

    def arrays(self, matched: Iterable[Matched]) -> Arrays:
        """Encode matches that have already been found."""
        kept = ((len(words), resolve(shown, self.overlaps)) for words, _, shown in matched)
        matrices = (match_matrices(some, self.types) for some in in_blocks(kept))
        bits = np.concatenate([np.packbits(matrix, axis=1) for matrix in matrices])
        return {"bits": bits, "width": np.array([len(tag_set(self.types))])}

    def column(self, sentences: Sentences) -> type[StoredColumn]:
        return PackedBits


class PackedBits(StoredColumn):
    """A column that unpacks a batch's rows of the match matrix from bits."""

    def take(self, rows: Rows) -> np.ndarray:
        return np.unpackbits(self["bits"][rows.positions], axis=-1, count=self["width"][0])


def for_fusion(config: TrialConfig, shape: Shape, resources: Resources) -> Matches | None:
    """Return the input of matches, or None if the model reads none."""
    return Matches(shape.gazetteer_types, config.matcher.overlaps) if config.matcher else None


@dataclass(frozen=True)
class Gazetteers:
    """The column of a split's matches with each of several gazetteers, [G, B, L, tags]."""

    columns: dict[str, StoredColumn]
    trained_with: str
    """The name of the gazetteer that corresponds to the one used in training."""

    def take(self, rows: Rows) -> np.ndarray:
        return np.stack([column.take(rows) for column in self.columns.values()])

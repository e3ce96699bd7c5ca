"""Document context (Yamada et al. 2020): a transformer reads a sentence among its neighbours."""

from typing import NamedTuple

import numpy as np

from gemnet.training.examples import Rows
from gemnet.training.pieces import PieceColumn


class Context(NamedTuple):
    blocks: np.ndarray  # [sentences]
    pieces: int
    """The window's size, without special tokens."""


class ContextColumn(PieceColumn):
    """The pieces lie block by block, so that a window is one run of them."""

    @staticmethod
    def arrays(
        alone: dict[str, np.ndarray], starts: np.ndarray, context: Context
    ) -> dict[str, np.ndarray]:
        """From `PieceCoder.arrays`, and where each sentence starts among the words."""
        blocks, word_starts = context.blocks, alone["word_starts"]
        old_begins, sizes = word_starts[starts[:-1]], np.diff(word_starts[starts])
        order = np.argsort(blocks, kind="stable")
        begins = np.empty_like(old_begins)
        begins[order] = np.cumsum(sizes[order]) - sizes[order]
        ids = np.empty_like(alone["ids"])
        ids[np.arange(len(ids)) + np.repeat(begins - old_begins, sizes)] = alone["ids"]

        block_sizes = np.bincount(blocks, sizes).astype(np.int64)
        block_ends = np.cumsum(block_sizes)[blocks]
        room = min(context.pieces, alone["room_and_padding"][0])
        widths = np.maximum(sizes, np.minimum(room, block_sizes[blocks]))
        # Centred, and then pushed inside the block, which gives one side's room to the other.
        centred = begins - (widths - sizes) // 2
        lefts = np.clip(centred, block_ends - block_sizes[blocks], block_ends - widths)
        return alone | {
            "ids": ids,
            "first": word_starts[:-1] + np.repeat(begins - old_begins, np.diff(starts)),
            "windows": np.stack([lefts, lefts + widths], axis=1),
        }

    def _places(self, rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Sentences with the same window share it: in a block that fits one, all do."""
        extents, own = np.unique(self["windows"][rows.sentences], axis=0, return_inverse=True)
        return self["first"][rows.positions], extents, own


def piece_column(
    alone: dict[str, np.ndarray], starts: np.ndarray, context: Context | None
) -> PieceColumn:
    """In memory."""
    if context is None:
        return PieceColumn.in_memory(**alone)
    return ContextColumn.in_memory(**ContextColumn.arrays(alone, starts, context))

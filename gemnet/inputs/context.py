"""Document context (Yamada et al. 2020): a transformer reads a sentence among its neighbours."""

import numpy as np

from gemnet.config.schema import TrialConfig
from gemnet.inputs.base import Arrays, Resources, Sentences
from gemnet.inputs.columns import Rows, StoredColumn
from gemnet.inputs.pieces import PieceColumn, Pieces
from gemnet.inputs.shape import Shape


class PiecesInContext(Pieces):
    """The word pieces of a split, with a window of neighbouring text around each sentence.

    The pieces are stored block by block, so that a window is one contiguous range. Sentences that
    have no `Context` are read alone.
    """

    def key(self, sentences: Sentences) -> object:
        context = sentences.context
        return super().key(sentences), (context.key, context.pieces) if context else None

    def encode(self, sentences: Sentences) -> Arrays:
        alone, starts = super().encode(sentences), sentences.packed.starts
        if not (context := sentences.context):
            return alone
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
        # Centre the window on its sentence, and then shift it so that it stays inside the block.
        centred = begins - (widths - sizes) // 2
        lefts = np.clip(centred, block_ends - block_sizes[blocks], block_ends - widths)
        return alone | {
            "ids": ids,
            "first": word_starts[:-1] + np.repeat(begins - old_begins, np.diff(starts)),
            "windows": np.stack([lefts, lefts + widths], axis=1),
        }

    def column(self, sentences: Sentences) -> type[StoredColumn]:
        return ContextColumn if sentences.context else PieceColumn


class ContextColumn(PieceColumn):
    """A column of word pieces that reads each sentence within its window of context."""

    def _places(self, rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Locate the windows, each only once. If a block fits in one, its sentences share it."""
        runs, run_of = np.unique(self["windows"][rows.sentences], axis=0, return_inverse=True)
        return self["first"][rows.positions], runs, run_of


def for_transformer(config: TrialConfig, shape: Shape, resources: Resources) -> Pieces | None:
    """Return the input of word pieces, or None if the model has no transformer."""
    if not config.transformer:
        return None
    return PiecesInContext(config.transformer.max_pieces, resources)

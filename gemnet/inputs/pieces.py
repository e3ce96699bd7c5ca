"""Inputs for a transformer: word pieces, in overlapping windows where a sentence is too long."""

from functools import cached_property
from itertools import chain
from typing import Any, Generic, NamedTuple

import numpy as np

from gemnet.inputs.base import Arrays, Input, Resources, Sentences
from gemnet.inputs.columns import Array, Rows, StoredColumn

MAX_WORD_PIECES = 32


class PieceInputs(NamedTuple, Generic[Array]):
    """W windows of P word pieces. A sentence within the encoder's limit is one window."""

    ids: Array  # [W, P]
    attend: Array  # [W, P]
    first: Array  # [N], the first piece of each of the batch's N words, into W * P
    which: Array  # [B, L], into N


class Pieces(Input):
    """The input that splits each word into a transformer's word pieces."""

    def __init__(self, max_pieces: int, resources: Resources) -> None:
        """Limit a window to `max_pieces` with special tokens, or the encoder's limit if lower."""
        self._max_pieces, self._resources = max_pieces, resources

    def key(self, sentences: Sentences) -> object:
        return self._resources.tokenizer_key, self._max_pieces

    def encode(self, sentences: Sentences) -> Arrays:
        (tokenizer, _), words = self._resources.tokenizer(), list(sentences.forms())
        distinct = list(dict.fromkeys(words))
        space = " " if sentences.rule.spaces_pieces and self._needs_space else ""
        encoded = _pieces(tokenizer, [space + word for word in distinct])
        filler = tokenizer.unk_token_id or 0  # For a word with no pieces, such as U+200B.
        pieces_of = {
            word: pieces[:MAX_WORD_PIECES] or [filler]
            for word, pieces in zip(distinct, encoded, strict=True)
        }
        return self._frame | {
            "ids": np.fromiter(chain.from_iterable(pieces_of[word] for word in words), np.int32),
            "word_starts": np.cumsum([0, *(len(pieces_of[word]) for word in words)]),
        }

    def column(self, sentences: Sentences) -> type[StoredColumn]:
        return PieceColumn

    @cached_property
    def _needs_space(self) -> bool:
        return needs_space(self._resources.tokenizer()[0])

    @cached_property
    def _frame(self) -> Arrays:
        """The special tokens before and after a window, the room between, and the padding id."""
        tokenizer, limit = self._resources.tokenizer()
        probe = tokenizer(["a"], is_split_into_words=True, return_special_tokens_mask=True)
        ordinary = [at for at, special in enumerate(probe["special_tokens_mask"]) if not special]
        before, after = probe["input_ids"][: ordinary[0]], probe["input_ids"][ordinary[-1] + 1 :]
        room = min(self._max_pieces, limit) - len(before + after)
        return {
            "before": np.array(before, dtype=np.int32),
            "after": np.array(after, dtype=np.int32),
            "room_and_padding": np.array([room, tokenizer.pad_token_id or 0]),
        }


def needs_space(tokenizer: Any) -> bool:
    """Return whether a word needs a leading space to be split as it would be in running text.

    Most tokenizers add that space when they are asked to. ModernBERT's does not.
    """
    alone, spaced, running = _pieces(tokenizer, ["the", " the", "the the"])
    return alone != spaced and running == alone + spaced


def _pieces(tokenizer: Any, words: list[str]) -> list[list[int]]:
    apart = [[word] for word in words]
    return tokenizer(apart, is_split_into_words=True, add_special_tokens=False)["input_ids"]


class PieceColumn(StoredColumn):
    """A column that cuts a batch's windows from the split's pieces, and adds special tokens."""

    def _places(self, rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Locate a batch's pieces in the split.

        Return each word's first piece, [B, L]; the start and end of each run of pieces to read, [R,
        2]; and the index of each sentence's run, [B].
        """
        first = self["word_starts"][rows.positions]
        ends = self["word_starts"][rows.positions[:, -1] + 1]
        return first, np.stack([first[:, 0], ends], axis=1), np.arange(len(first))

    def take(self, rows: Rows) -> PieceInputs[np.ndarray]:
        before, after, (room, padding) = self["before"], self["after"], self["room_and_padding"]
        first, runs, run_of = self._places(rows)
        begins, ends = runs[:, :1], runs[:, 1:]

        # A run's windows overlap by half, and the last one ends with it.
        stride, last = max(1, room // 2), np.maximum(begins, ends - room)
        counts = -((begins - last) // stride) + 1
        earlier = np.cumsum(counts)[:, None] - counts
        run = np.repeat(np.arange(len(counts)), counts[:, 0])  # [W]
        nth = np.arange(len(run))[:, None] - earlier[run]
        starts = np.minimum(begins[run] + nth * stride, last[run])  # [W, 1]
        sizes = np.minimum(room, ends[run] - starts)

        place = np.arange(len(before) + sizes.max() + len(after)) - len(before)
        ids = self["ids"].take(starts + place, mode="clip").astype(np.int64)
        ids[:, : len(before)] = before
        np.put_along_axis(ids, len(before) + sizes + np.arange(len(after)), after, axis=1)
        attend = place < sizes + len(after)
        ids[~attend] = padding

        # Read each word from whichever of two overlapping windows has the nearer centre.
        begins, counts, earlier = begins[run_of], counts[run_of], earlier[run_of]  # [B, 1]
        left = earlier + np.clip((2 * (first - begins) - room) // (2 * stride), 0, counts - 1)
        right = np.minimum(left + 1, earlier + counts - 1)
        nearest = np.where(2 * first < starts[left, 0] + starts[right, 0] + room, left, right)
        first = (nearest * len(place) + len(before) + first - starts[nearest, 0])[rows.mask]
        which = np.cumsum(rows.mask).reshape(rows.mask.shape) - 1
        return PieceInputs(ids, attend, first, which)

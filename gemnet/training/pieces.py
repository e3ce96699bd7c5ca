"""Inputs for a transformer: word pieces, in overlapping windows where a sentence is too long."""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import numpy as np
import torch

from gemnet.model.batch import PieceInputs
from gemnet.training.examples import Rows, Stored, on_device

MAX_WORD_PIECES = 32


class PieceCoder:
    def __init__(self, tokenizer: Any, window: int) -> None:
        """`window` is the most pieces that the encoder may read, its special tokens included."""
        self._tokenizer = tokenizer
        probe = tokenizer(["a"], is_split_into_words=True, return_special_tokens_mask=True)
        ordinary = [at for at, special in enumerate(probe["special_tokens_mask"]) if not special]
        before, after = probe["input_ids"][: ordinary[0]], probe["input_ids"][ordinary[-1] + 1 :]
        room = window - len(before + after)
        self._frame = {
            "before": np.array(before, dtype=np.int32),
            "after": np.array(after, dtype=np.int32),
            "room_and_padding": np.array([room, tokenizer.pad_token_id or 0]),
        }

    def arrays(self, words: Iterable[str]) -> dict[str, np.ndarray]:
        words = list(words)
        distinct = list(dict.fromkeys(words))
        encoded = self._tokenizer(
            [[word] for word in distinct], is_split_into_words=True, add_special_tokens=False
        )
        filler = self._tokenizer.unk_token_id or 0  # For a word with no piece: a zero-width one.
        pieces_of = {
            word: pieces[:MAX_WORD_PIECES] or [filler]
            for word, pieces in zip(distinct, encoded["input_ids"], strict=True)
        }
        return self._frame | {
            "ids": np.fromiter(chain.from_iterable(pieces_of[word] for word in words), np.int32),
            "word_starts": np.cumsum([0, *(len(pieces_of[word]) for word in words)]),
        }


class PieceColumn(Stored):
    def _places(self, rows: Rows) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Each word's first piece, [B, L]; the runs of pieces to read, [R, 2]; each sentence's."""
        first = self["word_starts"][rows.positions]
        ends = self["word_starts"][rows.positions[:, -1] + 1]
        return first, np.stack([first[:, 0], ends], axis=1), np.arange(len(first))

    def take(self, rows: Rows, device: torch.device) -> PieceInputs:
        before, after, (room, padding) = self["before"], self["after"], self["room_and_padding"]
        first, runs, own_run = self._places(rows)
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

        # Each word is read from the window whose centre is nearest: one of two.
        begins, counts, earlier = begins[own_run], counts[own_run], earlier[own_run]  # [B, 1]
        left = earlier + np.clip((2 * (first - begins) - room) // (2 * stride), 0, counts - 1)
        right = np.minimum(left + 1, earlier + counts - 1)
        own = np.where(2 * first < starts[left, 0] + starts[right, 0] + room, left, right)
        first = (own * len(place) + len(before) + first - starts[own, 0])[rows.mask]
        which = np.cumsum(rows.mask).reshape(rows.mask.shape) - 1
        return PieceInputs(*(on_device(array, device) for array in (ids, attend, first, which)))

"""Inputs for a transformer: word pieces, in overlapping windows where a sentence is too long."""

from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import torch

from gemnet.model.batch import PieceInputs
from gemnet.storage import save_arrays
from gemnet.training.examples import Rows, Stored, on_device

MAX_WORD_PIECES = 32


class PieceColumn(Stored):
    @staticmethod
    def write(folder: Path, words: Iterable[str], tokenizer: Any, window: int) -> None:
        """`window` is the most pieces that the encoder may read, its special tokens included."""
        words = list(words)
        distinct = list(dict.fromkeys(words))
        encoded = tokenizer(
            [[word] for word in distinct], is_split_into_words=True, add_special_tokens=False
        )
        filler = tokenizer.unk_token_id or 0  # For a word with no piece, such as a zero-width one.
        pieces_of = {
            word: pieces[:MAX_WORD_PIECES] or [filler]
            for word, pieces in zip(distinct, encoded["input_ids"], strict=True)
        }
        probe = tokenizer(["a"], is_split_into_words=True, return_special_tokens_mask=True)
        ordinary = [at for at, special in enumerate(probe["special_tokens_mask"]) if not special]
        before, after = probe["input_ids"][: ordinary[0]], probe["input_ids"][ordinary[-1] + 1 :]
        save_arrays(
            folder,
            ids=np.fromiter(chain.from_iterable(pieces_of[word] for word in words), np.int32),
            word_starts=np.cumsum([0, *(len(pieces_of[word]) for word in words)]),
            before=np.array(before, dtype=np.int32),
            after=np.array(after, dtype=np.int32),
            room_and_padding=np.array([window - len(before + after), tokenizer.pad_token_id or 0]),
        )

    def take(self, rows: Rows, device: torch.device) -> PieceInputs:
        before, after, (room, padding) = self["before"], self["after"], self["room_and_padding"]
        first = self["word_starts"][rows.positions]  # [B, L], among the split's pieces
        begins, ends = first[:, 0], self["word_starts"][rows.positions[:, -1] + 1]
        width = len(before) + min(room, (ends - begins).max()) + len(after)
        windows: list[np.ndarray] = []
        for sentence, (begin, end) in enumerate(zip(begins, ends, strict=True)):
            starts = _window_starts(begin, end, room)
            # Each word is read from the window whose centre is nearest.
            own = np.searchsorted((starts[:-1] + starts[1:] + room) / 2, first[sentence], "right")
            first[sentence] += (len(windows) + own) * width + len(before) - starts[own]
            windows += [
                np.concatenate([before, self["ids"][start : min(start + room, end)], after])
                for start in starts
            ]
        attend = np.arange(width) < np.array([len(window) for window in windows])[:, None]
        ids = np.full(attend.shape, padding, dtype=np.int64)
        ids[attend] = np.concatenate(windows)
        return PieceInputs(*(on_device(array, device) for array in (ids, attend, first)))


def _window_starts(begin: int, end: int, room: int) -> np.ndarray:
    """Windows overlap by half, and the last one ends with the sentence."""
    last = max(begin, end - room)
    return np.array([*range(begin, last, max(1, room // 2)), last])

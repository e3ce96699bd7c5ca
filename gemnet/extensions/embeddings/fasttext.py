"""fastText (Bojanowski et al. 2017) from a `.bin`: the mean of a word's row and its n-grams'."""

import hashlib
import struct
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gemnet.core.errors import InputError
from gemnet.core.files import load_array, save_arrays
from gemnet.data.files import open_bytes
from gemnet.extensions.embeddings.base import WordModel, distinct_words, write_converted

MAGIC, VERSIONS, SUPERVISED = 793712314, (11, 12), 3
END_OF_LINE = "</s>"
BLOCK_BYTES, ROWS_AT_ONCE = 2**22, 4096
_FNV_START, _FNV_PRIME = 2166136261, 16777619
# fastText widens each byte as a signed char, so its hash is not quite FNV-1a beyond ASCII.
_WIDENED = [byte if byte < 128 else byte | 0xFFFFFF00 for byte in range(256)]


class FastText(WordModel):
    """A fastText model, whose character n-grams give a vector even to an unseen word."""

    @staticmethod
    def convert(path: Path, folder: Path, lowercase: bool, encoding: str) -> None:
        _convert(_Reader(path), folder)

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self._shortest, self._longest = self._facts["shortest"], self._facts["longest"]
        self._keys, self._rows = load_array(folder, "keys"), load_array(folder, "rows")
        self._table = load_array(folder, "table")  # The words' rows, then the n-grams' buckets.
        self.width = self._table.shape[1]

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        words, which = distinct_words(sentences)
        vectors = np.zeros((len(words), self.width), dtype=np.float32)
        for vector, word in zip(vectors, words, strict=True):
            rows, count = self._rows_of(word), 0
            while block := list(islice(rows, ROWS_AT_ONCE)):
                vector += self._table[block].sum(axis=0)
                count += len(block)
            vector /= max(count, 1)
        return torch.from_numpy(vectors)[which].unsqueeze(2)

    def _rows_of(self, word: str) -> Iterator[int]:
        key = np.frombuffer(_key(word.encode(errors="replace")), "<u8")[0]
        at, known = self._keys.searchsorted(key), len(self._keys)
        if at < known and self._keys[at] == key:
            yield self._rows[at]
        buckets = len(self._table) - known
        if word == END_OF_LINE or not buckets:
            return
        characters = [character.encode(errors="replace") for character in f"<{word}>"]
        for start in range(len(characters)):
            is_edge, code = start in (0, len(characters) - 1), _FNV_START
            for size, character in enumerate(characters[start : start + self._longest], start=1):
                for byte in character:
                    code = (code ^ _WIDENED[byte]) * _FNV_PRIME & 0xFFFFFFFF
                if size >= self._shortest and not (size == 1 and is_edge):
                    yield known + code % buckets


def _key(word: bytes) -> bytes:
    """Hash a word to 8 bytes.

    Sorted hashes can be memory-mapped, while a dict of two million words costs each process 200 MB.
    """
    return hashlib.blake2b(word, digest_size=8).digest()


def _blocks_of(path: Path) -> Iterator[bytes]:
    """Yield a file's bytes. As a generator, it never blames the file for its caller's errors."""
    with open_bytes(path) as file:
        while block := file.read(BLOCK_BYTES):
            yield block


class _Reader:
    """A forward-only, buffered reader of a `.bin` file."""

    def __init__(self, path: Path) -> None:
        self.path, self._blocks, self._buffer, self._at = path, _blocks_of(path), b"", 0

    def refill(self) -> bool:
        block = next(self._blocks, b"")
        self._buffer, self._at = self._buffer[self._at :] + block, 0
        return bool(block)

    def starts_with(self, prefix: bytes) -> bool:
        self.refill()
        return self._buffer.startswith(prefix)

    def take(self, size: int) -> bytes:
        while len(self._buffer) - self._at < size:
            if not self.refill():
                raise self.damaged("it ends too soon")
        self._at += size
        return self._buffer[self._at - size : self._at]

    def numbers(self, layout: str) -> tuple[Any, ...]:
        return struct.unpack(f"<{layout}", self.take(struct.calcsize(f"<{layout}")))

    def word(self) -> bytes:
        while (end := self._buffer.find(0, self._at)) < 0:
            if len(self._buffer) - self._at > BLOCK_BYTES or not self.refill():
                raise self.damaged("a word has no end")
        return self.take(end + 1 - self._at)[:-1]

    def floats(self, count: int) -> Iterator[bytes]:
        for done in range(0, 4 * count, BLOCK_BYTES):
            yield self.take(min(BLOCK_BYTES, 4 * count - done))

    def damaged(self, problem: str) -> InputError:
        return InputError(
            f"{self.path}: cannot be read as a fastText model ({problem}). "
            "Check that the file is whole and readable."
        )


def _convert(reader: _Reader, folder: Path) -> None:
    if not reader.starts_with(struct.pack("<i", MAGIC)):
        raise InputError(
            f"{reader.path}: this is not a fastText model. Give a .bin that fastText saved, such "
            "as cc.en.300.bin. Give other vectors, such as a word2vec binary, as vectors=FILE."
        )
    _, version = reader.numbers("2i")
    if version not in VERSIONS:
        raise InputError(
            f"{reader.path}: has version {version} of fastText's format, and only 11 and 12 are "
            "read. Give its vectors in text form (.vec)."
        )
    dim, *_, kind, buckets, shortest, longest, _, _ = reader.numbers("12id")
    if version == 11 and kind == SUPERVISED:  # These state n-grams, and were trained without.
        longest = 0
    entries, words, _, _, pruned = reader.numbers("3i2q")
    if dim < 1 or min(buckets, longest, words, entries - words) < 0:
        raise reader.damaged("its sizes are impossible")

    found = bytearray()
    for at in range(entries):  # A classifier's labels follow the words.
        word = reader.word()
        reader.take(9)  # Its count and its kind.
        if at < words:
            found += _key(word)
    if pruned >= 0 or reader.numbers("?")[0]:  # Only quantising prunes.
        raise InputError(
            f"{reader.path}: this model is quantised (.ftz), which is not supported. "
            "Give the .bin that it was made from."
        )
    shape = words + buckets, dim
    if reader.numbers("2q") != shape:
        raise reader.damaged("its table does not fit its words")
    with (folder / "table.npy").open("wb") as table:
        header = {"descr": "<f4", "fortran_order": False, "shape": shape}
        np.lib.format.write_array_header_1_0(table, header)
        for block in reader.floats(shape[0] * dim):
            if not np.isfinite(np.frombuffer(block, "<f4")).all():
                raise reader.damaged("it holds values that are not finite")
            table.write(block)

    # The output layer is not needed, but a compressed file's checksum is tested only at its end.
    _, rows, columns = reader.numbers("?2q")
    for _ in reader.floats(rows * columns):
        pass
    reader.refill()

    keys = np.frombuffer(found, "<u8")
    order = keys.argsort()
    save_arrays(folder, keys=keys[order], rows=order.astype(np.int32))
    write_converted(folder, {}, shortest=shortest, longest=longest)

"""Word vectors: a table with a row for each word, or for each piece of a word."""

import json
from collections.abc import Callable, Container
from dataclasses import asdict, dataclass
from functools import cached_property, lru_cache
from pathlib import Path

import numpy as np

from gemnet.core.errors import InputError
from gemnet.data.files import UTF8
from gemnet.data.wordpiece import UNKNOWN_PIECE, WordPiece

VECTORS, VECTOR_WORDS = "vectors.safetensors", "vectors.json"
DEFAULT_PIECES = "sentence-transformers/all-MiniLM-L6-v2"
"""The model whose table of pieces gives the word vectors if the user names none."""
CACHED_VECTORS = 2**13


@dataclass(frozen=True, eq=False)
class Vectors:
    """Vectors for the words of a vocabulary."""

    row_of: dict[str, int]
    rows: np.ndarray

    @property
    def dim(self) -> int:
        return self.rows.shape[1]

    def table(self, words: list[str]) -> np.ndarray:
        """Return a row for each word: its vector, else that of its lower-case form, else zeros."""
        get = self.row_of.get
        places = np.array([get(word, get(word.lower(), -1)) for word in words], np.intp)
        table = self.rows.take(places, axis=0)
        table[places < 0] = 0
        return table

    def needs_learning(self, word: str) -> bool:
        """Whether a network should learn a vector for this word, beside any that it has here."""
        return not self.dim

    def index(self) -> object:
        """Return what a saved model stores, as JSON, to find a word's rows in the table."""
        return list(self.row_of)


NO_VECTORS = Vectors({}, np.zeros((1, 0), np.float32))


@dataclass(frozen=True, eq=False)
class PieceVectors(Vectors):
    """Vectors for any word, as the mean of its pieces' rows."""

    wordpiece: WordPiece

    def table(self, words: list[str]) -> np.ndarray:
        """Return a row for each word. It is zeros if no part of the word can be spelt."""
        values = bytearray().join(map(self._cached_vector, words))
        return np.frombuffer(values, np.float32).reshape(len(words), self.dim)

    def needs_learning(self, word: str) -> bool:
        """Whether the pieces cannot spell the word, or do so almost letter by letter."""
        ids = self._cut(word)
        return UNKNOWN_PIECE in ids or len(ids) > max(1, len(word) / 2)

    def index(self) -> object:
        return {"pieces": list(self.row_of), "wordpiece": asdict(self.wordpiece)}

    @cached_property
    def _cached_vector(self) -> Callable[[str], bytes]:
        return lru_cache(CACHED_VECTORS)(self._vector)

    def _vector(self, word: str) -> bytes:
        rows, known = self.rows, [id_ for id_ in self._cut(word) if id_ != UNKNOWN_PIECE]
        if len(known) == 1:
            return rows[known[0]].tobytes()
        return (np.add.reduce(rows.take(known, 0)) / max(1, len(known))).tobytes()

    def _cut(self, word: str) -> list[int]:
        return self.wordpiece.cut(word, self.row_of)


def read_vectors(
    path: Path, wanted: Container[str] | None, lowercase: bool, encoding: str = UTF8
) -> Vectors:
    """Read the vectors of the `wanted` words, or all for None. A word's first spelling wins."""
    from gemnet.data.formats.vector_files import vectors_in

    row_of: dict[str, int] = {}
    values = bytearray()  # It grows in place, so millions of rows are never held twice.

    def is_kept(word: str) -> bool:
        """Whether to keep a word. The first always is kept, as it gives the size."""
        return not row_of or ((wanted is None or word in wanted) and word not in row_of)

    for word, vector in vectors_in(path, is_kept, lowercase, encoding):
        row_of[word] = len(row_of)
        values += vector.data
    if not row_of:
        raise InputError(f"{path}: holds no vector. Give another file, or leave out --vectors.")
    return Vectors(row_of, np.frombuffer(values, dtype=np.float32).reshape(len(row_of), -1))


def read_saved_vectors(folder: Path) -> Vectors:
    """Open a saved model's vectors. They are memory-mapped, where safetensors would copy them."""
    with (folder / VECTORS).open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))["vectors"]
        offset, shape = file.tell() + header["data_offsets"][0], tuple(header["shape"])
    table = np.asarray(np.memmap(folder / VECTORS, "<f4", "r", offset, shape))
    index = json.loads((folder / VECTOR_WORDS).read_bytes())
    words = index if isinstance(index, list) else index["pieces"]
    row_of = {word: row for row, word in enumerate(words)}
    if isinstance(index, list):
        return Vectors(row_of, table)
    return PieceVectors(row_of, table, WordPiece(**index["wordpiece"]))

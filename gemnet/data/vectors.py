"""Word vectors from GloVe's text, that of word2vec and fastText, or word2vec's binary form."""

from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gemnet.core.errors import InputError, excerpt
from gemnet.data.files import UTF8, read_lines
from gemnet.data.sentence import normalise
from gemnet.data.word2vec import binary_rows, is_binary

Rows = Iterator[tuple[str, np.ndarray]]


class VectorRows(Mapping[str, np.ndarray]):
    """Each word's row of one table: as arrays of their own, they take twice the memory."""

    def __init__(self, row_of: dict[str, int], table: np.ndarray) -> None:
        self.row_of, self.table = row_of, table

    def __getitem__(self, word: str) -> np.ndarray:
        return self.table[self.row_of[word]]

    def __iter__(self) -> Iterator[str]:
        return iter(self.row_of)

    def __len__(self) -> int:
        return len(self.row_of)


@dataclass(frozen=True)
class Vectors:
    dim: int
    of_word: Mapping[str, np.ndarray]
    """`VectorRows`, or empty."""

    def table(self, words: list[str]) -> np.ndarray:
        """A row per word: its vector, else that of its lower-case form, else zeros."""
        if not self.of_word:
            return np.zeros((len(words), self.dim), dtype=np.float32)
        assert isinstance(self.of_word, VectorRows)
        get = self.of_word.row_of.get
        rows = np.array([get(word, get(word.lower(), -1)) for word in words], np.intp)
        table = self.of_word.table.take(rows, axis=0)
        table[rows < 0] = 0
        return table


def read_vectors(
    path: Path, wanted: Container[str] | None, lowercase: bool, encoding: str = UTF8
) -> Vectors:
    """Keep the `wanted` words, or for None all. Of several spellings, the first one wins."""
    row_of: dict[str, int] = {}
    values = bytearray()  # It grows in place, so millions of rows are never held twice.

    def is_kept(word: str) -> bool:
        """The first always is, as it gives the size."""
        return not row_of or ((wanted is None or word in wanted) and word not in row_of)

    for word, vector in (_binary if is_binary(path) else _text)(path, is_kept, lowercase, encoding):
        row_of[word] = len(row_of)
        values += vector.data
    if not row_of:
        raise InputError(f"{path}: holds no vector. Leave out --vectors to learn them instead.")
    table = np.frombuffer(values, dtype=np.float32).reshape(len(row_of), -1)
    return Vectors(table.shape[1], VectorRows(row_of, table))


def _binary(path: Path, is_kept: Callable[[str], bool], lowercase: bool, encoding: str) -> Rows:
    for number, (given, values) in enumerate(binary_rows(path, encoding), start=1):
        if is_kept(word := normalise(given, lowercase)):
            if not np.isfinite(vector := np.frombuffer(values, "<f4")).all():
                raise InputError(
                    f"{path}, word {number:,}: {excerpt(given)} has a value that is not a finite "
                    "number. Check that the file is whole."
                )
            yield word, vector


def _text(path: Path, is_kept: Callable[[str], bool], lowercase: bool, encoding: str) -> Rows:
    dim = 0
    for number, line in read_lines(path, encoding):
        fields = line.replace("\t", " ").rstrip(" ").split(" ")
        is_header = not dim and len(fields) == 2 and all(cell.isdecimal() for cell in fields)
        if is_header or not line.strip():
            continue
        is_first, dim = not dim, dim or len(fields) - 1
        # From the right, because some published files have words with spaces in them.
        word = normalise(" ".join(fields[:-dim]), lowercase)
        try:
            if not 0 < dim < len(fields) or (
                len(fields) > dim + 1 and _is_decimal(fields[-dim - 1])
            ):
                raise ValueError
            if is_kept(word):
                with np.errstate(over="ignore"):
                    vector = np.array(fields[-dim:], dtype=np.float32)
                if not np.isfinite(vector).all():
                    raise ValueError
                yield word, vector
        except ValueError:
            count = "its" if is_first else dim
            raise InputError(
                f"{path}, line {number}: {excerpt(line)} is not a word and {count} numbers. "
                "--vectors takes a file in GloVe's or word2vec's format."
            ) from None


def _is_decimal(cell: str) -> bool:
    return cell.lstrip("-").replace(".", "", 1).isdecimal() and "." in cell

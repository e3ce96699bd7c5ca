"""Word vectors in text form: GloVe, or word2vec and fastText with their `count dim` header."""

from collections.abc import Container, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gemnet.core.errors import InputError, excerpt
from gemnet.data.files import UTF8, read_lines
from gemnet.data.sentence import normalise


class VectorRows(Mapping[str, np.ndarray]):
    """Each word's row of one table: as arrays of their own, they take twice the memory."""

    def __init__(self, row_of: dict[str, int], table: np.ndarray) -> None:
        self._row_of, self.table = row_of, table

    def __getitem__(self, word: str) -> np.ndarray:
        return self.table[self._row_of[word]]

    def __iter__(self) -> Iterator[str]:
        return iter(self._row_of)

    def __len__(self) -> int:
        return len(self._row_of)


@dataclass(frozen=True)
class Vectors:
    dim: int
    of_word: Mapping[str, np.ndarray]

    def table(self, words: list[str]) -> np.ndarray:
        """A row per word: its vector, else that of its lower-case form, else zeros."""
        table = np.zeros((len(words), self.dim), dtype=np.float32)
        for row, word in enumerate(words):
            table[row] = self.of_word.get(word, self.of_word.get(word.lower(), 0))
        return table


def read_vectors(
    path: Path, wanted: Container[str] | None, lowercase: bool, encoding: str = UTF8
) -> Vectors:
    """Keep the `wanted` words, or for None all. Of several spellings, the first one wins."""
    dim = 0
    row_of: dict[str, int] = {}
    values = bytearray()  # It grows in place, so millions of rows are never held twice.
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
            if is_first or ((wanted is None or word in wanted) and word not in row_of):
                vector = np.array(fields[-dim:], dtype=np.float32)
                if not np.isfinite(vector).all():
                    raise ValueError
                row_of[word] = len(row_of)
                values += vector.data
        except ValueError:
            count = "its" if is_first else dim
            raise InputError(
                f"{path}, line {number}: {excerpt(line)} is not a word and {count} numbers. "
                "--vectors takes a text file in GloVe's or word2vec's format."
            ) from None
    if not dim:
        raise InputError(f"{path}: holds no vector. Leave out --vectors to learn them instead.")
    return Vectors(
        dim, VectorRows(row_of, np.frombuffer(values, dtype=np.float32).reshape(-1, dim))
    )


def _is_decimal(cell: str) -> bool:
    return cell.lstrip("-").replace(".", "", 1).isdecimal() and "." in cell

"""Word vectors in text form: GloVe, or word2vec and fastText with their `count dim` header."""

from collections.abc import Container
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gemnet.data.files import read_lines
from gemnet.data.sentence import normalise
from gemnet.errors import InputError, excerpt


@dataclass(frozen=True)
class Vectors:
    dim: int
    of_word: dict[str, np.ndarray]

    def table(self, words: list[str]) -> np.ndarray:
        """A row per word: its vector, else that of its lower-case form, else zeros."""
        table = np.zeros((len(words), self.dim), dtype=np.float32)
        for row, word in enumerate(words):
            table[row] = self.of_word.get(word, self.of_word.get(word.lower(), 0))
        return table


def read_vectors(path: Path, wanted: Container[str], lowercase: bool) -> Vectors:
    """Keep the `wanted` words. Of several spellings, the first in the file wins."""
    dim = 0
    of_word: dict[str, np.ndarray] = {}
    for number, line in read_lines(path):
        fields = line.replace("\t", " ").rstrip(" ").split(" ")
        is_header = not dim and len(fields) == 2 and all(field.isdecimal() for field in fields)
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
            if is_first or (word in wanted and word not in of_word):
                of_word[word] = np.array(fields[-dim:], dtype=np.float32)
                if not np.isfinite(of_word[word]).all():
                    raise ValueError
        except ValueError:
            count = "its" if is_first else dim
            raise InputError(
                f"{path}, line {number}: {excerpt(line)} is not a word and {count} numbers. "
                "--vectors takes a text file in GloVe's or word2vec's format."
            ) from None
    if not dim:
        raise InputError(f"{path}: holds no vector. Leave out --vectors to learn them instead.")
    return Vectors(dim, of_word)


def _is_decimal(field: str) -> bool:
    return field.lstrip("-").replace(".", "", 1).isdecimal() and "." in field

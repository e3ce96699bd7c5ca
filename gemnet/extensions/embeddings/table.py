"""One vector for each listed word, from a file that `--vectors` takes."""

from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from gemnet.data.vectors import read_saved_vectors, read_vectors
from gemnet.extensions.embeddings.base import (
    WordModel,
    distinct_words,
    read_document,
    write_document,
)
from gemnet.model.memory import write_vectors


class VectorTable(WordModel):
    """A table with one vector for each listed word, from any file that `--vectors` takes."""
    @staticmethod
    def convert(path: Path, folder: Path, lowercase: bool, encoding: str) -> None:
        write_vectors(folder, read_vectors(path, None, lowercase, encoding))
        write_document(folder)

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        read_document(folder)
        self._vectors = read_saved_vectors(folder)
        self.layers, self.width = 1, self._vectors.dim

    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        words, which = distinct_words(sentences)
        return torch.from_numpy(self._vectors.table(words))[which].unsqueeze(2)

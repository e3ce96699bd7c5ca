"""One vector for each listed word, from a file that `--vectors` takes."""

import json
from collections.abc import Sequence
from pathlib import Path

import torch
from torch import Tensor

from gemnet.data.vectors import (
    VECTOR_WORDS,
    VECTORS,
    VectorRows,
    Vectors,
    read_saved_vectors,
    read_vectors,
)
from gemnet.embeddings.base import WordModel, distinct_words, read_document, write_document
from gemnet.model.memory import write_tensors


class VectorTable(WordModel):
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


def write_vectors(folder: Path, vectors: Vectors) -> None:
    assert isinstance(vectors.of_word, VectorRows)
    (folder / VECTOR_WORDS).write_text(json.dumps(list(vectors.of_word)))
    write_tensors(folder / VECTORS, {"vectors": torch.from_numpy(vectors.of_word.table)})

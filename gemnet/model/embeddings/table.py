"""One vector for each listed word, from a GloVe, word2vec or fastText text file."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

import torch
from safetensors.numpy import save_file
from safetensors.torch import load_file
from torch import Tensor

from gemnet.data.vectors import Rows, Vectors, read_vectors
from gemnet.model.embeddings.base import WordModel, distinct_words, read_document, write_document

VECTORS, VECTOR_WORDS = "vectors.safetensors", "vectors.json"


class Table(WordModel):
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
    assert isinstance(vectors.of_word, Rows)
    (folder / VECTOR_WORDS).write_text(json.dumps(list(vectors.of_word)))
    save_file({"vectors": vectors.of_word.table}, folder / VECTORS)
    shutil.copymode(folder / VECTOR_WORDS, folder / VECTORS)  # Else only its owner could read it.


def read_saved_vectors(folder: Path) -> Vectors:
    """The table is mapped, so only the rows in use take memory."""
    table = load_file(folder / VECTORS)["vectors"].numpy()
    words = json.loads((folder / VECTOR_WORDS).read_bytes())
    return Vectors(table.shape[1], Rows({word: row for row, word in enumerate(words)}, table))

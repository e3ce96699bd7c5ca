"""The interface of a frozen word model, and the files that hold one after conversion."""

import json
from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from safetensors.torch import load_file
from torch import Tensor, nn

from gemnet.core.errors import InputError
from gemnet.model.memory import write_tensors

DOCUMENT, TENSORS = "embedding.json", "embedding.safetensors"
FORMAT = 1


class WordModel(nn.Module, ABC):
    """A frozen model that gives vectors for the words of a sentence, such as ELMo or fastText."""

    layers: int
    """The number of vectors for each word. The caller learns how to mix them."""
    width: int

    @staticmethod
    @abstractmethod
    def convert(path: Path, folder: Path, lowercase: bool, encoding: str) -> None:
        """Convert published files to flat ones, none of them a pickle, in the empty `folder`.

        `lowercase` and `encoding` matter only to a text file. A wrong file raises InputError.
        """

    @abstractmethod
    def __init__(self, folder: Path) -> None:
        """Load what `convert` wrote. Large tables are memory-mapped, and stay on the CPU."""
        super().__init__()

    @abstractmethod
    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """Return [B, L, layers, width] in float32, on the CPU or on the module's device.

        No sentence may be empty, and its vectors do not depend on the others. Rows of padding hold
        any finite numbers.
        """


def write_document(folder: Path, **facts: object) -> None:
    (folder / DOCUMENT).write_text(json.dumps({"format": FORMAT, **facts}))


def read_document(folder: Path) -> dict[str, Any]:
    """Read a converted embedding's JSON description. Raise if its format is too new."""
    document = json.loads((folder / DOCUMENT).read_bytes())
    if document["format"] > FORMAT:
        raise InputError(
            f"{folder}: the embedding has format {document['format']}, and this version of gemnet "
            f"reads up to {FORMAT}. Upgrade gemnet."
        )
    return document


def distinct_words(sentences: Sequence[Sequence[str]]) -> tuple[list[str], Tensor]:
    """Return the distinct words, and [B, L] indices into them. Padding has index 0."""
    index: dict[str, int] = {}
    longest = max(map(len, sentences))
    rows = [
        [index.setdefault(word, len(index)) for word in words] + [0] * (longest - len(words))
        for words in sentences
    ]
    return list(index), torch.tensor(rows)


def write_embedding_tensors(folder: Path, tensors: Mapping[str, Tensor]) -> None:
    write_tensors(folder / TENSORS, {name: t.float().contiguous() for name, t in tensors.items()})


def read_tensors(folder: Path) -> dict[str, Tensor]:
    """Load the tensors memory-mapped, so that parallel trials share one copy."""
    return load_file(folder / TENSORS)

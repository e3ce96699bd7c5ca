"""What every frozen embedding offers, and the document that describes a converted one."""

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
    layers: int
    """How many vectors a word has. Mixing them is learned, so it is left to the caller."""
    width: int

    @staticmethod
    @abstractmethod
    def convert(path: Path, folder: Path, lowercase: bool, encoding: str) -> None:
        """From published files to flat ones, none of them a pickle, in the empty `folder`.

        `lowercase` and `encoding` matter only to a text file. A wrong file raises InputError.
        """

    @abstractmethod
    def __init__(self, folder: Path) -> None:
        """From what `convert` wrote, alone. Large tables are mapped, and stay on the CPU."""
        super().__init__()

    @abstractmethod
    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """[B, L, layers, width] in float32, on the CPU or on the module's device.

        No sentence may be empty, and its vectors do not depend on the others. Rows of padding
        hold any finite numbers.
        """


def write_document(folder: Path, **facts: object) -> None:
    (folder / DOCUMENT).write_text(json.dumps({"format": FORMAT, **facts}))


def read_document(folder: Path) -> dict[str, Any]:
    document = json.loads((folder / DOCUMENT).read_bytes())
    if document["format"] > FORMAT:
        raise InputError(
            f"{folder}: the embedding has format {document['format']}, and this version of gemnet "
            f"reads up to {FORMAT}. Upgrade gemnet."
        )
    return document


def distinct_words(sentences: Sequence[Sequence[str]]) -> tuple[list[str], Tensor]:
    """Each word once, and [B, L] indices into them. Padding has index 0."""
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
    """Mapped, so that parallel trials share one copy in memory."""
    return load_file(folder / TENSORS)

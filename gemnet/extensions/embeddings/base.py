"""The interface of a frozen embedding, and the files that hold a word model after conversion."""

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gemnet.core.errors import InputError
from gemnet.extensions.embeddings.space import STORED_AS
from gemnet.inputs.base import Sentences
from gemnet.inputs.examples import Examples
from gemnet.model.hardware import Hardware
from gemnet.model.inference import OnProgress
from gemnet.model.memory import write_tensors

DOCUMENT, TENSORS = "embedding.json", "embedding.safetensors"
FORMAT = 1

Keep = Callable[[np.ndarray, np.ndarray], None]


class Source(ABC):
    """A loaded embedding of any kind, which gives vectors for the words of a split."""

    layers: int = 1
    """The number of vectors for each word. The network learns how to mix them."""
    width: int

    def vectors(
        self,
        text: Sentences,
        hardware: Hardware,
        allocate: Callable[..., np.ndarray] = np.zeros,
        on_progress: OnProgress = lambda share: None,
    ) -> np.ndarray:
        """Return each word's vectors as [words, layers, width], in an array from `allocate`."""
        table = allocate(shape=(len(text.packed.words), self.layers, self.width), dtype=STORED_AS)
        largest = float(np.finfo(STORED_AS).max)

        def keep(positions: np.ndarray, values: np.ndarray) -> None:
            table[positions] = values.reshape(-1, *table.shape[1:]).clip(-largest, largest)

        self._run(text, hardware, keep, on_progress)
        return table

    @abstractmethod
    def _run(self, text: Sentences, hardware: Hardware, keep: Keep, report: OnProgress) -> None:
        """Pass `keep` the positions and vectors of each batch's words."""


class WordModel(nn.Module, Source):
    """A source such as ELMo or fastText, which reads each sentence without document context."""

    @staticmethod
    @abstractmethod
    def convert(path: Path, folder: Path, lowercase: bool, encoding: str) -> None:
        """Convert published files to flat ones, none of them a pickle, in the empty `folder`.

        `lowercase` and `encoding` matter only to a text file. A wrong file raises InputError.
        """

    def __init__(self, folder: Path) -> None:
        """Load what `convert` wrote. Large tables are memory-mapped, and stay on the CPU."""
        super().__init__()
        self._facts: dict[str, Any] = json.loads((folder / DOCUMENT).read_bytes())
        if (version := self._facts["format"]) > FORMAT:
            raise InputError(
                f"{folder}: the embedding has format {version}, and this version of gemnet "
                f"reads up to {FORMAT}. Upgrade gemnet."
            )

    @abstractmethod
    def forward(self, sentences: Sequence[Sequence[str]]) -> Tensor:
        """Return [B, L, layers, width] in float32, on the CPU or on the module's device.

        No sentence may be empty, and its vectors do not depend on the others. Rows of padding hold
        any finite numbers.
        """

    def _run(self, text: Sentences, hardware: Hardware, keep: Keep, report: OnProgress) -> None:
        words, starts = list(text.forms()), text.packed.starts
        self.eval().to(hardware.device)
        examples = Examples.in_memory(text, {})
        batches = examples.inference_batches(hardware.device.type)
        for done, sentences in enumerate(batches, start=1):
            with torch.no_grad(), hardware.kernels():
                vectors = self([words[starts[at] : starts[at + 1]] for at in sentences])
            rows = examples.rows(sentences)
            keep(rows.positions[rows.mask], vectors.cpu().numpy()[rows.mask])
            report(done / len(batches))


def write_converted(folder: Path, tensors: Mapping[str, Tensor], **facts: object) -> None:
    """Write a word model's tensors, if it has any, and the facts that loading it needs."""
    (folder / DOCUMENT).write_text(json.dumps({"format": FORMAT, **facts}))
    if tensors:
        write_tensors(folder / TENSORS, {n: t.float().contiguous() for n, t in tensors.items()})


def distinct_words(sentences: Sequence[Sequence[str]]) -> tuple[list[str], Tensor]:
    """Return the distinct words, and [B, L] indices into them. Padding has index 0."""
    index: dict[str, int] = {}
    longest = max(map(len, sentences))
    rows = [
        [index.setdefault(word, len(index)) for word in words] + [0] * (longest - len(words))
        for words in sentences
    ]
    return list(index), torch.tensor(rows)

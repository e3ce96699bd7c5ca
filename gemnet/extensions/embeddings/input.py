"""An embedding as an input: a vector of each of its layers for each word."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gemnet.extensions.embeddings.sources import STORED_AS, Source
from gemnet.inputs.base import Arrays, Input, Sentences
from gemnet.inputs.shape import TRANSFORMER_KINDS, Embedded
from gemnet.model.hardware import Hardware
from gemnet.model.inference import OnShare


@dataclass(frozen=True)
class EmbeddingInput(Input):
    """An embedding as a network input: for each word, one vector from each of its layers."""
    embedded: Embedded
    source: Callable[[], Source]
    hardware: Hardware
    on_share: OnShare | None = None

    def key(self, sentences: Sentences) -> object:
        context = sentences.context
        key = vectors_key(self.embedded, (context.key, context.pieces) if context else None)
        return key, self.hardware.device.type, self.hardware.bf16

    def encode(self, sentences: Sentences) -> Arrays:
        table = np.zeros(self._shape(sentences), STORED_AS)
        self.source().fill(table, sentences, self.hardware, self.on_share)
        return {"values": table}

    def write(self, sentences: Sentences, folder: Path) -> None:
        """Compute the vectors straight into the file, because they may not fit in memory."""
        shape = self._shape(sentences)
        table = np.lib.format.open_memmap(folder / "values.npy", "w+", STORED_AS, shape)
        self.source().fill(table, sentences, self.hardware, self.on_share)

    def _shape(self, sentences: Sentences) -> tuple[int, int, int]:
        return len(sentences.packed.words), self.embedded.layers, self.embedded.width


def vectors_key(embedded: Embedded, context: tuple[str, int] | None) -> tuple[object, object]:
    """Return what determines an embedding's vectors: its source, and any context that it reads."""
    source = embedded.kind, embedded.revision, embedded.tuned_by
    return source, context if embedded.kind in TRANSFORMER_KINDS else None

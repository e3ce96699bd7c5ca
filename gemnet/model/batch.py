"""What a network reads. Shapes: B sentences of up to L words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from gemnet.inputs.examples import Examples
from gemnet.inputs.pieces import PieceInputs
from gemnet.inputs.words import WordInputs


@dataclass(frozen=True)
class Batch:
    mask: Tensor  # [B, L], true for words and false for the padding on their right
    tags: Tensor | None = None  # [B, L]
    words: WordInputs[Tensor] | None = None
    pieces: PieceInputs[Tensor] | None = None
    matches: Tensor | None = None  # [B, L, gazetteer tags]
    partials: Tensor | None = None  # [B, L, gazetteer types * roles]
    phrase_words: WordInputs[Tensor] | None = None  # in the sub-tagger's lexicon
    phrase_types: Tensor | None = None  # [B, gazetteer types], the sub-tagger's targets
    # The outputs of frozen parts, which are then not run.
    embeddings: dict[int, Tensor] | None = None  # [B, L, layers, width], by place in the shape's
    word_states: Tensor | None = None  # [B, L, width]
    span_features: Tensor | None = None  # [B, L, M, roles, features]


def batch_of(examples: Examples, sentences: np.ndarray, device: torch.device) -> Batch:
    """The sentences at these positions of the split, padded and on `device`."""
    return Batch(**_on_device(examples.take(sentences), device))


def _on_device(value: Any, device: torch.device) -> Any:
    if isinstance(value, dict):
        return {name: _on_device(part, device) for name, part in value.items()}
    if isinstance(value, tuple):
        return type(value)(*(_on_device(part, device) for part in value))
    tensor = torch.from_numpy(value)
    # A copy from pinned memory is queued behind the GPU's work, and the host does not wait.
    tensor = (tensor.pin_memory() if device.type == "cuda" else tensor).to(
        device, non_blocking=True
    )
    return tensor.float() if tensor.dtype == torch.uint8 else tensor  # Bits travel as bytes.

"""What a network reads. Shapes: B sentences of up to L words."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, fields
from functools import partial
from itertools import chain, pairwise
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
    phrase_words: WordInputs[Tensor] | None = None  # in the sub-tagger's lexicon
    phrase_types: Tensor | None = None  # [B, gazetteer types], the sub-tagger's targets
    # The outputs of frozen parts, which are then not run.
    word_states: Tensor | None = None  # [B, L, width]
    span_features: Tensor | None = None  # [B, L, M, roles, features]
    extra: dict[str, Any] = field(default_factory=dict)
    """The inputs that extensions add, by their names."""


_FIELDS = {own.name for own in fields(Batch)}


def batch_of(examples: Examples, sentences: np.ndarray, device: torch.device) -> Batch:
    return _on_device(_on_host(examples, device, sentences), device)


def batches_of(
    examples: Examples, batches: Sequence[np.ndarray], device: torch.device
) -> Iterator[Batch]:
    """For a GPU, a thread builds each while the one before is launched. A CPU has no idle core."""
    build = partial(_on_host, examples, device)
    built = map(build, batches) if device.type == "cpu" else one_ahead(build, batches)
    return (_on_device(tensors, device) for tensors in built)


def one_ahead(build: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """As `map`, with the next item built in a thread."""
    with ThreadPoolExecutor(1) as thread:
        begun = (thread.submit(build, item) for item in items)
        for current, _ in pairwise(chain(begun, [None])):
            assert current
            yield current.result()


def _on_host(examples: Examples, device: torch.device, sentences: np.ndarray) -> dict[str, Any]:
    """A copy from pinned memory is queued behind the GPU's work, and the host does not wait."""
    tensors = _each(torch.from_numpy, examples.take(sentences))
    return _each(Tensor.pin_memory, tensors) if device.type == "cuda" else tensors


def _on_device(tensors: dict[str, Any], device: torch.device) -> Batch:
    def move(tensor: Tensor) -> Tensor:
        tensor = tensor.to(device, non_blocking=True)
        return tensor.float() if tensor.dtype == torch.uint8 else tensor  # Bits travel as bytes.

    moved = _each(move, tensors)
    extra = {name: moved.pop(name) for name in moved.keys() - _FIELDS}
    return Batch(**moved, extra=extra)


def _each(change: Callable[[Any], Any], value: Any) -> Any:
    if isinstance(value, dict):
        return {name: _each(change, part) for name, part in value.items()}
    if isinstance(value, tuple):
        return type(value)(*(_each(change, part) for part in value))
    return change(value)

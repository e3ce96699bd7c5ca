"""The batch of tensors that a network reads, and the functions that build it on a device."""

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
    """The inputs for B sentences of up to L words. A field that the model does not read is None."""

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
    """Build one batch on the device from the sentences with these indices."""
    return _on_device(_on_host(examples, device, sentences), device)


def batches_of(
    examples: Examples, batches: Sequence[np.ndarray], device: torch.device
) -> Iterator[Batch]:
    """Yield a batch on the device for each array of sentence indices.

    On a GPU, a thread builds the next batch while the current one runs. On a CPU there is no idle
    core for such a thread.
    """
    build = partial(_on_host, examples, device)
    built = map(build, batches) if device.type == "cpu" else map_with_prefetch(build, batches)
    return (_on_device(tensors, device) for tensors in built)


def map_with_prefetch(build: Callable[[Any], Any], items: Iterable[Any]) -> Iterator[Any]:
    """Yield `build(item)` for each item, while a thread builds the next one."""
    with ThreadPoolExecutor(1) as thread:
        begun = (thread.submit(build, item) for item in items)
        for current, _ in pairwise(chain(begun, [None])):
            assert current
            yield current.result()


def _on_host(examples: Examples, device: torch.device, sentences: np.ndarray) -> dict[str, Any]:
    """Build a batch's tensors in host memory, pinned if they are meant for a GPU.

    A copy from pinned memory is queued behind the GPU's work, so the host does not wait for it.
    """
    tensors = _map_leaves(torch.from_numpy, examples.take(sentences))
    return _map_leaves(Tensor.pin_memory, tensors) if device.type == "cuda" else tensors


def _on_device(tensors: dict[str, Any], device: torch.device) -> Batch:
    def move(tensor: Tensor) -> Tensor:
        tensor = tensor.to(device, non_blocking=True)
        return tensor.float() if tensor.dtype == torch.uint8 else tensor  # Matches are uint8.

    moved = _map_leaves(move, tensors)
    extra = {name: moved.pop(name) for name in moved.keys() - _FIELDS}
    return Batch(**moved, extra=extra)


def _map_leaves(change: Callable[[Any], Any], value: Any) -> Any:
    """Apply `change` to every leaf of nested dictionaries and named tuples."""
    if isinstance(value, dict):
        return {name: _map_leaves(change, part) for name, part in value.items()}
    if isinstance(value, tuple):
        return type(value)(*(_map_leaves(change, part) for part in value))
    return change(value)

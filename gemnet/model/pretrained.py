"""Fetching and checking a pretrained transformer, and finding its tokenizer and sizes.

Importing this file does not import torch, so a sweep whose inputs are cached starts quickly.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path
from typing import Any, NamedTuple

from gemnet.core.errors import InputError, first_line
from gemnet.inputs.encoders import Encoder
from gemnet.inputs.recipes.base import TrainSet
from gemnet.inputs.shared import SharedFiles


class Sizes(NamedTuple):
    """A pretrained model's number of weights, and the shape of its output for a word."""

    weights: int
    layer_weights: int
    """The number of weights outside the embedding table, which measures the cost of a piece."""
    width: int
    layers: int = 1


class Pretrained(NamedTuple):
    """The parts of a transformer that preparing inputs needs. The weights are not kept."""

    tokenizer: Any
    max_pieces: int
    sizes: Sizes


def pretrained(encoder: Encoder, shared: SharedFiles) -> Pretrained:
    """Load and check the encoder, once for all trials."""
    return shared.once(("pretrained", encoder), lambda: _open(encoder))


def sizes_of(encoder: Encoder, data: TrainSet) -> Sizes:
    """Return the encoder's sizes from the cache. Load it only if it is new or its files changed."""

    def key() -> list[object]:
        return [encoder.revision, sorted(path.name for path in Path(encoder.folder).iterdir())]

    if not data.cache.place("sizes", key()).exists():
        pretrained(encoder, data.shared)  # It may fetch files, which changes the key.
    return Sizes(*data.cache.json("sizes", key(), lambda: pretrained(encoder, data.shared).sizes))


def _open(encoder: Encoder) -> Pretrained:
    """Load the encoder before any trial, so that it is on disk and a broken one fails early."""
    import torch  # Imported late: a sweep whose inputs are cached does not need it.

    from gemnet.model.hardware import tune_process
    from gemnet.model.huggingface import load_with_missing_weights

    tune_process()
    with _explain_load_errors(encoder):
        model, missing = load_with_missing_weights(*encoder.source)
        tokenizer = load_tokenizer(*encoder.source)
        needed = _affecting_output(missing, model, torch.tensor([tokenizer("a")["input_ids"]]))
        table = model.get_input_embeddings().weight
    if needed:
        raise InputError(
            f"{encoder.name}: its weights do not fit its config.json. {len(needed)} of its tensors "
            f"are missing or have another shape, such as {needed[0]}, and would be random. Give "
            "the config and the weights of one model, as save_pretrained writes them."
        )
    weights = sum(parameter.numel() for parameter in model.parameters())
    sizes = Sizes(weights, weights - table.numel(), model.config.hidden_size)
    return Pretrained(tokenizer, most_pieces(tokenizer, model), sizes)


def _affecting_output(weights: dict[str, Any], model: Any, ids: Any) -> list[str]:
    """Return the names of the `weights` that affect a word's state.

    Many published models lack the pooler's weights. That is harmless, as the pooler is not used.
    """
    import torch

    with torch.set_grad_enabled(bool(weights)):
        states = model(input_ids=ids).last_hidden_state
        if not weights:
            return []
        gradients = torch.autograd.grad(states.sum(), [*weights.values()], allow_unused=True)
    return [name for name, gradient in zip(weights, gradients, strict=True) if gradient is not None]


def tokenizer_of(encoder: Encoder) -> Any:
    """Load the encoder's tokenizer, and raise InputError if that fails."""
    with _explain_load_errors(encoder):
        return load_tokenizer(*encoder.source)


@contextmanager
def _explain_load_errors(encoder: Encoder) -> Iterator[None]:
    """Turn any failure to load the encoder into an InputError that gives a remedy."""
    try:
        yield
    except Exception as error:  # Each format and architecture fails in its own way.
        folder = Path(encoder.folder)
        # Without sentencepiece, transformers mistakes a .model file for tiktoken's format.
        has_model = any(folder.glob("*.model")) and not (folder / "tokenizer.json").exists()
        is_asked_for = any(word in str(error).lower() for word in ("sentencepiece", "tiktoken"))
        if has_model and is_asked_for and not find_spec("sentencepiece"):
            raise InputError(
                f"{encoder.name}: its tokenizer needs the package sentencepiece. Install it with "
                "'pip install sentencepiece', on a cluster on every node."
            ) from error
        raise InputError(
            f"{encoder.name}: cannot be used as a text encoder ({first_line(error)}). "
            "Give a Hugging Face model with its weights and tokenizer."
        ) from error


def load_tokenizer(location: str, revision: str | None = None) -> Any:
    """Load a tokenizer, set up to split one word at a time."""
    from transformers import AutoTokenizer

    tokenizer = AutoTokenizer.from_pretrained(
        location,
        revision=revision,
        trust_remote_code=False,
        add_prefix_space=True,  # Words are cut one by one, and each follows a space.
        split_special_tokens=True,  # The word "[SEP]" is text.
    )
    if len(tokenizer) <= len(tokenizer.all_special_ids):
        raise ValueError("it has no tokenizer files")
    return tokenizer


def most_pieces(tokenizer: Any, model: Any) -> int:
    """Return the longest input that tokenizer and model both allow, including special tokens."""
    return min(tokenizer.model_max_length, _positions(model))


def _positions(model: Any) -> int:
    """Return how many positions the model can embed, since some tokenizers state no limit.

    RoBERTa's positions start after its padding id.
    """
    count = getattr(model.config, "max_position_embeddings", 0)
    if count <= 0:  # The model has relative positions, and so no limit.
        return 2**31
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return count if padding is None else count - padding - 1

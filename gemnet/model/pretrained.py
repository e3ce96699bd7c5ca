"""Fetching a transformer, and reading off what its inputs must be like."""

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
    """Those outside the embedding table: a measure of a piece's cost."""
    width: int
    layers: int = 1


class Pretrained(NamedTuple):
    """What preparation keeps of a transformer: not its weights."""

    tokenizer: Any
    max_pieces: int
    sizes: Sizes


def pretrained(encoder: Encoder, shared: SharedFiles) -> Pretrained:
    """Loads and checks the encoder, once for all trials."""
    return shared.once(("pretrained", encoder), lambda: _open(encoder))


def sizes_of(encoder: Encoder, data: TrainSet) -> Sizes:
    """An encoder that was checked once is not loaded again, unless its files have gone."""

    def key() -> list[object]:
        return [encoder.revision, sorted(path.name for path in Path(encoder.folder).iterdir())]

    if not data.cache.place("sizes", key()).exists():
        pretrained(encoder, data.shared)  # It may fetch files, which changes the key.
    return Sizes(*data.cache.json("sizes", key(), lambda: pretrained(encoder, data.shared).sizes))


def _open(encoder: Encoder) -> Pretrained:
    """Load it once here, so that trials find it on disk and a broken one fails before them."""
    import torch  # Late, since a sweep whose inputs are cached needs none.

    from gemnet.model.experts.transformer import load_with_gaps
    from gemnet.model.hardware import tune_process

    tune_process()
    with _explaining(encoder):
        (model, gaps), tokenizer = load_with_gaps(*encoder.source), load_tokenizer(*encoder.source)
        drawn = _in_use(gaps, model, torch.tensor([tokenizer("a")["input_ids"]]))
        table = model.get_input_embeddings().weight
    if drawn:
        raise InputError(
            f"{encoder.name}: its weights do not fit its config.json. {len(drawn)} of its tensors "
            f"are missing or have another shape, such as {drawn[0]}, and would be random. Give "
            "the config and the weights of one model, as save_pretrained writes them."
        )
    weights = sum(parameter.numel() for parameter in model.parameters())
    sizes = Sizes(weights, weights - table.numel(), model.config.hidden_size)
    return Pretrained(tokenizer, most_pieces(tokenizer, model), sizes)


def _in_use(weights: dict[str, Any], model: Any, ids: Any) -> list[str]:
    """Those that a word's state depends on. Many published models lack a pooler, which is not."""
    import torch

    with torch.set_grad_enabled(bool(weights)):
        states = model(input_ids=ids).last_hidden_state
        if not weights:
            return []
        gradients = torch.autograd.grad(states.sum(), [*weights.values()], allow_unused=True)
    return [name for name, gradient in zip(weights, gradients, strict=True) if gradient is not None]


def tokenizer_of(encoder: Encoder) -> Any:
    with _explaining(encoder):
        return load_tokenizer(*encoder.source)


@contextmanager
def _explaining(encoder: Encoder) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # Each format and architecture fails in its own way.
        folder = Path(encoder.folder)
        # Without the package, transformers takes such a file for tiktoken's, and asks for that.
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
    """The longest input that both allow, with its special tokens."""
    return min(tokenizer.model_max_length, _positions(model))


def _positions(model: Any) -> int:
    """Some tokenizers state no limit, and RoBERTa's positions start after its padding id."""
    count = getattr(model.config, "max_position_embeddings", 0)
    if count <= 0:  # Relative positions.
        return 2**31
    table = getattr(getattr(model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    return count if padding is None else count - padding - 1

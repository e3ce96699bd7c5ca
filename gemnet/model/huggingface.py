"""Loading Hugging Face models and their configs, without running any code from the hub."""

import os
from typing import Any

import torch
from torch import nn


def load_transformer(location: str, revision: str | None = None) -> Any:
    """Load a model in fp32, with no remote code. For an encoder-decoder, return the encoder."""
    return _encoder_of(_load(location, revision))


def _load(location: str, revision: str | None, **options: bool) -> Any:
    return transformers_library().AutoModel.from_pretrained(
        location, revision=revision, dtype=torch.float32, trust_remote_code=False, **options
    )


def load_with_missing_weights(
    location: str, revision: str | None
) -> tuple[Any, dict[str, nn.Parameter]]:
    """Load a model, and also return the weights that had to be initialised at random.

    These are the weights that the model's files lack, or hold in another shape.
    """
    model, loading = _load(
        location, revision, output_loading_info=True, ignore_mismatched_sizes=True
    )
    drawn = {*loading["missing_keys"], *(name for name, *_ in loading["mismatched_keys"])}
    missing = {name: weight for name, weight in model.named_parameters() if name in drawn}
    return _encoder_of(model), missing


def transformer_config(location: str, revision: str | None = None) -> Any:
    """Load a model's config without its weights."""
    return transformers_library().AutoConfig.from_pretrained(
        location, revision=revision, trust_remote_code=False
    )


def blank_transformer(config: Any) -> Any:
    """Build a model with uninitialised weights, for a caller that loads them afterwards."""
    library = transformers_library()
    from transformers.initialization import no_init_weights

    with no_init_weights():
        model = library.AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
    return _encoder_of(model)


def transformers_library() -> Any:
    """Import and return `transformers`, with its progress bars and warnings turned off."""
    # Otherwise transformers may fetch compiled code from the hub, and swap it into the model.
    os.environ.setdefault("USE_HUB_KERNELS", "0")
    import transformers  # Takes seconds, which a BiLSTM trial need not pay.

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def _encoder_of(model: Any) -> Any:
    return model.get_encoder() if model.config.is_encoder_decoder else model

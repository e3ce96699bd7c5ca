"""Any Hugging Face encoder. A word is represented by the last layer at its first piece."""

import os
from typing import Any

import torch
from torch import Tensor, nn

from gemnet.config.schema import TransformerSettings
from gemnet.model.batch import Batch
from gemnet.model.bert import bert_states, is_bert
from gemnet.model.experts.base import WordExpert
from gemnet.model.precision import keep_norms_in_fp32


def load_transformer(location: str, revision: str | None = None) -> Any:
    """In fp32, with no remote code. Of an encoder-decoder model, the encoder alone."""
    return _encoder_of(_load(location, revision))


def _load(location: str, revision: str | None, **options: bool) -> Any:
    return transformers_library().AutoModel.from_pretrained(
        location, revision=revision, dtype=torch.float32, trust_remote_code=False, **options
    )


def load_with_gaps(location: str, revision: str | None) -> tuple[Any, dict[str, nn.Parameter]]:
    """And the weights that its files lack or have in another shape, which were drawn at random."""
    model, loading = _load(
        location, revision, output_loading_info=True, ignore_mismatched_sizes=True
    )
    drawn = {*loading["missing_keys"], *(name for name, *_ in loading["mismatched_keys"])}
    gaps = {name: weight for name, weight in model.named_parameters() if name in drawn}
    return _encoder_of(model), gaps


def transformer_config(location: str, revision: str | None = None) -> Any:
    return transformers_library().AutoConfig.from_pretrained(
        location, revision=revision, trust_remote_code=False
    )


def blank_transformer(config: Any) -> Any:
    """For weights that are loaded afterwards."""
    library = transformers_library()
    from transformers.initialization import no_init_weights

    with no_init_weights():
        model = library.AutoModel.from_config(config, dtype=torch.float32, trust_remote_code=False)
    return _encoder_of(model)


def transformers_library() -> Any:
    # Else transformers may fetch compiled code from the hub, and swap it into the model.
    os.environ.setdefault("USE_HUB_KERNELS", "0")
    import transformers  # Takes seconds, which a BiLSTM trial need not pay.

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    return transformers


def _encoder_of(model: Any) -> Any:
    return model.get_encoder() if model.config.is_encoder_decoder else model


class TransformerExpert(WordExpert):
    def __init__(self, settings: TransformerSettings, model: Any) -> None:
        super().__init__()
        self.model = model
        self.width = self.model.config.hidden_size
        self.output_dropout = settings.dropout
        self.compiled = settings.compile
        self.model.get_input_embeddings().requires_grad_(settings.train_embeddings)
        if not is_bert(model):
            keep_norms_in_fp32(model)

    def forward(self, batch: Batch) -> Tensor:
        assert batch.pieces is not None
        ids, attend, first, which = batch.pieces
        if is_bert(self.model):
            words = bert_states(self.model, ids, attend, first, compiled=self.compiled)
        else:
            mask = attend.long()  # XLNet subtracts it from 1.
            states = self.model(input_ids=ids, attention_mask=mask).last_hidden_state
            words = states.flatten(0, 1).index_select(0, first)
        return nn.functional.embedding(which, words)

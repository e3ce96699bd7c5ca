"""Any Hugging Face encoder. A word is represented by the last layer at its first piece."""

from typing import Any

import torch
from torch import Tensor, nn

from gemnet.config.schema import TransformerSettings
from gemnet.model.batch import Batch
from gemnet.model.experts.base import WordExpert


def load_transformer(location: str, revision: str | None = None) -> Any:
    import transformers  # Takes seconds, which a BiLSTM trial need not pay.

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    model = transformers.AutoModel.from_pretrained(
        location, revision=revision, dtype=torch.float32, trust_remote_code=False
    )
    return model.get_encoder() if model.config.is_encoder_decoder else model


class TransformerExpert(WordExpert):
    def __init__(self, settings: TransformerSettings, location: str) -> None:
        super().__init__()
        self.model = load_transformer(location)
        self.width = self.model.config.hidden_size
        self.output_dropout = settings.dropout
        self.model.get_input_embeddings().requires_grad_(settings.train_embeddings)

    def forward(self, batch: Batch) -> Tensor:
        assert batch.pieces is not None
        ids, attend, first = batch.pieces
        states = self.model(input_ids=ids, attention_mask=attend).last_hidden_state  # [W, P, width]
        return nn.functional.embedding(first, states.flatten(0, 1))

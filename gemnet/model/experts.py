"""The word experts, a BiLSTM and a transformer, which give each word a contextual vector."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from gemnet.config.schema import BiLstmSettings, TransformerSettings, WordSettings
from gemnet.inputs.base import Sentences
from gemnet.inputs.examples import Examples
from gemnet.inputs.prepared import Prepared
from gemnet.inputs.shape import Shape
from gemnet.model.batch import Batch
from gemnet.model.bert import bert_states, is_bert
from gemnet.model.dropout import Dropout
from gemnet.model.embedder import WordEmbedder
from gemnet.model.hardware import Hardware, keep_norms_in_fp32
from gemnet.model.inference import OnProgress
from gemnet.model.layers import BiLstm

Embed = Callable[[Sentences], np.ndarray]
"""A function that returns a frozen embedding's vectors for every word of a split."""


class WordExpert(nn.Module, ABC):
    """The encoder that gives each word a contextual vector, without using the gazetteer.

    The methods after `forward` are hooks for an extension's expert that reads the frozen embeddings
    in `Shape.embeddings`. By default they do nothing.
    """

    width: int
    output_dropout: float
    """The dropout rate for the output.

    The network applies it, so that it also reaches the cached vectors of a frozen expert.
    """

    @abstractmethod
    def forward(self, batch: Batch) -> Tensor:
        """Return [B, L, width]. A sentence's vectors must not depend on the rest of its batch."""

    def begin(self, trial: Prepared) -> None:
        """Initialise the expert for a new training, from the trials that `trial` builds on."""

    def in_use(self) -> list[int]:
        """Return the indices, in `Shape.embeddings`, of the embeddings that the expert reads."""
        return []

    def with_vectors(
        self,
        trial: Prepared,
        splits: dict[str, Examples],
        hardware: Hardware,
        on_progress: OnProgress,
    ) -> dict[str, Examples]:
        """Add the vectors of the embeddings in use to a trial's splits."""
        return splits

    def saved_embeddings(self, folder: Path, hardware: Hardware) -> dict[int, Embed]:
        """Open the embeddings in use from a saved model's folder."""
        return {}


class BiLstmExpert(WordExpert):
    """The paper's smaller word expert: a BiLSTM over word vectors and a character CNN."""

    def __init__(self, settings: BiLstmSettings, words: WordSettings, shape: Shape) -> None:
        super().__init__()
        assert shape.lexicon
        self.width = 2 * settings.hidden
        self.output_dropout = settings.dropout
        self.embedder = WordEmbedder(words, shape.lexicon)
        self.input_dropout = Dropout(settings.dropout)
        self.word_dropout = settings.word_dropout
        self.lstm = BiLstm(self.input_width(words, shape), settings.hidden)

    def input_width(self, words: WordSettings, shape: Shape) -> int:
        """Return the width of the vectors that `embed` returns."""
        return self.embedder.width

    def embed(self, batch: Batch) -> Tensor:
        """Return each word's vector, joined with that of its characters: [B, L, width]."""
        return self.embedder(batch.words)

    def forward(self, batch: Batch) -> Tensor:
        words = self.embed(batch)
        if self.training and self.word_dropout:  # A blanked word must be tagged from its context.
            words = words * (torch.rand_like(words[..., :1]) >= self.word_dropout)
        return self.lstm(self.input_dropout(words), batch.mask)


class TransformerExpert(WordExpert):
    """A Hugging Face encoder. A word's vector is the last layer's state at its first word piece."""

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
            mask = attend.long()  # Not bool, since XLNet subtracts the mask from 1.
            states = self.model(input_ids=ids, attention_mask=mask).last_hidden_state
            words = states.flatten(0, 1).index_select(0, first)
        return nn.functional.embedding(which, words)

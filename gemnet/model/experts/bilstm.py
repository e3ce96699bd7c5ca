"""A BiLSTM over word vectors, a character CNN and any frozen embeddings."""

from collections.abc import Sequence

import torch
from torch import Tensor, nn

from gemnet.config.schema import BiLstmSettings, WordSettings
from gemnet.inputs.shape import Shape
from gemnet.model.batch import Batch
from gemnet.model.dropout import Dropout
from gemnet.model.embedder import WordEmbedder
from gemnet.model.experts.base import WordExpert
from gemnet.model.layers import BiLstm

OWN_INPUTS = ("words", "characters")


class BiLstmExpert(WordExpert):
    """An input that is not selected reads as zeros, so the LSTM's width never changes."""

    selected: Tensor

    def __init__(self, settings: BiLstmSettings, words: WordSettings, shape: Shape) -> None:
        super().__init__()
        assert shape.lexicon
        self.width = 2 * settings.hidden
        self.output_dropout = settings.dropout
        self.embedder = WordEmbedder(words, shape.lexicon)
        self.mixes = nn.ModuleList(LayerMix(embedding.layers) for embedding in shape.embeddings)
        self.candidates = [*OWN_INPUTS, *(embedding.name for embedding in shape.embeddings)]
        self._widths = [self.embedder.width - words.char_filters, words.char_filters]
        self._widths += [embedding.width for embedding in shape.embeddings]
        self._can_select = shape.has_selection
        self.register_buffer("selected", torch.ones(len(self._widths)), shape.has_selection)
        self.input_dropout = Dropout(settings.dropout)
        self.lstm = BiLstm(sum(self._widths), settings.hidden)

    def select(self, mask: Sequence[bool] | Tensor) -> None:
        """Switch each of `candidates` on or off."""
        self.selected.copy_(torch.as_tensor(mask))

    def in_use(self) -> list[int]:
        return [at for at, is_on in enumerate(self.selected[len(OWN_INPUTS) :].tolist()) if is_on]

    def forward(self, batch: Batch) -> Tensor:
        inputs = self.embedder(batch.words)  # [B, L, word and characters]
        if self._can_select or self.mixes:
            parts, given = [*inputs.split(self._widths[:2], dim=-1)], batch.embeddings or {}
            for at, (mix, width) in enumerate(zip(self.mixes, self._widths[2:], strict=True)):
                absent = inputs.new_zeros(()).expand(*batch.mask.shape, width)
                parts.append(mix(given[at].float()) if at in given else absent)
            inputs = torch.cat([a * e for a, e in zip(self.selected, parts, strict=True)], dim=-1)
        return self.lstm(self.input_dropout(inputs), batch.mask)


class LayerMix(nn.Module):
    """ELMo's learned scale times a softmax-weighted sum of layers. One layer passes as it is."""

    def __init__(self, layers: int) -> None:
        super().__init__()
        if layers > 1:
            self.logits, self.scale = nn.Parameter(torch.zeros(layers)), nn.Parameter(torch.ones(1))

    def forward(self, vectors: Tensor) -> Tensor:  # [B, L, layers, width]
        if vectors.shape[2] == 1:
            return vectors.squeeze(2)
        return (vectors * (self.scale * self.logits.softmax(dim=0))[:, None]).sum(dim=2)

"""A BiLSTM that also reads frozen embeddings, each of which can be switched off."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import torch
from safetensors import safe_open
from torch import Tensor, nn

from gemnet.config.schema import WordSettings
from gemnet.extensions.embeddings.cache import with_embeddings
from gemnet.extensions.embeddings.options import SELECTION, embedding_folder
from gemnet.extensions.embeddings.sources import load_source
from gemnet.inputs.examples import Examples
from gemnet.inputs.prepared import WEIGHTS, Prepared
from gemnet.inputs.shape import Shape
from gemnet.model.batch import Batch
from gemnet.model.experts import BiLstmExpert, Embed
from gemnet.model.hardware import Hardware
from gemnet.model.inference import OnProgress

OWN_INPUTS = ("words", "characters")


def expert_for(shape: Shape) -> type[BiLstmExpert] | None:
    """Return the word expert's class if the shape has embeddings or a selection mask, else None."""
    return ConcatenatingExpert if shape.embeddings or shape.has_selection else None


class ConcatenatingExpert(BiLstmExpert):
    """A BiLSTM over the concatenation of word vectors, characters and embeddings.

    An input that is not selected reads as zeros, so the LSTM's width never changes.
    """

    selected: Tensor

    def input_width(self, words: WordSettings, shape: Shape) -> int:
        """Make the layers for the embeddings, and return the width of all inputs together."""
        self._embeddings = shape.embeddings
        self.mixes = nn.ModuleList(LayerMix(embedding.layers) for embedding in shape.embeddings)
        self.candidates = [*OWN_INPUTS, *(embedding.name for embedding in shape.embeddings)]
        self._widths = [self.embedder.width - words.char_filters, words.char_filters]
        self._widths += [embedding.width for embedding in shape.embeddings]
        self.register_buffer("selected", torch.ones(len(self._widths)), shape.has_selection)
        return sum(self._widths)

    def embed(self, batch: Batch) -> Tensor:
        own, given = super().embed(batch), batch.extra.get("embeddings", {})
        parts = [*own.split(self._widths[:2], dim=-1)]
        for at, (mix, width) in enumerate(zip(self.mixes, self._widths[2:], strict=True)):
            absent = own.new_zeros(()).expand(*batch.mask.shape, width)
            parts.append(mix(given[at].float()) if at in given else absent)
        return torch.cat([on * part for on, part in zip(self.selected, parts, strict=True)], dim=-1)

    def select(self, mask: Sequence[bool] | Tensor) -> None:
        """Switch each of `candidates` on or off."""
        self.selected.copy_(torch.as_tensor(mask))

    def begin(self, trial: Prepared) -> None:
        if search := trial.parents.get(SELECTION):
            self.select(selection_in(search.folder))

    def in_use(self) -> list[int]:
        """Return the indices of the selected embeddings."""
        return [at for at, is_on in enumerate(self.selected[len(OWN_INPUTS) :].tolist()) if is_on]

    def with_vectors(
        self,
        trial: Prepared,
        splits: dict[str, Examples],
        hardware: Hardware,
        on_progress: OnProgress,
    ) -> dict[str, Examples]:
        return with_embeddings(trial, splits, self.in_use(), hardware, on_progress)

    def saved_embeddings(self, folder: Path, hardware: Hardware) -> dict[int, Embed]:
        kinds = {at: self._embeddings[at].kind for at in self.in_use()}
        sources = {at: load_source(kinds[at], folder / embedding_folder(at)) for at in kinds}
        return {at: partial(source.vectors, hardware=hardware) for at, source in sources.items()}


def selection_in(trained: Path) -> Tensor:
    """Read which inputs a trial selected, from its folder of weights."""
    with safe_open(trained / WEIGHTS, "pt") as file:
        return file.get_tensor("word_expert.selected")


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

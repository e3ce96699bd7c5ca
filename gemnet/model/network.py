"""The whole tagger: word expert, fusion, feed-forward layer, decoder (paper, Figure 1)."""

from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn

from gemnet.config.schema import TrialConfig
from gemnet.data.sentence import tag_set
from gemnet.extensions import offered
from gemnet.inputs.shape import Shape
from gemnet.model.batch import Batch
from gemnet.model.crf import CrfDecoder
from gemnet.model.dropout import Dropout
from gemnet.model.experts import BiLstmExpert, TransformerExpert, WordExpert
from gemnet.model.fusion import fusion_for
from gemnet.model.layers import FeedForward
from gemnet.model.semicrf import SemiCrfDecoder
from gemnet.model.subtagger import SubTagger


class Network(nn.Module):
    """The model of one trial, built from its config and the sizes in its `Shape`."""

    def __init__(self, config: TrialConfig, shape: Shape, transformer: Any) -> None:
        """Build the layers. `transformer` is the Hugging Face model, or None for a BiLSTM."""
        super().__init__()
        self.labels = shape.labels
        # Built first, so that all arms with one seed start from the same word expert.
        self.word_expert = _word_expert(config, shape, transformer)
        self.dropout = Dropout(self.word_expert.output_dropout)
        gazetteer_tags = len(tag_set(shape.gazetteer_types))
        self.fusion = fusion_for(config)(self.word_expert.width, gazetteer_tags, config)
        self.masking = self.fusion.masking(config)
        self.feedforward = FeedForward(self.fusion.width, config.feedforward)
        width, types = self.feedforward.width, len(shape.labels)
        self.subtagger: SubTagger | None = None
        self.decoder: CrfDecoder | SemiCrfDecoder
        if config.subtagger and config.words:
            self.subtagger = SubTagger(config.subtagger, config.words, shape)
            self.decoder = SemiCrfDecoder(width, types, shape.max_span, self.subtagger.feature_dim)
        else:
            self.decoder = CrfDecoder(width, types)
        if config.decoder:  # With transitions of zero, a CRF is a softmax for each word.
            for scores in self.decoder.transitions.parameters():
                scores.requires_grad_(False).zero_()

    def loss(self, batch: Batch) -> Tensor:
        """Return the negative log-likelihood of the gold tags, summed over the sentences.

        A fusion may add a second loss on the word expert alone, which keeps that able to tag.
        """
        if not self.fusion.word_loss:
            return self._loss(*self._fuse(batch))
        h_word = self.word_expert(batch)
        both = self._loss(*self._fuse(replace(batch, word_states=h_word)))
        return both + self.fusion.word_loss * self._loss(self.dropout(h_word), batch)

    def _loss(self, fused: Tensor, batch: Batch) -> Tensor:
        if self.feedforward.is_linear and isinstance(self.decoder, CrfDecoder):
            with _full_precision(fused):
                emissions = self.feedforward.folded_into(self.decoder.emit, fused.float())
                return self.decoder.loss_of(emissions, batch)
        states = self.feedforward(fused)
        with _full_precision(states):
            return self.decoder.loss(states.float(), batch)

    def decode(self, batch: Batch) -> Tensor:
        """Return the predicted tag ids, [B, L]."""
        states, batch = self._encode(batch)
        with _full_precision(states):
            return self.decoder.decode(states.float(), batch)

    def decode_with_confidence(self, batch: Batch) -> Tensor:
        """Return [B, L, 2]: each word's tag id, and its factor in its entity's probability."""
        states, batch = self._encode(batch)
        with _full_precision(states):
            tags = self.decoder.decode(states.float(), batch)
            factors = self.decoder.confidence(states.float(), batch, tags)
        return torch.stack([tags.double(), factors], dim=-1)

    def emissions(self, batch: Batch) -> Tensor:
        """Return the linear-chain CRF's emission scores, [B, L, T], for decoding outside torch."""
        assert isinstance(self.decoder, CrfDecoder)
        states, _ = self._encode(batch)
        with _full_precision(states):
            return self.decoder.emit(states.float())

    def decode_each(self, batch: Batch) -> Tensor:
        """Return tag ids, [B, L, G], for G match matrices. The word expert runs only once."""
        assert batch.matches is not None
        shared = replace(batch, word_states=self.word_expert(batch))
        return torch.stack([self.decode(replace(shared, matches=m)) for m in batch.matches], dim=-1)

    def _encode(self, batch: Batch) -> tuple[Tensor, Batch]:
        fused, batch = self._fuse(batch)
        return self.feedforward(fused), batch

    def _fuse(self, batch: Batch) -> tuple[Tensor, Batch]:
        if self.training:
            batch = self.masking(batch)
        if self.subtagger is not None and batch.span_features is None:
            batch = replace(batch, span_features=self.subtagger.span_features(batch))
        h_word = self.word_expert(batch) if batch.word_states is None else batch.word_states
        return self.fusion(self.dropout(h_word), batch), batch


def _word_expert(config: TrialConfig, shape: Shape, transformer: Any) -> WordExpert:
    if config.transformer:
        return TransformerExpert(config.transformer, transformer)
    assert config.bilstm and config.words
    offers = (expert_for(shape) for expert_for in offered("network", "expert_for"))
    return next(filter(None, offers), BiLstmExpert)(config.bilstm, config.words, shape)


def _full_precision(states: Tensor) -> torch.autocast:
    """Turn autocast off. The CRF's sums over tag sequences need more digits than bf16 has."""
    return torch.autocast(states.device.type, enabled=False)

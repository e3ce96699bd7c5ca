"""The sub-tagger of Liu et al. 2019: a phrase's gazetteer types, judged with no context."""

import torch
from torch import Tensor, nn

from gemnet.config.schema import SubTaggerSettings, WordSettings
from gemnet.inputs.shape import Shape
from gemnet.model.batch import Batch
from gemnet.model.embedder import WordEmbedder
from gemnet.model.hardware import run_lstm
from gemnet.model.semicrf import OFFSET_DIM, ROLES, roles


class SubTagger(nn.Module):
    """A BiLSTM that learns from the gazetteer which types a phrase has.

    It is trained first and then frozen. Its outputs are features for the semi-Markov CRF.
    """

    roles: Tensor

    def __init__(self, settings: SubTaggerSettings, words: WordSettings, shape: Shape) -> None:
        super().__init__()
        assert shape.phrase_lexicon is not None
        self.feature_dim = ROLES * len(shape.gazetteer_types)
        self.embedder = WordEmbedder(words, shape.phrase_lexicon)
        self.lstm = nn.LSTM(
            self.embedder.width,
            settings.hidden,
            settings.layers,
            batch_first=True,
            bidirectional=True,
        )
        self.offsets = nn.Embedding(shape.max_span, OFFSET_DIM)
        self.classify = nn.Sequential(
            nn.Linear(2 * settings.hidden + OFFSET_DIM, settings.hidden),
            nn.ReLU(),
            nn.Linear(settings.hidden, self.feature_dim),
        )
        self.register_buffer("roles", roles(shape.max_span), persistent=False)

    def phrase_logits(self, batch: Batch) -> Tensor:
        """Return logits, [B, gazetteer types], for a batch of phrases of equal length."""
        z = self._word_logits(self.embedder(batch.phrase_words))
        length = z.shape[1]
        role_of_word = self.roles[length - 1, :length]
        return torch.einsum("birk,ir->bk", z.unflatten(2, (ROLES, -1)), role_of_word).float()

    def span_features(self, batch: Batch) -> Tensor:
        """Return the features of every span of up to M words, [B, L, M, ROLES, features].

        Each span is read without context. The tanh of its words' logits is summed for each role.
        The result is in half precision, because training stores it for every span of its data.
        """
        words = self.embedder(batch.phrase_words)
        (size, length), max_span = batch.mask.shape, len(self.roles)
        features = words.new_zeros(size, length, max_span, ROLES, self.feature_dim).half()
        for m in range(min(max_span, length)):
            spans = words.unfold(1, m + 1, 1).transpose(2, 3).flatten(0, 1)  # [spans, m + 1, dim]
            z = self._word_logits(spans).tanh()
            by_role = torch.einsum("sif,ir->srf", z, self.roles[m, : m + 1])
            features[:, m:, m] = by_role.unflatten(0, (size, -1))
        return features

    def _word_logits(self, phrases: Tensor) -> Tensor:
        states = run_lstm(self.lstm, phrases)
        offsets = self.offsets.weight[: phrases.shape[1]].expand(len(phrases), -1, -1)
        return self.classify(torch.cat([states, offsets], dim=-1))  # [phrases, words, features]

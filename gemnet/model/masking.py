"""Hiding some of the gazetteer's matches from a training batch."""

from dataclasses import replace

import torch
from torch import Tensor

from gemnet.config.schema import TrialConfig
from gemnet.model.batch import Batch
from gemnet.model.dropout import drop_matches


class Masking:
    """Hides single matches (paper, footnote 5), and whole types."""

    def __init__(self, config: TrialConfig) -> None:
        self.match_rate = config.match_dropout
        self.type_rates: Tensor | None = None
        """For each type, the chance that a sentence is read as if the list lacked that type."""

    def __call__(self, batch: Batch) -> Batch:
        if (matches := batch.matches) is None:
            return batch
        if self.match_rate:
            batch = self.without_some_matches(batch)
        if self.type_rates is not None:
            draws = torch.rand(len(matches), 1, len(self.type_rates), device=matches.device)
            batch = self.with_only_types(batch, draws >= self.type_rates)
        return batch

    def without_some_matches(self, batch: Batch) -> Batch:
        assert batch.matches is not None
        return replace(batch, matches=drop_matches(batch.matches, self.match_rate))

    def with_only_types(self, batch: Batch, kept: Tensor) -> Batch:
        """Keep the matches of the types that `kept`, [B, 1, types], marks in each sentence."""
        assert batch.matches is not None
        typed = batch.matches[..., 1:] * kept.repeat_interleave(2, dim=-1)
        outside = (typed.sum(dim=-1, keepdim=True) == 0).to(typed.dtype)
        return replace(batch, matches=torch.cat([outside, typed], dim=-1))

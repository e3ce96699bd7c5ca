"""Hiding some of the gazetteer's matches from a training batch."""

from dataclasses import replace

import torch
from torch import Tensor

from gemnet.config.schema import TrialConfig
from gemnet.model.batch import Batch


def drop_matches(matches: Tensor, rate: float) -> Tensor:
    """Replace whole gazetteer matches with the tag O, at random (paper, footnote 5).

    Matches that overlap are kept or dropped together.
    """
    goes_on = matches[..., 2::2].sum(dim=-1) > 0  # [B, L]; the word has an I- tag
    group = ((~goes_on).cumsum(dim=1) - 1).clamp(min=0)
    is_dropped = torch.rand(group.shape, device=matches.device).gather(1, group) < rate
    outside = torch.arange(matches.shape[-1], device=matches.device) == 0
    return torch.where(is_dropped[..., None], outside.to(matches.dtype), matches)


class Masking:
    """A training step that hides random matches (paper, footnote 5) and whole gazetteer types."""

    def __init__(self, config: TrialConfig) -> None:
        self.match_rate = config.match_dropout
        self.type_rates: Tensor | None = None
        """The chance, for each type, that all its matches are hidden in a sentence."""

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
        """Hide each match with the probability `match_rate`."""
        assert batch.matches is not None
        return replace(batch, matches=drop_matches(batch.matches, self.match_rate))

    def with_only_types(self, batch: Batch, kept: Tensor) -> Batch:
        """Keep the matches of the types that `kept`, [B, 1, types], marks in each sentence."""
        assert batch.matches is not None
        typed = batch.matches[..., 1:] * kept.repeat_interleave(2, dim=-1)
        outside = (typed.sum(dim=-1, keepdim=True) == 0).to(typed.dtype)
        return replace(batch, matches=torch.cat([outside, typed], dim=-1))

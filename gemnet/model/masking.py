"""Taking the gazetteer's evidence out of a training batch, exact and partial alike."""

from dataclasses import replace

import torch

from gemnet.gazetteer.partial import COVERED, ROLES
from gemnet.model.batch import Batch
from gemnet.model.dropout import drop_matches


def without_some_matches(batch: Batch, rate: float) -> Batch:
    """Partial matches no longer say that a dropped match covers its words."""
    assert batch.matches is not None
    matches, partials = drop_matches(batch.matches, rate), batch.partials
    if partials is not None:
        partials = partials.clone()
        partials[..., COVERED :: len(ROLES)] *= (matches == batch.matches).all(-1, keepdim=True)
    return replace(batch, matches=matches, partials=partials)


def without_some_types(batch: Batch, rates: torch.Tensor) -> Batch:
    """Hide each type's matches from each sentence at that type's rate, as if the list lacked it.

    The model then learns to find a type's entities by their words and context too.
    """
    assert batch.matches is not None
    matches, partials = batch.matches, batch.partials
    kept = torch.rand(len(matches), 1, len(rates), device=matches.device) >= rates
    typed = matches[..., 1:] * kept.repeat_interleave(2, dim=-1)
    outside = (typed.sum(dim=-1, keepdim=True) == 0).to(matches.dtype)
    if partials is not None:
        partials = partials * kept.repeat_interleave(len(ROLES), dim=-1)
    return replace(batch, matches=torch.cat([outside, typed], dim=-1), partials=partials)


def black_out(batch: Batch, rate: float) -> Batch:
    """Some sentences as an empty gazetteer would leave them."""
    assert batch.matches is not None
    device, partials = batch.matches.device, batch.partials
    kept = torch.rand(len(batch.mask), 1, 1, device=device) >= rate
    outside = (torch.arange(batch.matches.shape[-1], device=device) == 0).to(batch.matches.dtype)
    matches = torch.where(kept, batch.matches, outside)
    return replace(batch, matches=matches, partials=None if partials is None else partials * kept)

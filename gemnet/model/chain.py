"""The likelihood of a linear-chain CRF, in few operations and with no look at a tensor's values."""

import torch
from torch import Tensor


def negative_log_likelihood(
    emissions: Tensor, tags: Tensor, mask: Tensor, start: Tensor, moves: Tensor, end: Tensor
) -> Tensor:
    """Summed over the sentences. `emissions` is [B, L, T], and `moves` is [from, to]."""
    last = mask.sum(dim=1, keepdim=True) - 1
    steps = moves.flatten().index_select(0, (tags[:, :-1] * len(moves) + tags[:, 1:]).flatten())
    gold = (
        start.index_select(0, tags[:, 0]).sum()
        + (emissions.gather(2, tags[..., None])[..., 0] * mask).sum()
        + (steps * mask[:, 1:].flatten()).sum()
        + end.index_select(0, tags.gather(1, last)[:, 0]).sum()
    )
    return (_log_partition(emissions, mask, last, start, moves, end).sum() - gold).float()


def _log_partition(
    emissions: Tensor, mask: Tensor, last: Tensor, start: Tensor, moves: Tensor, end: Tensor
) -> Tensor:
    """The forward algorithm on weights, not their logs, so that a step is one matrix product.

    Each step is rescaled, and float64 holds scores that differ by up to 700. The scales cancel
    whatever they are, so they need no gradient.
    """
    shifts = emissions.detach().amax(dim=2, keepdim=True)
    first, *rest = (emissions - shifts).double().exp().unbind(dim=1)
    move_weights = moves.double().exp()
    reached, scales = [first * start.double().exp()], [torch.ones_like(first[:, :1])]
    for word in rest:
        scales.append(reached[-1].detach().sum(dim=1, keepdim=True))
        reached.append(reached[-1] @ move_weights * (word / scales[-1]))
    final = torch.stack(reached, dim=1).take_along_dim(last[..., None], dim=1)[:, 0]
    taken_out = (torch.stack(scales, dim=1).log() + shifts)[..., 0] * mask
    return (final @ end.double().exp()).log() + taken_out.sum(dim=1)

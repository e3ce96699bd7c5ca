"""A linear-chain CRF's probabilities, in few operations and with no look at a tensor's values."""

import torch
from torch import Tensor

from gemnet.model import scan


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
    if scan.suits(emissions):
        return (scan.log_partition(emissions, mask, start, moves, end) - gold).float()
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


def entity_factors(
    emissions: Tensor, tags: Tensor, mask: Tensor, start: Tensor, moves: Tensor, end: Tensor
) -> Tensor:
    """For each word of an entity in the IOB2 `tags`, its factor in that entity's probability.

    That is P(its first tag), times P(each tag | the one before), times P(it does not go on).
    """
    weights = (emissions - emissions.amax(dim=2, keepdim=True)).double().exp()  # [B, L, T]
    move_weights, end_weights = moves.double().exp(), end.double().exp().expand(len(tags), -1)
    before = [_shares(weights[:, 0] * start.double().exp())]
    for word in weights.unbind(dim=1)[1:]:
        before.append(_shares(before[-1] @ move_weights * word))
    after = [end_weights]
    for at in range(tags.shape[1] - 1, 0, -1):
        onward = _shares(weights[:, at] * after[-1] @ move_weights.T)
        after.append(torch.where(mask[:, at, None], onward, end_weights))
    rest = torch.stack(after[::-1], dim=1)

    def of(chances: Tensor, tag: Tensor) -> Tensor:
        return chances.gather(2, tag[..., None])[..., 0]

    alone = of(_shares(torch.stack(before, dim=1) * rest), tags)
    following = _shares(move_weights[tags[:, :-1]] * (weights * rest)[:, 1:])  # [B, L - 1, T]
    inside = (tags[:, :-1] + 1) // 2 * 2
    goes_on = of(following, inside) * mask[:, 1:]
    onward = torch.where((tags[:, 1:] == inside) & mask[:, 1:], goes_on, 1 - goes_on)
    return torch.where(tags % 2 == 1, alone, 1) * torch.nn.functional.pad(onward, (0, 1), value=1)


def _shares(weights: Tensor) -> Tensor:
    return weights / weights.sum(dim=-1, keepdim=True)

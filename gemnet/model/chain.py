"""A linear-chain CRF's probabilities, in few operations and with no look at a tensor's values."""

from typing import Any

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
    return (_LogPartition.apply(emissions, last[:, 0], start, moves, end) - gold).float()


class _LogPartition(torch.autograd.Function):
    """The forward-backward algorithm on weights, not their logs: a step is one matrix product.

    Each step is rescaled, and float64 holds scores that differ by up to 700. The gradients are the
    expected counts, so autograd need not follow each word.
    """

    @staticmethod
    def forward(
        ctx: Any, emissions: Tensor, last: Tensor, start: Tensor, moves: Tensor, end: Tensor
    ) -> Tensor:
        """Summed over the sentences, each of which ends at its word `last`."""
        scores = emissions.transpose(0, 1).double().contiguous()  # [L, B, T]
        shifts = scores.amax(dim=2, keepdim=True)
        weights, move_weights = (scores - shifts).exp(), moves.double().exp()
        steps, scales = [weights[0] * start.double().exp()], [torch.ones_like(shifts[0])]
        for word in weights[1:].unbind():
            scales.append(steps[-1].sum(dim=1, keepdim=True))
            steps.append(torch.mm(steps[-1], move_weights).mul_(word.div_(scales[-1])))
        reached = torch.stack(steps)
        place = torch.arange(len(scores), device=last.device)[:, None, None]
        endings = (place == last[:, None]) * end.double().exp()
        totals = (reached * endings).sum(dim=(0, 2))[:, None]
        ctx.save_for_backward(weights, move_weights, reached, endings / totals)
        taken_out = (torch.stack(scales).log() + shifts) * (place <= last[:, None])
        return totals.log().sum() + taken_out.sum()

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor | None, ...]:
        weights, move_weights, reached, endings = ctx.saved_tensors
        rest = endings * gradient
        at_end, moves_back = (rest * reached).sum(dim=(0, 1)), move_weights.T
        rests, words = rest.unbind(), weights.unbind()
        for at in range(len(words) - 1, 0, -1):
            rests[at - 1].addmm_(rests[at] * words[at], moves_back)
        tags = reached * rest
        moves = reached[:-1].flatten(0, 1).T @ (rest * weights)[1:].flatten(0, 1) * move_weights
        return tags.transpose(0, 1), None, tags[0].sum(dim=0), moves, at_end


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

"""A linear-chain CRF in a number of operations that grows with the logarithm of the length.

Each word is a [from, to] matrix, and their product is associative. That is T times the work of a
pass from left to right, so it pays on a GPU, where a step costs its launches and not its sums.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

MAX_TAGS = 33
MAX_VALUES = 2**27
"""Of the largest tensor in decoding, which has T * T * T for each word."""


def suits(emissions: Tensor, *, decoding: bool = False) -> bool:
    tags = emissions.shape[2]
    fits = not decoding or emissions.numel() * tags**2 <= MAX_VALUES
    return not emissions.is_cpu and tags <= MAX_TAGS and fits


def log_partition(
    emissions: Tensor, mask: Tensor, start: Tensor, moves: Tensor, end: Tensor
) -> Tensor:
    """Summed over the sentences. Neighbours are multiplied in pairs, until one matrix is left.

    Each product is rescaled. The scales cancel whatever they are, so they need no gradient.
    """
    size, length, tags = emissions.shape
    scores = _matrices(emissions, mask, start, moves, 1 << (length - 1).bit_length())
    shifts = scores.detach().amax(dim=(2, 3), keepdim=True)
    weights, scales = (scores - shifts).double().exp().view(-1, tags, tags), []
    while len(weights) > size:
        weights = torch.bmm(*weights.view(-1, 2, tags, tags).unbind(dim=1))
        scales.append(weights.detach().amax(dim=(1, 2), keepdim=True))
        weights = weights / scales[-1]
    total = (weights[:, 0] @ end.double().exp()).log().sum() + shifts.sum(dtype=torch.double)
    return total + torch.cat(scales).log().sum() if scales else total


def viterbi(emissions: Tensor, mask: Tensor, start: Tensor, moves: Tensor, end: Tensor) -> Tensor:
    """The best tags, [B, L]. After each round, a word's matrix reaches back twice as far."""
    _, length, tags = emissions.shape
    words = reached = _matrices(emissions, mask, start, moves, length)
    steps = [2**power for power in range((length - 1).bit_length())]
    for step in steps:
        joined = (reached[:, :-step, :, :, None] + reached[:, step:, None]).amax(dim=3)
        reached = torch.cat([reached[:, :step], joined], dim=1)
    best = reached[:, :, 0]  # [B, L, T]
    last = (best[:, -1:] + end).argmax(dim=2, keepdim=True).expand(-1, -1, tags)
    # A word's tag, given that of the next. They are composed until all hang on the last word's.
    given = torch.cat([(best[:, :-1, :, None] + words[:, 1:]).argmax(dim=2), last], dim=1)
    for step in steps:
        given = torch.cat([given[:, :-step].gather(2, given[:, step:]), given[:, -step:]], dim=1)
    return given[..., 0]


def _matrices(emissions: Tensor, mask: Tensor, start: Tensor, moves: Tensor, length: int) -> Tensor:
    """[B, length, from, to]. The first word's rows are alike, and padding keeps its tag."""
    tags, more = len(moves), length - mask.shape[1]
    is_first = torch.arange(length, device=mask.device)[:, None, None] == 0
    scores = torch.where(is_first, start, moves) + pad(emissions, (0, 0, 0, more))[:, :, None]
    keeps = torch.eye(tags, dtype=scores.dtype, device=mask.device).log()
    return torch.where(pad(mask, (0, more))[..., None, None], scores, keeps)

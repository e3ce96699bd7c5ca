"""A linear-chain CRF as a parallel scan, whose steps grow with the logarithm of the length.

Each word is a [from, to] matrix, and the product of these is associative. The scan does T times the
arithmetic of a left-to-right pass. It is faster on a GPU, where launching kernels costs more than
the arithmetic.
"""

import torch
from torch import Tensor
from torch.nn.functional import pad

MAX_TAGS = 33
MAX_VALUES = 2**27
"""The most elements in decoding's largest tensor, which has T * T * T for each word."""


def is_faster(emissions: Tensor, *, decoding: bool = False) -> bool:
    """Return whether to use the scan: on a GPU, with few enough tags, and if it fits in memory."""
    tags = emissions.shape[2]
    fits = not decoding or emissions.numel() * tags**2 <= MAX_VALUES
    return not emissions.is_cpu and tags <= MAX_TAGS and fits


def log_partition(
    emissions: Tensor, mask: Tensor, start: Tensor, moves: Tensor, end: Tensor
) -> Tensor:
    """Return the log partition function, summed over the sentences.

    Neighbouring matrices are multiplied in pairs until one is left, and each product is rescaled.
    The scales cancel whatever their values, so they need no gradient.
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
    """Return the best tags, [B, L]. Each round doubles the number of words that a matrix covers."""
    _, length, tags = emissions.shape
    words = reached = _matrices(emissions, mask, start, moves, length)
    steps = [2**power for power in range((length - 1).bit_length())]
    for step in steps:
        joined = (reached[:, :-step, :, :, None] + reached[:, step:, None]).amax(dim=3)
        reached = torch.cat([reached[:, :step], joined], dim=1)
    best = reached[:, :, 0]  # [B, L, T]
    last = (best[:, -1:] + end).argmax(dim=2, keepdim=True).expand(-1, -1, tags)
    # Back-pointers give a word's tag from the next word's. Compose them until all reach the last.
    given = torch.cat([(best[:, :-1, :, None] + words[:, 1:]).argmax(dim=2), last], dim=1)
    for step in steps:
        given = torch.cat([given[:, :-step].gather(2, given[:, step:]), given[:, -step:]], dim=1)
    return given[..., 0]


def _matrices(emissions: Tensor, mask: Tensor, start: Tensor, moves: Tensor, length: int) -> Tensor:
    """Return each word's matrix of scores, [B, length, from, to].

    The first word's rows are all equal. A padding position's matrix leaves the tag unchanged.
    """
    tags, more = len(moves), length - mask.shape[1]
    is_first = torch.arange(length, device=mask.device)[:, None, None] == 0
    scores = torch.where(is_first, start, moves) + pad(emissions, (0, 0, 0, more))[:, :, None]
    keeps = torch.eye(tags, dtype=scores.dtype, device=mask.device).log()
    return torch.where(pad(mask, (0, more))[..., None, None], scores, keeps)

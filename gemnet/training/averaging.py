"""A running average of the weights, which is what `epochs: auto` scores and keeps.

At a constant learning rate the weights jitter around a good point. Their average lies near that
point after any epoch, as if the rate had been decayed to end there. So a training does not need to
know its length in advance.

Between epochs the network holds the average, and the optimiser's state holds the raw weights from
which training continues. A checkpoint therefore stores both with no special code.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.optim import Optimizer

RECENCY = 3
"""The bias to recent weights: those after update t count about as t to this power."""

_SPARE = "spare"


@contextmanager
def averaging(optimiser: Optimizer, updates: int) -> Iterator[None]:
    """Average the weights over the training done inside this block.

    `updates` is the number of updates already averaged. On exit, the network holds the average.
    """
    weights = [weight for group in optimiser.param_groups for weight in group["params"]]

    @torch.no_grad()
    def update_average(*_: object) -> None:
        nonlocal updates
        updates += 1
        trained = [weight for weight in weights if weight.grad is not None]
        for weight in trained:
            if _SPARE not in optimiser.state[weight]:
                optimiser.state[weight][_SPARE] = weight.detach().clone()
        averages = [optimiser.state[weight][_SPARE] for weight in trained]
        torch._foreach_lerp_(averages, trained, (RECENCY + 1) / (updates + RECENCY))

    _swap(optimiser, weights)
    with optimiser.register_step_post_hook(update_average):
        yield
    _swap(optimiser, weights)


@torch.no_grad()
def _swap(optimiser: Optimizer, weights: list[Tensor]) -> None:
    """Exchange the network's weights with the copies in the optimiser's state."""
    for weight in weights:
        if (spare := optimiser.state.get(weight, {}).get(_SPARE)) is not None:
            held = weight.clone()
            weight.copy_(spare)
            spare.copy_(held)

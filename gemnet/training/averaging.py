"""A running average of the weights, which is what `epochs: auto` scores and keeps.

At a constant learning rate the weights jitter around a good point. Their average lies near that
point after any epoch, as if the rate had been decayed to end there. So a training need not know
its length in advance.

Between epochs the network holds the average, and the optimiser's state holds the weights that
training goes on from. A checkpoint stores both without knowing of this.
"""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor
from torch.optim import Optimizer

RECENCY = 3
"""The weights after update t count in proportion to about t to this power."""

_SPARE = "spare"


@contextmanager
def averaging(optimiser: Optimizer, updates: int) -> Iterator[None]:
    """Train inside this block, after so many earlier `updates`. It leaves the average in place."""
    weights = [weight for group in optimiser.param_groups for weight in group["params"]]

    @torch.no_grad()
    def take_in(*_: object) -> None:
        nonlocal updates
        updates += 1
        trained = [weight for weight in weights if weight.grad is not None]
        for weight in trained:
            if _SPARE not in optimiser.state[weight]:
                optimiser.state[weight][_SPARE] = weight.detach().clone()
        averages = [optimiser.state[weight][_SPARE] for weight in trained]
        torch._foreach_lerp_(averages, trained, (RECENCY + 1) / (updates + RECENCY))

    _swap(optimiser, weights)
    with optimiser.register_step_post_hook(take_in):
        yield
    _swap(optimiser, weights)


@torch.no_grad()
def _swap(optimiser: Optimizer, weights: list[Tensor]) -> None:
    for weight in weights:
        if (spare := optimiser.state.get(weight, {}).get(_SPARE)) is not None:
            held = weight.clone()
            weight.copy_(spare)
            spare.copy_(held)

"""One update of the weights. Nothing here makes a GPU wait, and it needs only torch."""

import torch
from torch import Tensor
from torch.optim import Optimizer


def update(loss: Tensor, optimiser: Optimizer, max_norm: float) -> None:
    """`optimiser` is a fused one. The gradient's norm, over all tensors, is cut to `max_norm`."""
    loss.backward()
    tensors = (tensor for group in optimiser.param_groups for tensor in group["params"])
    norm = torch.nn.utils.get_total_norm([t.grad for t in tensors if t.grad is not None])
    # The fused kernel divides by this as it reads the gradients, which saves a pass over them.
    optimiser.grad_scale = (norm / max_norm).clamp(min=1)  # type: ignore[attr-defined]
    optimiser.step()
    optimiser.zero_grad()

"""One update of the weights, which never makes the host wait for a GPU.

It is apart from `optimisers.py` so that benchmarks can import it where only torch is installed.
"""

import torch
from torch import Tensor
from torch.optim import Optimizer


def update(loss: Tensor, optimiser: Optimizer, max_norm: float) -> None:
    """Backpropagate, clip the gradient's total norm to `max_norm`, and step a fused optimiser."""
    loss.backward()
    tensors = (tensor for group in optimiser.param_groups for tensor in group["params"])
    norm = torch.nn.utils.get_total_norm([t.grad for t in tensors if t.grad is not None])
    # The fused kernel divides by this as it reads the gradients, which saves a pass over them.
    optimiser.grad_scale = (norm / max_norm).clamp(min=1)  # type: ignore[attr-defined]
    optimiser.step()
    optimiser.zero_grad()

"""Small layers that several parts of the network share."""

import torch
from torch import Tensor, nn

from gemnet.config.schema import FeedForwardSettings
from gemnet.model.hardware import run_lstm

ACTIVATIONS: dict[str, type[nn.Module]] = {"linear": nn.Identity, "tanh": nn.Tanh, "relu": nn.ReLU}


class BiLstm(nn.Module):
    """A bidirectional LSTM whose outputs do not depend on padding.

    The backward direction reads each sentence reversed in place, so padding stays on the right.
    That keeps the fused kernels, which a packed sequence loses on a CPU.
    """

    def __init__(self, input_dim: int, hidden: int) -> None:
        super().__init__()
        self.rightward = nn.LSTM(input_dim, hidden, batch_first=True)
        self.leftward = nn.LSTM(input_dim, hidden, batch_first=True)

    def forward(self, inputs: Tensor, mask: Tensor) -> Tensor:
        size, length = mask.shape
        position = torch.arange(length, device=mask.device)
        mirror = torch.where(mask, mask.sum(1, keepdim=True) - 1 - position, position)
        mirror = (mirror + length * torch.arange(size, device=mask.device)[:, None]).flatten()

        def reverse(states: Tensor) -> Tensor:
            return states.flatten(0, 1).index_select(0, mirror).view(size, length, -1)

        rightward = run_lstm(self.rightward, inputs)
        leftward = run_lstm(self.leftward, reverse(inputs))
        return torch.cat([rightward, reverse(leftward)], dim=-1)  # [B, L, 2 * hidden]


class FeedForward(nn.Sequential):
    """The dense layers between the fusion and the decoder. With zero layers it is the identity."""

    def __init__(self, input_dim: int, settings: FeedForwardSettings) -> None:
        super().__init__()
        self.width, self.is_linear = input_dim, settings.activation == "linear"
        for _ in range(settings.layers):
            self.append(nn.Linear(self.width, settings.dim))
            self.append(ACTIVATIONS[settings.activation]())
            self.width = settings.dim

    def folded_into(self, last: nn.Linear, inputs: Tensor) -> Tensor:
        """Compute `last(self(inputs))` faster, by multiplying the weight matrices together first.

        This is valid only if `is_linear`. Each word then needs one narrow matrix product.
        """
        weight: Tensor = last.weight
        bias: Tensor = last.bias
        for layer in reversed([layer for layer in self if isinstance(layer, nn.Linear)]):
            weight, bias = weight @ layer.weight, bias + weight @ layer.bias
        return nn.functional.linear(inputs, weight, bias)

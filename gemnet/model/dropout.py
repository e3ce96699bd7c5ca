"""A dropout that is faster than torch's on a CPU, because it draws fewer random numbers."""

import numpy as np
import torch
from torch import Tensor, nn

LEVELS = 2**16


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    """Apply dropout, with the rate rounded to a multiple of 1 / LEVELS.

    torch draws one random number for each value. Here, one draw of 64 bits decides four values.
    `torch.manual_seed` still determines the result.
    """
    if not training or not rate:
        return values
    if values.device.type != "cpu" or torch.compiler.is_compiling():
        return nn.functional.dropout(values, rate)
    size, dropped = values.numel(), min(round(rate * LEVELS), LEVELS - 1)
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(-(-size // 4))
    # View the booleans as bytes, since torch converts booleans one at a time.
    kept = (bits.view(np.uint16)[:size] >= dropped).view(np.uint8)
    factors = torch.from_numpy(kept).view(values.shape).to(values.dtype)
    return values * factors.mul_(LEVELS / (LEVELS - dropped))


class Dropout(nn.Dropout):
    """A replacement for `nn.Dropout` that calls the faster `dropout`."""

    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, self.p, self.training)

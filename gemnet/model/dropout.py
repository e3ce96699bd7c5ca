"""Dropout whose random numbers are cheap on a CPU."""

import numpy as np
import torch
from torch import Tensor, nn

LEVELS = 2**16


def dropout(values: Tensor, rate: float, training: bool) -> Tensor:
    """As torch's, with the rate rounded to a multiple of 1 / LEVELS, and under the same seed.

    torch draws a number for each value. Here, one draw of 64 bits decides four.
    """
    if not training or not rate:
        return values
    if values.device.type != "cpu" or torch.compiler.is_compiling():
        return nn.functional.dropout(values, rate)
    size, dropped = values.numel(), min(round(rate * LEVELS), LEVELS - 1)
    bits = np.random.SFC64(int(torch.randint(2**62, ()))).random_raw(-(-size // 4))
    # As bytes, since torch converts booleans one at a time.
    kept = (bits.view(np.uint16)[:size] >= dropped).view(np.uint8)
    factors = torch.from_numpy(kept).view(values.shape).to(values.dtype)
    return values * factors.mul_(LEVELS / (LEVELS - dropped))


class Dropout(nn.Dropout):
    """torch's module, on the cheaper `dropout`."""

    def forward(self, values: Tensor) -> Tensor:
        return dropout(values, self.p, self.training)


def drop_matches(matches: Tensor, rate: float) -> Tensor:
    """Turn whole matches into O (paper, footnote 5). Those that overlap stay or go together."""
    goes_on = matches[..., 2::2].sum(dim=-1) > 0  # [B, L]; the word has an I- tag
    group = ((~goes_on).cumsum(dim=1) - 1).clamp(min=0)
    is_dropped = torch.rand(group.shape, device=matches.device).gather(1, group) < rate
    outside = torch.arange(matches.shape[-1], device=matches.device) == 0
    return torch.where(is_dropped[..., None], outside.to(matches.dtype), matches)

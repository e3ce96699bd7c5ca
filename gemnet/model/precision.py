"""Where bf16 can be used."""

from contextlib import nullcontext
from functools import cache

import torch
from torch import Tensor, nn


@cache
def cpu_has_bf16() -> bool:
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def run_lstm(lstm: nn.LSTM, inputs: Tensor) -> Tensor:
    """Its states. It follows autocast only on a CPU that has bf16 instructions.

    Other CPUs may have no such kernel. CUDA's autocast may choose fp16 for an LSTM, whose
    gradients underflow without loss scaling.
    """
    on_cpu = nullcontext() if cpu_has_bf16() else torch.autocast("cpu", enabled=False)
    with on_cpu, torch.autocast("cuda", enabled=False):
        states, _ = lstm(inputs.float())
    return states

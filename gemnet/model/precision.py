"""Where bf16 can be used."""

from contextlib import nullcontext
from functools import cache

import torch
from torch import Tensor, nn


@cache
def cpu_has_bf16() -> bool:
    features = torch.cpu.get_capabilities()
    return bool(features.get("avx512_bf16") or features.get("amx_bf16"))


def keep_norms_in_fp32(model: nn.Module) -> None:
    """Give each of the model's layer norms its input in fp32.

    With a bf16 input, a CPU also sums the gradients of the norm's weights in bf16. The error grows
    with the batch, and reaches tens of percent at a few thousand pieces.
    """
    for module in model.modules():
        if isinstance(module, nn.LayerNorm):
            module.register_forward_pre_hook(_widen_input)


def _widen_input(_: nn.Module, inputs: tuple[Tensor, ...]) -> Tensor:
    return inputs[0].float()


def run_lstm(lstm: nn.LSTM, inputs: Tensor) -> Tensor:
    """Its states. It follows autocast only on a CPU that has bf16 instructions.

    Other CPUs may have no such kernel. CUDA's autocast may choose fp16 for an LSTM, whose
    gradients underflow without loss scaling.
    """
    on_cpu = nullcontext() if cpu_has_bf16() else torch.autocast("cpu", enabled=False)
    with on_cpu, torch.autocast("cuda", enabled=False):
        states, _ = lstm(inputs.float())
    return states

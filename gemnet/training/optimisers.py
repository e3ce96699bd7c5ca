"""Adam, AdamW, BERT_Adam and SGD, all on torch's fused kernel, and their schedules."""

from collections.abc import Iterable, Sequence
from typing import Any

import torch
from torch import nn
from torch.optim import SGD, Adam, AdamW, Optimizer

from gemnet.config.fields import AUTO
from gemnet.config.schema import StageSettings

PLATEAU_EPOCHS = 5


class BertAdam(AdamW):
    """AdamW with no bias correction, epsilon 1e-6, and each tensor's gradient clipped to norm 1."""

    def __init__(self, groups: list[dict[str, Any]]) -> None:
        super().__init__(groups, eps=1e-6, fused=True)
        self._tensors = [tensor for group in self.param_groups for tensor in group["params"]]
        for tensor in self._tensors:
            # A huge step count makes both bias corrections, 1 - beta ** step, exactly 1.
            self.state[tensor] = {
                "step": torch.tensor(1e6, device=tensor.device),
                "exp_avg": torch.zeros_like(tensor),
                "exp_avg_sq": torch.zeros_like(tensor),
            }
        self.register_step_pre_hook(lambda *_: self._clip_each())

    def _clip_each(self) -> None:
        gradients = [tensor.grad for tensor in self._tensors if tensor.grad is not None]
        norms = torch.stack(torch._foreach_norm(gradients))
        scale = getattr(self, "grad_scale", 1)  # The step will divide by it: see `update`.
        torch._foreach_div_(gradients, (norms / scale).clamp(min=1).unbind())


def make_optimiser(
    rates: Iterable[tuple[Iterable[nn.Parameter], float]], stage: StageSettings
) -> Optimizer:
    """Build the stage's optimiser from pairs of parameters and their peak learning rate.

    Weight decay is decoupled, and is not applied to biases and norms. `adam` and `sgd` have none.
    """
    decay = 0.0 if stage.optimizer in ("adam", "sgd") else stage.weight_decay
    groups = []
    for parameters, rate in rates:
        trained = [parameter for parameter in parameters if parameter.requires_grad]
        matrices, others = [p for p in trained if p.ndim > 1], [p for p in trained if p.ndim <= 1]
        groups.append({"params": matrices, "peak_lr": rate, "weight_decay": decay})
        groups.append({"params": others, "peak_lr": rate, "weight_decay": 0.0})
    if stage.optimizer == "bert_adam":
        return BertAdam(groups)
    return {"adam": Adam, "adamw": AdamW, "sgd": SGD}[stage.optimizer](groups, fused=True)


def set_rates(
    optimiser: Optimizer,
    stage: StageSettings,
    update: int,
    updates: int,
    scores: Sequence[float] = (),
) -> None:
    """Set the learning rates for the stage's update number `update`, counted from 0.

    `updates` is the planned total, and `scores` are the dev scores of the stage's epochs so far.
    With `epochs: auto` there is no last update to decay to, so the rate is held after the warm-up.
    """
    warmup = round(stage.warmup * updates)
    if stage.schedule != "linear" and stage.optimizer != "bert_adam":
        factor = 0.5 ** _plateaus(scores) if stage.schedule == "plateau" else 1.0
    elif update < warmup:
        factor = (update + 1) / warmup
    elif stage.epochs == AUTO:
        factor = 1.0
    else:
        factor = (updates - update) / (updates - warmup)
    for group in optimiser.param_groups:
        group["lr"] = factor * group["peak_lr"]


def _plateaus(scores: Sequence[float]) -> int:
    """Count the times that more than PLATEAU_EPOCHS epochs in a row set no new best score."""
    best, stale, count = -1.0, 0, 0
    for score in scores:
        best, stale = (score, 0) if score > best else (best, stale + 1)
        if stale > PLATEAU_EPOCHS:
            stale, count = 0, count + 1
    return count

import pytest
import torch

from gemnet.config.layers import load_settings
from gemnet.training.optimisers import make_optimiser, set_rates


def stage(*options):
    return (
        load_settings("quick", None, ["train.epochs=1", *options]).resolve("bilstm", "none").train
    )


def test_bert_adam_follows_its_formula():
    rates = ["train.schedule=linear", "train.warmup=0"]
    settings = stage("train.optimizer=bert_adam", "train.weight_decay=0.01", *rates)
    torch.manual_seed(0)
    weight = torch.nn.Parameter(torch.randn(3, 3))
    expected, m, v = weight.detach().clone(), 0, 0
    optimiser = make_optimiser([([weight], 0.1)], settings)
    for update, scale in enumerate([3, 0.01, 1, 0.1]):
        weight.grad = scale * torch.randn(3, 3)
        clipped = weight.grad / max(1, weight.grad.norm())
        m, v = 0.9 * m + 0.1 * clipped, 0.999 * v + 0.001 * clipped**2
        expected -= 0.1 * (1 - update / 4) * (m / (v.sqrt() + 1e-6) + 0.01 * expected)
        set_rates(optimiser, settings, update, 4)
        optimiser.step()
        torch.testing.assert_close(weight.detach(), expected)


@pytest.mark.parametrize(
    ("schedule", "expected"),
    [("linear", [0.5, 1, 1, 0.75, 0.5, 0.25]), ("constant", [1] * 6)],
)
def test_schedules(schedule, expected):
    settings = stage(f"train.schedule={schedule}", "train.warmup=0.34")
    optimiser = make_optimiser([([torch.nn.Parameter(torch.ones(2, 2))], 1.0)], settings)
    rates = []
    for update in range(6):
        set_rates(optimiser, settings, update, 6)
        rates.append(optimiser.param_groups[0]["lr"])
    assert rates == expected

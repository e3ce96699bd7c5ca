"""The GPU's forms of the CRF, run on the CPU, against pytorch-crf and the plain pass."""

import threading

import pytest
import torch

from benchmarks import launches
from gemnet.model import scan
from gemnet.model.batch import Batch, map_with_prefetch
from gemnet.model.crf import CrfDecoder


def random_batch(length, spread, dtype):
    torch.manual_seed(length)
    decoder = CrfDecoder(7, 3).to(dtype)
    for parameter in decoder.parameters():
        torch.nn.init.normal_(parameter, std=spread**0.5)
    states = (spread**0.5 * torch.randn(9, length, 7, dtype=dtype)).requires_grad_()
    mask = torch.arange(length) <= torch.randint(length, (9, 1))
    mask[0] = True
    return decoder, states, Batch(mask, torch.randint(7, (9, length)))


@pytest.mark.parametrize(("length", "spread"), [(1, 1), (2, 1), (8, 1), (9, 30), (300, 5)])
def test_the_likelihood_and_its_gradients_are_pytorch_crfs(monkeypatch, length, spread):
    monkeypatch.setattr(scan, "is_faster", lambda *_, **__: True)
    decoder, states, batch = random_batch(length, spread, torch.double)
    ours = decoder.loss(states, batch)
    theirs = -decoder.transitions(decoder.emit(states), batch.tags, batch.mask)
    torch.testing.assert_close(ours, theirs.float())
    wanted = [states, *decoder.parameters()]
    torch.testing.assert_close(
        *(torch.autograd.grad(loss, wanted, materialize_grads=True) for loss in (ours, theirs))
    )


@pytest.mark.parametrize("length", [1, 2, 3, 8, 9, 61])
def test_decoding_gives_the_same_path(monkeypatch, length):
    decoder, states, batch = random_batch(length, 2, torch.float)
    expected = decoder.decode(states, batch)
    monkeypatch.setattr(scan, "is_faster", lambda *_, **__: True)
    assert torch.equal(decoder.decode(states, batch)[batch.mask], expected[batch.mask])


def test_it_is_chosen_by_device_and_size_and_takes_few_operations():
    def on(device, *shape):
        return torch.empty(shape, device=device)

    assert scan.is_faster(on("meta", 32, 60, 13)) and not scan.is_faster(on("cpu", 32, 60, 13))
    assert not scan.is_faster(on("meta", 32, 60, 67))
    assert not scan.is_faster(on("meta", 512, 32, 33), decoding=True)
    assert all(launched < 150 for _, launched in launches.crf(60).values())


def test_the_next_batch_is_built_while_this_one_is_used():
    second = threading.Event()

    def build(item):
        if item == 1:
            second.set()
        return -item

    built = map_with_prefetch(build, range(4))
    assert next(built) == 0 and second.wait(60)
    assert list(built) == [-1, -2, -3]

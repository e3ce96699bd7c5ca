from collections import Counter
from itertools import product

import numpy as np
import pytest
import torch

from gemnet.extensions.ace.controller import Controller
from gemnet.extensions.ace.settings import AceSettings


def controller(candidates, search="controller"):
    values = {"episodes": 1, "metric": "ner_f1", "rate": 0.1, "momentum": 0.9, "discount": 0.5}
    return Controller(candidates, AceSettings(search=search, **values))


def bits(text):
    return tuple(digit == "1" for digit in text)


def test_the_worked_example():
    own = controller(3)
    assert own.draw(np.random.default_rng(0)) == bits("111")
    own.learn(bits("111"), 80)
    assert own.logits.tolist() == [0, 0, 0]
    assert own.reward(bits("101"), 82).tolist() == [0, 2, 0]
    own.learn(bits("101"), 82)
    assert own.logits == pytest.approx([0, -0.1, 0])
    assert own.reward(bits("001"), 79).tolist() == [-3.5, -0.5, 0]
    own.learn(bits("001"), 79)
    assert own.logits == pytest.approx([0.175, -0.166249, 0], abs=1e-6)


def test_its_steps_are_those_of_autograd_and_torchs_sgd():
    own, rng, best = controller(4), np.random.default_rng(0), {}
    logits = torch.zeros(4, dtype=torch.float64, requires_grad=True)
    optimiser = torch.optim.SGD([logits], lr=0.1, momentum=0.9)
    for _ in range(30):  # More than there are masks, so some come again.
        mask, score = own.draw(rng), rng.uniform(79, 81)
        a, reward = torch.tensor(mask).double(), torch.zeros(4)
        for earlier, its_score in best.items():
            differs = (a - torch.tensor(earlier).double()).abs()
            reward = reward + (score - its_score) * 0.5 ** (differs.sum() - 1) * differs
        optimiser.zero_grad()
        (-reward * torch.distributions.Bernoulli(logits=logits).log_prob(a)).sum().backward()
        optimiser.step()
        best[mask] = max(score, best.get(mask, 0))
        own.learn(mask, score)
        assert own.logits == pytest.approx(logits.tolist())
        assert own.probabilities == pytest.approx(logits.sigmoid().tolist())


def test_masks_are_independent_bits_but_never_empty_or_the_last():
    own, rng, draws = controller(3), np.random.default_rng(0), 5_000
    own.learn(bits("110"), 80)
    own.logits = np.array([1.0, 0.0, -1.5])
    chances = {
        mask: np.where(mask, own.probabilities, 1 - own.probabilities).prod()
        for mask in product([False, True], repeat=3)
        if mask not in (bits("000"), bits("110"))
    }
    counts = Counter(own.draw(rng) for _ in range(draws))
    expected = {mask: chance / sum(chances.values()) for mask, chance in chances.items()}
    assert {mask: n / draws for mask, n in counts.items()} == pytest.approx(expected, abs=0.02)

    own.logits = np.array([900.0, 800.0, -900.0])
    assert own.draw(rng) == bits("100")


def test_the_controls_learn_nothing():
    masks = {}
    for search in ("all", "random"):
        own, rng, masks[search] = controller(3, search), np.random.default_rng(0), set()
        for _ in range(60):
            masks[search].add(mask := own.draw(rng))
            own.learn(mask, 10 * mask[0])
        assert own.probabilities.tolist() == [0.5] * 3
    assert masks["all"] == {bits("111")} and len(masks["random"]) == 7

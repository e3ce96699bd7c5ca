"""The rule of `--seeds auto`, on simulated arms whose true order is known."""

import numpy as np
import pytest
from scipy import stats

from benchmarks.racing import drawn, race, wrong_verdicts
from gemnet.evaluation.racing import FEWEST_SEEDS, FIRST_SEEDS, SEED_CAP, next_round, standing_of
from gemnet.evaluation.significance import paired_spread


def exact(*scores):
    """An arm with these F1s, and no chance in its sentences."""
    return np.array([[[round(10 * f1), 1_000, 1_000]] * 20 for f1 in scores])


def test_arms_as_good_as_none_are_called_better_at_most_once_in_twenty():
    rng, edges = np.random.default_rng(0), {"none": 0, "a": 0}
    wrong = [wrong_verdicts(*drawn(rng, edges, 0.2, 0))[0] for _ in range(120)]
    assert 0 < np.mean(wrong) <= 0.05


def test_a_clear_winner_is_settled_early_and_a_far_loser_gets_two_seeds():
    dev, _ = drawn(np.random.default_rng(0), {"none": 0, "good": 1.5, "poor": 0.2}, 0.02, 0)
    seeds, verdict = race(dev)
    assert (verdict, seeds["poor"]) == ("settled", FIRST_SEEDS)
    assert FEWEST_SEEDS <= seeds["good"] == seeds["none"] <= 5


def test_a_gain_within_the_sentences_own_chance_asks_for_sentences_not_seeds():
    rng = np.random.default_rng(0)
    right = rng.integers(5, 15, 50)
    sides = right, rng.permutation(right)
    none, arm = (np.array([np.stack([r, [20] * 50, [20] * 50], -1)] * 3) for r in sides)
    standing = standing_of(none, {"arm": arm}, 1)
    assert (standing.verdict, next_round(standing, {"none": 3, "arm": 3}, ["none"])) == (
        "needs sentences",
        {},
    )


def test_a_close_rival_goes_on_up_to_the_cap_and_a_kept_arm_always_does():
    arms = {"a": exact(80, 82, 81), "b": exact(81.5, 80, 81), "far": exact(60, 61, 62)}
    standing = standing_of(exact(70, 71, 72), arms, 3)
    seeds = dict.fromkeys(["none", *arms], 3)
    assert next_round(standing, seeds, ["none"]) == {"none": 4, "a": 4, "b": 4}
    assert next_round(standing, seeds, ["none", "far"])["far"] == 4
    assert next_round(standing, dict.fromkeys(seeds, SEED_CAP), ["none"]) == {}


def test_the_seeds_that_would_settle_a_gain_are_those_of_the_paired_t_test():
    gains = [0.5, 2.5, 1.5]
    spread = paired_spread(exact(*(70 + gain for gain in gains)), exact(70, 70, 70))
    needed = next(n for n in range(3, 99) if stats.t.ppf(0.975, n - 1) / n**0.5 < 1.5)
    assert spread.of_one_seed == pytest.approx(1)
    assert spread.seeds_to_settle(1) == needed > 3
    assert paired_spread(exact(69, 71, 70.1), exact(70, 70, 70)).seeds_to_settle(1) is None


def test_a_kept_arm_that_was_interrupted_catches_up_although_the_answer_is_settled():
    standing = standing_of(exact(70, 71, 72), {"a": exact(90, 91, 92), "log": exact(60, 61)}, 2)
    assert not standing.is_open
    assert next_round(standing, {"none": 3, "a": 3, "log": 2}, ["none", "log"]) == {"log": 3}
    assert next_round(standing, {"none": 3, "a": 3, "log": 2}, ["none"]) == {}

"""The rule of `--seeds auto`, on simulated arms whose true order is known."""

import numpy as np
import pytest

from benchmarks.intervals import World, drawn, race, sweep
from gemnet.evaluation.racing import FEWEST_SEEDS, FIRST_SEEDS, SEED_CAP, next_round, standing_of


def exact(*scores):
    """An arm with these F1s, and no chance in its sentences."""
    return np.array([[[round(10 * f1), 1_000, 1_000]] * 20 for f1 in scores])


def after(none, arms, controls=None, kept=()):
    """The standing of these models, and the seeds of their next round."""
    standing = standing_of(none, arms, len(arms), controls)
    control = (controls or {}).get(standing.leader, ())
    seeds = {name: len(c) for name, c in {"none": none, "control": control, **arms}.items()}
    return standing, next_round(standing, seeds, kept)


NONE = exact(70, 70.2, 70)


def test_an_arm_as_good_as_none_is_called_better_at_most_once_in_twenty():
    rng, world = np.random.default_rng(0), World(arms=1, seeds=None, of_seeds=2, texts=40)
    assert np.mean([sweep(rng, world).intervals[0].low > 0 for _ in range(60)]) <= 0.05


def test_a_clear_winner_is_settled_early_and_a_far_loser_gets_one_seed():
    dev, _ = drawn(np.random.default_rng(0), World(arms=1, seeds=None, gain=12))
    seeds, standing, _ = race({"none": dev["none"], "good": dev["0"], "poor": dev["control"]})
    assert standing.verdict == "settled"
    assert seeds["poor"] == FIRST_SEEDS
    assert FEWEST_SEEDS <= seeds["good"] <= 5


def test_a_gain_within_the_sentences_own_chance_gets_no_more_seeds():
    rng = np.random.default_rng(0)
    right = rng.integers(5, 15, 50)
    sides = right, rng.permutation(right)
    none, arm = (np.array([np.stack([r, [20] * 50, [20] * 50], -1)] * 3) for r in sides)
    standing, more = after(none, {"arm": arm})
    assert standing.verdict == "stays open"
    assert more == {}


def test_a_gain_that_is_surely_under_a_point_is_settled():
    assert after(NONE, {"a": exact(70.1, 70, 70.2)})[0].verdict == "settled"


def test_a_close_rival_goes_on_with_the_leader_and_a_kept_arm_always_does():
    arms = {"a": exact(80, 82, 81), "b": exact(81.5, 80, 81.4), "far": exact(60, 61, 62)}
    assert after(exact(70, 71, 72), arms)[1] == {"a": 4, "b": 4}
    assert after(exact(70, 71, 72), arms, kept=["far"])[1] == {"a": 4, "b": 4, "far": 4}


def test_no_model_gets_more_seeds_than_the_cap():
    noisy = exact(*[70, 80] * (SEED_CAP // 2))
    standing, more = after(noisy, {"a": noisy, "b": noisy})
    assert standing.rivals == ["b"]
    assert more == {}


def test_a_kept_arm_that_was_interrupted_catches_up_although_the_answer_is_settled():
    arms = {"a": exact(90, 91, 92), "log": exact(60, 61)}
    assert after(NONE, arms, kept=["log"])[1] == {"log": 3}
    assert after(NONE, arms)[1] == {}


def test_after_the_first_seed_only_the_leader_and_the_baseline_go_on():
    assert after(exact(70), {"a": exact(80), "b": exact(79.9)}, {})[1] == {"none": 3, "a": 3}


def test_rivals_get_one_seed_at_a_time_and_the_control_waits_for_them():
    arms = {"a": exact(82, 78, 78), "b": exact(81), "c": exact(80)}
    assert after(NONE, arms, {})[1] == {"b": 2, "c": 2}


@pytest.mark.parametrize(("rival", "more"), [([81], {"b": 3}), ([81, 81], {"b": 3, "none": 4})])
def test_a_round_of_one_trial_is_filled_up(rival, more):
    assert after(NONE, {"a": exact(82, 78, 78), "b": exact(*rival)})[1] == more


@pytest.mark.parametrize("tied", [[80.2], [80.1, 80.2]])
def test_an_arm_that_is_tied_is_dropped_and_does_not_lead(tied):
    standing, more = after(NONE, {"a": exact(80, 80.2, 80.1), "b": exact(*tied)})
    assert standing.leader == "a"
    assert standing.behind == ["b"]
    assert more == {}


def test_a_gain_over_none_is_not_settled_before_the_control_has_trained():
    assert after(NONE, {"a": exact(80, 81, 82)}, {})[1] == {"control": 3, "a": 4}


def test_a_leader_that_is_behind_none_gets_no_control():
    assert after(NONE, {"a": exact(60, 60.2, 60)}, {})[1] == {}


@pytest.mark.parametrize(("better", "other"), [("control", "none"), ("none", "control")])
def test_only_the_leader_and_the_better_of_none_and_the_control_go_on(better, other):
    sides = {better: exact(79, 80, 81), other: NONE}
    standing, more = after(sides["none"], {"a": exact(80, 81, 82)}, {"a": sides["control"]})
    assert standing.baseline == better
    assert more == {"a": 4, better: 4}

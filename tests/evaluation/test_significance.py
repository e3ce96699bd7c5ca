"""Intervals, on simulated systems and beside scipy's; and the counts that they are made from."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from seqeval.metrics.sequence_labeling import get_entities

from benchmarks.intervals import CASES, World, sweep
from gemnet.data.conll import write_conll
from gemnet.data.sentence import Sentence, Span
from gemnet.evaluation.entities import statistics_of
from gemnet.evaluation.predictions import Predictions
from gemnet.evaluation.significance import SeedNoise, difference, f1_of, grouped

SENTENCES = 100


def simulate(rng, seeds, seed_spread, edge=0.0, sentences=SENTENCES):
    """Two systems that each suit some sentences, with trainings of varying quality."""
    gold, ease = rng.integers(1, 4, sentences), rng.normal(0.5, 1, sentences)

    def system(edge):
        logits = (
            ease + edge + rng.normal(0, 0.7, sentences) + rng.normal(0, seed_spread, (seeds, 1))
        )
        right = rng.binomial(gold, 1 / (1 + np.exp(-logits)))
        return np.stack(
            np.broadcast_arrays(right, right + rng.binomial(gold - right, 0.7), gold), -1
        )

    return system(edge), system(0)


def exact(*scores):
    """A system with these F1s, and no chance in its texts."""
    return np.array([[[round(10 * f1), 1_000, 1_000]] * 20 for f1 in scores])


@pytest.mark.parametrize(("seeds", "seed_spread"), [(1, 0), (2, 0.5), (3, 0), (3, 0.3), (10, 0.3)])
def test_intervals_of_equal_systems_miss_zero_about_once_in_twenty(seeds, seed_spread):
    rng = np.random.default_rng(0)
    found = (difference(*simulate(rng, seeds, seed_spread)).interval() for _ in range(400))
    assert 0.015 <= np.mean([interval.excludes_zero for interval in found]) <= 0.075


@pytest.mark.parametrize("case", ["one erratic arm", "repeated texts", "a network worth 3 points"])
def test_a_sweep_of_equal_arms_calls_one_better_at_most_once_in_twenty(case):
    """Of 120 sweeps, 11 or more has a chance of 4% at a true rate of 5%."""
    rng, world = np.random.default_rng(0), replace(CASES[case], seeds=2, texts=60)
    wrong = [any(interval.low > 0 for interval in sweep(rng, world)[1]) for _ in range(120)]
    assert sum(wrong) < 11


def test_a_true_gain_of_three_points_is_mostly_found():
    rng, world = np.random.default_rng(0), World(gain=3, texts=300)
    assert np.mean([sweep(rng, world)[0] for _ in range(20)]) >= 0.8


def test_one_seed_in_groups_gives_the_paired_bootstrap_of_scipy():
    (ours,), (theirs,) = simulate(np.random.default_rng(0), 1, 0, 0.2, sentences=3_000)

    def gain(at):
        return f1_of(ours[at].sum(axis=0)) - f1_of(theirs[at].sum(axis=0))

    every = np.arange(3_000)
    expected = stats.bootstrap((every,), gain, n_resamples=2_000, method="percentile", rng=0)
    found = difference(grouped(ours, every)[None], grouped(theirs, every)[None]).interval()
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval, abs=0.15)


def test_with_no_chance_in_the_texts_it_is_students_interval():
    ours, theirs = [50, 58, 53], [49, 51, 52]
    found = difference(exact(*ours), exact(*theirs)).interval()
    assert (found.low, found.high) == pytest.approx(
        stats.ttest_ind(ours, theirs).confidence_interval()
    )


def test_two_seeds_give_a_usable_interval_once_seven_arms_share_their_noise():
    arms = [exact(80 + arm, 80.7 + arm) for arm in range(7)]
    found = difference(arms[3], arms[0], SeedNoise.of(arms)).interval(6)
    assert found.high - found.gain == pytest.approx(stats.t.ppf(1 - 0.025 / 6, 4) * 0.7 / 2**0.5)


def test_an_interval_stays_within_what_the_baseline_can_gain_or_lose():
    found = difference(exact(40, 100), exact(89, 90)).interval(6)
    assert (found.low, found.high) == (-89.5, 10.5)


def test_a_test_set_pasted_ten_times_gives_the_same_interval():
    sides = simulate(np.random.default_rng(0), 3, 0.1)

    def interval(rows):
        return difference(*(np.array([grouped(s[rows], rows) for s in side]) for side in sides))

    once, pasted = np.arange(SENTENCES), np.tile(np.arange(SENTENCES), 10)
    assert interval(pasted).half_width(1) == pytest.approx(interval(once).half_width(1))


def test_seeds_with_equal_scores_do_not_erase_the_chance_in_the_texts():
    """Each seed is right on another half of the texts, so all four have the same F1."""
    rng, ones = np.random.default_rng(0), np.ones(SENTENCES, int)
    seeds = [np.stack([rng.permutation(SENTENCES) % 2, ones, ones], -1) for _ in range(4)]
    per_text = 100 * (np.mean(seeds[:2], axis=0) - np.mean(seeds[2:], axis=0))[:, 0]
    found = difference(np.array(seeds[:2]), np.array(seeds[2:])).interval()
    assert found.high >= 0.95 * stats.ttest_1samp(per_text, 0).confidence_interval().high


def test_with_unequal_seeds_the_gain_is_the_difference_of_the_two_means():
    assert difference(exact(56, 61), exact(70, 71, 73, 69, 72)).gain == pytest.approx(58.5 - 71)


def test_the_seeds_that_would_settle_a_gain_are_those_of_students_test():
    found = difference(exact(70.5, 72.5, 71.5), exact(69, 70, 71))
    needed = next(n for n in range(3, 99) if stats.t.ppf(0.975, 2 * n - 2) * (2 / n) ** 0.5 < 1.5)
    assert found.seeds_to_settle(1) == needed > 3


def test_more_seeds_can_settle_that_a_gain_of_nothing_is_under_a_point():
    needed = next(n for n in range(3, 99) if stats.t.ppf(0.975, 2 * n - 2) * (2 / n) ** 0.5 < 1)
    assert difference(exact(69, 71, 70), exact(69, 70, 71)).seeds_to_settle(1) == needed


def test_no_number_of_seeds_settles_what_the_texts_leave_open():
    assert difference(*simulate(np.random.default_rng(0), 3, 0)).seeds_to_settle(6) is None


TAGS = st.sampled_from(["O", "B-X", "I-X", "B-Y y", "I-Y y"])
ROWS = st.lists(
    st.tuples(st.sampled_from(["a", "#", "# id", "é\r", "x\ty"]), TAGS, TAGS), min_size=1
)


@given(st.lists(st.tuples(ROWS, st.sampled_from(["", "web"])), min_size=1, max_size=5))
def test_stored_predictions_are_read_back_and_counted(tmp_path_factory, text):
    def spans(tags):
        return tuple(Span(first, last + 1, of) for of, first, last in get_entities(list(tags)))

    columns = [(*zip(*rows, strict=True), domain) for rows, domain in text]
    gold = [Sentence(words, spans(tags), domain) for words, tags, _, domain in columns]
    guesses = [spans(tags) for _, _, tags, _ in columns]
    write_conll(path := tmp_path_factory.getbasetemp() / "predictions.txt", gold, guesses)
    read = Predictions(path)
    assert [sentence[:2] for sentence in read.gold] == [sentence[:2] for sentence in gold]
    assert read.counts().tolist() == [
        [len(set(s.spans) & set(guess)), len(guess), len(s.spans)]
        for s, guess in zip(gold, guesses, strict=True)
    ]
    forms = [(s.words[a:b], type_) for s in gold[1:] for a, b, type_ in s.spans]
    if gold[1:]:
        (size,) = statistics_of(read.gold, {"some": np.arange(1, len(gold))}).values()
        assert (size.mentions, size.entities) == (len(forms), len({name for name, _ in forms}))
        assert size.by_type == Counter(type_ for _, type_ in set(forms))

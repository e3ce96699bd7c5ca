"""Intervals, on simulated systems and beside scipy's; and the counts that they are made from."""

from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from scipy.stats import ttest_ind
from seqeval.metrics.sequence_labeling import get_entities

from gemnet.data.conll import write_conll
from gemnet.data.sentence import Sentence, Span
from gemnet.evaluation.predictions import Predictions
from gemnet.evaluation.significance import f1_of, grouped, paired_interval, unpaired_interval
from gemnet.evaluation.statistics import statistics_of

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


@pytest.mark.parametrize(("seeds", "seed_spread"), [(1, 0), (2, 0.5), (3, 0), (3, 0.3), (10, 0.3)])
def test_intervals_of_equal_systems_miss_zero_about_once_in_twenty(seeds, seed_spread):
    rng = np.random.default_rng(0)
    misses = [paired_interval(*simulate(rng, seeds, seed_spread)).excludes_zero for _ in range(600)]
    assert 0.025 <= np.mean(misses) <= 0.075


def test_of_six_comparisons_any_misses_zero_about_once_in_twenty():
    rng = np.random.default_rng(0)
    misses = [paired_interval(*simulate(rng, 1, 0), 6).excludes_zero for _ in range(2_400)]
    assert 0.025 <= np.reshape(misses, (-1, 6)).any(axis=1).mean() <= 0.08


def test_a_real_gain_is_found():
    rng = np.random.default_rng(0)
    found = [paired_interval(*simulate(rng, 3, 0, 0.6, sentences=500)).low > 0 for _ in range(30)]
    assert np.mean(found) > 0.9


def test_one_seed_in_groups_gives_the_paired_bootstrap_of_scipy():
    (ours,), (theirs,) = simulate(np.random.default_rng(0), 1, 0, 0.2, sentences=3_000)

    def gain(at):
        return f1_of(ours[at].sum(axis=0)) - f1_of(theirs[at].sum(axis=0))

    every = (np.arange(3_000),)
    expected = stats.bootstrap(every, gain, n_resamples=2_000, method="percentile", rng=0)
    found = paired_interval(grouped(ours)[None], grouped(theirs)[None])
    assert (found.low, found.high) == pytest.approx(expected.confidence_interval, abs=0.15)


def test_with_no_chance_in_the_sentences_it_is_the_paired_t_test():
    right = np.array([[50, 58, 53], [49, 51, 52]])
    ours, theirs = (np.array([[[r, 100, 100]] * 20 for r in side]) for side in right)
    found = paired_interval(ours, theirs)
    expected = stats.ttest_rel(*right).confidence_interval()
    assert (found.low, found.high) == pytest.approx(expected)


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


def test_unequal_seeds_give_students_interval():
    few, many = np.array([56.0, 61]), np.array([70.0, 71, 73, 69, 71])
    found = unpaired_interval(few, many, of_sentences=0)
    assert (found.low, found.high) == pytest.approx(ttest_ind(few, many).confidence_interval())

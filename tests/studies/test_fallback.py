"""Keeping a model that learned from a log only where it is not clearly worse on dev."""

from dataclasses import replace

import numpy as np
import pytest

from gemnet.data.corpus import Split, read_corpus
from gemnet.studies.shipping.fallback import arm_to_keep


@pytest.fixture(scope="module")
def corpus(demo):
    corpus = read_corpus(demo, ())
    return replace(corpus, dev=Split(corpus.dev.sentences, {"queries": np.arange(100)}))


@pytest.fixture
def finding(write):
    def predictions(right):
        tags = ("B-PER" if at < right else "O" for at in range(200))
        texts = (f"name{at}\tB-PER\t{tag}\n\n" for at, tag in enumerate(tags))
        return [write(f"{right}.txt", "".join(texts))]

    return predictions


@pytest.mark.parametrize(
    ("right", "kept"), [(180, "adapted"), (150, "adapted"), (149, "adapted"), (120, "plain")]
)
def test_only_a_clear_loss_drops_the_adapted_model(finding, corpus, right, kept):
    assert arm_to_keep({"adapted": finding(right), "plain": finding(150)}, corpus, None)[0] == kept


def test_a_loss_outside_the_set_that_is_like_the_log_does_not_count(finding, corpus):
    dev = {"adapted": finding(100), "plain": finding(200)}
    assert arm_to_keep(dev, corpus, "queries")[0] == "adapted"


def test_the_note_gives_both_scores_and_the_way_to_adapt_anyway(finding, corpus):
    _, note = arm_to_keep({"adapted": finding(50), "plain": finding(200)}, corpus, None)
    assert "40.0 for adapted and 100.0 for plain" in note
    assert "--arm adapted" in note

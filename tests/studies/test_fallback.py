"""Keeping a model that had a log or a teacher only where it is not clearly worse on dev."""

from dataclasses import replace

import numpy as np
import pytest

from gemnet.data.corpus import Split
from gemnet.data.reading import read_corpus
from gemnet.studies.shipping.fallback import Rivals, keeps_aided

RIVALS = Rivals.over_log("adapted", "plain")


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
    ("right", "is_kept", "verdict"),
    [
        (180, True, "Kept adapted, as the log helped"),
        (150, True, "dev does not show that the log helped"),
        (149, True, "dev does not show that the log helped"),
        (120, False, "Kept plain, as the log made the model clearly worse"),
    ],
)
def test_only_a_clear_loss_drops_the_aided_model(finding, corpus, right, is_kept, verdict):
    kept, note = keeps_aided(RIVALS, finding(right), finding(150), corpus, None)
    assert kept == is_kept
    assert verdict in note


def test_a_loss_outside_the_set_that_is_like_the_log_does_not_count(finding, corpus):
    assert keeps_aided(RIVALS, finding(100), finding(200), corpus, "queries")[0]


def test_the_note_gives_both_scores_and_the_way_to_adapt_anyway(finding, corpus):
    _, note = keeps_aided(RIVALS, finding(50), finding(200), corpus, None)
    assert "40.0 for adapted and 100.0 for plain" in note
    assert "--arm adapted" in note

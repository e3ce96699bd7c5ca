"""Test texts for a corpus that has none, and the clusters that are never cut."""

import json
import random
from collections import Counter

import pytest

from gemnet.data.clusters import normalised
from gemnet.data.folds import cross_validation, is_large, with_held_out_test
from gemnet.data.reading import read_corpus


def record(text, **more):
    spans = [{"start": 0, "end": text.index(" "), "label": "NAME_" + "AB"[len(text) % 2]}]
    return json.dumps({"text": text, "spans": spans} | more) + "\n"


def copies(number):
    """One text as people repeat it."""
    return [
        f"n{number} near me",
        f"N{number} NEAR ME",
        f"n{number} nearme?",
        f"n{number} near me !",
    ]


def numbers(split):
    return [sentence.words[0].lower() for sentence in split.sentences]


@pytest.fixture
def repeated(write):
    return read_corpus(write("q.jsonl", "".join(record(t) for n in range(60) for t in copies(n))))


@pytest.mark.parametrize(
    ("one", "other", "is_same"),
    [
        ("play Queen", "PLAY queen ?", True),
        ("straße 5", "STRASSE5…", True),
        ("東京 駅。", "東京駅", True),
        ("c ++", "c", False),
        ("a.b", "ab", False),
    ],
)
def test_case_spacing_and_final_marks_make_no_other_text(one, other, is_same):
    assert (normalised(one.split()) == normalised(other.split())) == is_same


def test_every_text_is_tested_once(repeated):
    pooled = cross_validation(repeated, keeps_dev=False).pooled
    assert Counter(numbers(pooled.test)) == {f"n{number}": 4 for number in range(60)}


def test_no_fold_has_a_near_copy_in_two_of_its_splits(repeated):
    for fold in cross_validation(repeated, keeps_dev=False).folds:
        splits = [set(numbers(split)) for split in (fold.train, fold.dev, fold.test)]
        assert (list(map(len, splits)), len(set().union(*splits))) == ([42, 6, 12], 60)


def test_the_order_of_the_file_does_not_move_a_text_to_another_fold(write):
    lines = [record(f"n{number} near me") for number in range(50)]

    def folds(name):
        found = cross_validation(read_corpus(write(name, "".join(lines))), keeps_dev=False)
        return [set(numbers(fold.test)) for fold in found.folds]

    first = folds("a.jsonl")
    random.Random(0).shuffle(lines)
    assert folds("b.jsonl") == first


def test_a_dev_file_chooses_for_every_fold_and_its_texts_are_never_tested(write):
    write("c/dev.jsonl", "".join(record(f"N{number} near me?") for number in range(5)))
    train = write("c/train.jsonl", "".join(record(f"n{number} near me") for number in range(40)))
    corpus = read_corpus(train.parent)
    found = cross_validation(corpus, keeps_dev=corpus.has_dev_file)
    assert all(fold.dev is corpus.dev for fold in found.folds)
    assert set(numbers(found.pooled.test)) == {f"n{number}" for number in range(5, 40)}


def test_the_records_of_one_group_are_tested_in_one_fold(write):
    lines = (record(f"n{number} near me", group=number // 3) for number in range(90))
    folds = cross_validation(read_corpus(write("q.jsonl", "".join(lines))), keeps_dev=False).folds
    for fold in folds:
        assert set(Counter(int(name[1:]) // 3 for name in numbers(fold.test)).values()) == {3}


def test_a_group_field_with_a_few_values_is_no_cluster(write):
    lines = (record(f"n{number} near me", group=number % 3) for number in range(90))
    assert read_corpus(write("q.jsonl", "".join(lines))).groups == {}


def test_too_few_labelled_texts_give_no_folds(write):
    corpus = read_corpus(write("q.jsonl", "".join(record(f"n{n} near me") for n in range(4))))
    assert cross_validation(corpus, keeps_dev=False) is None


@pytest.mark.parametrize(("texts", "expected"), [(2_999, False), (3_000, True)])
def test_a_corpus_is_large_from_3000_different_texts(write, texts, expected):
    lines = (record(text) for number in range(texts) for text in copies(number)[:2])
    assert is_large(read_corpus(write("q.jsonl", "".join(lines)))) == expected


def test_a_held_out_test_part_shares_no_near_copy_with_train_or_dev(write):
    lines = (record(text) for number in range(3_000) for text in copies(number)[1:3])
    corpus = with_held_out_test(read_corpus(write("q.jsonl", "".join(lines))))
    tested = set(numbers(corpus.test))
    assert 400 < len(tested) < 600
    assert tested.isdisjoint(numbers(corpus.train) + numbers(corpus.dev))

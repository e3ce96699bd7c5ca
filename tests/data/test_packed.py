import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

from gemnet.data import packed
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence, Span
from gemnet.evaluation.scores import score, score_sets
from gemnet.inputs.columns import Rows
from gemnet.inputs.matches import PackedBits

TAGS = st.sampled_from(["O", "B-X", "I-X", "B-Y", "I-Y"])
ROWS = st.lists(st.tuples(st.sampled_from(["a", "A", "b c"]), TAGS, TAGS), min_size=1, max_size=6)
TEXTS = st.lists(st.tuples(ROWS, st.sampled_from(["", "web"])), max_size=8)


@pytest.fixture(autouse=True, scope="module")
def in_several_parts():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(packed, "AT_ONCE", 3)
        yield


def sentences_of(text, column=1):
    def spans(rows):
        found = get_entities([row[column] for row in rows])
        return tuple(Span(first, last + 1, type_) for type_, first, last in found)

    return [Sentence(tuple(r[0] for r in rows), spans(rows), domain) for rows, domain in text]


@given(TEXTS)
def test_it_is_the_list_that_it_was_made_of(tmp_path_factory, text):
    sentences, folder = sentences_of(text), tmp_path_factory.mktemp("packed")
    Packed.of(sentences).save(folder)
    stored = Packed.load(folder)
    assert list(stored) == [stored[at] for at in range(len(stored))] == sentences
    assert stored[::-2] == sentences[::-2]
    assert list(stored.forms(str.upper)) == [word.upper() for s in sentences for word in s.words]
    assert [words for block in stored.word_blocks() for words in block] == [s[0] for s in sentences]
    assert stored.digest() == Packed.of(sentences).digest()


@given(TEXTS, TEXTS)
def test_only_equal_sentences_have_equal_digests(one, other):
    for pair in ([sentences_of(one), sentences_of(other)], [sentences_of(one, c) for c in (1, 2)]):
        first, second = (Packed.of(sentences).digest() for sentences in pair)
        assert (first == second) == (pair[0] == pair[1])


@given(TEXTS)
def test_a_subset_scores_as_its_list_does(text):
    gold, guess = sentences_of(text), sentences_of(text, column=2)
    scores = score_sets(Packed.of(gold), Packed.of(guess), {"even": np.arange(0, len(gold), 2)})
    assert scores == {"even": score(gold[::2], (sentence.spans for sentence in guess[::2]))}


@pytest.mark.parametrize("width", [3, 8, 13, 17])
def test_match_matrices_come_back_from_their_bits(width):
    matrix = np.random.default_rng(width).random((11, width)) < 0.5
    column = PackedBits.in_memory(bits=np.packbits(matrix, axis=1), width=np.array([width]))
    positions = np.array([[5, 6, 10], [0, 1, 4]])
    assert column.take(Rows(np.arange(2), positions, None)).tolist() == matrix[positions].tolist()

"""Blocks of sentences, the windows that a transformer reads of them, and swapped entities."""

from collections import defaultdict

import numpy as np
import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from support import needs
from trials import CPU, unlabelled

from gemnet.data.conll import read_conll
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence, Span
from gemnet.inputs.base import Context
from gemnet.inputs.recipes.blocks import form_blocks
from gemnet.inputs.recipes.sentences import with_swapped_entities


def members(blocks):
    own = defaultdict(list)
    for at, block in enumerate(blocks.tolist()):
        own[block].append(at)
    return sorted(own.values())


def test_blocks_are_adjacent_sentences_of_one_domain_and_test_set():
    domains = np.array([0, 0, 1, 0, 0, 1, 1, 0, 0])
    assert members(form_blocks(domains, [], 3, None)) == [[0, 1, 3], [2, 5, 6], [4, 7, 8]]
    apart = form_blocks(domains, [np.arange(9), np.array([6, 7, 8])], 3, None)
    assert members(apart) == [[0, 1, 3], [2, 5], [4], [6], [7, 8]]


def test_shuffled_blocks_keep_their_sizes_and_domains():
    domains = np.repeat([0, 1], [50, 33])
    plain, first, again, other = (members(form_blocks(domains, [], 7, s)) for s in (None, 1, 1, 2))
    assert plain != first == again != other
    assert sorted(map(len, first)) == sorted(map(len, plain))
    assert all(len(set(domains[block])) == 1 for block in first)


@pytest.fixture(scope="module")
def bert(tiny_bert):
    config = transformers.AutoConfig.from_pretrained(tiny_bert, initializer_range=0.5)
    torch.manual_seed(0)  # Larger weights, so that a piece more or less of context shows.
    model = transformers.AutoModel.from_config(config).eval()
    return model, transformers.AutoTokenizer.from_pretrained(tiny_bert)


def one_at_a_time(model, tokenizer, sentences, blocks, room):
    """Each sentence's window grows a piece at a time, by turns on each side that has one left."""
    pieces = [[tokenizer.encode(w, add_special_tokens=False) for w in own] for own in sentences]
    for at, words in enumerate(pieces):
        before, after = (
            [p for other in side if blocks[other] == blocks[at] for w in pieces[other] for p in w]
            for side in (range(at), range(at + 1, len(pieces)))
        )
        window, left, right = [piece for word in words for piece in word], 0, 0
        while len(window) < room and (before or after):
            if after and (right <= left or not before):
                window, right = [*window, after.pop(0)], right + 1
            else:
                window, left = [before.pop(), *window], left + 1
        ids = torch.tensor([[tokenizer.cls_token_id, *window, tokenizer.sep_token_id]])
        firsts = 1 + left + np.cumsum([0, *map(len, words[:-1])])
        yield model(ids).last_hidden_state[0, firsts].detach()


WORDS = st.sampled_from(["the", "is", "news", "ab", "xyz", "."])
TEXTS = st.lists(
    st.tuples(st.lists(WORDS, min_size=1, max_size=6), st.integers(0, 2)), min_size=1, max_size=14
)


@needs("embeddings")
@settings(max_examples=40)
@given(TEXTS, st.sampled_from([5, 12, 21, 510]))
def test_a_sentence_is_centred_among_its_neighbours(bert, text, room):
    from gemnet.extensions.embeddings.sources import TransformerSource

    sentences, blocks = zip(*text, strict=True)
    passages = unlabelled(sentences, context=Context(np.array(blocks), room))
    table = TransformerSource(*bert).vectors(passages, CPU)
    expected = torch.cat([*one_at_a_time(*bert, sentences, blocks, min(room, 48 - 2))])
    np.testing.assert_allclose(table[:, 0], expected, atol=5e-3)


def test_copies_differ_from_their_sentence_in_the_entities_alone(demo):
    def parts(sentence):
        words, names = list(sentence.words), []
        for start, end, type_ in reversed(sentence.spans):
            names.append((type_, sentence.words[start:end]))
            words[start:end] = [type_]
        return (words, sentence.domain), names

    sentences = read_conll(demo / "test.txt")
    known = {name for sentence in sentences for name in parts(sentence)[1]}
    more, again, other = (
        list(with_swapped_entities(Packed.of(sentences), 3, seed)) for seed in (1, 1, 2)
    )
    assert more == again != other and more[: len(sentences)] == sentences
    for old, new in zip(sentences * 2, more[len(sentences) :], strict=True):
        (frame, names), (new_frame, new_names) = parts(old), parts(new)
        assert new_frame == frame and set(new_names) <= known
        assert all(a != b for a, b in zip(names, new_names, strict=True))


def test_the_only_name_of_a_type_stays():
    sentences = [Sentence(("new", "york", "news"), (Span(0, 2, "LOC"),)), Sentence(("news",), ())]
    assert list(with_swapped_entities(Packed.of(sentences), 2, 1)) == sentences * 2

"""Partial matches, against counting through a list of names."""

import math
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from support import needs

from gemnet.core.errors import InputError
from gemnet.data.corpus import Split
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence, Span
from gemnet.data.text import TextRule
from gemnet.gazetteer.index import NameIndex
from gemnet.gazetteer.live import LiveNames
from gemnet.gazetteer.matcher import Matched, Matcher
from gemnet.gazetteer.partial import Partials, RoleCounts
from gemnet.inputs.base import Resources, Sentences
from gemnet.inputs.matches import Matches
from gemnet.inputs.shape import Shape
from gemnet.inputs.shared import ListedNames, SharedFiles

TYPES = ["A", "B"]
words = st.lists(st.sampled_from(["a", "b", "cc", "é"]), min_size=1, max_size=4).map(tuple)
entries = st.tuples(words, st.sampled_from(TYPES))


def by_type(names):
    return {type_: [" ".join(name) for name, own in names if own == type_] for type_ in TYPES}


def features(partials, finder, sentence):
    found = finder(sentence)
    return partials.features([Matched(sentence, found, found)]).astype(float)


def built(names):
    matcher = Matcher(by_type(names), TextRule())
    partials = Partials(RoleCounts.of([*by_type(names).values()], TextRule()), TYPES, TextRule())
    return partials, lambda words: matcher.find(words, "all")


def counted(names, sentence):
    """By word, type and role. A name counts for no word of a place where it stands."""
    table = np.zeros((len(sentence), len(TYPES), 4))
    for name, type_ in names:
        starts = [at for at in range(len(sentence)) if sentence[at : at + len(name)] == name]
        for at, word in enumerate(sentence):
            covers = sum(start <= at < start + len(name) for start in starts)
            row = table[at, TYPES.index(type_)]
            row[3] += covers
            if len(name) > 1 and not covers:
                row[:3] += name[0] == word, name[1:-1].count(word), name[-1] == word
    table[..., :3], table[..., 3] = np.log1p(table[..., :3]) / 4, table[..., 3] > 0
    return table.reshape(len(sentence), -1)


@given(st.sets(entries), words, words)
def test_a_word_has_the_counts_of_the_other_names(names, start, end):
    sentence = (*start, *end)
    expected = counted(names, sentence)
    assert features(*built(sorted(names)), sentence) == pytest.approx(expected, abs=1e-3)


@given(st.sets(entries), st.lists(st.tuples(entries, st.booleans())), words)
def test_changed_names_count_as_a_new_gazetteer_would(names, changes, sentence):
    index = NameIndex.build(by_type(sorted(names)), TYPES, TextRule(), with_roles=True)
    live = LiveNames(index, TextRule())
    for (name, type_), present in changes:
        live.change({type_: [" ".join(name).upper()]}, present=present)
        (names.add if present else names.discard)((name, type_))
    expected = counted(names, sentence)
    assert features(live.partials, live.find, sentence) == pytest.approx(expected, abs=1e-3)


def test_a_word_with_punctuation_counts_by_its_longest_part():
    partials, find = built([(("spider-man", "returns"), "A"), (("spider", "web"), "A")])
    rows = features(partials, find, ("Spider's", "spider-man", "returns"))
    assert rows[:, 0] == pytest.approx([math.log(3) / 4, math.log(2) / 4, 0], abs=1e-3)


@needs("adaptation")
@example(set(), (("İstanbul",), "A"))
@given(st.sets(entries), entries)
def test_a_hidden_name_looks_as_if_the_gazetteer_lacked_it(others, entry):
    from gemnet.extensions.adaptation.inputs import PartialMatches
    from gemnet.extensions.adaptation.recipes import MaskedNames

    name, type_ = entry
    others = {own for own in others if own[0] != name}
    sentences = Packed.of([Sentence(("see", *name), (Span(1, 1 + len(name), type_),))])
    arrays = []
    for names, is_hidden in (({*others, entry}, True), (others, False)):
        shared = SharedFiles([])
        shared.gazetteer = lambda files, names=names: by_type(sorted(names))
        masked = MaskedNames(ListedNames(shared, (), TextRule(), whole=True), np.array([is_hidden]))
        given = Sentences(Split(sentences), TextRule(), masked)
        encoded = Matches(TYPES, "longest").encode(given) | PartialMatches().encode(given)
        arrays.append([encoded[name].tolist() for name in ("bits", "values")])
    assert arrays[0] == arrays[1]


@needs("adaptation")
def test_too_many_types_are_refused():
    from gemnet.extensions.adaptation.inputs import MAX_TYPES, for_fusion

    shape = Shape(labels=["A"], gazetteer_types=[f"T{n}" for n in range(MAX_TYPES + 1)])
    with pytest.raises(InputError, match=r"201 types.*robust\.partial=false"):
        for_fusion(SimpleNamespace(has_partials=True), shape, Resources())

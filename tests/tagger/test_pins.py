"""Decoding under pins and blocks, against a search through every sequence of tags."""

from itertools import pairwise, product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from seqeval.metrics.sequence_labeling import get_entities

from gemnet.data.sentence import Span, tag_set
from gemnet.data.text import TextRule
from gemnet.gazetteer.matcher import Matched
from gemnet.tagger.decoding import Chain
from gemnet.tagger.pins import Pins

LABELS = ["x", "y"]
TAGS = tag_set(LABELS)
WORDS = ["a", "b", "c", "d"]
LEGAL = [
    path
    for path in product(range(len(TAGS)), repeat=len(WORDS))
    if all(b % 2 or not b or a in (b - 1, b) for a, b in pairwise((0, *path)))
]
PLACES = [(start, end) for end in range(len(WORDS) + 1) for start in range(end)]
spans = st.builds(lambda at, label: Span(*at, label), *map(st.sampled_from, (PLACES, LABELS)))


def entities(path):
    found = get_entities([TAGS[tag] for tag in path])
    return {Span(first, last + 1, label) for label, first, last in found}


ENTITIES = {path: entities(path) for path in LEGAL}


def named(span):
    return {span.type: [" ".join(WORDS[span.start : span.end])]}


def decoded(pins, seed, listed=()):
    """The tags, their factors, and each legal sequence's score."""
    rng = np.random.default_rng(seed)
    start, end, moves, emissions = (rng.normal(0, 2, size) for size in (5, 5, (5, 5), (4, 5)))
    scores = {
        path: start[path[0]]
        + end[path[-1]]
        + sum(moves[step] for step in pairwise(path))
        + sum(emissions[cell] for cell in enumerate(path))
        for path in LEGAL
    }
    chain = Chain(start, moves, end)
    ((tags, factors),) = chain.decode(emissions[None], [len(WORDS)])
    for constraints in pins.constraints([Matched(WORDS, listed, listed)]).values():
        tags, factors = constraints.decode(chain, emissions, tags, factors)
    return tuple(tags), np.array(factors), scores


@given(spans, st.integers(0, 999))
def test_a_pin_gives_the_best_tags_that_have_it_and_chances_among_those(pin, seed):
    (pins := Pins(LABELS, TextRule())).pin(named(pin))
    tags, factors, scores = decoded(pins, seed)
    weights = {path: np.exp(score) for path, score in scores.items() if pin in ENTITIES[path]}
    assert tags == max(weights, key=weights.get)
    for span in entities(tags):
        share = sum(w for path, w in weights.items() if span in ENTITIES[path]) / sum(
            weights.values()
        )
        assert factors[span.start : span.end].prod() == pytest.approx(share)


@given(st.lists(st.tuples(spans, st.booleans()), max_size=6), st.lists(spans), st.integers(0, 999))
def test_any_rules_are_obeyed_and_change_nothing_needlessly(rules, listed, seed):
    pins, pinned, blocked = Pins(LABELS, TextRule()), set(), set()
    free, *_ = decoded(pins, seed)
    for span, is_pin in rules:
        if is_pin:
            pins.pin(named(span))
            pinned = {span} | {own for own in pinned if own[:2] != span[:2]}
            blocked = {own for own in blocked if own[:2] != span[:2]}
        else:
            pins.block(named(span))
            pinned, blocked = pinned - {span}, blocked | {span}
    (restored := Pins(LABELS, TextRule())).restore(pins.document())
    tags, factors, _ = decoded(restored, seed, listed)
    found, places = ENTITIES[tags], {span[:2] for span in listed}
    assert not found & blocked and np.isfinite(factors).all()
    for start, end, _ in pinned - found:
        assert any(own.start < end and start < own.end for own in found & pinned) or any(
            a <= start and end <= b and b - a > end - start for a, b, _ in found if (a, b) in places
        )
    if pinned <= ENTITIES[free] and not blocked & ENTITIES[free]:
        assert tags == free

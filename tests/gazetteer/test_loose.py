"""`matcher.loose`, in training's matcher and in the tagger's names alike."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import FEW_QUERIES, RICHEST_ARM, SMALL, repeated

import gemnet
from gemnet.data.sentence import Span
from gemnet.data.text import TextRule, tokenise
from gemnet.gazetteer.index import NameIndex
from gemnet.gazetteer.live import LiveNames
from gemnet.gazetteer.matcher import Matcher
from gemnet.gazetteer.partial import Partials, RoleCounts

LOOSE = TextRule(loose=True)
LETTERS = {"a": "a", "É": "e", "ae": "ae", "a-e": "ae", "&": "n", "and": "n", "/": "", "\u200b": ""}
RUNS = st.lists(st.sampled_from([*LETTERS]), min_size=1, max_size=6)


def finders(names, rule):
    """Training's, a saved model's, and that of names added later."""
    stored, added = (
        LiveNames(NameIndex.build(listed, ["X"], rule, with_roles=False), rule)
        for listed in ({"X": names}, {})
    )
    added.change({"X": names}, present=True)
    return (
        lambda words: Matcher({"X": names}, rule, words).find(words, "all"),
        stored.find,
        added.find,
    )


@pytest.mark.parametrize(
    "spellings",
    [
        ["Sinéad", "sinead", "\uff33\uff49\uff4e\uff45\uff41\uff44"],
        ["Salt N' Pepa", "salt n pepa", "salt & pepa", "salt-and-pepa", "Salt\u2019n\u2019Pepa"],
        ["AC/DC", "acdc", "ac dc", "a.c.d.c"],
        ["N.W.A", "nwa"],
        ["Røyksopp's Æther", "royksopps aether"],
        ["שָׁלוֹם", "שלום"],
    ],
)
def test_each_spelling_matches_the_others(spellings):
    for name in spellings:
        for find in finders([name], LOOSE):
            for typed in spellings:
                words = tokenise(f"play , {typed} !").words
                assert find(words) == [Span(2, len(words) - 1, "X")]


@pytest.mark.parametrize(("name", "typed"), [("ac", "acdc"), ("किला", "कला"), ("!!!", "!!!")])
def test_what_does_not_match(name, typed):
    assert [find(tokenise(typed).words) for find in finders([name], LOOSE)] == [[]] * 3


@given(st.lists(RUNS, max_size=4), RUNS)
def test_a_match_is_a_run_of_words_with_a_names_letters(names, words):
    def letters(run):
        return "".join(map(LETTERS.__getitem__, run))

    expected = [
        Span(start, end, "X")
        for start in range(len(words))
        for end in range(start + 1, len(words) + 1)
        if LETTERS[words[start]] and LETTERS[words[end - 1]]
        if letters(words[start:end]) in map(letters, names)
    ]
    assert [find(words) for find in finders([*map(" ".join, names)], LOOSE)] == [expected] * 3


def test_a_strict_match_passes_over_an_invisible_word():
    words = ["\u200b", "port", "\u200b", "vell", "\ufe0f"]
    for version, expected in (1, []), (2, [Span(1, 4, "X")]):
        found = [find(words) for find in finders(["port vell"], TextRule(version=version))]
        assert found == [expected] * 3


def test_partial_matches_count_words_in_training_and_tagging_alike():
    names, words = {"X": ["port vell", "port royal", "mont royal"]}, ["port", "vell", "royal"]
    live = LiveNames(NameIndex.build({"X": names["X"][:2]}, ["X"], LOOSE, with_roles=True), LOOSE)
    live.change({"X": ["mont royal", "port said"]}, present=True)
    live.change({"X": ["portsaid"]}, present=False)
    matched = [live.match(words, None)]
    strict = Partials(RoleCounts.of([names["X"]], TextRule()), ["X"], TextRule()).features(matched)
    assert strict[:, :3].any() and np.array_equal(live.partials.features(matched), strict)


def test_a_model_is_checked_trained_and_tags_with_it(write, run, tmp_path):
    texts = {"sinead": "s1", "salt n pepa": "s2", "acdc": "s3", "wham!": "s4"}
    rows = [{"text": f"play {text}", "label": [[5, 5 + len(text), "ACT"]]} for text in texts]
    for split in ("train", "dev"):
        write(f"data/{split}.jsonl", "\n".join(map(json.dumps, rows * 4)))
    listed = "s1,Sinéad,ACT\ns2,Salt & Pepa,ACT\ns3,AC/DC,ACT\ns4,Wham!,ACT\n"
    write("names.csv", f"id,name,type\n{listed}")
    names, loose = ("--gazetteer", "names.csv"), ("--set", "matcher.loose=true")
    for options, coverage in ((), 25), (loose, 100):
        found = json.loads(run("check", "data/train.jsonl", *names, *options, "--json")[1])
        assert found["coverage"]["typed"] == coverage
    settings = repeated("--set", [*SMALL, "train.fraction=1", "train.epochs=8", *FEW_QUERIES])
    words = "train", "--data", "data", *names, *loose, *settings, "--arm", RICHEST_ARM
    assert run(*words, "--save", "model")[0] == 0
    tagger = gemnet.Tagger.load(tmp_path / "model")
    tagged = tagger.tag_many(f"play {text}" for text in texts)
    assert {e.text: (e.ids, e.in_gazetteer) for (e,) in tagged} == {
        text.rstrip("!"): ((id_,), True) for text, id_ in texts.items()
    }
    tagger.block_names(["Wham!"])
    assert not any("wham" in entity.text for entity in tagger.tag("play wham!"))

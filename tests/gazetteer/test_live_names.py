"""The stored index and the changes beside it, against an automaton that is built anew."""

import shutil

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gemnet.data.records import writable
from gemnet.data.text import TextRule, tokenise
from gemnet.gazetteer.index import NameIndex
from gemnet.gazetteer.live import LiveNames, checked_names
from gemnet.gazetteer.matcher import Matcher

TYPES = ["A", "B"]
RULE = TextRule()
RULES = [TextRule(lowercase, version) for lowercase in (True, False) for version in (1, 2)]
SPELLINGS = {"a": "a", "A": "a", "b": "b", "é": "é", "e\u0301": "é", "a&b": "a & b", "&": "&"}

words = st.lists(st.sampled_from(list(SPELLINGS)), min_size=1, max_size=3)
entries = st.tuples(words, st.sampled_from(TYPES))


def by_type(pairs):
    return {type_: [name for name, own in pairs if own == type_] for type_ in TYPES}


def live_names(gazetteer, rule=RULE):
    return LiveNames(NameIndex.build(gazetteer, TYPES, rule, with_roles=True), rule)


def reopened(live, folder):
    NameIndex.build(live.gazetteer(), TYPES, RULE, with_roles=True).save(folder)
    index = NameIndex.open(folder)
    shutil.rmtree(folder)
    return LiveNames(index, RULE)


ODD_WORDS = [
    "a",
    "A",
    "ab",
    "ß",
    "SS",
    "?",
    "??",
    "\0",
    "\ud83d",
    "\u200b",
    " ",
    "東",
    "東京",
    "n'",
]
odd_words = st.lists(st.sampled_from([*ODD_WORDS, *SPELLINGS, "and", "/"]), max_size=3)


@given(
    st.lists(st.tuples(odd_words, st.sampled_from(TYPES)), max_size=6),
    odd_words,
    st.sampled_from(RULES),
)
def test_the_index_finds_what_the_automaton_finds(names, more, rule):
    gazetteer = by_type([(writable(" ".join(name)), type_) for name, type_ in names])
    sentence = [word for name, _ in names for word in name] + more
    expected = Matcher(gazetteer, rule).find(sentence, "all")
    assert live_names(gazetteer, rule).find(sentence) == expected


@given(st.lists(entries), st.lists(st.tuples(entries, st.booleans())), st.lists(words, max_size=4))
def test_changed_names_match_as_a_new_gazetteer_would(first, changes, parts):
    live = live_names(by_type([(" ".join(name), type_) for name, type_ in first]))
    now = {(" ".join(map(SPELLINGS.get, name)), type_) for name, type_ in first}
    for (name, type_), present in changes:
        live.change({type_: [" ".join(name)]}, present=present)
        (now.add if present else now.discard)((" ".join(map(SPELLINGS.get, name)), type_))
    sentence = [word for part in parts + [name for (name, _), _ in changes] for word in part]
    expected = Matcher(by_type(now), RULE).find(sentence, "all")
    assert live.find(sentence) == expected
    saved = {type_: list(live.of_type(type_)) for type_ in TYPES}
    assert Matcher(saved, RULE).find(sentence, "all") == expected


@given(st.text(st.characters(exclude_categories=["Cs", "Cn"]), max_size=12))
def test_any_name_matches_itself_in_raw_text(name):
    words = tokenise(f"buy {name} now").words
    listed, added = live_names({"A": [name]}), live_names({})
    added.change({"A": [name]}, present=True)
    for names in (listed, added):
        assert ((1, len(words) - 1, "A") in names.find(words)) == (len(words) > 2)


@pytest.mark.parametrize("gazetteer", [{}, {"B": ["x"]}, {"A": ["x y", "é"], "B": ["x", "x"]}])
def test_a_stored_index_opens_as_it_was_built(tmp_path, gazetteer):
    built = live_names(gazetteer)
    opened, sentence = reopened(built, tmp_path / "é"), ["x", "y", "é", "\ud83d"]
    assert {type_: [*opened.of_type(type_)] for type_ in TYPES} == {"A": [], "B": []} | gazetteer
    assert opened.find(sentence) == built.find(sentence)
    features = (names.partials.features([names.match(sentence, None)]) for names in (built, opened))
    assert (next(features) == next(features)).all()


def test_entries_are_kept_through_changes_and_saving(tmp_path):
    def entry(name, id_, popularity=None, **more):
        return {"name": name, "id": id_, "popularity": popularity, **more}

    def change(*given, present):
        live.change(checked_names({"A": given}, TYPES), present=present)

    def identified(text, extra=None):
        now, saved = (
            names.identify(text.split(), ["A"], extra)
            for names in (live, reopened(live, tmp_path / "index"))
        )
        assert now == saved
        return now

    listed = ["hello", entry("Hello", 1, 5), entry("HELLO", 2, 70, aliases=["Hi there"]), "Plain"]
    live = live_names(checked_names({"A": listed, "B": [entry("Hello", 9, 1e6)]}, TYPES))
    assert identified("hello") == (("2", "1"), "HELLO")
    assert identified("hi there") == (("2",), "HELLO")
    assert (identified("plain"), identified("hi")) == (((), "Plain"), ((), None))
    contact = live.extra(checked_names({"A": entry("hello", "mine")}, TYPES))
    assert identified("hello", contact) == (("mine", "2", "1"), "hello")

    change("Hello", entry("Hello", 3, 6), entry("Hello!", 4), present=True)
    assert identified("hello")[0] == ("2", "3", "1")
    change(entry("hellO", 1, 100), present=True)
    assert identified("hello") == (("1", "2", "3"), "hellO")
    change(entry("hello", 2, aliases=["hi there"]), present=False)
    assert (identified("hello")[0], live.find(["hi", "there"])) == (("1", "3"), [])
    change("hello", present=False)
    assert live.find(["hello"]) == [(0, 1, "B")]
    change("hello", present=True)
    assert identified("hello") == ((), "hello")

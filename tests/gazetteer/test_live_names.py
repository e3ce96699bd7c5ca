"""Changes beside an automaton, against an automaton that is built anew."""

from hypothesis import given
from hypothesis import strategies as st

from gemnet.data.text import TextRule, tokenise
from gemnet.gazetteer.live import LiveNames
from gemnet.gazetteer.matcher import Matcher

TYPES = ["A", "B"]
SPELLINGS = {"a": "a", "A": "a", "b": "b", "é": "é", "e\u0301": "é", "a&b": "a & b", "&": "&"}

words = st.lists(st.sampled_from(list(SPELLINGS)), min_size=1, max_size=3)
entries = st.tuples(words, st.sampled_from(TYPES))


def by_type(pairs):
    return {type_: [name for name, own in pairs if own == type_] for type_ in TYPES}


@given(st.lists(entries), st.lists(st.tuples(entries, st.booleans())), st.lists(words, max_size=4))
def test_changed_names_match_as_a_new_gazetteer_would(first, changes, parts):
    live = LiveNames(by_type([(" ".join(name), type_) for name, type_ in first]), TextRule())
    now = {(" ".join(map(SPELLINGS.get, name)), type_) for name, type_ in first}
    for (name, type_), present in changes:
        live.change({type_: [" ".join(name)]}, present=present)
        (now.add if present else now.discard)((" ".join(map(SPELLINGS.get, name)), type_))
    sentence = [word for part in parts + [name for (name, _), _ in changes] for word in part]
    expected = Matcher(by_type(now), TextRule()).find(sentence, "all")
    assert live.find(sentence) == expected
    saved = {type_: list(live.of_type(type_)) for type_ in TYPES}
    assert Matcher(saved, TextRule()).find(sentence, "all") == expected


@given(st.text(st.characters(exclude_categories=["Cs", "Cn"]), max_size=12))
def test_any_name_matches_itself_in_raw_text(name):
    words = tokenise(f"buy {name} now").words
    listed, added = LiveNames({"A": [name]}, TextRule()), LiveNames({}, TextRule())
    added.change({"A": [name]}, present=True)
    for names in (listed, added):
        assert ((1, len(words) - 1, "A") in names.find(words)) == bool(name.strip())

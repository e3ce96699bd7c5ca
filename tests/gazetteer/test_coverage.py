"""Oracle gazetteers and match dropout, against brute force."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from gemnet.core.errors import InputError
from gemnet.data.reading import read_corpus
from gemnet.data.sentence import Sentence, Span
from gemnet.data.text import TextRule
from gemnet.gazetteer.codes import spelling
from gemnet.gazetteer.coverage import GRID, Labels
from gemnet.gazetteer.entries import read_gazetteer
from gemnet.gazetteer.matcher import Matcher, match_matrices
from gemnet.inputs.recipes.oracles import Oracle
from gemnet.model.masking import drop_matches

WORDS = st.lists(st.sampled_from("abcd"), min_size=1, max_size=2).map(tuple)
TYPES = st.sampled_from(["PER", "LOC"])


def every_match(words, entries):
    places = [(a, b) for a in range(len(words)) for b in range(a + 1, len(words) + 1)]
    return {Span(a, b, type_) for a, b in places for name, type_ in entries if words[a:b] == name}


@given(
    gold=st.lists(st.tuples(WORDS, WORDS, TYPES), min_size=1, max_size=12),
    real=st.sets(st.tuples(WORDS, TYPES), max_size=8),
    seed=st.integers(1, 3),
)
def test_an_oracle_is_the_real_list_less_the_gold_names_plus_some_of_them(gold, real, seed):
    split = [Sentence((*name, *rest), (Span(0, len(name), t),)) for name, rest, t in gold]
    types = ["LOC", "PER"]
    matcher = Matcher({t: [" ".join(n) for n, of in real if of == t] for t in types}, TextRule())
    oracle = Oracle(matcher, split, Labels(types, types, []), TextRule(), seed)
    names, whole = {name for name, _, _ in gold}, real | {(name, t) for name, _, t in gold}
    largest = max(sum(name == other for other, _, _ in gold) for name in names)
    smaller = set()
    for percent in (0, *GRID, 100):
        back = {n for n in names if any(m[:2] == (0, len(n)) for m in oracle.find(n, percent))}
        entries = {(name, t) for name, t in whole if name in back or name not in names}
        for words, _, _ in split:
            assert set(oracle.find(words, percent)) == every_match(words, entries)
        held = sum(name in back for name, _, _ in gold)
        assert abs(held - percent / 100 * len(gold)) <= largest / 2 + 1e-9
        assert smaller <= back and (percent or not back)
        smaller = back
    assert smaller == names


def test_a_name_is_one_name_however_it_is_cut_or_cased():
    split = [
        Sentence(words, (Span(0, len(words), "CORP"),)) for words in [("AT&T",), ("at", "&", "t")]
    ]
    oracle = Oracle(
        Matcher({"CORP": ["At&T"]}, TextRule()),
        split,
        Labels(["CORP"], ["CORP"], []),
        TextRule(),
        1,
    )
    assert [len(oracle.find(s.words, p)) for p in (0, 100) for s in split] == [0, 0, 1, 1]
    assert spelling(["AT&T"], TextRule(lowercase=False)) != spelling(
        ["at&t"], TextRule(lowercase=False)
    )


def test_types_stand_for_labels_by_name_or_by_the_setting():
    labels = Labels(["CORP", "GRP", "LOC"], ["org", "loc", "misc"], ["CORP=org", "GRP=ORG"])
    assert labels.types == ["CORP", "GRP", "LOC", "MISC"] and labels.without_type == ["misc"]
    gold = [Span(0, 1, "org"), Span(1, 2, "loc"), Span(2, 3, "loc"), Span(3, 5, "misc")]
    matches = [Span(0, 1, "GRP"), Span(1, 2, "LOC"), Span(2, 3, "CORP"), Span(3, 4, "LOC")]
    assert labels.held(gold, matches) == (4, 2, 3)
    with pytest.raises(InputError, match=r"unknown gazetteer type 'PERS'.*'PER'"):
        Labels(["PER"], ["person"], ["PERS=person"])


def test_the_real_coverage_is_that_of_a_plain_look_up(real_data):
    gazetteer = read_gazetteer([real_data / "gazetteer-en.tsv.gz"])
    dev = read_corpus(real_data / "lowner").dev.sentences
    words = set(dev.vocabulary)
    some = {
        t: [n for n in names if words.issuperset(n.lower().split())]
        for t, names in gazetteer.items()
    }
    listed = {
        (spelling([name], TextRule()), type_) for type_, names in some.items() for name in names
    }
    matcher, labels = Matcher(some, TextRule()), Labels(list(some), dev.types, [])
    held = sum(labels.held(s.spans, matcher.find(s.words, "all"))[1] for s in dev)
    plain = sum(
        (spelling(s.words[a:b], TextRule()), t) in listed for s in dev for a, b, t in s.spans
    )
    assert held == plain > 2_000


def test_dropout_hides_whole_matches_at_its_rate():
    spans = [Span(0, 2, "A"), Span(2, 3, "A"), Span(4, 7, "A"), Span(4, 7, "B")]

    def matrix(kept):
        return torch.tensor(match_matrices([(8, kept)], ["A", "B"])).float()

    torch.manual_seed(0)
    dropped = drop_matches(matrix(spans).expand(4_000, -1, -1), 0.3)
    total = 0
    for kept in ([a, b, c] for a in (0, 1) for b in (0, 1) for c in (0, 1)):
        expected = matrix([span for span, k in zip(spans, [*kept, kept[2]], strict=True) if k])
        total += (count := int((dropped == expected).all(dim=2).all(dim=1).sum()))
        assert count / 4_000 == pytest.approx(0.7 ** sum(kept) * 0.3 ** (3 - sum(kept)), abs=0.025)
    assert total == 4_000

import re
import unicodedata
from itertools import pairwise

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from gemnet.data.sentence import in_unicode_form
from gemnet.data.text import TextRule, tokenise
from gemnet.gazetteer.matcher import Matcher

AWKWARD = (
    "aIİ\u0131iß Σς-'\u2019_1\n\u0301\u0307\u00ad\u200b\u200d\ufe0f\u3164東ーｶﾞก\u0e34\u0e33कि🙂"
)
TEXTS = st.text(AWKWARD) | st.text()
INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")


def found(name, text, rule):
    tokens = tokenise(text, rule.version)
    matches = Matcher({"X": [name]}, rule).find(tokens.words, "all")
    return [text[slice(*tokens.characters(start, end))] for start, end, _ in matches]


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("Quorn Hill", "Qu\u00adorn Hill"),
        ("Quorn Hill", "Quorn \u200bHill"),
        ("Quorn Hill", "Quorn\u2060 Hill\ufe0f"),
        ("\u200fQuorn\ufeff Hill\u200e", "quorn hill"),
        ("Café", "cafe\u200b\u0301"),
        ("İnegöl", "inegöl"),
        ("Kırıkkale", "KIRIKKALE"),  # noqa: RUF001
        ("Isparta", "I\u0307SPARTA"),
        ("Gießen", "GIESSEN"),
        ("Sheffield", "She\ufb03eld"),
        ("Βόλος", "βόλοσ"),
    ],
)
def test_spellings_that_only_the_second_version_takes_for_one(name, typed):
    assert found(name, f"to {typed} now", TextRule()) == [typed]
    assert found(name, f"to {typed} now", TextRule(version=1)) == []


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("杭州", "他住在杭州市"),
        ("スカイツリー", "東京スカイツリーへ行く"),
        ("เชียงใหม่", "ไปเชียงใหม่พรุ่งนี้"),
        ("ភ្នំពេញ", "ទៅភ្នំពេញថ្ងៃនេះ"),
        ("iPhone 15", "买iPhone 15手机"),
    ],
)
def test_a_name_is_found_in_text_with_no_spaces(name, text):
    assert found(name, text, TextRule()) == [name]
    assert found(name, text, TextRule(version=1)) == []


def test_letter_case_counts_unless_it_is_ignored():
    cased = TextRule(lowercase=False)
    assert found("Gießen", "Gie\u00adßen Giessen gießen", cased) == ["Gie\u00adßen"]


@pytest.mark.parametrize("text", ["น้ำมันที่กรุงเทพ", "ｶﾞｲﾄﾞとカ\u3099イド", "葛\U000e0100飾区", "ນ້ຳ"])
def test_unspaced_scripts_are_cut_into_unicodes_graphemes(text):
    assert list(tokenise(text).words) == regex.findall(r"\X", text)


@pytest.mark.parametrize("text", ["दिल्ली में", "சென்னை நகரம்", "서울 특별시", "می\u200cروم خانه"])
def test_spaced_scripts_keep_their_words_whole(text):
    assert list(tokenise(text).words) == text.split()
    assert len(TextRule().atoms(text)) == 2
    assert TextRule().form(text) == text


def test_a_network_reads_no_invisible_character():
    assert [*map(TextRule().form, ["Qu\u00adorn", "Hill\u200d", "\u200b"])] == [
        *("quorn", "hill", "\u200b")
    ]


@given(TEXTS)
def test_words_are_slices_and_leave_out_nothing_visible(text):
    words, starts = tokenise(text)
    assert [text[at : at + len(word)] for word, at in zip(words, starts, strict=True)] == [*words]
    assert INVISIBLE.sub("", "".join(words)) == "".join(INVISIBLE.sub("", text).split())


@given(st.text(AWKWARD), st.booleans())
def test_any_text_is_a_match_of_itself(text, lowercase):
    rule = TextRule(lowercase)
    assert [atom for word in tokenise(text).words for atom in rule.atoms(word)] == rule.atoms(text)


@given(TEXTS, st.booleans())
def test_the_first_version_is_as_it_was_released(text, lowercase):
    normal = unicodedata.normalize("NFC", text.lower() if lowercase else text)
    rule = TextRule(lowercase, version=1)
    assert rule.form(text) == normal
    assert rule.atoms(text) == re.findall(r"\w+|[^\w\s]", normal.replace("\u2019", "'"))
    word = r"[\p{L}\p{N}_][\p{L}\p{N}\p{M}_]*|[^\s\x1c-\x1f]\p{M}*"
    assert list(tokenise(text, 1).words) == regex.findall(word, text)


MARKS = "\u0301\u0316\u0344\u034f\u05b0\u093e\u0f73\u0f71\u0f72\u3099\uff9e"


@given(
    st.lists(st.text("aéḉ각ｶ ", max_size=2) | st.text(MARKS, min_size=60, max_size=90), max_size=4),
    st.sampled_from(["NFC", "NFKC", "NFKD"]),
)
def test_long_runs_of_marks_are_normalised_as_python_does(parts, form):
    assert in_unicode_form(form, "".join(parts)) == unicodedata.normalize(form, "".join(parts))


@pytest.mark.parametrize("rule", [TextRule(), TextRule(version=1), TextRule(loose=True)])
def test_python_is_never_left_to_sort_a_long_run_of_marks(rule, monkeypatch):
    """It would take quadratic time."""

    def normalize(form, text, plain=unicodedata.normalize):
        classes = list(map(unicodedata.combining, text))
        assert not any(first > second > 0 for first, second in pairwise(classes))
        return plain(form, text)

    monkeypatch.setattr(unicodedata, "normalize", normalize)
    word = "a" + "\u1dc0\u1dc2" * 100
    assert len(rule.form(word)) == len(word)
    assert "".join(rule.atoms(word)) == rule.form(word)


def test_hundreds_of_distinct_marks_give_the_atoms_that_each_gives_alone():
    words = [f"a{chr(0x2500 + at)}b{chr(0xE0100 + at)}c" for at in range(230)]
    rule = TextRule()
    assert rule.atoms(" ".join(words)) == [atom for word in words for atom in rule.atoms(word)]

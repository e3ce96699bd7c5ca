import re
import unicodedata

import pytest
import regex
from hypothesis import given
from hypothesis import strategies as st

from gemnet.data.text import TextRule, tokenise
from gemnet.gazetteer.matcher import Matcher

AWKWARD = (
    "aIİ\u0131iß Σς-'\u2019_1\n\u0301\u0307\u00ad\u200b\u200d\ufe0f\u3164東ーｶﾞก\u0e34\u0e33कि🙂"
)
TEXTS = st.text(AWKWARD) | st.text()
INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")


def found(name, text, rule):
    tokens = rule.tokenise(text)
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
    assert list(TextRule(version=1).tokenise(text).words) == regex.findall(word, text)

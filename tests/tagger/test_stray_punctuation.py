"""Raw text has marks that a corpus which was cut at spaces never shows on their own."""

import random

import pytest
from support import SMALL, here, repeated

from gemnet import Tagger
from gemnet.data.conll import write_conll
from gemnet.data.sentence import Sentence, Span

NAMES = ["".join(random.Random(seed).choices("abcdefgh", k=6)) for seed in range(160)]
MARKS = ["!", "?", ".", " ?", "?!", "\u2026", '"']


@pytest.fixture(scope="module")
def tagger(tmp_path_factory):
    home, rng = tmp_path_factory.mktemp("spaces"), random.Random(0)

    def sentence(at):
        name = [*NAMES[at : at + 1 + at % 2]]
        name[-1] += rng.choice(["", "", "?", "!", "."])
        return Sentence(("play", *name), (Span(1, 1 + len(name), "SONG"),))

    write_conll(home / "train.txt", [*map(sentence, range(120))])
    write_conll(home / "dev.txt", [*map(sentence, range(120, 140))])
    rows = [f"{name},SONG,{name}-id\n" for name in (*NAMES[::2], "ab! cd", "?")]
    (names := home / "names.csv").write_text("".join(["name,type,id\n", *rows]))
    options = ["--data", home, "--gazetteer", names, "--out", home / "out", "--save", home / "m"]
    here("train", *options, *repeated("--set", [*SMALL, "train.fraction=1"]))
    return Tagger.load(home / "m")


@pytest.mark.parametrize("mark", MARKS)
def test_a_closing_mark_changes_no_entity_and_no_id(tagger, mark):
    for name in NAMES[140::2]:
        (entity,) = tagger.tag(f"play {name}{mark}")
        assert (entity.text, entity.ids) == (name, (f"{name}-id",))


def test_a_mark_alone_is_no_entity(tagger):
    assert tagger.tag_many([*MARKS, "play ?", "play -"]) == [[]] * (len(MARKS) + 2)


def test_a_listed_name_keeps_its_own_marks(tagger):
    (entity,) = tagger.tag("play ab! cd?")
    assert (entity.text, entity.ids) == ("ab! cd", ("ab! cd-id",))


def test_a_pinned_name_keeps_its_own_marks(tagger):
    tagger.pin_names({"SONG": ["yahoo!"]})
    assert [entity.text for entity in tagger.tag("play yahoo!")] == ["yahoo!"]


@pytest.mark.parametrize("form", ["{} ({})", "({}) {}"])
def test_an_entity_holds_both_brackets_of_a_pair(tagger, form):
    text = form.format(NAMES[141], NAMES[143])
    tagger.add_names({"SONG": [f"{NAMES[141]} {NAMES[143]}"]})
    assert [entity.text for entity in tagger.tag(f"play {text}")] == [text]


def test_words_that_the_caller_cut_are_read_as_given(tagger):
    assert [entity.text for entity in tagger.tag(["play", "abcdef?"])] == ["abcdef?"]

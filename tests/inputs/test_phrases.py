"""The phrases that the sub-tagger learns from."""

from gemnet.data.sentence import Sentence
from gemnet.data.text import LATEST
from gemnet.gazetteer.matcher import Matcher
from gemnet.inputs.recipes.phrases import sample_phrases


def test_a_name_with_no_spaces_that_is_cut_into_too_many_words_is_left_out():
    names, rule = {"ARTIST": ["queen", "東京事変東京事変"]}, LATEST
    train = [Sentence(("play", "music"), ())]
    phrases, targets = sample_phrases(
        names, Matcher(names, rule), train, names=None, max_span=3, rule=rule
    )
    assert [phrase for phrase, row in zip(phrases, targets, strict=True) if row.any()] == [
        ("queen",)
    ]

"""A trial keeps its key under the second text rule exactly where its inputs stay the same."""

import json
from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import SMALL, repeated

import gemnet
from gemnet.config.layers import load_settings
from gemnet.data.corpus import Corpus, Split
from gemnet.data.sentence import Sentence
from gemnet.data.text import TextRule
from gemnet.gazetteer.matcher import Matcher
from gemnet.inputs.encoders import Encoder
from gemnet.inputs.spec import InputFile, TrainingSpec
from gemnet.studies.design import make_design
from gemnet.studies.options import Options
from gemnet.studies.rule_changes import changed_by_rule

WORDS = ["to", "Fuß", "fuss", "İda", "ida", "東", "京", "東京", "Café", "कि", "-", "ΟΣ"]
PHRASES = st.lists(st.lists(st.sampled_from(WORDS), min_size=1, max_size=3), max_size=4)
CONFIG = load_settings("quick", None, []).resolve("bilstm", "moe")
ARMS = ["none", "subtagger", "moe", "moe-robust"]


@given(PHRASES, PHRASES)
def test_the_short_cuts_find_what_matching_everything_does(tmp_path_factory, names, sentences):
    path = tmp_path_factory.getbasetemp() / "rule-names.json"
    path.write_text(json.dumps(listed := {"X": ["to to", *map(" ".join, names)]}))
    split, empty = Split(Sentence(tuple(words), ()) for words in [["to"], *sentences]), Split([])
    corpus = Corpus("c", path, split, split, empty, {}, frozenset(), {}, {}, [])
    spec = TrainingSpec(CONFIG, 1, corpus, Encoder("bilstm"), (InputFile.at(path),), None)
    old, new = (Matcher(listed, TextRule(version=version)) for version in (1, 2))
    differs = any(old.find(words, "longest") != new.find(words, "longest") for words in sentences)
    assert changed_by_rule(spec, None) == ("training" if differs else "nothing")


def corpus_with(write, train="Oslo", test="Oslo", name="Oslo"):
    for split, word in {"train": train, "dev": "Bern", "test": test}.items():
        write(f"data/{split}.txt", f"to O\n{word} B-LOC\n\nin O\nRome B-LOC\n\n" * 4)
    names = write("names.tsv", f"name\ttype\nRome\tLOC\n{name}\tLOC\n")
    return names.parent / "data", names


def changed(options, out):
    """The arms whose weights get a new key, and those that are only scored again."""
    old, new = (
        [trial.entry for trial in make_design(given, out, []).trials()]
        for given in (replace(options, assignments=["data.text_rule=1"]), options)
    )
    pairs = list(zip(old, new, strict=True))
    trained = [a.arm for a, b in pairs if a.trial_key != b.trial_key]
    scored = [a.arm for a, b in pairs if a.evaluation_key != b.evaluation_key]
    return trained, [arm for arm in scored if arm not in trained]


@pytest.mark.parametrize(
    ("texts", "trained", "scored"),
    [
        ({"train": "Zürich", "name": "Zürich"}, [], []),
        ({"train": "Gießen", "name": "Gießen"}, ["moe-robust"], []),
        ({"train": "GIESSEN", "name": "Gießen"}, ARMS[1:], []),
        ({"name": "杭州"}, ["subtagger", "moe-robust"], []),
        ({"train": "Os\u00adlo"}, ARMS, []),
        ({"test": "Os\u00adlo"}, [], ARMS),
    ],
)
def test_the_keys_that_change(write, tmp_path, texts, trained, scored):
    data, names = corpus_with(write, **texts)
    options = Options([data], [names], ["bilstm"], ARMS, seeds=1)
    assert changed(options, tmp_path / "out") == (trained, scored)


def test_a_log_that_is_cut_otherwise_changes_the_key(write, tmp_path):
    data, names = corpus_with(write)
    for text, trained in ("to rome\n", []), ("to rome\n去rome\n", ["moe-robust"]):
        log = [write("log.txt", text)]
        options = Options([data], [names], ["bilstm"], ARMS, seeds=1, unlabelled=log)
        assert changed(options, tmp_path / "out") == (trained, [])


def test_a_model_tags_by_the_rule_that_it_was_trained_with(write, tmp_path, run):
    data, names = corpus_with(write, name="杭州")
    options = repeated("--set", [*SMALL, "train.fraction=1", "train.epochs=10"])
    words = "--data", data, "--gazetteer", names, "--arm", "binary", "--save", "model"
    assert run("train", *words, *options)[0] == 0
    tagger = gemnet.Tagger.load(tmp_path / "model")
    (plain,), (hidden,) = tagger.tag_many(["in Rome", "\u200bin Ro\u00adme\u200e"])
    assert (hidden.start, hidden.end, hidden.in_gazetteer) == (4, 9, True)
    assert hidden.confidence == pytest.approx(plain.confidence)

    def cut():
        queries = write("queries.txt", "Ro\u00adme\nto杭州\n")
        return run("tag", "model", queries, "--format", "conll")[1].split()[::2]

    assert cut() == ["Ro\u00adme", "to", "杭", "州"]
    saved = json.loads((tmp_path / "model/gemnet.json").read_text())
    del saved["config"]["data"]["text_rule"]  # As the first release wrote it.
    write("model/gemnet.json", json.dumps(saved))
    assert cut() == ["Ro", "\u00ad", "me", "to杭州"]


def test_a_corpus_of_raw_text_is_cut_by_the_chosen_rule(write, tmp_path):
    for split in ("train", "dev"):
        path = write(
            f"raw/{split}.jsonl", json.dumps({"text": "去 杭州", "label": [[2, 4, "LOC"]]})
        )
    for version, words in (1, ("去", "杭州")), (2, ("去", "杭", "州")):
        options = Options([path.parent], [], ["bilstm"], ["none"])
        options = replace(options, assignments=[f"data.text_rule={version}"])
        (corpus,) = make_design(options, tmp_path / "out", []).corpora
        assert corpus.train.sentences[0].words == words

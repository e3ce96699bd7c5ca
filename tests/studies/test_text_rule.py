"""The version of the text rule, in a trial's key, a corpus and a saved model."""

import json
from dataclasses import replace

import pytest
from support import RICHEST_ARM, SMALL, repeated

import gemnet
from gemnet.studies.design import make_design
from gemnet.studies.options import Options

ARMS = ["none", "subtagger", "moe", RICHEST_ARM]


def corpus_with(write, train="Oslo", test="Oslo", name="Oslo"):
    for split, word in {"train": train, "dev": "Bern", "test": test}.items():
        write(f"data/{split}.txt", f"to O\n{word} B-LOC\n\nin O\nRome B-LOC\n\n" * 4)
    names = write("names.tsv", f"name\ttype\nRome\tLOC\n{name}\tLOC\n")
    return names.parent / "data", names


def test_each_text_rule_gives_every_trial_its_own_key(write, tmp_path):
    data, names = corpus_with(write)
    options = Options([data], [names], ["bilstm"], ARMS, seeds=1)
    old, new = (
        {trial.key for trial in make_design(given, tmp_path / "out", []).trials()}
        for given in (replace(options, assignments=["data.text_rule=1"]), options)
    )
    assert len(old | new) == 2 * len(ARMS)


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

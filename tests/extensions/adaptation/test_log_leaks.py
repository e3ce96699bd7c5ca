"""No arm learns a scored text from the log, and no saved model holds the log's own words."""

import json
from dataclasses import replace

import pytest
from studies.test_leaks import NAMES, corpus, queries
from support import here

from gemnet.data.conll import write_conll
from gemnet.extensions.adaptation.settings import ADAPT, ROBUST
from gemnet.studies.design import make_design
from gemnet.studies.options import Options
from gemnet.studies.transfer import transfer


@pytest.mark.parametrize("arm", [ROBUST, ADAPT])
def test_no_arm_reads_a_logged_query_that_is_a_dev_or_test_text(tmp_path, arm):
    corpus(tmp_path / "data", queries(NAMES[120:150], "play"), NAMES[::2])
    (log := tmp_path / "log.txt").write_text(
        f"play {NAMES[100]}\nPlay {NAMES[120]}?\nfind {NAMES[120]}\n"
    )
    options = Options([tmp_path / "data"], [tmp_path / "names.tsv"], ["bilstm"], unlabelled=[log])
    trial = make_design(options, tmp_path / "out", [arm]).cells[0].trial(1)
    for trained in (trial, *trial.parents):
        assert trained.spec.queries == [("find", NAMES[120])]


def test_a_saved_model_holds_no_word_that_only_the_log_has(tmp_path):
    options = corpus(tmp_path / "data", queries(NAMES[120:150], "play"), NAMES[::2])
    secrets = ["zwolinskyj", "4539148803436467", "\u9f98"]
    lines = [f"{secret} {name}\n" for secret in secrets for name in NAMES[150:170]]
    (log := tmp_path / "log.txt").write_text("".join(lines))
    options += ["--unlabelled", log, "--set", "robust.queries=100", "--arm", "moe-adapt"]
    here("train", *options, "--save", tmp_path / "model")
    files = [file for file in (tmp_path / "model").rglob("*") if file.suffix != ".safetensors"]
    stored = b"".join(file.read_bytes() for file in files if file.is_file())
    for secret in secrets:
        assert secret.encode() not in stored
        assert json.dumps(secret)[1:-1].encode() not in stored


def test_a_trial_that_is_scored_later_or_on_a_target_leaves_those_texts_out_too(tmp_path):
    corpus(tmp_path / "data", queries(NAMES[120:150], "play"), NAMES[::2])
    write_conll(target := tmp_path / "other.txt", queries(NAMES[150:160], "hear"))
    (log := tmp_path / "log.txt").write_text(f"play {NAMES[120]}\nhear {NAMES[150]}\nfind it\n")
    files = [tmp_path / "data"], [tmp_path / "names.tsv"], ["bilstm"], [ROBUST]
    own, foreign = transfer(Options(*files, seeds=1, unlabelled=[log]), tmp_path, [target]).cells
    untested = replace(own, corpus=own.corpus.tested_on(None))
    assert own.trial(1).spec.queries == [("find", "it")]
    assert own.trial(1).key == foreign.trial(1).key == untested.trial(1).key

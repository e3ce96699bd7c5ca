"""What a newcomer runs first."""

import json

import pytest

from gemnet.data import demo as today


def test_its_list_has_gaps_and_wrong_types_and_gives_no_warning(run, tmp_path):
    today.write_demo(tmp_path)
    status, out, err = run("check", tmp_path, "--gazetteer", today.GAZETTEER, "--json")
    findings = json.loads(out)
    assert (status, findings["warnings"]) == (0, []) and "Warning" not in err
    coverage = findings["test"]["sets"]["sentences"]["coverage"]
    assert coverage["untyped"] == pytest.approx(85, abs=6) and coverage["typed"] > 70
    assert coverage["typed"] < coverage["untyped"]


def test_its_list_knows_nothing_of_its_corpus(monkeypatch):
    splits, names = today.make_demo()
    monkeypatch.setattr(today, "_SIZES", {"train": {"queries": 3}})
    others, same = today.make_demo()
    assert others != splits and same == names


def test_it_ends_with_an_answer_its_page_and_a_model_that_uses_names(run, tmp_path):
    options = ["--set", "train.epochs=2", "--arm", "none", "--arm", "binary", "--seeds", 2]
    status, out, err = run("sweep", "ablation", *options, "--gpus-per-trial", 0)
    assert status == 0 and "Warning" not in err and "oracle" not in out
    *_, page, own = out.splitlines()
    assert page == f"The demo's report: {tmp_path / 'runs/report.html'}"
    assert "--data my-corpus/" in own
    assert "--seeds auto" in own
    assert "on demo-synthetic?\nTraining was cut short by train.epochs=2" in out
    assert "\nYes: it adds" in out and "Use binary with bilstm." in out
    assert "demo-synthetic" in (tmp_path / "runs/report.html").read_text()
    assert "Saved binary" in run("export", "--save", "my-model")[1]


def test_by_default_it_has_the_seeds_to_settle_its_answer_and_needs_no_download(run):
    out = run("sweep", "ablation", "--dry-run")[1]
    assert out.endswith("14 trials, 14 to run.\n") and out.count(" bilstm ") == 14

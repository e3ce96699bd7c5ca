"""Lists of names side by side, and scores of some labels alone."""

from dataclasses import replace
from types import SimpleNamespace

import pytest
from seqeval.metrics import f1_score
from support import SMALL, client_of, here, needs, repeated, runs_of, table

from gemnet.core.errors import InputError
from gemnet.data.conll import read_conll
from gemnet.report.answer.names import label_of
from gemnet.report.tables import read_record
from gemnet.studies.kinds import REPORTS
from gemnet.studies.lists import _are_comparable, design_lists
from gemnet.studies.options import Options
from gemnet.tracking.store import Store


@pytest.fixture
def halves(demo, tmp_path):
    header, *rows = (demo / "demo-names.tsv").read_text().splitlines(keepends=True)
    for at, name in enumerate(("a.tsv", "b.tsv")):
        (tmp_path / name).write_text("".join([header, *rows[at::2]]))
    return tmp_path / "a.tsv", tmp_path / "b.tsv"


def lists_of(demo, out, gazetteers=(), lists=()):
    cells = design_lists(Options([demo], gazetteers, ["bilstm"]), out, lists).cells
    return {c.axes["list"]: [f.path.name for f in c.trial(1).spec.gazetteers] for c in cells}


def test_sources_are_tried_together_and_without_each(demo, tmp_path, halves):
    assert lists_of(demo, tmp_path, halves) == {
        "none": [],
        "without a.tsv": ["b.tsv"],
        "without b.tsv": ["a.tsv"],
        "all": ["a.tsv", "b.tsv"],
    }


def test_a_path_may_hold_an_equals_sign(demo, tmp_path, halves):
    (folder := tmp_path / "month=5").mkdir()
    a, b = (file.rename(folder / file.name) for file in halves)
    lists = lists_of(demo, tmp_path, lists=[f"may={a}", str(b)])
    assert lists == {"none": [], "may": ["a.tsv"], "b.tsv": ["b.tsv"]}


@needs("adaptation")
def test_a_log_adds_its_arms(demo, tmp_path, halves, write):
    options = Options([demo], halves[:1], ["bilstm"], unlabelled=[write("log.txt", "a query\n")])
    assert {"moe-robust", "moe-adapt"} < {c.arm for c in design_lists(options, tmp_path).cells}


def test_two_arms_with_the_same_settings_are_no_pair_of_lists():
    binary, plugin = (
        SimpleNamespace(
            entry=SimpleNamespace(data="", test_digest="", encoder="", arm=arm), settings={}
        )
        for arm in ("binary", "film")
    )
    assert [_are_comparable(binary, other) for other in (binary, plugin)] == [True, False]


def test_the_dev_set_that_chooses_needs_a_scored_label(tmp_path, write):
    for name, tag in [("train", "PER"), ("dev", "PER"), ("dev-maps", "LOC")]:
        write(f"shop/{name}.txt", f"{name} B-{tag}\n")
    options = Options([tmp_path / "shop"], [write("names.tsv", "ann\tPER\n")], ["bilstm"])
    options = replace(
        options, assignments=["scoring.labels=[PER]"], races=True, choose_on="dev-maps"
    )
    with pytest.raises(InputError, match="dev-maps: it has no PER"):
        design_lists(options, tmp_path)


def test_two_names_for_the_same_files_are_refused(demo, tmp_path, halves):
    with pytest.raises(InputError, match="old and new hold the same files"):
        lists_of(demo, tmp_path, lists=[f"old={halves[0]}", f"new={halves[0]}"])


def scores_by_list(out):
    rows = table(out, "list_scores")
    return rows.set_index(rows["list"].mask(rows["arm"] == "control", "control"))


def test_gains_are_paired_and_labels_are_scored_alone_with_no_training(demo, tmp_path, halves):
    out, (a, b) = tmp_path / "runs", halves
    words = ["sweep", "lists", "--data", demo, "--encoder", "bilstm", "--seeds", 1, "--out", out]
    words += [*repeated("--list", [a, f"new={a}", f"new={b}"]), "--arm=none", "--arm=binary"]
    words += repeated("--set", [*SMALL, "train.fraction=0.5"])
    assert "Each list's gain" in here(*words).stdout
    f1 = scores_by_list(out)["test_ner_f1_mean"]
    baseline = scores_by_list(out)["dev_ner_f1_mean"][["none", "control"]].idxmax()
    gains = table(out, "lists").query("test_set == 'test'")
    assert list(gains["list"] + " - " + gains["versus"]) == [
        f"a.tsv - {baseline}",
        f"new - {baseline}",
        "new - a.tsv",
    ]
    for row in gains.itertuples():
        assert row.gain == pytest.approx(f1[row.list] - f1[row.versus], abs=1e-3)
    models = read_record(Store(out, None, create=False), out, REPORTS).candidates
    labels = {label_of(model, models) for model in models}
    assert labels == {"none", "binary (list: a.tsv)", "binary (list: new)"}

    new = scores_by_list(out).loc["new", "runs"]
    (folder := tmp_path / "whole").mkdir()
    client_of(out).download_artifacts(new, "evaluations", str(folder))
    label = next(span.type for s in read_conll(demo / "dev.txt") for span in s.spans)
    again = here(*words, f"--set=scoring.labels=[{label.lower()}]")
    assert f"scoring.labels=[{label}]" in again.stdout
    assert sum(run.data.params["arm"] != "control" for run in runs_of(out)) == 3
    lines = next(folder.rglob("test.txt")).read_text().splitlines()
    rows = [line.split("\t")[-2:] if "\t" in line and line[:2] != "# " else "OO" for line in lines]
    tags = [[[t if t[2:] == label else "O" for t in side]] for side in zip(*rows, strict=True)]
    restricted = scores_by_list(out)["test_ner_f1_mean"]
    assert restricted["new"] == pytest.approx(100 * f1_score(*tags), abs=1e-3)
    assert 0 < restricted["new"] != f1["new"]
    assert "unknown label" in here(*words, "--set=scoring.labels=[x]", status=2).stderr

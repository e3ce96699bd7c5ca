"""`gemnet rerun`, on the runs of real sweeps."""

import re
import shutil

import pytest
from support import client_of, here, needs, runs_of, sweep_options

import gemnet
from gemnet.core.keys import file_digest
from gemnet.data.conll import read_conll, write_conll

BRIEF = ["train.epochs=2", "train.fraction=0.5"]


def run_with(out, **params):
    return next(r.info.run_id for r in runs_of(out) if params.items() <= r.data.params.items())


def same_again(run_id, out):
    """Rerun a run, which must have learned something for equal scores to mean anything."""
    done = here("rerun", run_id, "--out", out)
    assert done.stdout.endswith("The scores are the same.\n")
    assert float(re.search(r"\ndev +(\S+)", done.stdout)[1]) > 0
    return done


def files_in(out):
    return {path: file_digest(path) for path in out.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def out(brief_demo, tmp_path_factory):
    """An ablation with a control, on a gazetteer that only its --encoding can read."""
    home = tmp_path_factory.mktemp("rerun")
    data = shutil.copytree(brief_demo, home / "toy")
    names = data / "demo-names.tsv"
    names.write_bytes(names.read_bytes() + "s\u00e3o paulo\tLOC\n".encode("cp1252"))
    options = sweep_options(data, home / "runs", arms=["none", "binary"], settings=BRIEF)
    options += ["--encoding", "gazetteer=cp1252", "--set", "scoring.labels=[LOC,PER]"]
    here("sweep", "ablation", *options)
    return home / "runs"


@pytest.mark.parametrize("arm", ["binary", "control"])
def test_a_run_gives_the_same_scores_and_the_store_is_left_as_it_was(out, arm):
    run_id, before = run_with(out, arm=arm), files_in(out)
    same_again(run_id, out)
    assert files_in(out) == before


def test_it_names_the_data_that_changed_and_no_other(out, tmp_path):
    data = shutil.copytree(out.parent / "toy", tmp_path / "toy")
    write_conll(data / "train.txt", read_conll(data / "train.txt")[::2])
    said = here("rerun", run_with(out, arm="none"), "--out", out, "--data", data, status=1).stdout
    assert said.endswith("differ, and so does this:\n- Data: a change in the training sentences.\n")


def test_it_names_a_change_of_code_and_of_machine(out, tmp_path):
    copy = shutil.copytree(out, tmp_path / "runs")
    client_of(copy).set_tag(run_id := run_with(copy, arm="none"), "code.digest", "earlier")
    (record,) = copy.glob(f"artifacts/{run_id}/artifacts/model/training.json")
    record.write_text(record.read_text().replace('"torch": "', '"torch": "before '))
    verdict, code, machine = here("rerun", run_id, "--out", copy).stdout.splitlines()[-3:]
    assert verdict == "The scores are the same, despite this:"
    assert code.startswith(f"- Code: gemnet was {gemnet.__version__} (source earlier")
    assert machine.startswith("- Machine: torch was before ")


def test_a_wrong_id_or_a_missing_file_gets_one_message(out):
    def refusal(*words):
        return here("rerun", *words, "--out", out, status=2).stderr

    assert "no run has the id 'abc'" in refusal("abc")
    assert "is a whole sweep" in refusal(runs_of(out, "sweep")[0].info.run_id)
    missing = refusal(run_with(out, arm="binary"), "--gazetteer", "gone.tsv")
    assert "Give its new place as --gazetteer" in missing


def test_a_cross_validated_run_and_one_of_its_folds(demo, tmp_path):
    write_conll(file := tmp_path / "labelled.txt", read_conll(demo / "train.txt")[:150])
    settings = ["train.fraction=1", "train.lr=0.05", "train.epochs=4"]
    options = sweep_options(demo, tmp_path, arms=["binary"], settings=settings)
    here("sweep", "ablation", "--data", file, *options[2:])
    runs = sorted(runs_of(tmp_path), key=lambda run: run.info.start_time)
    fold, pooled = (same_again(runs[at].info.run_id, tmp_path) for at in (0, -1))
    assert (fold.stderr.count("finished"), pooled.stderr.count("finished")) == (1, 6)
    assert "fold=" in fold.stdout


@needs("adaptation")
def test_a_run_that_starts_from_another_and_that_other(brief_demo, write, tmp_path):
    queries = (" ".join(s.words[::-1]) for s in read_conll(brief_demo / "train.txt")[:60])
    settings = ["robust.queries=20", "adapt.queries=20", "adapt.epochs=1", *BRIEF]
    options = sweep_options(brief_demo, tmp_path, arms=["moe-adapt"], settings=settings)
    here("sweep", "ablation", *options, "--unlabelled", write("log.txt", "\n".join(queries)))
    for arm in ("moe-adapt", "moe-robust"):
        same_again(run_with(tmp_path, arm=arm), tmp_path)


@needs("embeddings")
def test_a_run_with_a_fine_tuned_embedding(brief_demo, tiny_bert, write, tmp_path):
    config = write("c.yaml", "when: {fine-tune: {train: {epochs: 1}, feedforward: {layers: 0}}}")
    options = sweep_options(brief_demo, tmp_path, arms=["none"], settings=BRIEF[1:])
    here("sweep", "ablation", *options, "--embedding", f"tuned={tiny_bert}", "--config", config)
    same_again(run_with(tmp_path, encoder="bilstm"), tmp_path)

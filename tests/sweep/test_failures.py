"""A failure says what it was, stops no more than it must, and leaves nothing that fails again."""

from pathlib import Path

import pytest
from support import ROOT, SMALL, client_of, needs, repeated, runs_of, sweep_options, table

from gemnet.tracking.recorder import Recorder
from gemnet.training.evaluate import evaluate

BRIEF = ["train.epochs=2", "stage1.epochs=1", "train.fraction=0.1"]


def test_an_exception_is_in_the_run_with_its_traceback(brief_demo, run, tmp_path):
    options = sweep_options(
        brief_demo, tmp_path, arms=["broken", "misshapen", "none"], settings=BRIEF
    )
    status, out, err = run("sweep", "ablation", *options, "--plugin", ROOT / "tests/plugins.py")
    assert status == 1 and "Traceback" not in err and "it raised KeyError: 'a fault" in out
    assert "Misshapen gave the shape" in out and "set self.width" in out
    assert list(table(tmp_path, "ablation")["status"]) == ["finished", "failed", "failed"]
    (broken,) = (own for own in runs_of(tmp_path) if own.data.params["arm"] == "broken")
    stored = client_of(tmp_path).download_artifacts(broken.info.run_id, "traceback.txt")
    assert "raise KeyError(fault())" in Path(stored).read_text()


@pytest.mark.parametrize("damage", ["cut", "removed"])
def test_whatever_is_damaged_in_the_cache_is_made_again(
    brief_demo, tiny_bert, run, tmp_path, damage
):
    words = [
        "train",
        "--data",
        brief_demo,
        "--gazetteer",
        brief_demo / "demo-names.tsv",
        "--encoder",
        tiny_bert,
    ]
    words += repeated("--set", [*SMALL, *BRIEF])
    assert run(*words, "--save", "first")[0] == 0
    folders = [path for path in tmp_path.glob("runs/train/cache/*") if path.is_dir()]
    for folder in folders:
        file = max(folder.glob("[!.]*"))
        file.write_bytes(file.read_bytes()[:-2]) if "cut" in damage else file.unlink()
    status, _, err = run(*words, "--save", "second")
    assert status == 0 and err.count("was damaged, so it is discarded") == len(folders) > 10
    first, second = (tmp_path / name / "weights.safetensors" for name in ("first", "second"))
    assert first.read_bytes() == second.read_bytes()


def test_cut_counts_and_results_on_their_way_are_made_again(brief_demo, run, tmp_path, monkeypatch):
    words = [
        "sweep",
        "ablation",
        *sweep_options(brief_demo, tmp_path, arms=["none", "moe"], settings=BRIEF),
    ]
    with monkeypatch.context() as patch:
        patch.setattr(Recorder, "finished", lambda *_: open(tmp_path / "no/store"))  # noqa: PTH123, SIM115
        assert run(*words)[0] == 1
    for kind in ("trials/*/model/weights.safetensors", "cache/tallies/*"):
        for path in (paths := list(tmp_path.glob(kind))):
            path.write_bytes(path.read_bytes()[:50])
        status, _, err = run(*words)
        assert status == 0 and err.count("was damaged") == len(paths) == 2
    assert set(table(tmp_path, "ablation")["status"]) == {"finished"}


@pytest.fixture
def tuning_fails_for_seed_1(monkeypatch):
    """While it scores, so that its weights are in the storage and not in MLflow."""

    def evaluate_or_fail(network, trial, *rest):
        if trial.config.transformer and trial.seed == 1:
            raise MemoryError
        evaluate(network, trial, *rest)

    monkeypatch.setattr("gemnet.training.trial.evaluate", evaluate_or_fail)


@needs("ace")
def test_a_failed_parent_fails_only_its_dependants(
    brief_demo, tiny_bert, run, tmp_path, tuning_fails_for_seed_1
):
    settings = [*BRIEF, "ace.episodes=1", "augment.times=1", "train.epochs=1"]
    options = sweep_options(brief_demo, tmp_path, [tiny_bert], [], settings, seeds=2)
    status, _, err = run("sweep", "ace", *options, "--variant", "ace")
    assert status == 1 and "variant=ace seed 1: failed: it needs none tiny-bert" in err
    states = {(r.data.params["seed"], r.info.status) for r in runs_of(tmp_path)}
    assert states == {("1", "FAILED"), ("2", "FINISHED")} and len(runs_of(tmp_path)) == 4


@needs("embeddings")
def test_a_search_goes_on_beside_one_whose_parent_failed(
    brief_demo, tiny_bert, run, write, tmp_path
):
    config = write("nan.yaml", "when: {fine-tune: {train: {head_lr: 1.0e+30}}}")
    space = write("space.yaml", "feedforward: {dim: [8]}")
    options = sweep_options(brief_demo, tmp_path, ["bilstm", tiny_bert], ["none"], BRIEF)
    options = [word if word != "feedforward.dim=16" else "train.patience=9" for word in options]
    more = [
        "--embedding",
        f"tuned={tiny_bert}",
        "--config",
        config,
        "--space",
        space,
        "--trials",
        1,
    ]
    status, _, err = run("sweep", "search", *options, *more)
    assert status == 1 and "none bilstm seed 1: is not searched: it needs" in err
    assert list(table(tmp_path, "search")["encoder"]) == [str(tiny_bert)]

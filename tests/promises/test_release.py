"""What commit 7197bf9 stored opens whole, and what it offered is still there. See `make.py`."""

import json
import shutil
import sqlite3
import tarfile
from contextlib import chdir, closing
from pathlib import Path

import pandas as pd
import pytest
from promises.commands import HALF_DONE, HOME, INPUTS, MODELS, SWEEPS
from promises.surface import offered
from screens import faults_of, new_page, unfold
from support import here, runs_of, table

from gemnet import Tagger
from gemnet.training import loop

ARCHIVE = Path(__file__).with_name("release-1.tar.xz")


def unpacked(home):
    with tarfile.open(ARCHIVE) as archive:
        archive.extractall(home, filter="data")
    for path in home.rglob("*.*"):
        if path.is_file() and HOME.encode() in (content := path.read_bytes()):
            path.write_bytes(content.replace(HOME.encode(), bytes(home)))
    with closing(sqlite3.connect(home / "runs/mlflow.db")) as database:
        database.executescript((home / "runs/mlflow.sql").read_text())
    return home


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """Never changed."""
    return unpacked(tmp_path_factory.mktemp("release"))


@pytest.fixture
def home(tmp_path):
    with chdir(unpacked(tmp_path)):
        yield tmp_path


def test_the_archive_holds_no_path_of_the_machine_that_made_it():
    with tarfile.open(ARCHIVE) as archive:
        text = b"".join(archive.extractfile(file).read() for file in archive if file.isfile())
    assert HOME.encode() in text
    assert not [path for path in (b"/tmp", b"/home/", b"/root", b"/Users/") if path in text]


def test_every_command_option_and_name_is_still_offered(release):
    then = json.loads((release / "offered.json").read_text())
    assert len(then) > 300 and not set(then) - set(offered())


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    with chdir(home := unpacked(tmp_path_factory.mktemp("reported"))):
        for name in ("tables", "figures", "search"):
            shutil.rmtree(home / "runs" / name)
        here("report")
    return home


@pytest.mark.slow
def test_its_report_of_every_study_fits_each_screen(reported):
    with new_page() as page:
        page.goto(f"file://{reported}/runs/report.html")
        unfold(page)
        assert page.locator(".section").count() > 15 and faults_of(page) == []


def test_the_store_gives_the_same_tables_figures_and_best_config(release, reported):
    home = reported
    for path in (release / "runs/tables").glob("*.csv"):
        then = pd.read_csv(path).replace(str(release), str(home), regex=True)
        pd.testing.assert_frame_equal(table(home / "runs", path.stem)[then.columns], then)
    assert table(home / "runs", "false_alarms")["false_alarms_mean"].between(0, 100).all()
    for path in (*release.glob("runs/figures/*"), *release.glob("runs/search/*/*")):
        now = home / path.relative_to(release)
        assert now.exists() and (path.suffix == ".png" or now.read_text() == path.read_text())


def test_each_sweep_finds_its_trials_done(home):
    before = len(runs_of(home / "runs"))
    *studies, search = SWEEPS
    for words in studies:
        assert " 0 to run" in here(*words, "--dry-run").stdout
    for words in (studies[0], search):
        messages = here(*words).stderr
        assert "are done already" in messages and "finished" not in messages
    (best,) = home.glob("runs/search/*/best.yaml")
    words = f"sweep ablation {INPUTS} --encoder bilstm --arm none --dry-run --config {best}"
    assert "1 trials, 0 to run" in here(*words.split()).stdout
    assert len(runs_of(home / "runs")) == before


def curves(out):
    return {
        run.data.tags["gemnet.key"]: [
            epoch["train_loss"]
            for epoch in json.loads(
                (out / "artifacts" / run.info.run_id / "artifacts/model/training.json").read_text()
            )["epochs"]
        ]
        for run in runs_of(out)
    }


@pytest.mark.slow
def test_training_again_gives_the_same_keys_and_losses(release, home, monkeypatch):
    """Another processor rounds otherwise, and that grows, so only the first epoch is compared."""
    for name in ("rebuild", "print_rebuilt"):  # Tables are not the subject here.
        monkeypatch.setattr(f"gemnet.cli.running.{name}", lambda *_, **__: None)
    train_epoch = loop._train_epoch

    def first_epoch_only(*given):
        *_, earlier_updates = given
        return 1.0 if earlier_updates else train_epoch(*given)

    monkeypatch.setattr(loop, "_train_epoch", first_epoch_only)
    monkeypatch.setenv("GEMNET_CHECKPOINT_SECONDS", "60")
    for words in SWEEPS:
        here(*words, "--out", "again")
    then, now = curves(release / "runs"), curves(home / "again")
    assert now.keys() == then.keys() and len(then) > 20
    built_on_others = {
        r.data.tags["gemnet.key"]
        for r in runs_of(home / "again")
        if "digest.embeddings" in r.data.params
    }
    for key in then.keys() - built_on_others:
        assert now[key][0] == pytest.approx(then[key][0], rel=1e-2)


def assert_same_tags(lines, path):
    then, now = (list(map(json.loads, text.splitlines())) for text in (path.read_text(), lines))
    assert len(now) == len(then) and any(line["entities"] for line in then)
    for old, new in zip(then, now, strict=True):
        assert len(old["entities"]) == len(new["entities"])
        for was, entity in zip(old["entities"], new["entities"], strict=True):
            assert {name: entity[name] for name in was} == pytest.approx(was, abs=2e-3)


@pytest.mark.parametrize("name", MODELS)
def test_a_saved_model_gives_the_same_tags(release, name):
    model = release / "models" / name
    tagged = here("tag", model, release / "corpus/test.txt", "--document").stdout
    assert_same_tags(tagged, model.with_suffix(".jsonl"))


def test_a_saved_model_that_is_saved_again_has_todays_format_and_the_same_tags(release, tmp_path):
    model, copy = release / "models/robust", tmp_path / "copy"
    Tagger.load(model).save(copy)
    saved = json.loads((copy / "gemnet.json").read_text())
    assert (saved["format"], saved["names_changed"]) == (2, False) and "names/rows.txt" in saved[
        "files"
    ]
    tagged = here("tag", copy, release / "corpus/test.txt", "--document").stdout
    assert_same_tags(tagged, model.with_suffix(".jsonl"))


def test_a_stored_run_is_exported(home):
    here("export", "--data", "corpus", "--arm", "binary", "--save", "exported")
    assert "entities" in here("tag", "exported", "log.txt").stdout


def test_a_half_done_checkpoint_goes_on_to_the_same_model(home):
    assert "goes on after epoch 3." in here(*MODELS[HALF_DONE], "--save", "resumed").stderr
    then, now = (
        json.loads((home / name / "gemnet.json").read_text())["origin"]
        for name in (f"models/{HALF_DONE}", "resumed")
    )
    assert now["trial_key"] == then["trial_key"]
    assert now["scores"]["dev"]["ner_f1"] == pytest.approx(then["scores"]["dev"]["ner_f1"], abs=5)

"""What each release stored opens whole. See `make.py`."""

import json
import re
import shutil
import sqlite3
import tarfile
from contextlib import chdir, closing
from functools import cache

import pandas as pd
import pytest
import yaml
from promises.commands import HALF_DONE, HOME, RELEASE_1, RELEASE_2, RELEASES
from screens import faults_of, new_page, unfold
from support import ROOT, here, needs, repeated, table

from gemnet import Tagger, load_results
from gemnet.config.arms import ROLES
from gemnet.config.schema import SECTIONS
from gemnet.core import migrations

with_release_1 = needs("ace", "adaptation", "embeddings")
"""Its archive holds runs and models of these extensions."""
MARKS = {RELEASE_1.name: with_release_1}
each_release = pytest.mark.parametrize(
    "release", [pytest.param(r, id=name, marks=MARKS.get(name, ())) for name, r in RELEASES.items()]
)

COMPARING_TABLES = {"significance", "examples", "advice"}
"""Their rows depend on which baseline the report chooses."""
STATISTICS = {"gain", "gain_low", "gain_high", "verdict", "comparisons", "more_seeds", "covers"}
STATISTICS |= {"baseline_f1", "times_baseline", "still_improving"}
"""Columns that the report derives. A later version may derive them in a better way."""


def unpack(release, home):
    with tarfile.open(release.archive) as archive:
        archive.extractall(home, filter="data")
    for path in home.rglob("*.*"):
        if path.is_file() and HOME.encode() in (content := path.read_bytes()):
            path.write_bytes(content.replace(HOME.encode(), bytes(home)))
    with closing(sqlite3.connect(home / "runs/mlflow.db")) as database:
        database.executescript((home / "runs/mlflow.sql").read_text())
    return home


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    """Give a release's folder, which no test may change."""
    unpacked = cache(lambda name: unpack(RELEASES[name], tmp_path_factory.mktemp(name)))
    return lambda release: unpacked(release.name)


@pytest.fixture(scope="module")
def reported(tmp_path_factory):
    """Give a release's folder, in which today's code has rebuilt the tables and the report."""

    @cache
    def report(name):
        with chdir(home := unpack(RELEASES[name], tmp_path_factory.mktemp("reported"))):
            for output in ("tables", "figures", "search"):
                shutil.rmtree(home / "runs" / output, ignore_errors=True)
            here("report")
        return home

    return lambda release: report(release.name)


@pytest.fixture
def home(release, tmp_path):
    with chdir(unpack(release, tmp_path)):
        yield tmp_path


@each_release
def test_the_archive_holds_no_path_of_the_machine_that_made_it(release):
    with tarfile.open(release.archive) as archive:
        text = b"".join(archive.extractfile(file).read() for file in archive if file.isfile())
    assert HOME.encode() in text
    assert not [path for path in (b"/tmp", b"/home/", b"/root", b"/Users/") if path in text]


@pytest.mark.slow
@with_release_1
def test_the_report_of_every_study_fits_each_screen(reported):
    with new_page() as page:
        page.goto(f"file://{reported(RELEASE_1)}/runs/report.html")
        unfold(page)
        assert page.locator(".section").count() > 15
        assert faults_of(page) == []


@each_release
def test_every_stored_run_is_in_the_tables_with_the_same_scores(release, stored, reported):
    before, after = stored(release), reported(release)
    names = {path.stem for path in before.glob("runs/tables/*.csv")} - COMPARING_TABLES
    assert {"scores", "ablation"} <= names
    for name in sorted(names):
        then = table(before / "runs", name).replace(str(before), str(after), regex=True)
        columns = [column for column in then if column not in STATISTICS]
        now = table(after / "runs", name)
        if name == "per_name":  # A run that two studies share may now be broken down further.
            now = now.merge(
                then[["arm", "config", "encoder", "test_set", "names"]].drop_duplicates()
            )
        pd.testing.assert_frame_equal(now[columns], then[columns], obj=name)


@with_release_1
def test_load_results_gives_every_table_as_its_file_has_it(reported):
    results = load_results(out := reported(RELEASE_1) / "runs")
    for path in out.glob("tables/*.csv"):
        assert results.table(path.stem).to_csv(index=False) == path.read_text(), path.name
    assert results.scores.equals(results.table("scores"))


@each_release
def test_every_stored_run_with_a_list_is_still_compared(release, stored, reported):
    then, now = (
        set(table(home(release) / "runs", "significance")[["data", "arm"]].itertuples(index=False))
        for home in (stored, reported)
    )
    assert then <= now


@with_release_1
def test_false_alarms_are_counted_for_runs_that_stored_none(reported):
    rows = table(reported(RELEASE_1) / "runs", "false_alarms")
    assert rows["false_alarms_mean"].between(0, 100).all()


@each_release
def test_the_store_gives_the_same_figures_and_best_configs(release, stored, reported):
    before, after = stored(release), reported(release)
    for path in (*before.glob("runs/figures/*"), *before.glob("runs/search/*/*")):
        now = after / path.relative_to(before)
        assert now.exists()
        assert path.suffix == ".png" or now.read_text() == path.read_text()


def assert_same_tags(lines, path):
    then, now = (list(map(json.loads, text.splitlines())) for text in (path.read_text(), lines))
    assert len(now) == len(then) and any(line["entities"] for line in then)
    for old, new in zip(then, now, strict=True):
        assert len(old["entities"]) == len(new["entities"])
        for was, entity in zip(old["entities"], new["entities"], strict=True):
            confidence = pytest.approx(was["confidence"], abs=2e-3)
            assert {name: entity[name] for name in was} == was | {"confidence": confidence}


@pytest.mark.parametrize(
    ("release", "name"),
    [
        pytest.param(release, name, id=f"{release.name} {name}", marks=MARKS.get(release.name, ()))
        for release in RELEASES.values()
        for name in [*release.models, *(["packaged"] if release.packaged else [])]
    ],
)
def test_a_saved_or_packaged_model_gives_the_same_tags(release, name, stored):
    model = stored(release) / "models" / name
    tagged = here("tag", model, stored(release) / "corpus/test.txt", "--document").stdout
    assert_same_tags(tagged, model.with_suffix(".jsonl"))


@with_release_1
def test_a_saved_model_that_is_saved_again_has_todays_format_and_the_same_tags(stored, tmp_path):
    model, copy = stored(RELEASE_1) / "models/robust", tmp_path / "copy"
    Tagger.load(model).save(copy)
    saved = json.loads((copy / "gemnet.json").read_text())
    assert (saved["format"], saved["names_changed"]) == (2, False)
    assert "names/rows.txt" in saved["files"]
    tagged = here("tag", copy, stored(RELEASE_1) / "corpus/test.txt", "--document").stdout
    assert_same_tags(tagged, model.with_suffix(".jsonl"))


@each_release
def test_an_exported_run_scores_as_it_did_in_its_sweep(home):
    here("export", "--data", "corpus", "--encoder", "bilstm", "--arm", "binary", "--save", "model")
    tagged = here("tag", "model", "corpus/test.txt", "--format", "conll").stdout
    (home / "tagged.txt").write_text(tagged)
    now = json.loads(here("score", "corpus/test.txt", "tagged.txt", "--json").stdout)
    scores = table(home / "runs", "scores").query("test_set == 'test' and metric == 'ner_f1'")
    then = scores.set_index("run_id")["value"][origin_of(home / "model")["run_id"]]
    assert then > 0
    assert now["ner_f1"] == pytest.approx(then)


def origin_of(model):
    return json.loads((model / "gemnet.json").read_text())["origin"]


def upgrade_options(release, home):
    """Follow the changelog: its earlier defaults as the config, under the release's settings."""
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "CHANGELOG.md").read_text(), re.S)
    earlier = yaml.safe_load(blocks[-1])  # The oldest entry is the last.
    when = {k: v for k, v in earlier["when"].items() if k in ("bilstm", "transformer", *ROLES)}
    known = {name: values for name, values in earlier.items() if name in SECTIONS}
    (home / "earlier.yaml").write_text(yaml.safe_dump(known | {"when": when}))
    sections, own = yaml.safe_load(release.settings), []
    sections.pop("when", None)  # None of its conditions holds for a plain BiLSTM.
    for section, values in sections.items():
        own += [f"{section}.{key}={value}" for key, value in values.items()]
        if section in ("train", "stage1") and "epochs" in values:
            own.append(f"{section}.min_updates=0")
    return ["--config", "earlier.yaml", *repeated("--set", own)]


@pytest.mark.parametrize("release", [RELEASE_2], ids=[RELEASE_2.name])
def test_the_changelogs_settings_give_the_stored_runs_keys(release, home):
    listed = here(*release.sweeps[0], *upgrade_options(release, home), "--dry-run").stdout
    keys = set(table(home / "runs", "scores").query("data == 'corpus'")["trial_key"])
    assert len(keys) == 6
    assert keys <= set(listed.split())


@each_release
def test_a_half_done_checkpoint_goes_on_to_the_same_model(release, home):
    words = [*release.models[HALF_DONE], *upgrade_options(release, home), "--save", "resumed"]
    assert "resumes after epoch 3." in here(*words).stderr
    then, now = origin_of(home / "models" / HALF_DONE), origin_of(home / "resumed")
    assert now["trial_key"] == then["trial_key"]
    assert now["scores"]["dev"]["ner_f1"] == pytest.approx(
        then["scores"]["dev"]["ner_f1"], abs=1e-6
    )


def test_an_earlier_trainables_checkpoint_still_names_its_embeddings():
    listed = [{"kind": "vectors", "place": "/v.txt", "revision": "ab12", "encoding": "cp1252"}]
    migrated = migrations.snapshot_with_inputs({"embeddings": listed})
    assert migrated["inputs"] == {"embedding vectors=/v.txt": "ab12"}
    assert migrated["encoding"] == "cp1252"

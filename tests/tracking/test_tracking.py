"""The store by itself: many runs, odd names, newer formats."""

from pathlib import Path

import pytest
from support import client_of, curve_of, runs_of, table

from gemnet.core.errors import InputError
from gemnet.evaluation.scores import Scores
from gemnet.report.page import write_page
from gemnet.report.tables import rebuild
from gemnet.studies.kinds import REPORTS
from gemnet.tracking import store as store_module
from gemnet.tracking.manifest import MANIFEST, Entry, Manifest
from gemnet.tracking.overview import run_name, sweep_description, sweep_table
from gemnet.tracking.recorder import Recorder
from gemnet.tracking.results import read_results
from gemnet.tracking.store import FORMAT, Store
from gemnet.training.events import Epoch
from gemnet.training.outcome import TRAINING, Evaluation, Training, scores_file


def entry(seed, config_key="c"):
    key = f"{config_key}{seed}"
    names = {"data": "d", "gazetteer": "", "vectors": "", "encoder": "bilstm", "config": "quick"}
    keys = {"trial_key": key, "evaluation_key": key, "config_key": config_key, "test_digest": "t"}
    return Entry(**names, **keys, arm="none", oracle=False, seed=seed, inputs={})


def epochs(*scores):
    return tuple(Epoch(n, 2, n, f1, f1) for n, f1 in enumerate(scores, start=1))


def finish(recorder, entry, f1, folder, test_set="dev"):
    overall = dict.fromkeys(["ner_f1", "md_f1", "macro_f1"], f1)
    sets = dict.fromkeys(["dev", test_set], Scores(overall, {}, {}))
    for path, document in {
        TRAINING: Training(epochs=epochs(f1), seconds=1, entities_left_out=0, hardware={}),
        scores_file(entry.evaluation_key): Evaluation(sets=sets),
    }.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        document.write(folder / path)
    recorder.finished(entry, {"seed": entry.seed}, folder)


@pytest.fixture
def store(tmp_path):
    return Store(tmp_path, None, create=True)


@pytest.fixture
def recorder(store):
    return Recorder(store, "owner", "key", "a sweep")


def test_tables_read_past_a_page_and_never_mix_configs(store, recorder, tmp_path, monkeypatch):
    monkeypatch.setattr(store_module, "PAGE_SIZE", 2)
    scores = {("a", 1): 10, ("a", 2): 20, ("a", 3): 30, ("b", 1): 70, ("b", 2): 80}
    entries = [entry(seed, config) for config in "ab" for seed in (1, 2, 3)]
    recorder.attach(MANIFEST, Manifest(study="ablation", entries=entries))
    for (config, seed), f1 in scores.items():
        finish(recorder, entry(seed, config), f1, tmp_path / "work")
    rebuild(store, tmp_path, REPORTS)
    columns = ["status", "seeds", "seeds_expected", "dev_ner_f1_mean", "dev_ner_f1_std"]
    expected = [["finished", 3, 3, 20, 10], ["missing", 2, 3, 75, 7.0711]]
    assert table(tmp_path, "ablation")[columns].values.tolist() == expected


def test_a_trial_under_a_later_text_rule_replaces_the_stored_one(store, recorder, tmp_path):
    kept, replaced, later = entry(1), entry(2), entry(2, "d").model_copy(update={"text_rule": 2})
    recorder.attach(MANIFEST, Manifest(study="ablation", entries=[kept, later, replaced]))
    finish(recorder, replaced, 50, tmp_path / "work")
    results, outdated = read_results(store)
    assert ([result.entry for result in results], outdated) == ([kept, later], 1)


@pytest.mark.parametrize(
    ("data", "train_digest", "kept"),
    [("d", "same", ["oracle1"]), ("copy", "same", ["oracle1"]), ("e", "new", ["real1", "oracle1"])],
    ids=["the same corpus", "a copy of it", "another corpus"],
)
def test_declaring_an_oracle_replaces_only_its_corpus_results(
    store, recorder, data, train_digest, kept
):
    before = {"inputs": {"oracle names": "False"}, "train_digest": "same"}
    after = {"inputs": {"oracle names": "True"}, "train_digest": train_digest, "data": data}
    real = entry(1, "real").model_copy(update=before)
    oracle = entry(1, "oracle").model_copy(update=after)
    recorder.attach(MANIFEST, Manifest(study="ablation", entries=[real, oracle]))
    assert [result.entry.trial_key for result in read_results(store)[0]] == kept


def test_a_run_of_earlier_presets_stays_beside_a_later_one(store, recorder):
    later = entry(1, "d").model_copy(update={"text_rule": 2, "presets": 3})
    recorder.attach(MANIFEST, Manifest(study="ablation", entries=[entry(1), later]))
    configs = [result.entry.config for result in read_results(store)[0]]
    assert configs == [f"{later.config} earlier-defaults", later.config]


@pytest.mark.parametrize("name", ["=1+1", "a/../b", "/", "50% & <x>", "é" * 300])
def test_any_test_set_name_is_stored_and_stays_text(store, recorder, tmp_path, name):
    recorder.attach(MANIFEST, Manifest(study="ablation", entries=[entry(1)]))
    finish(recorder, entry(1), 50, tmp_path / "work", name)
    rebuild(store, tmp_path, REPORTS)
    assert table(tmp_path, "scores")["test_set"].iloc[-1] == "'" * (name[0] == "=") + name


def test_other_test_data_leaves_the_scores_of_a_run_alone(store, recorder, tmp_path):
    other = entry(1).model_copy(update={"evaluation_key": "other", "test_digest": "u"})
    recorder.attach(MANIFEST, Manifest(study="ablation", entries=[entry(1), other]))
    for scored, f1 in ((entry(1), 50), (other, 20), (other, 20)):
        finish(recorder, scored, f1, tmp_path / "work", "test")
    shown = [
        (run.data.tags["digest.test"], run.data.metrics["test/ner_f1"])
        for run in runs_of(tmp_path) + runs_of(tmp_path, "scoring")
    ]
    assert shown == [("t", 50), ("u", 20)]
    rebuild(store, tmp_path, REPORTS)
    assert list(table(tmp_path, "ablation")["test_ner_f1_mean"]) == [50, 20]


def test_a_curve_grows_in_one_run_unless_the_training_began_anew(recorder, tmp_path):
    for history in (epochs(1), epochs(1, 2), epochs(1, 2), epochs(1, 2, 3)):
        recorder.running(entry(1), {"seed": 1}, history)
    (run,) = runs_of(tmp_path)
    assert curve_of(tmp_path, run) == [(1, 1), (2, 2), (3, 3)]
    recorder.running(entry(1), {"seed": 1}, epochs(7))
    (active,) = (run for run in runs_of(tmp_path) if run.info.lifecycle_stage == "active")
    assert curve_of(tmp_path, active) == [(1, 7)]


def test_newer_formats_are_refused(store, recorder, tmp_path):
    recorder.attach(MANIFEST, Manifest.model_construct(format=2, study="ablation", entries=[]))
    with pytest.raises(InputError, match=r"newer format 2\. Upgrade gemnet"):
        read_results(store)
    store.client.set_experiment_tag(store.experiment_id, FORMAT, "2")
    with pytest.raises(InputError, match=r"newer format 2\. Upgrade gemnet"):
        Store(tmp_path, None, create=False)


def test_a_report_needs_no_profile_no_test_set_and_no_predictions(store, recorder, tmp_path):
    moe = entry(1, "m").model_copy(update={"arm": "moe"})
    recorder.attach(MANIFEST, Manifest(study="ablation", entries=[entry(1), entry(2), moe]))
    for done, f1 in ((entry(1), 50), (moe, 60)):
        finish(recorder, done, f1, tmp_path / "work")
    page = write_page(rebuild(store, tmp_path, REPORTS, figures=True), tmp_path).read_text()
    for text in ("use moe with bilstm", "There is no test set", "seed 2</a>: missing"):
        assert text in page


def test_a_trial_shows_its_headline_its_data_and_a_file_that_compare_finds(recorder, tmp_path):
    inputs = {"train /my shop": "a", "dev /my shop": "b", "gazetteer /x/names.tsv": "c"}
    finish(recorder, entry(1).model_copy(update={"inputs": inputs}), 50, tmp_path / "work", "test")
    (run,) = runs_of(tmp_path)
    assert sorted(run.data.metrics.items())[:2] == [("0_dev_f1", 50), ("0_test_f1", 50)]
    assert run.data.metrics["test/ner_f1"] == 50
    sources = {used.dataset.name: used.dataset.source for used in run.inputs.dataset_inputs}
    assert sources == {"d": '{"uri": "/my shop"}', "names.tsv": '{"uri": "/x/names.tsv"}'}
    client = client_of(tmp_path)
    (summary,) = (file.path for file in client.list_artifacts(run.info.run_id) if not file.is_dir)
    text = Path(client.download_artifacts(run.info.run_id, summary)).read_text()
    assert "50.0  F1 on test" in text


def test_run_names_differ_within_what_mlflow_shows_of_them():
    entries = [
        entry(seed).model_copy(update={"arm": arm, "encoder": encoder, "data": data})
        for seed in (1, 2)
        for arm in ("concat", "concat-2stage", "moe", "moe-2stage", "moe-robust")
        for encoder in ("bilstm", "google/bert_uncased_L-2_H-128_A-2")
        for data in ("shop", "shop-2")
    ]
    entries += [entries[0].model_copy(update={"axes": {"percent": p}}) for p in (5.0, 50.0)]
    assert len({run_name(one, entries)[:12] for one in entries}) == len(entries)


def test_a_sweep_has_its_options_and_table_and_keeps_a_users_description(store, tmp_path):
    odd = {"arm": "<b>|x", "evaluation_key": "other", "test_digest": "u"}
    entries = [entry(1), entry(2), entry(3), entry(1).model_copy(update=odd)]
    entries = [one.model_copy(update={"inputs": {"train /shop": "a"}}) for one in entries]

    def note_of(run):
        return run.data.tags["mlflow.note.content"].replace("&emsp;", "")

    def sweep(state, *scored):
        recorder = Recorder(store, "owner", "key", "a sweep")
        recorder.attach(MANIFEST, Manifest(study="ablation", entries=entries))
        for at, f1 in scored:
            finish(recorder, entries[at], f1, tmp_path / "work", "test")
        recorder.close(state)
        return runs_of(tmp_path, "sweep")[0]

    run = sweep("interrupted", (0, 10), (1, 20))
    assert "| none | 2 of 3 | 15.0 ± 7.1 | 15.0 ± 7.1 |" in note_of(run)
    assert (run.data.params["sweep.seeds"], run.data.params["sweep.data"]) == ("1, 2, 3", "d")
    assert [used.dataset.name for used in run.inputs.dataset_inputs] == ["d"]
    description = note_of(sweep("interrupted", (3, 77)))
    assert "| \\<b\\>\\|x | 1 | 77.0 | 77.0 |" in description and "15.0 ± 7.1" in description

    store.client.set_tag(run.info.run_id, "mlflow.note.content", "mine")
    assert note_of(sweep("finished", (2, 30))) == "mine"
    with store.fetched(run, "table.md") as file:
        assert "| none | 3 | 20.0 ± 10.0 |" in file.read_text()


def test_a_continued_sweep_keeps_its_auto_seeds_and_counts_those_finished(store, tmp_path):
    def sweep(state, expected, finished):
        recorder = Recorder(store, "owner", "key", "a sweep")
        recorder.set_option("seeds", "auto")
        recorder.attach(MANIFEST, Manifest(study="ablation", entries=expected))
        for one in finished:
            finish(recorder, one, 50, tmp_path / "work")
        recorder.close(state)
        data = runs_of(tmp_path, "sweep")[0].data
        return data.params["sweep.seeds"], data.tags["sweep.finished_seeds"]

    entries = [entry(1, "a"), entry(1, "b"), entry(2, "a"), entry(2, "b"), entry(3, "a")]
    assert sweep("interrupted", entries[:4], entries[:2]) == ("auto", "1")
    assert sweep("finished", entries, entries[2:]) == ("auto", "2 to 3")


def test_a_long_table_is_cut_to_fit_a_description():
    manifest = Manifest(study="search", entries=[entry(1, f"c{n}") for n in range(900)])
    text = sweep_description(manifest, sweep_table(manifest, {}), "x" * 5_000)
    assert 4_900 < len(text) <= 5_000 and text.endswith("`table.md`.")

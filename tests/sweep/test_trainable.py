"""`gemnet.trainable` in a user's own Tuner, on a Ray that the user started."""

import json
import os
import shutil
import signal
from pathlib import Path

import numpy as np
import pytest
import ray
import yaml
from ray import tune
from ray.air.integrations.mlflow import MLflowLoggerCallback
from support import SMALL, client_of, examples_in, table

import gemnet
from gemnet.config.plugins import load_plugins
from gemnet.data.conll import read_conll, write_conll
from gemnet.evaluation.scores import score
from gemnet.sweep.ray_start import using_ray

pytestmark = pytest.mark.slow

SETTINGS = {name: yaml.safe_load(value) for name, value in (pair.split("=") for pair in SMALL)}


@pytest.fixture(scope="module")
def home(tmp_path_factory, demo):
    home = tmp_path_factory.mktemp("tuner")
    shutil.copytree(demo, home / "my-corpus")
    write_conll(home / "my-corpus/train.txt", read_conll(demo / "train.txt")[::4])
    shutil.copy(demo / "demo-names.tsv", home / "names.tsv")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 1}')
        patch.setenv("CUDA_VISIBLE_DEVICES", "")
        with using_ray(None):
            yield home


@pytest.fixture(autouse=True)
def at_home(home, monkeypatch):
    monkeypatch.chdir(home)


def trainable(**settings):
    return gemnet.trainable(
        data="my-corpus",
        gazetteer="names.tsv",
        settings=SETTINGS | {"train.fraction": 1} | settings,
    )


def dev_f1(tagger):
    gold = read_conll(Path("my-corpus/dev.txt"))
    found = tagger.tag_many([sentence.words for sentence in gold])
    spans = [[(e.start_word, e.end_word, e.type) for e in own] for own in found]
    return score(gold, spans).overall["ner_f1"]


def test_the_example_in_the_docs_gives_the_winner(home):
    program = examples_in("extending.md")[0]
    assert len(program.splitlines()) < 30
    names = {
        "settings": SETTINGS
        | {
            "train.fraction": 1,
            "train.epochs": 6,
            "bilstm.hidden": 64,
            "cgr.hidden": 64,
            "train.batch_size": 4,
        }
    }
    program = program.replace('encoder="bilstm"', "settings=settings")  # A smaller model.
    exec(program.replace("num_samples=12", "num_samples=3"), names)
    results, best = names["results"], names["best"]
    assert len(results) == 3 and not results.errors
    assert dev_f1(gemnet.Tagger.load("my-model")) == best.metrics["dev_f1"] > 0
    for result in results:
        epochs = result.metrics_dataframe
        assert list(epochs["epoch"]) == list(epochs["training_iteration"])
        assert list(epochs["dev_f1"]) == list(epochs["epoch_dev_f1"].cummax())
    assert len([path for path in home.glob("runs/tuner/cache/matches-*") if path.is_dir()]) == 2
    assert not list(home.glob("runs/tuner/scratch-*"))


class InterruptOnce(tune.Callback):
    """Ends the run as Ctrl-C would, after the second epoch."""

    def on_checkpoint(self, trial, **_):
        if trial.last_result["epoch"] == 2 and not Path("stopped").exists():
            Path("stopped").touch()
            signal.raise_signal(signal.SIGINT)


def test_a_restored_tuner_goes_on_and_a_sweeps_config_trains_the_same_trial(home):
    """The sweep runs on this Ray too, with an arm that the workers have no file for."""
    (source := home / "gone.py").write_text(examples_in("extending.md")[1])
    load_plugins([source])
    source.unlink()
    study = gemnet.Study(
        "mine",
        data="my-corpus",
        gazetteer="names.tsv",
        encoder="bilstm",
        seeds=1,
        settings=SETTINGS | {"train.epochs": 6},
    )
    study.add("film")
    environment = dict(os.environ)
    assert set(study.run("swept", gpus_per_trial=0)["status"]) == {"finished"}
    assert ray.is_initialized() and dict(os.environ) == environment
    (experiment,) = home.glob("swept/tune/*")
    (swept,) = tune.ExperimentAnalysis(str(experiment)).trial_dataframes.values()
    config = json.loads(next(experiment.glob("*/params.json")).read_text())
    assert (config["arm"], config["seed"], config["train.lr"]) == ("film", 1, 0.02)
    assert swept["dev_f1"].iloc[-1] == pytest.approx(
        table(home / "swept", "study_mine")["dev_ner_f1_mean"][0], abs=1e-3
    )
    assert not list(experiment.glob("*/checkpoint*"))

    run_config = tune.RunConfig(
        "restored", str(home / "tune"), callbacks=[InterruptOnce()], verbose=0
    )
    tune.Tuner(trainable(), param_space=config, run_config=run_config).fit()
    (result,) = tune.Tuner.restore(str(home / "tune/restored"), trainable()).fit()
    epochs = result.metrics_dataframe.drop_duplicates("epoch")
    assert list(epochs["train_loss"]) == list(swept["train_loss"])
    assert result.metrics["iterations_since_restore"] < len(swept) == 8
    assert dev_f1(gemnet.Tagger.from_checkpoint(result.checkpoint.path)) == result.metrics["dev_f1"]


def test_errors_embeddings_and_rays_mlflow_callback(home, tiny_bert):
    uri = f"sqlite:///{home}/theirs.db"
    search = {"ace": {"search": "random", "episodes": 2}, "train.epochs": np.int64(2)}
    concatenated = gemnet.trainable(
        data="my-corpus", embedding=f"tuned={tiny_bert}", settings=SETTINGS | {"train.fraction": 1}
    )
    results = tune.Tuner(
        concatenated,
        param_space={**search, "seed": tune.grid_search([2, "two"])},
        tune_config=tune.TuneConfig(reuse_actors=True),
        run_config=tune.RunConfig(
            storage_path=str(home / "tune"),
            callbacks=[MLflowLoggerCallback(uri, experiment_name="theirs")],
            verbose=0,
        ),
    ).fit()
    (good,), (error,) = [result for result in results if not result.error], results.errors
    assert "seed cannot be 'two'" in str(error)
    client = client_of(uri)
    runs = client.search_runs([client.get_experiment_by_name("theirs").experiment_id])
    assert [run.data.metrics.get("dev_f1") for run in runs if run.data.params["seed"] == "2"] == [
        good.metrics["dev_f1"]
    ]
    assert dev_f1(gemnet.Tagger.from_checkpoint(good.checkpoint)) == good.metrics["dev_f1"]


def test_a_study_runs_inside_a_trial(home):
    def objective(config):
        study = gemnet.Study(
            "inner", data=home / "my-corpus", encoder="bilstm", seeds=1, settings=config
        )
        study.add("none")
        tune.report({"finished": int((study.run(home / "inner")["status"] == "finished").all())})

    run_config = tune.RunConfig(storage_path=str(home / "tune"), verbose=0)
    config = SETTINGS | {"train.epochs": 1}
    (result,) = tune.Tuner(objective, param_space=config, run_config=run_config).fit()
    assert result.metrics["finished"] == 1


def test_bad_input_is_refused_before_any_trial(home):
    Path("broken.tsv").write_text("name\ttype\nann\tPER\nrome\n")
    for options, message in [
        ({"data": "nowhere"}, "no such folder"),
        ({"data": "my-corpus", "gazetteer": "broken.tsv"}, "broken.tsv, line 3"),
        ({"data": "my-corpus", "settings": {"train.epoch": 1}}, "Did you mean 'epochs'"),
        ({"data": ["my-corpus", "other"]}, "takes one corpus"),
    ]:
        with pytest.raises(gemnet.InputError, match=message):
            gemnet.trainable(**options)
    for checkpoint, message in [(None, "is no checkpoint"), (home, "not a whole checkpoint")]:
        with pytest.raises(gemnet.InputError, match=message):
            gemnet.Tagger.from_checkpoint(checkpoint)

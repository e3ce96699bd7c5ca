"""What every `Executor` must do, and `gemnet.trainable` in a user's own Tuner, on one Ray."""

import json
import os
import shutil
import signal
import sys
from contextlib import ExitStack
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
import ray
import yaml
from ray import tune
from ray.air.integrations.mlflow import MLflowLoggerCallback
from support import ROOT, SMALL, client_of, examples_in, needs, table
from trials import Watcher, trained

import gemnet
from gemnet.config.plugins import load_plugins
from gemnet.core.storage import FolderStorage
from gemnet.data.conll import read_conll, write_conll
from gemnet.evaluation.scores import score
from gemnet.sweep.executor import InProcessExecutor
from gemnet.sweep.placement import Placement
from gemnet.sweep.ray_start import using_ray
from gemnet.sweep.tune_executor import TuneExecutor
from gemnet.training.outcome import CHECKPOINT, TRAINING, Training

pytestmark = pytest.mark.slow

SETTINGS = {name: yaml.safe_load(value) for name, value in (pair.split("=") for pair in SMALL)}


@pytest.fixture(scope="module")
def home(tmp_path_factory, demo):
    """A user's folder, and their Ray with one CPU and a pretend GPU that no trial asks for."""
    home = tmp_path_factory.mktemp("tuner")
    shutil.copytree(demo, home / "my-corpus")
    write_conll(home / "my-corpus/train.txt", read_conll(demo / "train.txt")[::4])
    shutil.copy(demo / "demo-names.tsv", home / "names.tsv")
    (home / "gpu").write_text("24")
    (home / "gemnet.py").write_text("raise ImportError('This is a script, not the package.')")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(home)
        patch.setattr(sys, "path", list(filter(None, sys.path)))  # As the `gemnet` command has it.
        patch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 1, "GPU": 1}')
        patch.setenv("CUDA_VISIBLE_DEVICES", "pretend")
        patch.setenv("PRETEND_GPU", str(home / "gpu"))
        patch.setenv("PYTHONPATH", str(ROOT / "tests/pretend"), prepend=os.pathsep)
        with using_ray(None):
            yield home


def test_workers_import_the_drivers_gemnet_and_not_one_in_its_folder(home):
    file = ray.remote(num_cpus=0)(lambda: __import__("gemnet").__file__)
    assert ray.get(file.remote()) == gemnet.__file__


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere Ray needs the group")
def test_a_signal_to_the_drivers_group_reaches_no_worker_and_not_the_raylet(home):
    groups = ray.remote(num_cpus=0)(lambda: [os.getpgrp(), os.getpgid(os.getppid())])
    assert os.getpgrp() not in ray.get(groups.remote())


def test_a_local_ray_starts_no_monitor_or_dashboard(home):
    words = [word for child in psutil.Process().children() for word in child.cmdline()]
    assert any(word.endswith("gcs_server") for word in words)
    assert [word for word in words if word.endswith(("monitor.py", "dashboard.py"))] == []


@pytest.fixture(scope="module", params=["in process", "Tune"])
def lab(request, home, demo, tmp_path_factory):
    """Trials that end in every way, run by one of the executors."""
    out, watcher, ended_before = tmp_path_factory.mktemp("executor"), Watcher(), []
    load_plugins([ROOT / "tests/plugins.py"])
    trials = {
        name: watcher.add(name, demo, out, "train.fraction=0.1", *settings, arm=arm)
        for name, arm, *settings in [
            ("broken", "broken"),
            ("plain", "moe-2stage"),
            ("pruned", "none"),
            ("nan", "none", "train.lr=1e30"),
            ("damaged", "none"),
            ("unlucky", "unlucky"),
        ]
    }
    folders = {name: out / trial.place for name, (trial, _) in trials.items()}
    folders["damaged"].mkdir(parents=True)
    (folders["damaged"] / CHECKPOINT).write_bytes(b"\x40\0\0\0\0\0\0\0{")

    def draw():
        for trial in trials.values():
            ended_before.append(len(watcher.endings))
            yield trial

    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setattr("gemnet.sweep.tuner.ATTEMPTS_WITHOUT_PROGRESS", 2)
        on_tune = TuneExecutor(Placement(out, gpus_per_trial=0), FolderStorage(out), stack)
        executor = on_tune if request.param == "Tune" else InProcessExecutor(FolderStorage(out), 1)
        executor.run(draw(), watcher, lambda: False)
    return SimpleNamespace(
        watcher=watcher, trials=trials, folders=folders, ended=ended_before, kind=request.param
    )


def test_a_trial_leaves_the_result_of_a_plain_training(lab, tmp_path):
    assert lab.watcher.endings["plain"] == "finished"
    stored, heard = Training.read(lab.folders["plain"] / TRAINING), lab.watcher.epochs("plain")
    assert heard[-1] == stored.epochs == trained(lab.trials["plain"][1], tmp_path)[0].epochs
    assert list(map(len, heard)) == [0, 1, 2, 3, 4, 5]


def test_a_trial_is_drawn_only_when_there_is_room(lab):
    assert lab.ended == [0, 1, 2, 3, 4, 5]


def test_a_pruned_trial_goes_no_further(lab):
    assert lab.watcher.endings["pruned"] == "pruned"
    assert len(lab.watcher.epochs("pruned")[-1]) == 1
    assert not (lab.folders["pruned"] / "model").exists()


def test_an_exception_is_named_with_its_traceback_and_not_retried(lab):
    failure = lab.watcher.endings["broken"]
    assert (failure.message, failure.cause) == ("it raised KeyError: 'a fault of its own'.", "code")
    assert "raise KeyError" in failure.traceback
    assert "broken" not in lab.watcher.retries


def test_a_fault_of_the_config_is_told_apart(lab):
    failure = lab.watcher.endings["nan"]
    assert "the loss became" in failure.message
    assert (failure.cause, failure.traceback) == ("config", "")


def test_a_transient_fault_is_named_and_only_tune_retries_it(lab):
    failure, reason = lab.watcher.endings["unlucky"], "it raised ConnectionResetError"
    assert failure.cause == "transient"
    assert failure.message.startswith(reason)
    retries = {"unlucky": [f"{reason}: a transient fault"]} if lab.kind == "Tune" else {}
    assert lab.watcher.retries == retries


def test_a_cut_checkpoint_is_discarded(lab):
    assert lab.watcher.endings["damaged"] == "finished"
    assert len(lab.watcher.epochs("damaged")[-1]) == 3
    if lab.kind == "Tune":  # In this process, the log has it.
        assert "was damaged" in lab.watcher.said.getvalue()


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


def test_a_stop_before_a_trial_has_a_worker_is_no_error(home, demo, tmp_path):
    watcher = Watcher()
    trial = watcher.add("waiting", demo, tmp_path, arm="none")
    with ExitStack() as stack:
        executor = TuneExecutor(
            Placement(tmp_path, gpus_per_trial=0), FolderStorage(tmp_path), stack
        )
        executor.run(iter([trial]), watcher, lambda: "Running up to" in watcher.said.getvalue())
    assert watcher.endings == {}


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
            "train.batch_size": 8,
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
    (source := home / "gone.py").write_text(examples_in("research.md")[0])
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
    study.add("lowrank", {"lowrank.rank": 3})
    environment = dict(os.environ)
    assert set(study.run("swept", gpus_per_trial=0)["status"]) == {"finished"}
    assert ray.is_initialized() and dict(os.environ) == environment
    (experiment,) = home.glob("swept/tune/*")
    (swept,) = tune.ExperimentAnalysis(str(experiment)).trial_dataframes.values()
    config = json.loads(next(experiment.glob("*/params.json")).read_text())
    assert (config["arm"], config["seed"], config["lowrank.rank"]) == ("lowrank", 1, 3)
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
    assert result.metrics["iterations_since_restore"] < len(swept) == 6
    assert dev_f1(gemnet.Tagger.from_checkpoint(result.checkpoint.path)) == result.metrics["dev_f1"]


@needs("ace")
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


def test_trials_that_ask_for_no_gpu_see_none(home):
    """Of all the trials above, a sweep's and a user's alike."""
    assert set((home / "gpu.log").read_text().splitlines()) == {'["is_available", ""]'}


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
    for checkpoint, message in [(None, "is not a checkpoint"), (home, "not a whole checkpoint")]:
        with pytest.raises(gemnet.InputError, match=message):
            gemnet.Tagger.from_checkpoint(checkpoint)

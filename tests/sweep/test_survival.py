"""Real processes, interrupted and killed in the middle of a stage."""

import os
import resource
import signal
from contextlib import suppress

import psutil
import pytest
import torch
from support import (
    ONE_WORKER,
    SMALL,
    command,
    curve_of,
    here,
    is_alive,
    position_in,
    runs_of,
    started,
    sweep_options,
    table,
    wait_for,
)
from trials import trained

from gemnet.model.memory import write_tensors
from gemnet.studies.design import make_design
from gemnet.studies.options import Options
from gemnet.sweep.executor import shortage
from gemnet.training.prepare import Preparer

FROZEN, EPOCHS = 8, 22
SETTINGS = [f"stage1.epochs={FROZEN}", f"train.epochs={EPOCHS - FROZEN}", "train.patience=99"]


class Watch:
    """How far each trial's checkpoint is. It must never go back."""

    def __init__(self, out):
        self.out, self.epochs = out, {}

    def furthest(self):
        for path in self.out.glob("trials/*/checkpoint.safetensors"):
            with suppress(FileNotFoundError):
                epochs = len(position_in(path).epochs)
                assert epochs >= self.epochs.get(path, 0)
                self.epochs[path] = epochs
        return max(self.epochs.values(), default=0)

    def advance(self, epochs, driver):
        target = self.furthest() + epochs
        wait_for(lambda: self.furthest() >= target, driver)


def workers_of(driver):
    found = []
    for process in driver.children(recursive=True):
        with suppress(psutil.Error):
            if "ImplicitFunc" in " ".join(process.cmdline()):
                found.append(process)
    return found


@pytest.mark.slow
def test_ctrl_c_a_killed_worker_and_a_killed_driver_change_no_score(demo, tmp_path, monkeypatch):
    calm, rough, log = tmp_path / "calm", tmp_path / "rough", tmp_path / "log"
    options = sweep_options(demo, rough, arms=["moe-2stage"], settings=SETTINGS, seeds=2)
    sweep, watch = command("sweep", "ablation", *options), Watch(rough)

    with started(sweep, log) as driver:
        watch.advance(3, driver)
        family = driver.children(recursive=True)
        os.killpg(driver.pid, signal.SIGINT)
        assert driver.wait(120) == 130
        wait_for(lambda: not any(map(is_alive, family)))
    assert {run.info.status for run in runs_of(rough) + runs_of(rough, "sweep")} == {"KILLED"}
    assert "interrupted" in table(rough, "ablation")["status"][0]

    with started(sweep, log, ONE_WORKER) as driver:
        watch.advance(3, driver)
        for worker in workers_of(driver):
            worker.kill()
        wait_for(lambda: "its worker died" in log.read_text(), driver)
        wait_for(lambda: watch.furthest() > FROZEN + 2, driver)
        family = driver.children(recursive=True)
        driver.kill()
        wait_for(lambda: not any(map(is_alive, family)))
    assert "RUNNING" not in {run.info.status for run in runs_of(rough) + runs_of(rough, "sweep")}

    reached = watch.furthest()
    assert FROZEN + 2 < reached < EPOCHS
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    assert f"goes on after epoch {reached}." in here(*sweep[3:]).stderr
    assert "Traceback" not in log.read_text()
    settings, runs = (
        [*SMALL, *SETTINGS],
        {run.data.tags["gemnet.key"]: run for run in runs_of(rough)},
    )
    request = Options([demo], [demo / "demo-names.tsv"], ["bilstm"], seeds=2, assignments=settings)
    design = make_design(request, calm, ["moe-2stage"])
    for trial in design.trials():
        prepared = Preparer(calm, design.corpora).prepare(trial.spec)
        (training, sets), run = trained(prepared, calm / trial.key), runs[trial.key]
        assert curve_of(rough, run) == [(own.number, own.train_loss) for own in training.epochs]
        for name, scores in sets.items():
            assert run.data.metrics[f"{name}/ner_f1"] == scores.overall["ner_f1"]
    assert [run.info.status for run in runs_of(rough)] == ["FINISHED", "FINISHED"]
    assert not list((rough / "trials").iterdir())


def test_a_lack_of_memory_is_explained():
    with pytest.raises(RuntimeError) as caught:
        torch.empty(2**60, dtype=torch.uint8)
    assert "Lower train.batch_size" in shortage(caught.value)
    assert shortage(RuntimeError("another fault")) == ""


def test_a_full_disk_is_explained(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**10, limits[1]))
    try:
        with pytest.raises(OSError) as caught:
            write_tensors(tmp_path / "weights", {"a": torch.zeros(2**10)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "the disk is full" in shortage(caught.value)


def test_weights_are_as_readable_as_any_new_file(tmp_path):
    write_tensors(tmp_path / "weights", {"a": torch.zeros(1)})
    (tmp_path / "plain").touch()
    assert (tmp_path / "weights").stat().st_mode == (tmp_path / "plain").stat().st_mode

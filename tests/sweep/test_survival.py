"""Real processes, interrupted and killed in the middle of a stage."""

import ipaddress
import os
import resource
import signal
from contextlib import suppress
from types import SimpleNamespace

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
from gemnet.sweep.failures import failure_of
from gemnet.training.prepare import Preparer

FROZEN, EPOCHS = 6, 20
SETTINGS = [f"stage1.epochs={FROZEN}", f"train.epochs={EPOCHS - FROZEN}", "train.patience=99"]
SETTINGS += ["train.batch_size=32"]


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


def addresses_of(processes):
    found = set()
    for process in processes:
        with suppress(psutil.Error):
            found |= {
                end.ip for c in process.net_connections() for end in (c.laddr, c.raddr) if end
            }
    return {ipaddress.ip_address(address.removeprefix("::ffff:")) for address in found}


def statuses_in(out):
    return {run.info.status for run in runs_of(out) + runs_of(out, "sweep")}


@pytest.fixture(scope="module")
def rough(demo, tmp_path_factory):
    """One sweep that meets Ctrl-C, then a killed worker and a killed driver, and then finishes."""
    folder = tmp_path_factory.mktemp("survival")
    seen = SimpleNamespace(out=(out := folder / "my runs é"), log=(log := folder / "log"))
    options = sweep_options(demo, out, arms=["moe-2stage"], settings=SETTINGS, seeds=2)
    sweep, watch, env = command("sweep", "ablation", *options), Watch(out), dict(ONE_WORKER)
    if list(psutil.net_if_addrs()) == ["lo"]:  # With no way out, leave it all to the product.
        del env["RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER"], env["RAY_USAGE_STATS_ENABLED"]

    with started(sweep, log, env) as driver:
        wait_for(lambda: "Running up to" in log.read_text(), driver)
        seen.addresses = addresses_of([driver, *driver.children(recursive=True)])
        driver.suspend()  # Or it might train on, while the rival waits for the lock.
        seen.rival = here(*sweep[3:], status=2)
        driver.resume()
        watch.advance(2, driver)
        driver.suspend()  # Listing the connections takes as long as several epochs.
        family = driver.children(recursive=True)
        seen.addresses |= addresses_of([driver, *family])
        os.killpg(driver.pid, signal.SIGINT)
        driver.resume()
        seen.ctrl_c_status = driver.wait(120)
        wait_for(lambda: not any(map(is_alive, family)))
    seen.after_ctrl_c, seen.table_after_ctrl_c = statuses_in(out), table(out, "ablation")

    with started(sweep, log, env) as driver:
        watch.advance(1, driver)
        for worker in workers_of(driver):
            worker.kill()
        wait_for(lambda: "its worker died" in log.read_text(), driver)
        wait_for(lambda: watch.furthest() > FROZEN + 2, driver)
        family = driver.children(recursive=True)
        seen.addresses |= addresses_of([driver, *family])
        driver.kill()
        wait_for(lambda: not any(map(is_alive, family)))
    seen.after_kill, seen.reached = statuses_in(out), watch.furthest()

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(torch.cuda, "is_available", lambda: False)
        seen.last = here(*sweep[3:])
    return seen


@pytest.mark.slow
def test_ctrl_c_leaves_interrupted_runs_and_their_table(rough):
    assert rough.ctrl_c_status == 130
    assert rough.after_ctrl_c == {"KILLED"}
    assert "interrupted" in rough.table_after_ctrl_c["status"][0]


@pytest.mark.slow
def test_a_killed_driver_leaves_no_running_run_and_the_next_goes_on(rough):
    assert "RUNNING" not in rough.after_kill
    assert FROZEN + 2 < rough.reached < EPOCHS
    assert f"resumes after epoch {rough.reached}." in rough.last.stderr
    assert "Traceback" not in rough.log.read_text()


@pytest.mark.slow
def test_ctrl_c_and_the_kills_change_no_score_and_add_no_run(rough, demo, tmp_path):
    runs = {run.data.tags["gemnet.key"]: run for run in runs_of(rough.out)}
    files, settings = ([demo], [demo / "demo-names.tsv"]), [*SMALL, *SETTINGS]
    request = Options(*files, ["bilstm"], seeds=2, assignments=settings)
    design = make_design(request, tmp_path, ["moe-2stage"])
    for trial in design.trials():
        prepared = Preparer(tmp_path, design.corpora).prepare(trial.spec)
        (training, sets), run = trained(prepared, tmp_path / trial.key), runs[trial.key]
        assert curve_of(rough.out, run) == [(own.number, own.train_loss) for own in training.epochs]
        for name, scores in sets.items():
            assert run.data.metrics[f"{name}/ner_f1"] == scores.overall["ner_f1"]
    assert [run.info.status for run in runs_of(rough.out)] == ["FINISHED", "FINISHED"]
    assert not list((rough.out / "trials").iterdir())


@pytest.mark.slow
def test_a_local_sweep_stays_on_loopback(rough):
    assert {address.is_loopback for address in rough.addresses} == {True}, rough.addresses


@pytest.mark.slow
def test_a_second_sweep_on_the_folder_is_told_to_wait(rough):
    assert "another sweep is running there. Wait for it" in rough.rival.stderr


def test_a_lack_of_memory_is_explained():
    with pytest.raises(RuntimeError) as caught:
        torch.empty(2**60, dtype=torch.uint8)
    assert "Lower train.batch_size" in failure_of(caught.value).message
    assert failure_of(RuntimeError("another fault")).cause == "code"


def test_a_full_disk_is_explained(tmp_path):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (2**10, limits[1]))
    try:
        with pytest.raises(OSError) as caught:
            write_tensors(tmp_path / "weights", {"a": torch.zeros(2**10)})
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    assert "the disk is full" in failure_of(caught.value).message


def test_weights_are_as_readable_as_any_new_file(tmp_path):
    write_tensors(tmp_path / "weights", {"a": torch.zeros(1)})
    (tmp_path / "plain").touch()
    assert (tmp_path / "weights").stat().st_mode == (tmp_path / "plain").stat().st_mode

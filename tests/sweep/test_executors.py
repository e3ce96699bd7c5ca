"""What every `Executor` must do."""

import os
from contextlib import ExitStack
from functools import partial
from io import StringIO
from types import SimpleNamespace

import pytest
from rich.console import Console
from support import ROOT
from trials import design_of, trained

from gemnet.config.plugins import load_plugins
from gemnet.core.storage import FolderStorage
from gemnet.sweep.executor import Job, Outcome, Task
from gemnet.sweep.in_process import InProcessExecutor
from gemnet.sweep.on_tune import TuneExecutor
from gemnet.sweep.placement import Placement
from gemnet.sweep.progress import Display
from gemnet.training.cost import phase_costs
from gemnet.training.events import History, Notice
from gemnet.training.outcome import CHECKPOINT, TRAINING, Training
from gemnet.training.prepare import Preparer


class Watched(Job):
    stop_after = None

    def __init__(self, *given):
        super().__init__(*given)
        self.events, self.retries = [], []

    def hear(self, event):
        self.events.append(event)
        return super().hear(event) and len(self.epochs or "") != self.stop_after

    def retrying(self, reason):
        self.retries.append(reason)


@pytest.fixture(scope="module", params=["in process", pytest.param("Tune", marks=pytest.mark.slow)])
def lab(request, demo, tmp_path_factory):
    out, jobs, ended_before = tmp_path_factory.mktemp("executor"), {}, []
    load_plugins([ROOT / "tests/plugins.py"])
    storage, display = FolderStorage(out), Display(Console(file=StringIO()))
    for seed, (name, arm, *settings) in enumerate(
        [
            ("broken", "broken"),
            ("plain", "moe-2stage"),
            ("stopped", "none"),
            ("nan", "none", "train.lr=1e30"),
            ("damaged", "none"),
            ("unlucky", "unlucky"),
        ]
    ):
        design = design_of(demo, out, *settings, arm=arm)
        trial = design.cells[0].trial(seed)
        prepared = Preparer(out / "cache", design.corpora).prepare(trial.spec)
        display.add(trial.key, name, phase_costs(prepared))
        jobs[name] = Watched(trial, partial(Task, prepared, storage, name), display)
    jobs["stopped"].stop_after = 1
    (out / "damaged").mkdir()
    (out / "damaged" / CHECKPOINT).write_bytes(b"\x40\0\0\0\0\0\0\0{")

    def draw():
        for job in jobs.values():
            ended_before.append(sum(other.outcome is not None for other in jobs.values()))
            yield job

    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_OVERRIDE_RESOURCES", '{"CPU": 1, "GPU": 1}')
        patch.setenv("CUDA_VISIBLE_DEVICES", "pretend")
        patch.setenv("PRETEND_GPU", str(out / "card"))
        patch.setenv("PYTHONPATH", str(ROOT / "tests/pretend"), prepend=os.pathsep)
        (out / "card").write_text("24")
        patch.setattr(
            "gemnet.sweep.dispatch.ATTEMPTS_WITHOUT_PROGRESS", 2
        ) if request.param == "Tune" else None
        on_tune = TuneExecutor(Placement(out, gpus_per_trial=0), storage, stack)
        (on_tune if request.param == "Tune" else InProcessExecutor(1)).run(draw(), display)
    return SimpleNamespace(out=out, jobs=jobs, ended_before=ended_before, kind=request.param)


def test_a_trial_leaves_the_result_of_a_plain_training(lab, tmp_path):
    job = lab.jobs["plain"]
    assert job.outcome == Outcome()
    stored = Training.read(lab.out / "plain" / TRAINING)
    assert job.epochs == stored.epochs == trained(job.task().trial, tmp_path)[0].epochs
    heard = [len(event.epochs) for event in job.events if isinstance(event, History)]
    assert heard == [0, 1, 2, 3, 4, 5]


def test_a_job_is_drawn_only_when_there_is_room(lab):
    assert lab.ended_before[:3] == [0, 1, 2]


def test_trials_that_ask_for_no_gpu_see_none(lab):
    if lab.kind != "Tune":
        pytest.skip("only Ray gives out GPUs")
    assert set((lab.out / "card.log").read_text().splitlines()) == {'["is_available", ""]'}


def test_a_job_that_asks_to_stop_hears_no_more(lab):
    job = lab.jobs["stopped"]
    assert (len(job.epochs), job.outcome) == (1, None) and not (lab.out / "stopped/model").exists()


def test_an_exception_is_named_with_its_traceback_and_not_retried(lab):
    job = lab.jobs["broken"]
    assert job.outcome.error == "it raised KeyError: 'a fault of its own'."
    assert (
        "raise KeyError" in job.outcome.traceback
        and job.outcome.cause == "code"
        and not job.retries
    )


def test_a_fault_of_the_config_is_told_apart(lab):
    outcome = lab.jobs["nan"].outcome
    assert "the loss became" in outcome.error and (outcome.cause, outcome.traceback) == (
        "config",
        "",
    )


def test_a_passing_fault_is_named_too(lab):
    job = lab.jobs["unlucky"]
    assert job.outcome.cause == "passing" and "ConnectionResetError" in job.outcome.error
    assert job.retries == (
        ["it raised ConnectionResetError: a passing fault"] if lab.kind == "Tune" else []
    )


def test_a_cut_checkpoint_is_discarded(lab):
    job = lab.jobs["damaged"]
    assert job.outcome == Outcome() and len(job.epochs) == 3
    if lab.kind == "Tune":  # In this process, the log has it.
        assert any("was damaged" in e.text for e in job.events if isinstance(e, Notice))

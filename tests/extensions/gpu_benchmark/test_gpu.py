"""Trying a device out. Here the device is the CPU, and the networks are tiny."""

import json
import os
import subprocess
import sys
from functools import partial

import psutil
import pytest
import torch
from support import ROOT, is_alive
from trials import CPU

from gemnet.config.arms import ARMS, FROM_SCRATCH
from gemnet.doctor.devices import Gpus
from gemnet.extensions import offered
from gemnet.extensions.gpu_benchmark import agreement
from gemnet.extensions.gpu_benchmark.agreement import Agreement, compare
from gemnet.extensions.gpu_benchmark.bench import Bench, Speed
from gemnet.extensions.gpu_benchmark.measure import measure_gpu
from gemnet.extensions.gpu_benchmark.plain import PlainSteps
from gemnet.extensions.gpu_benchmark.results import ArmResult, Measurement, PackedSpeed
from gemnet.extensions.gpu_benchmark.steps import Steps
from gemnet.extensions.gpu_benchmark.workers import WorkerError, Workers
from gemnet.extensions.gpu_benchmark.workload import BERT, SMALL, Workload
from gemnet.model.hardware import Hardware
from gemnet.training.stage import FROZEN, WHOLE

NOT_ON_A_STOCK_IMAGE = ["ray", "mlflow", "optuna", "seqeval", "msgspec", "boto3", "sqlalchemy"]


@pytest.fixture(scope="module")
def workload(tmp_path_factory):
    return Workload(SMALL, tmp_path_factory.mktemp("workload"))


@pytest.mark.parametrize("arm", FROM_SCRATCH)
def test_nothing_random_is_left_in_a_comparison(workload, arm, monkeypatch):
    """Or a GPU, which draws other numbers, could never agree."""

    class Reseeded(Steps):
        def run(self, batches):
            torch.manual_seed(id(self))
            return super().run(batches)

    monkeypatch.setattr(agreement, "Steps", Reseeded)
    stage = FROZEN if "stage1" in ARMS[arm].sections else WHOLE
    for encoder in ("bilstm", BERT):
        (found,) = compare(workload.trial(encoder, arm), stage, [CPU])
        assert (found.loss_error, found.same_tags) == (0, 1)


@pytest.mark.parametrize("fault", ["no update", "wrong tags", "nan"])
def test_a_device_that_computes_wrongly_is_found(workload, monkeypatch, fault):
    class Broken(Steps):
        def __init__(self, trial, hardware, stage):
            super().__init__(trial, hardware, stage)
            if hardware is not faulty:
                return
            if fault == "no update":
                self._optimiser.step = lambda: None
            elif fault == "nan":
                self.network.decoder.emit.bias.data[0] = torch.nan
            else:
                decode = self.network.decode
                self.network.decode = lambda batch: decode(batch).roll(1, dims=1)

    faulty = Hardware(torch.device("cpu"), bf16=False)
    monkeypatch.setattr(agreement, "Steps", Broken)
    sound, broken = compare(workload.trial(BERT, "moe"), WHOLE, [CPU, faulty])
    assert sound.is_close and not broken.is_close


def test_the_plain_loop_trains_on_the_same_sentences(workload):
    trial = workload.trial(BERT, "none")
    plain = PlainSteps(trial.encoder.folder, workload.sentences, 25, CPU)
    pieces = sorted(len(ids) - 2 for batch in plain.batches for ids, _, _ in batch)
    assert pieces == sorted(trial.train.sizes)
    plain._model.eval()
    first, second = plain.run(plain.batches[:1] * 2)
    assert first > second


@pytest.mark.parametrize(
    ("rates", "share"),
    [({1: 100, 2: 103}, 1), ({1: 100, 4: 300, 6: 390, 8: 400}, 0.166), ({1: 9, 2: 17, 3: 12}, 0.5)],
)
def test_the_best_share_is_the_largest_that_is_about_as_fast_as_any(rates, share):
    packing = PackedSpeed(BERT, "moe", rates)
    found = Measurement("", packings=[packing], plain={"bf16": Speed(50, 0)})
    assert packing.share == share and found.times_plain == {"bf16": rates[int(1 / share)] / 50}


def test_at_the_deadline_the_workers_end_and_the_rest_is_named():
    before = set(psutil.Process().children())
    found = measure_gpu(SMALL, ["none"], seconds=0.01)
    assert found.unfinished[0] == "starting" and found.unfinished[-1] == "timing bilstm none"
    left = [child for child in set(psutil.Process().children()) - before if is_alive(child)]
    assert "not every arm was compared" in found.faults[0]
    assert not any("spawn_main" in str(child.cmdline()) for child in left)


def test_a_worker_that_dies_is_an_error_and_no_hang(tmp_path):
    workers = Workers(SMALL, tmp_path, seconds=300)
    workers._start()
    workers._running[0][0].kill()
    with pytest.raises(WorkerError, match="died with status -9"):
        workers.one(Bench.describe)


@pytest.mark.slow
def test_the_benchmark_needs_no_ray_or_mlflow(write, tmp_path):
    for name in NOT_ON_A_STOCK_IMAGE:
        write(f"{name}.py", "raise ModuleNotFoundError(__name__)")
    words = [sys.executable, "-m", "benchmarks.gpu", "--small", "--arm", "none", "--json"]
    env = os.environ | {"PYTHONPATH": str(tmp_path), "CUDA_VISIBLE_DEVICES": ""}
    cores = sorted(os.sched_getaffinity(0))[:2]  # It starts a process for each.
    words = ["taskset", "-c", ",".join(map(str, cores)), *words]
    done = subprocess.run(words, cwd=ROOT, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    found = json.loads(done.stdout)
    assert [row["encoder"] for row in found["arms"]] == [BERT, "bilstm"]
    assert all(row["agreements"] and min(row["speed"].values()) > 0 for row in found["arms"])
    assert [len(p["sentences_per_second"]) for p in found["packings"]] == [len(cores)] * 2
    assert found["times_plain"]["fp32"] > 0 and found["goal_met"] is None


def test_the_doctor_is_offered_the_benchmark():
    assert offered("measure", "measure_gpu") == [measure_gpu]


def test_a_usable_gpu_is_measured_and_its_faults_count(run, monkeypatch):
    """With a pretend GPU and made-up figures."""
    measured = partial(
        Measurement,
        "BERT base",
        {"device": "T4", "precision": "fp32", "torch": "2.11"},
        [ArmResult("bert", "moe", 2, [Agreement("fp32", None, 0.5)], Speed(1_234, 2 * 10**9))],
        [PackedSpeed("bert", "moe", {1: 100, 4: 300})],
        {"fp32": Speed(50, 10**9)},
        faults=["it differs."],
    )
    monkeypatch.setattr("gemnet.doctor.examine.find_gpus", lambda: Gpus(usable=("T4",)))
    monkeypatch.setattr("gemnet.doctor.examine.offered", lambda *_: [measured])
    status, out, _ = run("doctor")
    assert status == 1 and out.endswith("Fault: it differs.\n1 fault.\n")
    assert all(
        text in out for text in ("1,234", "2,000", "NaN", "-per-trial 0.25", "6.0 x in fp32")
    )
    measurement = json.loads(run("doctor", "--json")[1])["machines"][0]["measurement"]
    assert measurement["packings"][0]["best_share"] == 0.25
    assert run("doctor", "--checks-only")[0] == 0

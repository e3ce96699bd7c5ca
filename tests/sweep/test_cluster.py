"""Two Ray nodes with pretend GPUs, S3 (moto) and an MLflow server, all on loopback."""

import json
import os
import secrets
import shutil
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from io import StringIO
from types import SimpleNamespace

import boto3
import pytest
import ray
from mlflow.exceptions import MlflowException
from ray import tune
from ray.cluster_utils import Cluster
from rich.console import Console
from support import (
    ROOT,
    SMALL,
    command,
    curve_of,
    free_port,
    here,
    is_listening,
    mlflow_server,
    repeated,
    runs_of,
    started,
    sweep_options,
    table,
    wait_for,
)
from trials import design_of

from gemnet import trainable
from gemnet.config.plugins import load_plugins
from gemnet.core.errors import ServiceError
from gemnet.core.storage import open_storage
from gemnet.data.stream import CHUNK_INPUTS
from gemnet.doctor.cluster import live_nodes, measure_nodes
from gemnet.doctor.findings import Examined
from gemnet.sweep.cluster import connect
from gemnet.sweep.executor import Job, Outcome, Task
from gemnet.sweep.on_tune import TuneExecutor
from gemnet.sweep.placement import Placement
from gemnet.sweep.progress import Display
from gemnet.sweep.ray_start import NO_NEEDLESS_WORK, using_ray
from gemnet.training.cost import phase_costs
from gemnet.training.prepare import Preparer

pytestmark = pytest.mark.slow

EPOCHS = 40
CLOUD = {
    "cluster_name": "test",
    "max_workers": 1,
    "provider": {"type": "external", "module": "no_quota.Provider"},
    "auth": {},
    "head_node_type": "head",
    "available_node_types": {
        "head": {"resources": {}, "node_config": {}, "max_workers": 0},
        "large": {"resources": {"CPU": 8}, "node_config": {}, "max_workers": 1},
    },
    "file_mounts": {},
    "cluster_synced_files": [],
    "worker_setup_commands": [],
    "worker_start_ray_commands": [],
    "idle_timeout_minutes": 5,
}


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    home, port = tmp_path_factory.mktemp("home"), free_port()
    (home / "ray_bootstrap_config.yaml").write_text("{}")  # Or Ray asks cloud metadata addresses.
    with pytest.MonkeyPatch.context() as patch, ExitStack() as stack:
        # Short, because Ray keeps sockets there.
        temporary = stack.enter_context(tempfile.TemporaryDirectory(ignore_cleanup_errors=True))
        for name in [name for name in os.environ if name.startswith("AWS_")]:
            patch.delenv(name)
        for name, value in {
            "HOME": home,
            "TMPDIR": temporary,
            "RAY_TMPDIR": temporary,
            "RAY_AUTH_TOKEN": secrets.token_hex(16),
            "RAY_worker_niceness": 0,
            "AWS_ENDPOINT_URL": f"http://127.0.0.1:{port}",
            "AWS_ACCESS_KEY_ID": "test",
            "AWS_SECRET_ACCESS_KEY": "test",
            "AWS_DEFAULT_REGION": "us-east-1",
            "AWS_EC2_METADATA_DISABLED": "true",
            "CUDA_VISIBLE_DEVICES": "pretend",
            "RAY_enable_autoscaler_v2": 0,
            "AUTOSCALER_UPDATE_INTERVAL_S": 1,
            **NO_NEEDLESS_WORK,
        }.items():
            patch.setenv(name, str(value))
        moto = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
        s3 = stack.enter_context(started(moto, home / "moto.log"))
        cluster = Cluster(shutdown_at_exit=False)
        stack.callback(cluster.shutdown)
        (cloud := home / "cloud.yaml").write_text(json.dumps(CLOUD))
        node = {"num_cpus": 2, "num_gpus": 1, "object_store_memory": 100 * 2**20, "memory": 2**34}
        with pytest.MonkeyPatch.context() as on_nodes:
            on_nodes.setenv("PYTHONPATH", str(ROOT / "tests/pretend"), prepend=os.pathsep)
            on_nodes.setenv("PRETEND_GPU", str(home / "head"))
            cluster.add_node(**node, include_dashboard=False, autoscaling_config=str(cloud))
            on_nodes.setenv("PRETEND_GPU", str(home / "worker"))
            worker = cluster.add_node(**node)
        wait_for(lambda: is_listening(port), s3)
        bucket = boto3.Session().resource("s3").create_bucket(Bucket="shelf")
        boto3.Session().resource("s3").create_bucket(Bucket="other")
        yield SimpleNamespace(cluster=cluster, worker=worker, bucket=bucket, home=home)


@pytest.fixture(autouse=True)
def cards(site):
    """Sets what each node has, and gives the looks that torch has taken at it."""

    def put(**nodes):
        for name, card in nodes.items():
            (site.home / name).write_text(str(card))
            (site.home / f"{name}.log").write_text("")

    def looks(name):
        return list(map(json.loads, (site.home / f"{name}.log").read_text().splitlines()))

    put(head=24, worker=24)
    return SimpleNamespace(put=put, looks=looks)


def placed(site, out, **resources):
    placement = Placement(out, address=site.cluster.address, storage="s3://other", **resources)
    return placement, open_storage(placement.storage)


def run_arms(site, demo, out, arms, display, draw=iter, **resources):
    placement, storage = placed(site, out, **resources)
    jobs = []
    for arm in arms:
        design = design_of(demo, out, "train.epochs=1", arm=arm)
        trial = design.cells[0].trial(1)
        prepared = Preparer(out / "cache", design.corpora).prepare(trial.spec)
        display.add(trial.key, arm, phase_costs(prepared))
        jobs.append(Job(trial, partial(Task, prepared, storage, f"{out.name}/{arm}"), display))
    with ExitStack() as stack:
        TuneExecutor(placement, storage, stack).run(draw(jobs), display)
    return [job.outcome for job in jobs]


def test_trials_share_the_usable_gpu_and_a_hungry_one_gets_more(site, cards, demo, tmp_path):
    load_plugins([ROOT / "tests/plugins.py"])
    cards.put(worker="old driver")
    display = Display(Console(file=(said := StringIO())))

    def slowly(jobs):
        """The first trial is heard while the second is drawn, or this would wait in vain."""
        yield jobs[0]
        wait_for(lambda: jobs[0].epochs is not None)
        yield jobs[1]

    assert run_arms(site, demo, tmp_path, ["hungry", "none"], display, slowly) == [Outcome()] * 2
    assert "up to 2 at once, each with 1 CPU and 1/2 of a GPU" in said.getvalue()
    assert "of a card's 24 GB; limited by the node's cores" in said.getvalue()
    assert said.getvalue().count("out of memory with 1/2 of a GPU, so it gets a whole GPU") == 1
    assert cards.looks("worker").count(["init", "pretend"]) == 1  # It was asked, and got no trial.


def test_a_driver_that_is_too_old_fails_the_trial_with_the_remedy(site, cards, demo, tmp_path):
    cards.put(head="old driver", worker="old driver")
    (outcome,) = run_arms(site, demo, tmp_path, ["none"], Display(Console(file=StringIO())))
    assert outcome.cause == "input" and "too old (found version 12020)" in outcome.error
    assert "driver 580 or later" in outcome.error and "--gpus-per-trial 0" in outcome.error


def test_gpus_of_another_maker_leave_every_core_to_the_trials(site, cards, tmp_path, caplog):
    cards.put(head="foreign", worker="foreign")
    with connect(*placed(site, tmp_path)) as cluster:
        assert cluster.request == {"CPU": 1, "GPU": 0} and not cluster.nodes.selector
        assert cluster.capacity().slots(cluster.request) == 4
    assert caplog.text.count("is left out: torch") == 2


def test_a_users_trial_that_asks_for_no_gpu_sees_none(site, cards, demo, tmp_path):
    settings = {"train.epochs": 1, "train.fraction": 0.1, "bilstm.hidden": 8}
    with using_ray(site.cluster.address):
        results = tune.Tuner(
            trainable(data=demo, settings=settings, out=tmp_path),
            param_space={"arm": "none"},
            run_config=tune.RunConfig(storage_path=str(tmp_path), verbose=0),
        ).fit()
    assert not results.errors and results[0].metrics["epoch"] >= 1
    assert {visible for _, visible in cards.looks("head") + cards.looks("worker")} == {""}


def test_the_doctor_examines_each_node(site, cards, run, tmp_path):
    cards.put(head="foreign", worker="old driver")
    words = ["--address", site.cluster.address, "--storage", tmp_path, "--json"]
    status, out, _ = run("doctor", *words)
    here, head, worker = (
        {found["subject"]: found for found in machine["findings"]}
        for machine in json.loads(out)["machines"]
    )
    assert status == 1 and here["cluster"]["text"] == "2 live nodes, 4 CPUs, 2 GPUs"
    assert (head["gpu"]["status"], worker["gpu"]["status"]) == ("warning", "fault")
    assert "driver 580 or later" in worker["gpu"]["text"]
    assert worker["versions"] == here["versions"] and worker["storage"]["status"] != "fault"


def test_the_doctor_reserves_the_gpu_that_it_measures(site):
    def where(cores):
        if ray.get_runtime_context().get_node_id() != head:
            import no_such_package  # noqa: F401
        return cores, os.environ["CUDA_VISIBLE_DEVICES"], len(ray.get_gpu_ids())

    with using_ray(site.cluster.address):
        nodes = [(node, Examined("", [])) for node in live_nodes()]
        head = nodes[0][0]["NodeID"]
        wait_for(lambda: ray.available_resources().get("GPU") == 2)
        measure_nodes(nodes, where)
    assert nodes[0][1].measurement == (2, "pretend", 1)
    assert "No module named 'no_such_package'). Install" in nodes[1][1].findings[0].text


def test_a_sweep_says_why_no_worker_comes_and_gives_up(site, demo, tmp_path, monkeypatch):
    class Impatient(Display):
        def say(self, text):
            super().say(text)
            if "cannot launch" in text:
                monkeypatch.setattr("gemnet.sweep.autoscaler.WAIT_MINUTES", 0)

    monkeypatch.setattr("gemnet.sweep.cluster.BOOTSTRAP_CONFIG", "cloud.yaml")
    monkeypatch.setattr("gemnet.sweep.dispatch.RECOUNT_SLOTS_SECONDS", 0.2)
    monkeypatch.setattr("gemnet.sweep.autoscaler.WAIT_MINUTES", 5)
    display = Impatient(Console(file=(said := StringIO())))
    with pytest.raises(
        ServiceError, match=r"large node \(MaxSpotInstanceCountExceeded.*ray status"
    ):
        run_arms(site, demo, tmp_path, ["none"], display, cpus_per_trial=8, gpus_per_trial=0)
    assert "Waiting up to 5 minutes" in said.getvalue()


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "several nodes, but no storage that they share"),
        (["--storage", "s3://shelf", "--cpus-per-trial", 3], 2, "no node has or can have"),
        (["--storage", "s3://no-such-bucket"], 1, "Check the bucket's name"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(site, demo, tmp_path, words, status, message):
    options = [*sweep_options(demo, tmp_path), "--address", site.cluster.address, *words]
    assert message in here("sweep", "ablation", *options, status=status, ray=True).stderr


def test_tagging_on_the_cluster_prints_what_one_process_does(
    site, cards, demo, run, write, tmp_path
):
    cards.put(head="foreign")
    options = ["--data", demo, "--gazetteer", demo / "demo-names.tsv"]
    options += ["--arm", "binary", *repeated("--set", [*SMALL, "train.fraction=1"]), "--save", "m"]
    assert run("train", *options)[0] == 0
    lines = ["" if at % 9 else f"velvet harbor news {at}" for at in range(2 * CHUNK_INPUTS + 9)]
    queries = write("queries.txt", "\n".join([*lines, "x" * 1_000_001]))
    words = ["tag", tmp_path / "m", queries, "--format", "conll"]
    words += ["--gazetteer", write("today.csv", "name,type\nvelvet harbor,CW\n")]
    status, alone, fault = run(*words)
    assert status == 2 and "velvet\tB-CW" in alone and alone.count("news") == sum(map(bool, lines))
    spread = here(*words, "--address", site.cluster.address, status=2, ray=True)
    assert spread.stdout.split("\n") == alone.split("\n")
    warning, error = fault.splitlines(keepends=True)
    assert spread.stderr.startswith(warning) and spread.stderr.endswith(error)
    assert cards.looks("worker").count(["is_available", "pretend"]) > cards.looks("head").count(
        ["is_available", "pretend"]
    )


def test_a_sweep_outlives_a_node_and_its_mlflow_server(site, cards, demo, tiny_bert, tmp_path):
    cluster, worker, bucket = site.cluster, site.worker, site.bucket
    out, log, port = tmp_path / "out", tmp_path / "log", free_port()
    encoder = shutil.copytree(tiny_bert, tmp_path / "bert")
    uri = f"http://127.0.0.1:{port}"
    settings = [f"train.epochs={EPOCHS - 2}", "train.patience=99"]
    sweep = [
        *("sweep", "ablation", *sweep_options(demo, out, [encoder], ["moe-2stage"], settings, 2)),
        *("--address", cluster.address, "--storage", "s3://shelf/a b", "--tracking-uri", uri),
        *("--gpus-per-trial", 0.6),
    ]

    def epochs_logged():
        try:
            return [run.data.metrics.get("epochs", 0) for run in runs_of(uri)]
        except (AttributeError, MlflowException):  # No experiment yet.
            return []

    with mlflow_server(tmp_path, port) as server:
        wait_for(lambda: is_listening(port), server)
        with started(command(*sweep), log) as driver:
            wait_for(lambda: sum(epochs >= 3 for epochs in epochs_logged()) == 2, driver)
            assert max(epochs_logged()) < EPOCHS
            # From here on, a worker that read the driver's disk would fail.
            hidden = encoder.rename(tmp_path / "hidden")
            for folder in (out / "cache").glob("text-*[!k]"):
                shutil.rmtree(folder)
            cluster.remove_node(worker, allow_graceful=False)
            wait_for(lambda: "its worker died" in log.read_text(), driver)
            for process in (*server.children(recursive=True), server):
                process.kill()
            assert driver.wait(300) == 1
    report = log.read_text()
    assert report.count(": finished, dev F1") == 2 and "Traceback" not in report
    assert "up to 2 at once, each with 1 CPU and 0.6 GPU." in report
    assert ["limit", "pretend"] not in cards.looks("head")
    assert "Finished work is kept" in report.splitlines()[-1]

    hidden.rename(encoder)
    with mlflow_server(tmp_path, port) as server:
        wait_for(lambda: is_listening(port), server)
        assert "finished" not in here(*sweep).stderr
        runs = runs_of(uri)
        assert [run.info.status for run in runs + runs_of(uri, "sweep")] == ["FINISHED"] * 3
        for run in runs:
            assert [step for step, _ in curve_of(uri, run)] == list(range(1, EPOCHS + 1))
    assert list(table(out, "ablation")["seeds"]) == [2]
    assert {item.key.split("/")[1] for item in bucket.objects.all() if item.size} == {"inputs"}

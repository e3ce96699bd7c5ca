"""Two Ray nodes with pretend GPUs, S3 (moto) and an MLflow server, all on loopback."""

import os
import secrets
import shutil
import sys
import tempfile
from contextlib import ExitStack

import boto3
import pytest
from mlflow.exceptions import MlflowException
from ray.cluster_utils import Cluster
from support import (
    SMALL,
    command,
    curve_of,
    free_port,
    gemnet,
    is_listening,
    mlflow_server,
    repeated,
    runs_of,
    started,
    sweep_options,
    table,
    wait_for,
)

from gemnet.data.stream import CHUNK_INPUTS

pytestmark = pytest.mark.slow

EPOCHS = 40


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
        }.items():
            patch.setenv(name, str(value))
        moto = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", str(port)]
        s3 = stack.enter_context(started(moto, home / "moto.log"))
        cluster = Cluster(shutdown_at_exit=False)
        stack.callback(cluster.shutdown)
        node = {"num_cpus": 1, "num_gpus": 1, "object_store_memory": 100 * 2**20}
        cluster.add_node(**node, include_dashboard=False)
        worker = cluster.add_node(**node)
        wait_for(lambda: is_listening(port), s3)
        bucket = boto3.Session().resource("s3").create_bucket(Bucket="shelf")
        yield cluster, worker, bucket


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ([], 2, "several nodes, but no storage that they share"),
        (["--storage", "s3://shelf", "--cpus-per-trial", 2], 2, "no node has or can have"),
        (["--storage", "s3://no-such-bucket"], 1, "Check the bucket's name"),
    ],
)
def test_what_cannot_work_is_refused_at_the_start(site, demo, tmp_path, words, status, message):
    options = [*sweep_options(demo, tmp_path), "--address", site[0].address, *words]
    assert message in gemnet("sweep", "ablation", *options, status=status).stderr


def test_tagging_on_the_cluster_prints_what_one_process_does(site, demo, run, write, tmp_path):
    options = ["--data", demo, "--gazetteer", demo / "demo-names.tsv", *repeated("--set", SMALL)]
    options += ["--arm", "binary", "--set", "train.fraction=1", "--save", "m"]
    assert run("train", *options)[0] == 0
    lines = ["" if at % 9 else f"velvet harbor news {at}" for at in range(2 * CHUNK_INPUTS + 9)]
    queries = write("queries.txt", "\n".join([*lines, "x" * 1_000_001]))
    words = ["tag", tmp_path / "m", queries, "--format", "conll"]
    words += ["--gazetteer", write("today.csv", "name,type\nvelvet harbor,CW\n")]
    status, here, fault = run(*words)
    assert status == 2 and "velvet\tB-CW" in here and here.count("news") == sum(map(bool, lines))
    spread = gemnet(*words, "--address", site[0].address, status=2)
    assert spread.stdout.split("\n") == here.split("\n") and spread.stderr.endswith(fault)


def test_a_sweep_outlives_a_node_and_its_mlflow_server(site, demo, tiny_bert, tmp_path):
    cluster, worker, bucket = site
    out, log, port = tmp_path / "out", tmp_path / "log", free_port()
    encoder = shutil.copytree(tiny_bert, tmp_path / "bert")
    uri = f"http://127.0.0.1:{port}"
    settings = [f"train.epochs={EPOCHS - 2}", "train.patience=99"]
    sweep = [
        *("sweep", "ablation", *sweep_options(demo, out, [encoder], ["moe-2stage"], settings, 2)),
        *("--address", cluster.address, "--storage", "s3://shelf/a b", "--tracking-uri", uri),
        *("--gpus-per-trial", 0.5),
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
    assert "cannot use it, so trials run on the CPU" in report
    assert "Finished work is kept" in report.splitlines()[-1]

    hidden.rename(encoder)
    with mlflow_server(tmp_path, port) as server:
        wait_for(lambda: is_listening(port), server)
        assert "Running" not in gemnet(*sweep).stderr
        runs = runs_of(uri)
        assert [run.info.status for run in runs + runs_of(uri, "sweep")] == ["FINISHED"] * 3
        for run in runs:
            assert [step for step, _ in curve_of(uri, run)] == list(range(1, EPOCHS + 1))
    assert list(table(out, "ablation")["seeds"]) == [2]
    assert {item.key.split("/")[1] for item in bucket.objects.all()} == {"inputs"}

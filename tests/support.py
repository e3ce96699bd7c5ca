"""Running the real command, and looking at what it stored."""

import json
import logging
import os
import re
import runpy
import signal
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, redirect_stderr, redirect_stdout, suppress
from functools import partial
from io import BytesIO, StringIO, TextIOWrapper
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import psutil
import pytest
import typer
from mlflow import MlflowClient
from mlflow.entities import ViewType

from gemnet.cli import main, make_app
from gemnet.cli.arguments import single_valued_options
from gemnet.config.arms import FROM_SCRATCH
from gemnet.data.conll import read_conll, write_conll
from gemnet.extensions import EXTENSIONS
from gemnet.sweep.executor import InProcessExecutor
from gemnet.training.checkpoint import Position

ROOT = Path(__file__).parent.parent
PATIENCE_SECONDS = 300
COMMANDS = typer.main.get_command(make_app())

SMALL = [
    "bilstm.hidden=16",
    "bilstm.dropout=0.25",
    "bilstm.word_dropout=0",
    "words.dim=8",
    "words.char_filters=8",
    "cgr.dim=8",
    "cgr.hidden=8",
    "feedforward.dim=16",
    "subtagger.hidden=8",
    "subtagger.epochs=2",
    "matcher.max_coverage=1",
    "train.fraction=0.25",
    "train.batch_size=16",
    "train.epochs=3",
    "train.lr=0.02",
    "train.crf_lr=0.02",
    "train.precision=fp32",
    "train.weight_decay=0.01",
    "train.warmup=0.05",
    "stage1.epochs=2",
    "stage1.lr=0.02",
    "stage1.weight_decay=0.01",
    "stage1.warmup=0.05",
]
"""A tiny network and a short training, so that new defaults move no test's time or scores."""
FEW_QUERIES = ["robust.queries=60"] if "adaptation" in EXTENSIONS else []
RICHEST_ARM = FROM_SCRATCH[-1]
"""The arm that has the most inputs: moe-robust, if its extension is there."""
ONE_WORKER = os.environ | {"RAY_OVERRIDE_RESOURCES": '{"CPU": 1}'}
"""For a sweep whose trials need not run side by side: each worker takes seconds to start."""


def needs(*extensions):
    """A mark that skips a test of what only these extensions offer."""
    absent = set(extensions) - set(EXTENSIONS)
    return pytest.mark.skipif(bool(absent), reason=f"without the extension {', '.join(absent)}")


def not_in_train(sentences, data):
    """The sentences that a test score counts."""
    trained = {" ".join(s.words).rstrip(" .") for s in read_conll(data / "train.txt")}
    return [s for s in sentences if " ".join(s.words).rstrip(" .") not in trained]


def drop_scored_from_train(data):
    """So that the test score is of the whole test file."""
    tested = {s.words for file in data.glob("test*.txt") for s in read_conll(file)}
    train = read_conll(data / "train.txt")
    write_conll(data / "train.txt", [s for s in train if s.words not in tested])


def repeated(option, values):
    if option == "--set":  # A later setting replaces an earlier one, such as one of SMALL.
        values = {value.partition("=")[0]: value for value in values}.values()
    return [word for value in values for word in (option, str(value))]


def sweep_options(data, out, encoders=("bilstm",), arms=("moe",), settings=(), seeds=1):
    return [
        *("--data", data, "--gazetteer", data / "demo-names.tsv", "--out", out, "--seeds", seeds),
        *repeated("--encoder", encoders),
        *repeated("--arm", arms),
        *repeated("--set", [*SMALL, *settings]),
        *("--gpus-per-trial", 0),
    ]


def overridden(words):
    """Let a test's own option replace the one that a helper such as `sweep_options` gave."""
    first, *rest = map(str, words)
    start = ["sweep", "ablation"] if first.endswith(".py") else [first]
    found = list(single_valued_options(COMMANDS, [*start, *rest]))
    last = {flag: places for flag, _, places in found}
    gone = {at for flag, _, places in found if places != last[flag] for at in places}
    return [first, *(word for at, word in enumerate(rest, len(start)) if at not in gone)]


def command(*words):
    words = overridden(words)
    is_script = str(words[0]).endswith(".py")
    start = [str(ROOT / words[0])] if is_script else ["-m", "gemnet", words[0]]
    return [sys.executable, *start, *map(str, words[1:])]


def gemnet(*words, status=0, env=None):
    done = subprocess.run(
        command(*words), capture_output=True, text=True, timeout=PATIENCE_SECONDS, env=env
    )
    assert done.returncode == status, done.stderr
    assert "Traceback" not in done.stderr, done.stderr
    return done


@contextmanager
def without_ray():
    """Sweeps run their trials in this process."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(
            "gemnet.sweep.engine.executor_for", lambda _, storage, __: InProcessExecutor(storage, 1)
        )
        yield patch


def status_of(*words, ray=False):
    with (
        pytest.MonkeyPatch.context() if ray else without_ray() as patch,
        pytest.raises(SystemExit) as stop,
    ):
        patch.setattr(sys, "argv", ["gemnet", *overridden(words)])
        logger = logging.getLogger("gemnet")
        for name in ("handlers", "propagate"):  # Or `caplog` would hear nothing afterwards.
            patch.setattr(logger, name, getattr(logger, name))
        if str(words[0]).endswith(".py"):
            del sys.argv[1]
            runpy.run_path(str(ROOT / words[0]), run_name="__main__")
            sys.exit(0)
        main()
    return stop.value.code


def here(*words, status=0, ray=False):
    """As `gemnet`, in this process."""
    out = TextIOWrapper(BytesIO(), "utf-8", write_through=True)
    with redirect_stdout(out), redirect_stderr(StringIO()) as err:
        ended = status_of(*words, ray=ray)
    assert ended == status, err.getvalue()
    return SimpleNamespace(stdout=out.buffer.getvalue().decode(), stderr=err.getvalue())


def design_for(study, *words):
    """The design that `gemnet sweep STUDY` would run."""

    class Designed(Exception):
        pass

    def stop(design, _):
        raise Designed(design)

    with pytest.MonkeyPatch.context() as patch, pytest.raises(Designed) as caught:
        for module in ("searching", "running"):
            patch.setattr(f"gemnet.cli.{module}.running", stop)
        make_app("sweep")(["sweep", study, *map(str, words)], standalone_mode=False)
    return caught.value.args[0]


@contextmanager
def started(words, log, env=None):
    """A process in a group of its own, which ends with all its children."""
    with log.open("a") as file:
        # A shell's background job ignores Ctrl-C, and its children would inherit that.
        hear_ctrl_c = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
        process = psutil.Popen(
            words, stdout=file, stderr=file, start_new_session=True, env=env, preexec_fn=hear_ctrl_c
        )
    try:
        yield process
    finally:
        with suppress(psutil.NoSuchProcess):
            for member in (*process.children(recursive=True), process):
                with suppress(psutil.NoSuchProcess):
                    member.kill()
        process.wait()


def wait_for(condition, process=None):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not (value := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        assert process is None or process.poll() is None, "the process ended too soon"
        time.sleep(0.02)
    return value


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


def client_of(store):
    return MlflowClient(store if isinstance(store, str) else f"sqlite:///{store}/mlflow.db")


def runs_of(store, kind="trial"):
    """Deleted ones too."""
    client = client_of(store)
    experiment = client.get_experiment_by_name("gemnet").experiment_id
    return client.search_runs([experiment], f"tags.`gemnet.kind` = '{kind}'", ViewType.ALL)


def curve_of(store, run, metric="curve/train_loss"):
    points = client_of(store).get_metric_history(run.info.run_id, metric)
    return sorted((point.step, point.value) for point in points)


def table(out, name):
    return pd.read_csv(out / "tables" / f"{name}.csv")


def scores_of(out):
    rows = table(out, "scores")
    return rows.set_index(["trial_key", "test_set", "metric"])["value"].to_dict()


def position_in(path):
    """Through one handle: `safe_open` opens the path twice, and a trial may replace it between."""
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
    return Position.model_validate_json(header["__metadata__"]["position"])


def examples_in(page):
    return re.findall(r"```python\n(.*?)```", (ROOT / "docs" / page).read_text(), re.S)

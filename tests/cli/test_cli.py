"""What happens before any training."""

import os
import subprocess
import sys

import pytest
from support import free_port, gemnet


def test_help_loads_nothing_heavy():
    code = "import sys, gemnet.cli; gemnet.cli.make_app(); "
    code += "print({'torch', 'ray', 'mlflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"
    assert "--gazetteer" in gemnet("sweeps/ablation.py", "--help").stdout


def test_a_name_that_the_terminal_cannot_show_is_escaped(write):
    names, env = write("g.csv", "name,type\nS\u00e3o,LOC\n"), {"PYTHONIOENCODING": "ascii"}
    assert "S\\xe3o" in gemnet("gazetteer", "stats", names, env=os.environ | env).stdout


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--data", "nowhere"], "nowhere: no such folder"),
        (["--gazetteer", "nothing.tsv"], "nothing.tsv: no such file"),
        (["--gazetteer", "broken.tsv"], "broken.tsv, line 3: 'rome'"),
        (["--vectors", "broken.tsv"], "broken.tsv, line 1"),
        (["--arm", "mo"], "Did you mean 'moe'?"),
        (["--set", "train.epoch=1"], "Did you mean 'epochs'?"),
        (["--set", "data.exclude_domains=[query]"], "Did you mean 'queries'?"),
        (["--preset", "fast"], "unknown preset 'fast'"),
        (["--encoder", "nobody/no-such-model"], "--encoder nobody/no-such-model: this is not"),
        (["--encoder", "."], "no config.json"),
        (["--seeds", "99999"], "pass the limit of 20,000"),
        (["--out", "broken.tsv"], "cannot be written"),
        (["--storage", "gs://bucket"], "give a folder, or s3://"),
        (["--tracking-uri", "mlruns"], "give an MLflow server"),
        (["--gpus-per-trial", "2"], "a share of a GPU"),
        (["--space", "broken.tsv"], "Add --tune N"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(run, write, demo, words, message):
    write("broken.tsv", "name\ttype\nann\tPER\nrome\n")
    good = ["--data", demo, "--gazetteer", demo / "demo-names.tsv", "--encoder", "bilstm"]
    status, out, err = run("sweep", "ablation", *good, "--arm", "moe", *words)
    assert (status, out) == (2, "")
    assert err.count("Error: ") == 1 and message in err.splitlines()[-1]
    assert "Running" not in err


@pytest.mark.parametrize("words", ["sweep ablation", "train --save m", "check corpus"])
def test_an_option_with_two_values_is_refused(run, monkeypatch, words):
    monkeypatch.setattr("support.overridden", list)
    status, _, err = run(*words.split(), "--config", "a.yaml", "--config=b.yaml")
    assert status == 2
    assert "--config is given twice, as a.yaml and b.yaml" in err


def test_an_option_may_repeat_its_value(run, monkeypatch):
    monkeypatch.setattr("support.overridden", list)
    assert "Run a sweep first" in run("tables", "--out", "a", "--out", "a")[2]


def test_a_gazetteer_arm_needs_a_gazetteer(run, demo):
    status, _, err = run("sweep", "ablation", "--data", demo, "--arm", "none", "--arm", "binary")
    assert status == 2 and "these arms need a gazetteer: binary." in err


def test_an_unreachable_mlflow_server_is_named_without_its_password(run):
    uri = f"http://me:secret@127.0.0.1:{free_port()}"
    status, _, err = run("sweep", "ablation", "--encoder", "bilstm", "--tracking-uri", uri)
    assert status == 1 and "Check that the server is up" in err and "secret" not in err


@pytest.mark.parametrize("command", ["tables", "ui"])
def test_a_folder_with_no_store(run, tmp_path, command):
    status, _, err = run(command)
    assert status == 2 and "Run a sweep first" in err
    assert not list(tmp_path.iterdir())


def test_a_dry_run_lists_the_trials_and_writes_nothing(run, tmp_path, tiny_bert):
    encoders = ["--encoder", "bilstm", "--encoder", tiny_bert]
    status, out, _ = run("sweep", "ablation", *encoders, "--seeds", 2, "--dry-run")
    assert status == 0 and out.endswith("28 trials, 28 to run.\n")
    assert len({line.split()[0] for line in out.splitlines() if "demo-synthetic" in line}) == 28
    status, out, _ = run("sweep", "search", "--encoder", "bilstm", "--dry-run")
    assert status == 0 and "0.0001 to 0.001 (log)" in out
    assert not list(tmp_path.iterdir())


def test_a_command_loads_no_other_commands_module():
    code = "import sys, gemnet.cli; gemnet.cli.make_app('tag'); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert "gemnet.cli.tag" in loaded
    assert "gemnet.cli.models" not in loaded

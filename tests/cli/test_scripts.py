"""The scripts in `sweeps/` are the commands, and an edited copy runs another study."""

import pytest
from support import ROOT, here, runs_of, sweep_options, table

from gemnet.studies.kinds import REPORTS

COMMANDS = {
    report.command.script: report.command.name for report in REPORTS.values() if report.command
}
COMMANDS["search.py"] = "search"


@pytest.fixture
def inputs(demo):
    return ["--data", demo, "--gazetteer", demo / "demo-names.tsv", "--encoder", "bilstm"]


@pytest.fixture
def edited(write):
    source = (ROOT / "sweeps/benchmarks.py").read_text().replace('"moe-2stage"]', '"binary"]')
    source = source.replace("list] = {}", 'list] = {"matcher.dropout": [0, 0.5]}')
    return write("mine.py", source.replace("object] = {}", 'object] = {"train.patience": 7}'))


@pytest.mark.parametrize("script", COMMANDS)
def test_a_script_asks_for_the_same_trials_as_its_command(script, inputs, demo, tmp_path):
    words = [*inputs, "--plugin", ROOT / "tests/plugins.py", "--seeds", 1, "--out", tmp_path]
    words += ["--dry-run", *(["--target", demo] if script == "transfer.py" else [])]
    listed = here(f"sweeps/{script}", *words).stdout
    assert "broken" in listed
    assert listed == here("sweep", COMMANDS[script], *words).stdout


def test_what_is_typed_replaces_a_copys_values(edited, inputs):
    words = [*inputs, "--seeds", 1, "--dry-run", "--arm=moe", "--set", "matcher.dropout=0.2"]
    same = here("sweep", "benchmarks", *words, "--set", "train.patience=7")
    assert here(edited, *words).stdout == same.stdout


def test_a_copy_runs_its_own_study_and_records_a_command_for_it(edited, brief_demo, tmp_path):
    here(edited, *sweep_options(brief_demo, tmp_path, arms=[], settings=["train.epochs=1"]))
    rows = table(tmp_path, "benchmarks").query("arm == 'binary'")
    assert list(rows["matcher.dropout"]) == [0, 0.5]
    command = runs_of(tmp_path, "sweep")[0].data.tags["command"]
    assert command.startswith("gemnet sweep benchmarks --data")
    assert command.endswith("--arm binary --set train.patience=7 --vary matcher.dropout=0,0.5")

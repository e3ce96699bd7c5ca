"""What every study must do."""

import subprocess
import sys
from io import StringIO

import pytest
from rich.console import Console
from support import ROOT, design_for

from gemnet.report.record import Record
from gemnet.report.study import StudyView
from gemnet.studies.kinds import REPORTS
from gemnet.tracking.results import Result

COMMANDS = {name: report.command.name for name, report in REPORTS.items() if report.command}
COMMANDS |= {"search": "search", "confirm": "search"}


@pytest.mark.parametrize("name", COMMANDS)
def test_its_design_of_the_demo_is_reported_before_any_trial_has_run(name, tmp_path):
    trials = design_for(COMMANDS[name], "--encoder", "bilstm", "--out", tmp_path).trials()
    assert len({trial.entry.evaluation_key for trial in trials}) == len(trials) > 0
    results = [Result(name, trial.entry, "missing") for trial in trials]
    view = StudyView(name, results, Record(None, tmp_path, results, {}), [], tmp_path)
    report = REPORTS[name]
    tables = report.tables(view)
    assert tables.keys() == {table for section in report.sections for table in section.tables}
    assert all(set(table["status"]) == {"missing"} for table in tables.values() if len(table))
    assert {section.figures for section in report.sections} <= {"", name}
    assert not [*(report.figures(view) if report.figures else ()), *report.files(view)]
    report.show(view, Console(file=(text := StringIO())))
    assert ("missing" in text.getvalue()) == any(map(len, tables.values()))


def test_no_two_kinds_write_the_same_table():
    names = [name for report in REPORTS.values() for s in report.sections for name in s.tables]
    assert len(names) == len(set(names))


def test_the_kinds_load_no_torch_ray_or_mlflow():
    code = "import sys, gemnet.studies.kinds; print({'torch', 'ray', 'mlflow'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT, text=True) == "set()\n"

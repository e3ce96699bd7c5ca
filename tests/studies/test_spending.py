"""`--budget` and `--seeds auto`, on a clock that a trial's epochs move."""

import time
from datetime import timedelta
from types import SimpleNamespace

import pytest
from support import FEW_QUERIES, here, runs_of, sweep_options, table, without_ray

import gemnet
from gemnet.core.errors import InputError
from gemnet.sweep.budget import Budget
from gemnet.sweep.executor import Job
from gemnet.training.events import History

BRIEF = ["train.epochs=2", "train.batch_size=32"]


@pytest.fixture
def minute_epochs(monkeypatch):
    """Each epoch takes a minute, and nothing else takes any time."""
    clock, hear = SimpleNamespace(now=time.monotonic()), Job.hear

    def timed(job, event):
        if isinstance(event, History) and job.epochs is not None:
            clock.now += 60 * (len(event.epochs) - len(job.epochs))
        return hear(job, event)

    monkeypatch.setattr(Job, "hear", timed)
    for module in ("budget", "progress"):
        watch = SimpleNamespace(monotonic=lambda: clock.now)
        monkeypatch.setattr(f"gemnet.sweep.{module}.time", watch)
    return clock


@pytest.mark.parametrize("limit", ["90m", "1.5H", "1h30m", "90 min", 5400, timedelta(hours=1.5)])
def test_a_budget_is_read_as_people_write_it(limit):
    now = time.monotonic()
    assert (Budget(limit, now - 0.9 * 5400).is_spent, Budget(limit, now - 5400).is_spent) == (
        False,
        True,
    )


@pytest.mark.parametrize("limit", ["30", "soon", "-5m", "", 0, float("nan")])
def test_a_budget_with_no_clear_meaning_is_refused(limit):
    with pytest.raises(InputError, match="such as 90s, 30m"):
        Budget(limit, 0)


def test_a_budget_leaves_whole_pairs_and_the_same_command_goes_on(demo, tmp_path, minute_epochs):
    words = ["sweep", "ablation", *sweep_options(demo, tmp_path, arms=["moe", "none"], seeds=2)]
    words += [f"--set={setting}" for setting in BRIEF]
    printed = here(*words, "--budget", "5m").stdout
    assert "with 2 of 4 trials left. About " in printed
    rows = table(tmp_path, "ablation").set_index("arm")
    assert rows["seeds"].to_dict() == {"none": 1, "moe": 1}
    assert rows["status"].to_dict() == {"none": "interrupted", "moe": "missing"}
    assert set(table(tmp_path, "significance")["seeds"]) == {1}
    assert "By earlier runs, they take about" in here(*words, "--dry-run").stdout
    again = here(*words, "--budget", "1h")
    assert "none bilstm seed 2: goes on after epoch 1." in again.stderr
    assert "used up" not in again.stdout
    assert set(table(tmp_path, "ablation")["status"]) == {"finished"}


def test_a_search_keeps_time_for_its_confirmation(demo, tmp_path, minute_epochs):
    options = sweep_options(demo, tmp_path, arms=["none"], settings=["train.epochs=1"], seeds=2)
    more = ["--space", "quick", "--trials", 50, "--top", 1, "--budget", "8m"]
    assert "the search left out" in here("sweep", "search", *options, *more).stdout
    assert list(table(tmp_path, "search_confirmed")["status"]) == ["finished"] * 2


def test_auto_seeds_drop_what_is_behind_but_not_an_arm_for_a_log(demo, tmp_path, monkeypatch):
    monkeypatch.setattr("gemnet.evaluation.racing.SEED_CAP", 3)
    idle = "{train: {max_grad_norm: 1.0e-15}}"
    (config := tmp_path / "idle.yaml").write_text(f"when: {{binary: {idle}, moe-robust: {idle}}}")
    arms, settings = ["binary", "concat", "moe-robust"], [*BRIEF, FEW_QUERIES, "train.fraction=1"]
    options = sweep_options(demo, tmp_path, arms=arms, settings=settings, seeds="AUTO")
    words = ["sweep", "ablation", *options, "--config", config]
    assert "after 3 seeds, concat bilstm leads on dev" in here(*words).stdout
    rows = table(tmp_path, "ablation").set_index("arm")
    assert rows["seeds"].to_dict() == {"none": 3, "binary": 2, "concat": 3, "moe-robust": 3}
    assert list(rows.index[rows["dropped"]]) == ["binary"]
    assert set(rows["status"]) == {"finished"}
    assert "Dropped: dev showed it behind" in here(*words).stdout
    assert (len(runs_of(tmp_path)), len(runs_of(tmp_path, "sweep"))) == (11, 1)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["coverage", "--seeds", "auto"], "which coverage does not ask"),
        (["ablation", "--seeds", "auto", "--arm", "none"], "Add another --arm"),
        (["ablation", "--seeds", "few"], "1 or more, or auto"),
        (["ablation", "--choose-on", "queries"], "is for --seeds auto"),
        (["ablation", "--seeds", "auto", "--choose-on", "querys"], "dev set"),
        (["ablation", "--budget", "30"], "with its unit"),
    ],
)
def test_what_cannot_be_done_is_refused_before_any_training(words, message, tmp_path):
    done = here("sweep", *words, "--encoder", "bilstm", "--out", tmp_path, status=2)
    assert message in done.stderr
    assert not (tmp_path / "mlflow.db").exists()


def test_a_study_takes_both(demo, tmp_path, minute_epochs):
    files = {"data": demo, "gazetteer": demo / "demo-names.tsv", "encoder": "bilstm"}
    settings = {"bilstm.hidden": 8, "train.epochs": 1, "train.fraction": 0.1}
    study = gemnet.Study("mine", **files, settings=settings, seeds="auto")
    study.add("binary")
    with pytest.raises(InputError, match='"none"'):
        study.run(tmp_path)
    study.add("none")
    with without_ray():
        rows = study.run(tmp_path, budget="150s")
    finished = rows[rows["status"] == "finished"]
    assert set(zip(finished["arm"], finished["seed"], strict=True)) == {("none", 1), ("binary", 1)}

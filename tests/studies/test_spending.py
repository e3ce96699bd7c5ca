"""`--budget` and `--seeds auto`, on a clock that a trial's epochs move."""

import time
from datetime import timedelta
from itertools import product
from types import SimpleNamespace

import pytest
from support import FEW_QUERIES, here, needs, runs_of, sweep_options, table, without_ray

import gemnet
from gemnet.core.errors import InputError
from gemnet.data.conll import read_conll
from gemnet.evaluation.racing import standing_of
from gemnet.sweep.budget import Budget, time_needed
from gemnet.sweep.progress import Monitor
from gemnet.tracking.results import read_searches
from gemnet.tracking.store import Store
from gemnet.training.events import History

BRIEF = ["train.epochs=2", "train.batch_size=32"]
TINY = {"bilstm.hidden": 8, "train.epochs": 1, "train.fraction": 0.1}


def files_of(demo):
    return {"data": demo, "gazetteer": demo / "demo-names.tsv", "encoder": "bilstm"}


@pytest.fixture
def minute_epochs(monkeypatch):
    """Each epoch takes a minute, and nothing else takes any time."""
    clock, on_event = SimpleNamespace(now=time.monotonic()), Monitor.on_event

    def timed(monitor, trial, event):
        if isinstance(event, History) and (before := monitor.epochs_of(trial)) is not None:
            clock.now += 60 * (len(event.epochs) - len(before))
        on_event(monitor, trial, event)

    monkeypatch.setattr(Monitor, "on_event", timed)
    monkeypatch.setattr("gemnet.sweep.progress.PACE_NEEDS_SECONDS", 0)  # No step takes time.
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


@pytest.mark.parametrize("limit", ["30", "soon", "-5m", "1,5h", "", 0, float("nan")])
def test_a_budget_with_no_clear_meaning_is_refused(limit):
    with pytest.raises(InputError, match="such as 90s, 30m"):
        Budget(limit, 0)


def test_a_budget_leaves_whole_pairs_and_the_same_command_goes_on(demo, tmp_path, minute_epochs):
    options = sweep_options(demo, tmp_path, arms=["moe", "none"], settings=BRIEF, seeds=2)
    words = ["sweep", "ablation", *options]
    printed = here(*words, "--budget", "5m").stdout
    assert "with 2 of 4 trials left. About " in printed
    rows = table(tmp_path, "ablation").set_index("arm")
    assert rows["seeds"].to_dict() == {"none": 1, "moe": 1}
    assert rows["status"].to_dict() == {"none": "interrupted", "moe": "missing"}
    assert set(table(tmp_path, "significance")["seeds"]) == {1}
    assert "on toy?\nThe sweep stopped at its time budget with " in printed
    assert "By earlier runs, they take about" in here(*words, "--dry-run").stdout
    again = here(*words, "--budget", "1h")
    assert "none bilstm seed 2: resumes after epoch 1." in again.stderr
    assert "used up" not in again.stdout
    assert set(table(tmp_path, "ablation")["status"]) == {"finished"}


def test_a_budget_keeps_time_for_the_control(demo, tmp_path, minute_epochs):
    settings = ["train.epochs=1", "train.fraction=1"]
    options = sweep_options(demo, tmp_path, arms=["none", "binary"], settings=settings, seeds=9)
    here("sweep", "ablation", *options, "--budget=9m")
    seeds = table(tmp_path, "ablation").set_index("arm")["seeds"]
    assert 2 <= seeds["control"] == seeds["binary"] < 9


def test_a_search_keeps_time_for_its_confirmation(demo, tmp_path, write, minute_epochs):
    options = sweep_options(demo, tmp_path, arms=["none"], settings=["train.epochs=1"], seeds=2)
    space = write("space.yaml", "words: {unknown_rate: {low: 0.2, high: 0.4}}")
    words = ["sweep", "search", *options, "--space", space, "--top", 1]
    assert "the search left out" in here(*words, "--trials", 50, "--budget", "8m").stdout
    assert list(table(tmp_path, "search_confirmed")["status"]) == ["finished"] * 2
    (search,) = read_searches(Store(tmp_path, None, create=False))
    ended = (table(tmp_path, "search_trials")["status"] != "unfinished").sum()
    assert search.effort == (ended, 2, 1), "or a whole search of 20 would count as the smaller"

    before = table(tmp_path, "search_confirmed")
    with pytest.MonkeyPatch.context() as patch:  # Another trial has taken the lead meanwhile.
        other = next(n for n in (1, 2) if str(n) not in set(before["trial"]))
        patch.setattr("gemnet.studies.search.study._best_numbers", lambda *_: [None, other])
        assert "budget is used up" in here(*words, "--trials", 50, "--budget", "2s").stdout
    assert table(tmp_path, "search_confirmed").equals(before)


def test_a_budget_completes_one_pair_before_the_next_baseline(demo, tmp_path, minute_epochs):
    study = gemnet.Study("mine", **files_of(demo), settings=TINY, seeds=1)
    for arm, fraction in product(("none", "binary"), (0.1, 0.2)):
        study.add(arm, {"train.fraction": fraction}, share=fraction)
    with without_ray():
        rows = study.run(tmp_path, budget="150s")
    finished = rows[rows["status"] == "finished"]
    assert (set(finished["arm"]), set(finished["share"])) == ({"none", "binary"}, {0.1})


def test_an_estimate_trains_once_what_is_scored_on_two_test_sets():
    entry = SimpleNamespace(data="d", encoder="e", arm="a", config="", config_key="c", trial_key=1)
    earlier = SimpleNamespace(
        entry=SimpleNamespace(**vars(entry) | {"trial_key": 2}),
        training=SimpleNamespace(seconds=60, hardware={"device": "cpu"}),
        evaluation=SimpleNamespace(sentences_per_second=10, sentences={"test": 50}),
    )
    assert time_needed([entry, entry], [earlier], 1).endswith("about 70 s in all.")


@needs("adaptation")
def test_auto_seeds_drop_what_is_behind_but_not_an_arm_for_a_log(demo, tmp_path, monkeypatch):
    monkeypatch.setattr("gemnet.evaluation.racing.SEED_CAP", 3)
    idle = "{train: {max_grad_norm: 1.0e-15}}"
    (config := tmp_path / "idle.yaml").write_text(f"when: {{binary: {idle}, moe-robust: {idle}}}")
    arms, settings = ["binary", "concat", "moe-robust"], [*BRIEF, *FEW_QUERIES, "train.fraction=1"]
    options = sweep_options(demo, tmp_path, arms=arms, settings=settings, seeds="AUTO")
    words = ["sweep", "ablation", *options, "--config", config]
    printed = here(*words).stdout
    assert "after 3 seeds, concat bilstm is the best gazetteer arm on dev" in printed
    rows = table(tmp_path, "ablation").set_index("arm")
    assert rows["seeds"].to_dict() == {
        "none": 3,
        "control": 3,
        "binary": 1,
        "concat": 3,
        "moe-robust": 3,
    }
    assert list(rows.index[rows["dropped"]]) == ["binary"]
    assert set(rows["status"]) == {"finished"}
    assert set(table(tmp_path, "significance")["arm"]) == {"concat", "moe-robust"}
    again = here(*words).stdout
    assert "Dropped: it got no more seeds" in again
    assert (len(runs_of(tmp_path)), len(runs_of(tmp_path, "sweep"))) == (13, 1)
    assert runs_of(tmp_path, "sweep")[0].data.params["sweep.seeds"] == "auto"


def test_auto_seeds_go_on_with_a_control_that_the_budget_interrupted(
    demo, tmp_path, minute_epochs, monkeypatch
):
    monkeypatch.setattr("gemnet.evaluation.racing.SEED_CAP", 3)
    monkeypatch.setattr("gemnet.studies.run.CONTROL_SLACK", 0)
    settings = ["train.epochs=1", "train.fraction=1"]
    options = sweep_options(demo, tmp_path, arms=["binary"], settings=settings, seeds="auto")
    printed = here("sweep", "ablation", *options, "--budget=8m").stdout
    assert "with 2 of 9 trials left" in printed
    assert table(tmp_path, "ablation").set_index("arm")["seeds"]["control"] == 1
    assert "Its gain over" in here("sweep", "ablation", *options).stdout
    assert table(tmp_path, "ablation")["seeds"].tolist() == [3, 3, 3]


def test_auto_seeds_finish_an_interrupted_round_before_they_judge(
    demo, tmp_path, minute_epochs, monkeypatch
):
    judged = []

    def noting(baseline, arms, *others):
        judged.append((len(baseline), *map(len, arms.values())))
        return standing_of(baseline, arms, *others)

    monkeypatch.setattr("gemnet.evaluation.racing.SEED_CAP", 3)
    monkeypatch.setattr("gemnet.studies.rounds.standing_of", noting)
    study = gemnet.Study("mine", **files_of(demo), settings=TINY, seeds="auto")
    study.add("none")
    study.add("binary")
    with without_ray():
        assert set(study.run(tmp_path, budget="6m")["status"]) != {"finished"}
        study.run(tmp_path)
    assert judged == [(3, 1), (3, 3)]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["coverage", "--seeds", "auto"], "and coverage does not"),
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
    study = gemnet.Study("mine", **files_of(demo), settings=TINY, seeds="auto")
    study.add("binary")
    with pytest.raises(InputError, match='"none"'):
        study.run(tmp_path)
    study.add("none")
    with without_ray():
        rows = study.run(tmp_path, budget="150s")
    finished = rows[rows["status"] == "finished"]
    assert set(zip(finished["arm"], finished["seed"], strict=True)) == {("none", 1), ("binary", 1)}
    study.add("concat", {"train.fraction": 0.2})
    with without_ray(), pytest.raises(InputError, match="concat has no such pair"):
        study.run(tmp_path)


@needs("adaptation")
def test_with_no_time_nothing_has_failed_and_the_hint_keeps_the_dev_set(
    demo, tmp_path, write, monkeypatch
):
    monkeypatch.setattr(Budget, "is_spent", True)
    log = write(
        "log.txt", "".join(f"{' '.join(s.words)}\n" for s in read_conll(demo / "train.txt"))
    )
    options = sweep_options(
        demo, tmp_path, arms=["moe-adapt"], settings=[*FEW_QUERIES], seeds="auto"
    )
    options += ["--unlabelled", log, "--choose-on", "queries", "--budget", "1s"]
    space = write("space.yaml", "{adapt: {rate: [0.1, 0.2]}, words: {unknown_rate: [0, 0.2]}}")
    done = here("sweep", "ablation", *options, "--tune", 1, "--space", space)
    assert "failed" not in done.stderr
    assert f"gemnet report --out {tmp_path} --choose-on queries" in done.stdout
    assert "finish this round" in done.stdout

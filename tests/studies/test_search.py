import pytest
import yaml
from support import client_of, here, runs_of, sweep_options, table

from gemnet.config.space import Range
from gemnet.studies.search.tables import SearchReport, edge_of
from gemnet.sweep.search import curve_of, propose, should_prune
from gemnet.tracking.search import Attempt, Candidate, Search
from gemnet.training.events import Epoch

SPACE = {"train.lr": Range(low=1e-4, high=1.0, log=True)}


def attempt(curve, state="finished", left=0, lr=0.1):
    return Attempt(
        values={"train.lr": lr}, trial_key="", state=state, curve=curve, epochs_left=left
    )


def epochs(frozen, unfrozen):
    scores = [(1, f1) for f1 in frozen] + [(2, f1) for f1 in unfrozen]
    return [Epoch(n, stage, n, 0.0, f1) for n, (stage, f1) in enumerate(scores, start=1)]


def is_pruned(history, left, finished=((50, 60, 70), (52, 62, 72), (54,))):
    running = attempt(curve_of(history), "unfinished", left)
    return should_prune(running, [attempt(curve) for curve in finished], SPACE)


def test_pruning_compares_unfrozen_epochs_only():
    assert not is_pruned(epochs([1, 2, 3], []), left=2)
    assert not is_pruned(epochs([1, 2, 3], [53]), left=2)
    assert is_pruned(epochs([1, 2, 3], [51]), left=2)
    assert not is_pruned(epochs([55], [40]), left=2)


def test_pruning_waits_for_evidence_and_spares_a_trial_that_is_over():
    assert is_pruned(epochs([], [1, 59]), left=1)
    assert not is_pruned(epochs([], [1, 61]), left=1)
    assert not is_pruned(epochs([], [1]), left=2, finished=[(50,), (60,)])
    assert not is_pruned(epochs([], [1]), left=49)
    assert not is_pruned(epochs([], [1, 2, 3]), left=0)


def test_proposals_close_in_on_an_optimum():
    attempts = []
    for _ in range(40):
        lr = propose(attempts, SPACE)["train.lr"]
        attempts.append(attempt((-max(lr / 0.01, 0.01 / lr),), lr=lr))
    # A quarter of random draws would fall within half a decade of the optimum.
    assert sum(a.curve[0] > -3.16 for a in attempts[20:]) >= 10


def test_a_small_space_is_tried_once_over():
    space, attempts = {"a.b": ["x", "y"], "c.d": Range(low=1, high=3)}, []
    while (values := propose(attempts, space)) is not None:
        attempts.append(Attempt(values=values, trial_key=""))
    assert sorted(tuple(a.values.values()) for a in attempts) == [
        (x, n) for x in "xy" for n in (1, 2, 3)
    ]


@pytest.mark.parametrize(
    ("best", "values", "edge"),
    [
        (98, Range(low=20, high=100), "high"),
        (90, Range(low=20, high=100), None),
        (128, Range(low=20, high=100), "high"),
        (21, Range(low=20, high=100), "low"),
        (1.2e-4, SPACE["train.lr"], "low"),
        (1e-2, SPACE["train.lr"], None),
        (0, SPACE["train.lr"], "low"),
        (0.0, Range(low=0.0, high=0.5), None),
        (1, Range(low=1, high=3), None),
        (5, Range(low=5, high=5), None),
        (64, [16, 64, 32], "high"),
        (32, [16, 64, 32], None),
        (64, [16, 64], None),
        ("relu", ["linear", "tanh", "relu"], None),
        ("auto", Range(low=16, high=64), None),
    ],
)
def test_a_best_value_is_at_an_edge_only_where_the_range_could_be_widened(best, values, edge):
    assert edge_of(best, values) == edge


def doubts_of(best_lr, finished):
    best = Candidate(number=1, evaluation_keys=[], values={"train.lr": best_lr}, config={})
    attempts = (attempt((50,)),) * finished + (attempt((9,), "pruned"),) * 30
    space = SPACE | {"cgr.dim": Range(low=20, high=100)}
    search = Search.model_construct(space=space, attempts=attempts, candidates=(best,))
    return list(SearchReport(search, []).doubts())


def test_a_search_with_enough_trials_and_an_inner_optimum_has_no_warning():
    assert doubts_of(0.01, finished=20) == []


def test_a_search_warns_of_an_optimum_at_the_edge():
    (doubt,) = doubts_of(0.9, finished=20)
    assert doubt.startswith("The best train.lr, 0.9, is at or past the high end of its range")


def test_a_search_warns_that_too_few_trials_finished_however_many_were_pruned():
    (doubt,) = doubts_of(0.01, finished=19)
    assert "need about 20 finished trials, and this search has 19" in doubt


@pytest.fixture(scope="module")
def space(tmp_path_factory):
    path = tmp_path_factory.mktemp("space") / "space.yaml"
    path.write_text(
        "train: {head_lr: {low: 1e-5, high: 5e-2, log: true}}\ncgr: {dropout: [0.1, 0.11]}"
    )
    return path


@pytest.mark.slow
def test_a_search_continues_confirms_and_hands_its_best_to_the_ablation(
    brief_demo, space, run, tmp_path
):
    settings = ["stage1.lr=0.05", "train.lr=1e-3"]  # So that the median scores above zero.
    options = sweep_options(brief_demo, tmp_path, arms=["moe-2stage"], settings=settings, seeds=2)
    search = [*options, "--space", space, "--top", 2]
    here("sweeps/search.py", *search, "--trials", 3)
    first = table(tmp_path, "search_trials")
    for state in (tmp_path / "cache" / "searches").iterdir():
        state.unlink()  # MLflow alone is enough to go on.
    done = here("sweeps/search.py", *search, "--trials", 9)

    trials = table(tmp_path, "search_trials")
    assert len(trials) == trials["trial_key"].nunique() == 9 and trials[:3].equals(first)
    assert set(trials["status"]) == {"finished", "pruned"}
    pruned = trials.query("status == 'pruned'")
    assert (pruned["epochs"] > 2).all() and (pruned["epochs"] + pruned["epochs_saved"] == 5).all()
    assert f"Pruning saved up to {pruned['epochs_saved'].sum() / 45:.0%}" in done.stdout
    scores = table(tmp_path, "scores")
    assert set(scores.query("study == 'search'")["test_set"].dropna()) == {"dev"}
    keys = [own.data.tags["gemnet.key"] for own in runs_of(tmp_path)]
    assert len(keys) == len(set(keys))

    confirmed = table(tmp_path, "search_confirmed")
    top = trials.query("status == 'finished'").nlargest(2, "dev_ner_f1")["trial"]
    assert set(confirmed["trial"]) == {"start", *map(str, top)} and set(confirmed["seeds"]) == {2}
    assert confirmed["dev_ner_f1_mean"].is_monotonic_decreasing
    (folder,) = (tmp_path / "search").iterdir()
    assert {path.name for path in folder.iterdir()} == {
        "best.yaml",
        "history.png",
        "importance.png",
    }
    best = yaml.safe_load((folder / "best.yaml").read_text())["when"]["bilstm"]
    optima = table(tmp_path, "search").set_index("setting")
    assert optima["importance"].idxmax() == "train.head_lr"
    assert optima["best"].fillna(0)["train.head_lr"] == (best["train"].get("head_lr") or 0)

    for how in (["--config", folder / "best.yaml"], ["--tune", 9, "--space", space, "--top", 2]):
        status, _, err = run("sweep", "ablation", *options, *how)
        assert status == 0 and "Running" not in err
        assert list(table(tmp_path, "ablation")["config_key"]) == [confirmed["config_key"][0]]

    # As if MLflow had been away when this trial was pruned.
    (lost,) = (r for r in runs_of(tmp_path) if pruned["trial_key"].iloc[0] in r.data.tags.values())
    client_of(tmp_path).set_tag(lost.info.run_id, "gemnet.state", "interrupted")
    assert run("sweep", "search", *search, "--trials", 9, "--seeds", 1)[0] == 0
    assert (
        table(tmp_path, "scores").query("run_id == @lost.info.run_id")["status"].item() == "pruned"
    )
    # That smaller command left the larger one's results as they were.
    assert table(tmp_path, "search_confirmed").equals(confirmed)

    winner = table(tmp_path, "scores").query("study == 'ablation'")["run_id"].iloc[0]
    client_of(tmp_path).delete_run(winner)
    status, out, _ = run("tables", "--out", tmp_path)
    assert status == 0 and "Best config" not in out


def test_tune_gives_every_arm_the_same_budget(brief_demo, space, run, tmp_path):
    options = sweep_options(
        brief_demo,
        tmp_path,
        arms=["none", "moe"],
        settings=["train.epochs=1"],
    )
    here("sweeps/ablation.py", *options, "--tune", 3, "--space", space)
    assert table(tmp_path, "search_trials")["arm"].value_counts().to_dict() == {"none": 3, "moe": 3}
    assert list(table(tmp_path, "search")["arm"]) == ["none", "moe", "moe"]
    winners = table(tmp_path, "search_confirmed").query("rank == 1")
    assert list(table(tmp_path, "ablation")["config_key"]) == list(winners["config_key"])
    assert run("report", "--out", tmp_path)[0] == 0
    page = (tmp_path / "report.html").read_text()
    assert page.count('<img alt="Hyperparameter search: ') == 4
    assert 'id="table-search_confirmed"' in page

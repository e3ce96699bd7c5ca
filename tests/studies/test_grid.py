"""`--vary`: which trials a grid asks for, and how its values reach the tables and plots."""

import pytest
from support import design_for, here, needs, repeated, sweep_options, table

from gemnet.report.grid import grid_plots
from gemnet.report.tables import rebuild
from gemnet.studies.kinds import REPORTS
from gemnet.studies.rounds import _contests
from gemnet.tracking.store import Store


@pytest.fixture
def design(demo, tmp_path):
    def designed(*vary, study="ablation", arms=("none", "moe"), settings=(), more=()):
        words = ["--data", demo, "--gazetteer", demo / "demo-names.tsv", "--encoder", "bilstm"]
        words += [*repeated("--arm", arms), *repeated("--set", settings), *repeated("--vary", vary)]
        return design_for(study, *words, "--seeds", 1, "--out", tmp_path, *more)

    return designed


def places(design):
    return [(trial.arm, trial.entry.varied) for trial in design.trials()]


def test_each_arm_is_crossed_with_only_the_keys_that_it_uses(design):
    assert places(design("cgr.hidden=8,16", "train.lr=1e-3,0.01")) == [
        ("none", {"train.lr": 0.001}),
        ("none", {"train.lr": 0.01}),
        ("moe", {"cgr.hidden": 8, "train.lr": 0.001}),
        ("moe", {"cgr.hidden": 8, "train.lr": 0.01}),
        ("moe", {"cgr.hidden": 16, "train.lr": 0.001}),
        ("moe", {"cgr.hidden": 16, "train.lr": 0.01}),
    ]


@pytest.mark.parametrize(
    ("key", "values"),
    [
        ("train.epochs", ["2", "auto"]),
        ("augment.times", ["1", "2"]),
        ("train.crf_lr", ["null", "0.1"]),
        ("matcher.overlaps", ["all", "longest"]),
        ("data.lowercase", ["true", "false"]),
    ],
)
def test_a_point_is_the_same_training_as_its_value_given_with_set(design, key, values):
    grid = design(f"{key}={','.join(values)}", arms=["moe"]).trials()
    alone = [design(arms=["moe"], settings=[f"{key}={value}"]).trials()[0] for value in values]
    assert [trial.key for trial in grid] == [trial.key for trial in alone]


@pytest.mark.parametrize(
    ("study", "more", "trials_per_point"),
    [
        ("benchmarks", [], 1),
        ("lists", [], 1),
        ("low-resource", repeated("--train-percent", [10, 50]), 2),
        ("coverage", repeated("--train-coverage", [10, 50]), 2),
    ],
)
def test_it_crosses_a_studys_own_axis(design, study, more, trials_per_point):
    grid = design("cgr.hidden=8,16", study=study, arms=["moe"], more=more)
    values = sorted(varied["cgr.hidden"] for _, varied in places(grid))
    assert values == [8] * trials_per_point + [16] * trials_per_point


def test_transfer_scores_each_point_on_its_target(design, demo):
    grid = design("cgr.hidden=8,16", study="transfer", more=["--target", demo / "dev.txt"])
    foreign = [trial.entry.varied for trial in grid.trials() if trial.entry.is_foreign]
    assert foreign == [{}, {"cgr.hidden": 8}, {"cgr.hidden": 16}]


def test_auto_seeds_race_each_arm_against_the_baseline_with_its_values(design):
    contests = _contests(design("cgr.hidden=8,16", "train.lr=0.1,0.2"))
    assert [[(cell.arm, cell.point["train.lr"]) for cell in cells] for cells in contests] == [
        [("none", rate), ("moe", rate), ("moe", rate)] for rate in (0.1, 0.2)
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("ablation --vary cgr.hidden", "write it as section.key=A,B"),
        ("ablation --vary cgr.hiden=8,16", "Did you mean 'hidden'"),
        ("ablation --vary cgr.hidden=8,wide", "cgr.hidden cannot be 'wide'"),
        ("ablation --vary cgr.hidden=8,,16", "is not a list of values"),
        ("ablation --vary cgr.dropout=0.1,0.10", "give two different values"),
        ("ablation --vary cgr.dim=1,2 --vary cgr.dim=3,4", "is varied twice"),
        ("ablation --vary cgr.dim=1,2 --set cgr.dim=3", "is also given by --vary"),
        ("ablation --vary data.text_rule=1,2", "cannot vary"),
        ("ablation --vary cgr.dim=1,2 --arm binary", "none of these encoders and arms uses it"),
        ("low-resource --vary train.fraction=0.1,1", "Use --train-percent instead"),
        ("search --vary cgr.dim=1,2", "List the values as choices in --space"),
        pytest.param("ace --vary cgr.dim=1,2", "ace takes no --vary", marks=needs("ace")),
    ],
)
def test_a_bad_grid_gets_one_message(run, demo, words, message):
    inputs = ["--data", demo, "--gazetteer", demo / "demo-names.tsv", "--encoder", "bilstm"]
    status, _, err = run("sweep", *words.split(), *inputs, "--dry-run")
    assert status == 2
    assert message in err.splitlines()[-1]


def test_a_huge_grid_is_refused_before_any_file_is_read(run):
    keys = ["cgr.dim", "cgr.hidden", "words.dim", "bilstm.hidden"]
    grid = repeated("--vary", [f"{key}=1,2,3,4,5,6" for key in keys])
    assert "1,296 combinations" in run("sweep", "ablation", "--data", "absent", *grid)[2]


@pytest.fixture(scope="module")
def swept(brief_demo, tmp_path_factory):
    """A grid, and then a plain sweep that asks for one of its points again."""
    out = tmp_path_factory.mktemp("grid")
    options = sweep_options(brief_demo, out, arms=["none", "moe"], settings=["train.epochs=1"])
    here("sweep", "ablation", *options, "--vary", "cgr.dropout=0.1,0.5")
    here("sweep", "ablation", *options)
    return out


@pytest.mark.parametrize("name", ["scores", "ablation", "significance", "per_type", "cost"])
def test_the_key_is_a_column_that_a_later_sweep_does_not_empty(swept, name):
    values = table(swept, name).query("arm == 'moe'")["cgr.dropout"]
    assert set(values) == {0.1, 0.5}


def test_the_plot_draws_the_tables_means_and_the_baseline_at_every_value(swept):
    f1 = table(swept, "ablation").set_index("arm")["dev_ner_f1_mean"]
    (plot,) = grid_plots(rebuild(Store(swept, None, create=False), swept, REPORTS).studies)
    level, curve = (list(line.get_ydata()) for line in plot.figure.axes[0].lines)
    assert level == pytest.approx([f1["none"]] * 2, abs=1e-4)
    assert curve == pytest.approx(list(f1["moe"]), abs=1e-4)

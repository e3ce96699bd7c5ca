"""`gemnet.load_results`: its predictions, its comparisons and its refusals."""

import subprocess
import sys
from ast import literal_eval

import pytest
from promises.commands import RELEASE_2
from promises.test_release import unpack
from report.lab import Lab
from seqeval.metrics import f1_score

from gemnet import InputError, load_results
from gemnet.studies.results import Results


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    return unpack(RELEASE_2, tmp_path_factory.mktemp("stored")) / "runs"


@pytest.fixture(scope="module")
def grid(tmp_path_factory):
    lab = Lab(tmp_path_factory.mktemp("grid"))
    lab.add("none", [50, 51, 52])
    for hidden, scores in {16: [60, 61, 62], 32: [70, 71, 72]}.items():
        varied = {"cgr.hidden": hidden}
        lab.add("moe", scores, settings=varied, axes=varied, control=None)
    lab.add("binary", [80, 81, 82], data="news", test_digest="other", control=None)
    return Results(lab.record, lab.out)


def test_seqeval_gives_the_stored_scores_from_the_predictions(out):
    results = load_results(out)
    scores = results.scores.query("metric == 'ner_f1' and test_set in ('dev', 'test')")
    assert scores["value"].max() > 0
    for row in scores.itertuples():
        texts = results.predictions(row.run_id).query("split == @row.test_set")
        f1 = 100 * f1_score(list(texts["gold"]), list(texts["predicted"]))
        assert f1 == pytest.approx(row.value)


def test_neither_ray_nor_torch_is_loaded(out):
    code = (
        f"import sys, gemnet; gemnet.load_results({str(out)!r}).table('ablation');"
        "print(sorted({'ray', 'torch'} & set(sys.modules)))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "[]\n"


def test_an_unknown_table_is_refused_with_the_known_ones(out):
    with pytest.raises(InputError, match=r"Did you mean 'ablation'\? Choose from: scores, "):
        load_results(out).table("ablations")


def test_an_unknown_run_is_refused(grid):
    with pytest.raises(InputError, match="no finished run has the id 'abc'"):
        grid.predictions("abc")


def test_compare_gives_the_gain_of_the_first_over_the_second(grid):
    found = grid.compare({"arm": "moe", "cgr.hidden": 32}, "none").set_index("test_set")
    assert tuple(found.loc["test", ["gain", "verdict"]]) == (pytest.approx(20), "better")


def test_an_ambiguous_choice_lists_selections_that_each_fit_one_model(grid):
    with pytest.raises(InputError, match="'moe' fits 2 models") as refusal:
        grid.compare("moe", "none")
    options = [literal_eval(line.strip()) for line in str(refusal.value).splitlines()[1:]]
    assert options == [{"arm": "moe", "cgr.hidden": 16}, {"arm": "moe", "cgr.hidden": 32}]


@pytest.mark.parametrize(
    ("choice", "message"),
    [
        ("concat", "no finished model has arm='concat'. Choose from: 'binary', 'none', 'moe'."),
        ({"arm": "moe", "cgr.hidden": 8}, "cgr.hidden=8. Choose from: 16, 32."),
        ({"arm": "moe", "cgr.hiden": 16}, "Did you mean 'cgr.hidden'"),
        ("none", "the same model"),
        ("binary", "scored on different dev or test sentences"),
    ],
)
def test_a_choice_that_cannot_be_compared_is_refused(grid, choice, message):
    with pytest.raises(InputError, match=message):
        grid.compare(choice, "none")

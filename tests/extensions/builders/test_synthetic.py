"""A corpus of filled templates keeps the user's types, and its scores are marked as synthetic."""

import shutil

import pandas as pd
import pytest
from support import SMALL, here, repeated

from gemnet.data.reading import read_corpus
from gemnet.evaluation.synthetic import synthetic_sets

NOTE = "Synthetic scores: dev, seen-templates, test."


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    home = tmp_path_factory.mktemp("synthetic")
    rows = (f"{type_.lower()}{n},{type_}\n" for type_ in ("Artist", "WoA") for n in range(40))
    (home / "names.csv").write_text("name,type\n" + "".join(rows))
    (home / "own.txt").write_text("songs like <woa>\nplay <WoA> by <Artist>\n")
    options = "--templates", home / "own.txt", "--gazetteer", home / "names.csv"
    here("corpus", "templates", *options, "--sentences", 60, "--save", home / "corpus")
    return home


@pytest.fixture(scope="module")
def swept(home):
    """What a sweep and the export of its model print."""
    options = "--data", home / "corpus", "--encoder", "bilstm", "--arm", "none", "--seeds", 1
    settings = repeated("--set", [*SMALL, "train.epochs=1"])
    sweep = here("sweep", "ablation", *options, *settings, "--out", home / "runs")
    export = here("export", "--out", home / "runs", "--save", home / "model")
    return " ".join(sweep.stdout.split()), export.stdout


def test_the_corpus_spells_types_as_the_gazetteer_does(home):
    assert read_corpus(home / "corpus").train.types == ["Artist", "WoA"]


def test_the_file_of_templates_spells_types_as_the_gazetteer_does(home):
    assert "songs like <WoA>" in (home / "corpus/templates.txt").read_text()


def test_the_file_of_templates_is_not_reported_as_unused(home):
    assert read_corpus(home / "corpus").unused == []


def test_a_real_test_file_is_not_marked_but_the_pooled_set_is(home, tmp_path):
    folder = shutil.copytree(home / "corpus", tmp_path / "corpus")
    (folder / "test-real.txt").write_text("hear O\nabba B-Artist\n")
    corpus = read_corpus(folder)
    assert corpus.test_sets.keys() - synthetic_sets(corpus) == {"test-real"}


def test_a_corpus_of_labelled_texts_has_no_synthetic_set(demo):
    assert synthetic_sets(read_corpus(demo)) == []


def test_a_sweep_prints_the_mark(swept):
    assert NOTE in swept[0]


def test_saving_a_model_prints_the_mark_and_the_way_to_a_real_score(swept):
    assert "test (synthetic) " in swept[1]
    assert "gemnet suggest" in swept[1]


def test_the_card_has_the_mark(home, swept):
    assert "| test (synthetic) |" in (home / "model/README.md").read_text()


def test_the_tables_have_the_mark(home, swept):
    assert pd.read_csv(home / "runs/tables/scores.csv").synthetic.all()
    marks = pd.read_csv(home / "runs/tables/ablation.csv").synthetic
    assert list(marks) == ["dev, seen-templates, test"]


def test_score_and_diff_warn_of_a_synthetic_file(home, swept):
    test, model = home / "corpus/test.txt", home / "model"
    assert "Synthetic scores" in here("score", test, test).stderr
    assert "Synthetic scores" in here("diff", model, test, "--against", model).stderr

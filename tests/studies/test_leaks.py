"""By default no score counts what a model has seen, and no model holds the words of a log."""

import random

import pytest
from seqeval.metrics import f1_score
from support import SMALL, here, repeated, table

import gemnet
from gemnet.data.conll import write_conll
from gemnet.data.sentence import Sentence, Span

SETTINGS = repeated("--set", [*SMALL, "train.fraction=1", "train.epochs=2", "stage1.epochs=1"])
NAMES = ["".join(random.Random(seed).choices("abcdefgh", k=7)) for seed in range(200)]


def queries(names, *before):
    return [Sentence((*before, name), (Span(len(before), len(before) + 1, "X"),)) for name in names]


def corpus(folder, test, listed):
    folder.mkdir(exist_ok=True)
    write_conll(folder / "train.txt", queries(NAMES[:100], "play"))
    write_conll(folder / "dev.txt", queries(NAMES[100:120], "play"))
    write_conll(folder / "test.txt", test)
    (names := folder.with_name("names.tsv")).write_text("".join(f"{n}\tX\n" for n in listed))
    return ["--data", folder, "--gazetteer", names, "--out", folder.with_name("out"), *SETTINGS]


def sweep(options, *more, status=0):
    choices = ["--encoder", "bilstm", "--arm", "none", "--arm", "binary", "--seeds", 1]
    return here("sweep", "ablation", *options, *choices, *more, status=status)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    """Half the test texts are near copies of train's. The list holds all the others' names."""
    home = tmp_path_factory.mktemp("shared")
    copies = [s._replace(words=(*s.words, "?")) for s in queries(NAMES[:30], "PLAY")]
    options = corpus(home / "data", copies + queries(NAMES[120:150], "is", "it"), NAMES[120:150])
    refusal = sweep(options, status=2).stderr
    has_trained = (home / "out/tables").exists()
    printed = sweep(options, "--set", "gazetteer.oracle=false").stdout
    here("report", "--out", home / "out")
    here("export", "--out", home / "out", "--arm", "binary", "--save", home / "model")
    texts = {
        "terminal": printed,
        "report": next((home / "out").glob("*.html")).read_text(),
        "card": (home / "model/README.md").read_text(),
    }
    return home, refusal, has_trained, {k: " ".join(text.split()) for k, text in texts.items()}


def test_the_test_score_leaves_out_the_texts_that_train_holds(shared):
    home = shared[0]
    scores = table(home / "out", "scores").query("metric == 'ner_f1' and arm == 'none'")
    (file,) = (home / "out").rglob(f"{scores.run_id.iloc[0]}/**/test.txt")
    blocks = [block.splitlines() for block in file.read_text().strip().split("\n\n")]
    rows = [[line.split("\t") for line in block if line.count("\t") == 2] for block in blocks]
    gold, found = ([[row[at] for row in b if row[0][0] != "#"] for b in rows] for at in (1, 2))
    values = scores.set_index("test_set")["value"]
    assert values["test"] == pytest.approx(100 * f1_score(gold[30:], found[30:]), abs=1e-3)
    assert values["test with shared"] == pytest.approx(100 * f1_score(gold, found), abs=1e-3)


@pytest.mark.parametrize("place", ["terminal", "report", "card"])
def test_the_count_of_shared_texts_and_a_suspected_oracle_are_stated(shared, place):
    assert "Of the 60 test texts, 30 are also in train" in shared[3][place]
    assert "looks made from the test labels" in shared[3][place]


def test_a_list_that_looks_made_from_the_test_labels_stops_the_sweep(shared):
    _, refusal, has_trained, _ = shared
    assert "gazetteer.oracle=true" in refusal
    assert "gazetteer.oracle=false" in refusal
    assert not has_trained


def test_such_a_list_also_stops_gemnet_train(tmp_path):
    options = corpus(tmp_path / "data", queries(NAMES[120:150], "play"), NAMES[120:150])
    assert "looks made" in here("train", *options, "--save", tmp_path / "m", status=2).stderr
    here("train", *options, "--set", "gazetteer.oracle=false", "--save", tmp_path / "m")
    assert "looks made from the test labels" in (tmp_path / "m/README.md").read_text()


def test_such_a_list_also_stops_a_trainable_until_it_is_declared(tmp_path):
    corpus(tmp_path / "data", queries(NAMES[120:150], "play"), NAMES[120:150])
    files = {"data": tmp_path / "data", "gazetteer": tmp_path / "names.tsv", "out": tmp_path}
    with pytest.raises(gemnet.InputError, match="looks made from the test labels"):
        gemnet.trainable(**files)
    assert callable(gemnet.trainable(**files, settings={"gazetteer.oracle": True}))


def test_a_test_file_that_is_all_in_train_gives_no_verdict(tmp_path):
    printed = sweep(corpus(tmp_path / "data", queries(NAMES[:30], "play"), NAMES[::2])).stdout
    assert "Not yet: the test texts are also in train" in printed


def test_a_list_that_looks_made_from_a_targets_labels_stops_the_transfer(tmp_path):
    options = corpus(tmp_path / "data", queries(NAMES[120:150], "play"), NAMES[150:])
    write_conll(target := tmp_path / "other.txt", queries(NAMES[150:], "hear"))
    words = "sweep", "transfer", *options, "--encoder", "bilstm", "--target", target
    assert "looks made from the test labels" in here(*words, status=2).stderr

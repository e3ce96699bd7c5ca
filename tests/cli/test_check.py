import json
from pathlib import Path

import pytest
from support import needs

from gemnet.core.errors import InputError
from gemnet.core.keys import file_digest
from gemnet.inputs.spec import read_names
from gemnet.studies.design import make_design
from gemnet.studies.options import Options
from gemnet.sweep.trial import input_warnings
from gemnet.training.prepare import Preparer

TRAIN, TEST = range(100), range(100, 200)


def sentences(numbers):
    return "".join(f"buy O\nitem{number} B-PROD\n\n" for number in numbers)


DEV = sentences(range(200, 210)) + "hello O\n"


@pytest.fixture
def folder(write):
    write("shop/train.txt", sentences(TRAIN)), write("shop/dev.txt", DEV)
    return write("shop/test.txt", sentences(TEST)).parent


@pytest.fixture
def listing(write):
    return lambda numbers: write("g.tsv", "".join(f"item{number}\tPROD\n" for number in numbers))


@pytest.fixture
def check(run):
    def findings(*words):
        status, output, _ = run("check", *words, "--json")
        assert status == 0
        return json.loads(output)

    return findings


def test_a_files_figures(write, check, run):
    text = "in O\nnew B-LOC\nyork I-LOC\n\nin O\nparis I-PER\nand O\ncafé B-LOC\n"
    file = write("a.txt", text)
    names = write("g.csv", "new york,LOC\nyork,LOC\nparis,LOC\nin,CW\ncafé,CW\n".encode("cp1252"))
    options = ["--gazetteer", names, "--encoding", "gazetteer=cp1252"]
    found = check(file, *options, "--set", "matcher.overlaps=longest")
    assert [found[key] for key in ("sentences", "tokens", "entities")] == [2, 7, 3]
    assert (found["types"], found["ill_formed_tags"]) == ({"LOC": 2, "PER": 1}, 1)
    assert found["coverage"] == {"typed": pytest.approx(100 / 3), "untyped": 100}
    assert found["coverage_by_type"]["LOC"] == {"typed": 50, "untyped": 100}
    assert found["matches_by_type"] == {
        "CW": {"matches": 3, "false_matches": 2},
        "LOC": {"matches": 2, "false_matches": 0},
    }
    assert found["commonest_false_matches"] == {"in": 2}
    status, output, messages = run("check", file, *options)
    assert (status, "33 (100)" in output, "the first at line 6" in messages) == (0, True, True)
    status, _, messages = run("check", file, "--gazetteer", names)
    assert (status, "--encoding" in messages) == (2, True)


def test_shared_sentences_and_new_types(write, folder, check):
    write("shop/test.txt", sentences([1, 2, 200, 300]).replace("buy", "Buy") + "a B-NEW\n")
    found = check(folder)
    assert [found[split]["sentences"] for split in ("train", "dev", "test")] == [100, 11, 5]
    assert found["test"]["shared_with"] == {"train": 2, "dev": 1}
    missed, shared = found["warnings"]
    assert "counted as missed: NEW" in missed and "2 of 5 in test are also in train" in shared


@pytest.mark.parametrize(
    ("listed", "expected"),
    [
        (range(0, 210, 2), []),
        ([*TRAIN[:80], *TEST[:40]], ["80% of the entities in train, but 40% in test"]),
        ([*TRAIN[:60], *TEST], ["gap", "looks made from the test labels"]),
        (TEST[:50], ["gap", "looks made from the test labels"]),
        (range(210), ["looks made from the test labels"]),
        ([999], ["holds none of its entities"]),
        ([], ["holds no names"]),
    ],
    ids=["even", "gap", "added", "half of test alone", "all gold", "unrelated", "empty"],
)
def test_the_warnings_about_a_gazetteer(folder, listing, check, listed, expected):
    warnings = check(folder, "--gazetteer", listing(listed))["warnings"]
    assert len(warnings) == len(expected)
    assert all(part in warning for part, warning in zip(expected, warnings, strict=True))


def test_a_declared_oracle_is_not_told_to_declare_itself(folder, listing, check):
    options = ["--gazetteer", listing(range(210)), "--set", "gazetteer.oracle=true"]
    assert check(folder, *options)["warnings"] == []


def test_a_sweep_gives_the_same_warnings_and_reads_nothing_again(folder, listing, check, tmp_path):
    names, declared = listing(TEST), "gazetteer.oracle=true"
    options = Options([folder], [names], ["bilstm"], assignments=[declared])
    design = make_design(options, tmp_path, ["none", "moe"])
    expected = check(folder, "--gazetteer", names, "--set", declared)["warnings"]
    preparer = Preparer(tmp_path, design.corpora)
    assert input_warnings(design.trials(), tmp_path, lambda: preparer) == expected != []
    assert input_warnings(design.trials(), tmp_path, None) == expected


def test_published_names_are_found_in_the_cache(write, monkeypatch, check, tmp_path):
    monkeypatch.setenv("GEMNET_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("GEMNET_MIRROR", (tmp_path / "no-mirror").as_uri())
    for split in ("train", "dev", "test"):
        write(f"cache/wnut17/{split}.txt", sentences([1]))
    write("cache/wikigaz/wikigaz.tsv", "Q1\tPROD\t\titem1\n")
    assert check("wnut17", "--gazetteer", "wikigaz")["test"]["coverage"]["typed"] == 100
    request = Options([Path("wnut17")], [Path("wikigaz")], ["bilstm"])
    [cell] = make_design(request, tmp_path / "out", ["moe"]).cells
    assert (cell.corpus.name, cell.gazetteers[0].path.name) == ("wnut17", "wikigaz.tsv")


def test_a_corpus_with_no_empty_text_cannot_show_false_alarms(write, folder, check):
    found = check(folder)
    assert (found["dev"]["empty_texts"], found["test"]["empty_texts"]) == (1, 0)
    assert found["warnings"] == []
    write("shop/dev.txt", sentences(range(200, 210)))
    (warning,) = check(folder)["warnings"]
    assert "every text that is scored has an entity" in warning


def test_a_log_that_holds_dev_and_test_texts(write, folder, check, run, tmp_path):
    write("shop/test.txt", sentences(TEST) + "l'oréal B-PROD\n")
    log = write("log.txt", "BUY  Item200\nbuy item100\nbuy item100\nL\u2019Oréal\nbuy item1\nbuy\n")
    found = check(folder, "--unlabelled", log)
    assert (found["log"]["queries"], found["log"]["shared_with"]) == (6, {"dev": 1, "test": 2})
    (warning,) = found["warnings"]
    assert "the log holds 1 of 11 dev texts and 2 of 101 test texts" in warning
    design = make_design(Options([folder], (), ["bilstm"], unlabelled=[log]), tmp_path, ["none"])
    assert input_warnings(design.trials(), tmp_path, None) == [warning]


@pytest.mark.parametrize("size", [1, 100])
def test_one_file_beside_a_log(write, check, size):
    file = write("all.txt", sentences(range(size)))
    log = write("log.txt", "".join(f"buy item{number}\n" for number in range(size)))
    found = check(file, "--unlabelled", log)
    assert (found["sentences"], found["log"]["queries"]) == (size, size)
    assert found["log"]["shared_with"]["dev"] > 0


def test_a_folder_too_small_for_a_sweep_is_described(write, check):
    found = check(write("few/train.txt", sentences([1])).parent)
    assert found["train"]["entities"] == 1
    assert "a sweep would stop here" in found["warnings"][-1]


def test_a_test_set_with_no_entity_is_warned_of_and_stops_a_sweep(write, folder, check, tmp_path):
    write("shop/test.txt", "hello O\nthere O\n")
    assert any("F1 will be 0" in warning for warning in check(folder)["warnings"])
    with pytest.raises(InputError, match="the test set has no entity"):
        make_design(Options([folder], (), ["bilstm"]), tmp_path, ["none"])


def test_the_columns_are_shown_with_those_that_were_not_read(write, folder, run, check):
    names = write("g.csv", "title,kind,colour\nitem1,PROD,red\n")
    log = write("log.csv", "day,query\n1,buy it\n")
    options = folder, "--gazetteer", names, "--unlabelled", log
    columns = check(*options)["columns"]
    assert [own["read_as"] for own in columns[str(folder / "dev.txt")]] == ["word", "tag"]
    assert [own["read_as"] for own in columns[str(log)]] == [None, "query"]
    assert (
        "  column 2 ('kind'): type\n  not read: column 3 ('colour')\n" in run("check", *options)[1]
    )


@needs("adaptation")
def test_the_column_options_reach_a_trials_key_and_inputs(write, folder, tmp_path, caplog):
    names = write("g.csv", "name,type,shelf,nicknames\nitem1,PROD,top,thing\n")
    log = write("log.csv", "query,page\nbuy it,home page\n")

    def spec(**columns):
        options = Options([folder], [names], ["bilstm"], unlabelled=[log], **columns)
        return make_design(options, tmp_path, ["moe-robust"]).trials()[0].spec

    plain, chosen = spec(), spec(gazetteer_columns=["type=shelf"], log_column="page")
    assert "column 4 ('nicknames') looks like synonyms" in caplog.text
    assert chosen.digests["gazetteer"] != plain.digests["gazetteer"] == file_digest(names)
    assert chosen.digests["unlabelled"] != plain.digests["unlabelled"]
    assert list(read_names(chosen.gazetteers)) == ["TOP"]
    assert chosen.queries == [("home", "page")]


def test_a_dev_that_is_unlike_the_log(write, folder, check, run):
    log = write("log.txt", "".join(f"buy item{number}\n" for number in range(1000, 1200)))
    prose = sentences(range(300, 360)).replace("buy O", "the O\nshop O\nsold O\nan O") + "no O\n"

    def warnings():
        return check(folder, "--unlabelled", log)["warnings"]

    write("shop/dev.txt", sentences(range(200, 260)) + "no O\n")
    assert warnings() == []
    write("shop/dev.txt", prose)
    (warning,) = warnings()
    assert "unlike the log's" in warning and "a median of 5 words against 2" in warning
    write("shop/dev-queries.txt", sentences(range(200, 260)))
    assert "dev's set 'dev-queries' is like the log" in warnings()[-1]
    assert "tells each set from the log" in run("check", folder, "--unlabelled", log)[1]


def test_real_queries_are_like_a_real_log_and_sentences_are_not(real_data, check, tmp_path):
    log = real_data / "queries/topics.mq.20001-60000.txt.gz"
    for name, source in {
        "train.conll.gz": "multiconer-de/de_dev.conll.gz",
        "dev-sentences.conll.gz": "multiconer-en/en_dev.conll.gz",
        "dev-queries.jsonl": "natural-queries/trec-sessions.jsonl",
    }.items():
        if not (real_data / source).exists():
            pytest.skip(f"there is no {source}")
        (tmp_path / name).symlink_to(real_data / source)
    found = check(tmp_path, "--unlabelled", log, "--encoding", "unlabelled=latin-1")
    separation = found["log"]["separation"]
    assert separation["dev-queries"] < 85 and separation["dev-sentences"] > 95

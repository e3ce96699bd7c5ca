import gzip
import json
import random

import pytest

from gemnet.core.errors import InputError
from gemnet.data.files import Encodings
from gemnet.data.reading import check_domains_exist, read_corpus, read_target
from gemnet.studies import design

ONE = "ann B-PER\n\n"


def in_domain(domain):
    return f"# id 1\tdomain={domain}\n{ONE}"


@pytest.mark.parametrize(
    "names",
    [
        ("eng.train", "eng.testa", "eng.testb"),
        ("TRAIN.txt", "Validation.txt", "Test.txt"),
        ("devices_train.txt", "devices_dev.txt", "devices_test.txt"),
        ("wnut17train.conll", "emerging.dev.conll", "emerging.test.annotated"),
    ],
)
def test_splits_are_found_by_name(write, tmp_path, names):
    for size, name in enumerate(names, start=1):
        write(name, ONE * size)
    write("latest_batch.txt", "no corpus"), write("latest.txt", ""), write("devices.tsv", "")
    corpus = read_corpus(tmp_path)
    assert [len(s.sentences) for s in (corpus.train, corpus.dev, corpus.test)] == [1, 2, 3]


def test_compressing_or_renaming_a_file_is_no_new_version(write, tmp_path):
    write("a/train.txt", ONE), write("a/dev.txt", ONE * 2)
    write("b/my.train.gz", gzip.compress(ONE.encode())), write("b/valid.txt", ONE * 2)
    first, second = (list(read_corpus(tmp_path / name).versions.values()) for name in "ab")
    assert first == second


def test_each_test_file_and_domain_is_a_set_and_all_are_pooled(write, tmp_path):
    write("train.txt", ONE), write("dev.txt", ONE)
    write("test_a.txt", in_domain("web") + in_domain("news") + in_domain("web"))
    write("test_b.txt", ONE)
    expected = {
        "test_a": [0, 1, 2],
        "news": [1],
        "web": [0, 2],
        "test_b": [3],
        "test": [0, 1, 2, 3],
    }
    assert {name: [*at] for name, at in read_corpus(tmp_path).test_sets.items()} == expected


def test_excluded_domains_leave_every_split_and_must_exist(write, tmp_path):
    for split in ("train", "dev", "test"):
        write(f"{split}.txt", in_domain("web") + in_domain("news"))
    corpus = read_corpus(tmp_path, ["web"])
    for split in (corpus.train, corpus.dev, corpus.test):
        assert [sentence.domain for sentence in split.sentences] == ["news"]
    with pytest.raises(InputError, match="Did you mean 'news'"):
        check_domains_exist(["new"], corpus.domains)


def test_a_type_that_train_lacks_is_a_warning(write, tmp_path):
    write("train.txt", ONE), write("dev.txt", "rome B-LOC\n")
    [warning] = read_corpus(tmp_path).warnings
    assert warning.endswith("dev.txt: not in train, so counted as missed: LOC.")


@pytest.mark.parametrize(
    ("dev", "message"),
    [
        (None, "too few sentences with entities"),
        ("a O\n", "every tag is O"),
        ("a B-per\n", "only in letter case"),
        ("a B-PER.\n", "a final stop"),
    ],
)
def test_an_unusable_folder(write, tmp_path, dev, message):
    write("train.txt", ONE)
    if dev:
        write("dev.txt", dev)
    with pytest.raises(InputError, match=message):
        read_corpus(tmp_path)


def test_a_file_is_parsed_once_until_it_is_edited(write, tmp_path, monkeypatch):
    def corpus():
        request = design.Options(data=[tmp_path / "data"], encoders=["bilstm"])
        return design.make_design(request, tmp_path / "out", ["none"]).corpora[0]

    write("data/train.txt", in_domain("web")), write("data/dev.txt", ONE)
    first = corpus()
    with monkeypatch.context() as patch:
        patch.setattr(design, "read_packed", lambda *_: pytest.fail("It was read again."))
        again = corpus()
    assert (list(again.train.sentences), again.versions) == (
        [*first.train.sentences],
        first.versions,
    )
    write("data/dev.txt", ONE * 2)
    assert len(corpus().dev.sentences) == 2


def queries(count):
    """Each text thrice, in two letter cases. One type has a single entity."""
    rows = [f"find O\nitem{n} {'B-X' if n % 2 else 'O'}\n\n" for n in range(count)]
    return [*rows, *rows, *(row.replace("find", "Find") for row in rows), "once B-RARE\n\n"]


def texts_of(split):
    return {" ".join(sentence.words).lower() for sentence in split.sentences}


def test_a_held_out_dev_shares_no_text_with_train_and_ignores_the_order(write):
    rows = queries(200)
    corpus = read_corpus(write("a/train.txt", "".join(rows)).parent)
    assert (len(corpus.train.sentences), len(corpus.dev.sentences)) == (541, 60)
    assert not texts_of(corpus.train) & texts_of(corpus.dev)
    assert (corpus.train.types, corpus.dev.types) == (["RARE", "X"], ["X"])
    assert "60 training sentences are held out" in corpus.warnings[0]
    random.Random(0).shuffle(rows)
    assert texts_of(read_corpus(write("b.txt", "".join(rows))).dev) == texts_of(corpus.dev)


def test_the_one_labelled_file_is_train_whatever_its_name(write, tmp_path):
    file = write("queries.txt", "".join(queries(20)))
    write("README.md", "Our queries\n"), write("names.csv", "name,type\nann,PER\n")
    write("test.jsonl", '{"text": "ann", "label": [[0, 3, "X"]]}')
    alone, in_folder = read_corpus(file), read_corpus(tmp_path)
    assert (alone.name, alone.train.digest) == ("queries", in_folder.train.digest)
    assert read_target(tmp_path / "test.jsonl").test.digest == in_folder.test.digest
    write("more.txt", ONE)
    with pytest.raises(InputError, match=r"no train file.*more\.txt, queries\.txt"):
        read_corpus(tmp_path)


def test_a_broken_file_that_could_be_train_is_explained(write, tmp_path):
    write("export.jsonl", '{"tokens": ["a"], "tags": [3]}'), write("notes.txt", "hello")
    with pytest.raises(InputError, match=r"no train file.*export\.jsonl, line 1: the tag 3"):
        read_corpus(tmp_path)


def test_the_parse_cache_tells_encodings_apart_and_keeps_the_warnings(write, tmp_path, caplog):
    def first_word(encoding):
        request = design.Options(
            data=[tmp_path / "data"], encoders=["bilstm"], encodings=Encodings(data=encoding)
        )
        corpus = design.make_design(request, tmp_path / "out", ["none"]).corpora[0]
        return corpus.train.sentences[0].words[0]

    write("data/train.txt", b"caf\xe9 B-X\nb I-Y\n"), write("data/dev.txt", "a B-X\n")
    assert [*map(first_word, ["cp1252", "cp1251", "cp1252"])] == ["café", "caf\u0439", "café"]
    assert caplog.text.count("continue no entity") == 3


def names_in(split):
    return [" ".join(s.words[start:end]) for s in split.sentences for start, end, _ in s.spans]


@pytest.mark.parametrize(
    ("name", "train", "dev", "test"),
    [
        ("multiconer-en", 15_300, 800, 11_099),
        ("multiconer-de", 15_300, 800, 0),
        ("lowner", 13_424, 3_366, 0),
        ("wnut17", 3_394, 1_009, 1_287),
    ],
)
def test_published_sizes(real_data, name, train, dev, test):
    corpus = read_corpus(real_data / name)
    assert [len(s.sentences) for s in (corpus.train, corpus.dev, corpus.test)] == [train, dev, test]
    if name == "multiconer-en":
        assert len(names_in(corpus.train)) == 23_553
        sizes = {name: len(members) for name, members in corpus.test_sets.items()}
        assert sizes == {"en-lowner": 3_189, "en-msq": 2_215, "en-orcas": 5_695, "test": 11_099}


def test_a_held_out_dev_has_no_near_copy_of_a_training_text(write):
    texts = [f"play song{number} now" for number in range(100)]
    forms = [f for text in texts for f in (text, text.upper(), f"{text}?", f"{text} !", f"{text}.")]
    lines = (json.dumps({"text": text, "label": [[0, 4, "X"]]}) + "\n" for text in forms)
    corpus = read_corpus(write("q.jsonl", "".join(lines)))
    train, dev = (
        {s.words[1].lower() for s in part.sentences} for part in (corpus.train, corpus.dev)
    )
    assert len(dev) == 10
    assert not train & dev

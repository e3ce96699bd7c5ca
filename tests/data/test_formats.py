import json
import os
import subprocess
import sys
import threading
from itertools import chain

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from corpus_forms import FORMS, OFFSETS, SENTENCES, SLOTTED, TAGS, TEXTS, WORDS, lines, rows, table

from gemnet.core.errors import InputError
from gemnet.data import files
from gemnet.data.columns import Columns
from gemnet.data.formats import FORMATS, read_packed
from gemnet.data.reading import read_corpus
from gemnet.data.sentence import Sentence, Span
from gemnet.data.stream import read_inputs
from gemnet.data.text import LATEST
from gemnet.studies.design import parse_once

NAMES = ["O", "B-LOC", "I-LOC", "B-ORG"]
NUMBERED = {"tokens": WORDS, "ner_tags": [list(map(NAMES.index, tags)) for tags in TAGS]}
FEATURES = {"features": {"ner_tags": {"feature": {"names": NAMES}}}}


def task(text, spans):
    result = [{"value": {"start": a, "end": b, "labels": [of]}} for a, b, of in spans]
    return {"data": {"said": text, "by": "Ann"}, "annotations": [{"result": result}]}


@pytest.mark.parametrize("name", FORMS)
def test_every_format_gives_the_same_sentences_to_learn_and_to_tag(write, monkeypatch, name):
    path = write(name, FORMS[name])
    assert list(read_packed(path)) == SENTENCES
    monkeypatch.setattr(files, "BLOCK_BYTES", 5)
    inputs = [own.content for chunk in read_inputs(path, "utf-8", "corpus") for own in chunk]
    assert [own.split() if isinstance(own, str) else list(own) for own in inputs] == WORDS


@pytest.mark.parametrize(
    ("name", "text", "columns"),
    [
        ("a.txt", rows("{word} {inner} {tag} -"), "tag=3"),
        ("a.txt", rows("x {tag} {word}"), "word=3,tag=2"),
        ("a.csv", rows("{word},{tag},id{s}", between=""), "sentence=3"),
        ("a.tsv", "Tok\tCoarse\tFine\n" + rows("{word}\t{tag}\tO"), "word=tok,tag=COARSE"),
        ("a.conllu", FORMS["misc.conllu"].replace("name=", "NE=O|Mine="), "tag=mine"),
        ("a.tsv", lines(f"ask\t{own}" for own in SLOTTED), "text=2"),
        ("a.tsv", lines(map("{}\t{}".format, TEXTS, map(" ".join, TAGS))), "text=1,tag=2"),
        ("a.csv", table("body marks", TEXTS, OFFSETS), "text=body,tag=marks"),
        ("a.jsonl", lines({"said": own} for own in SLOTTED), "tag=said"),
        ("a.jsonl", lines(map(task, TEXTS, OFFSETS)), "text=said"),
        (
            "a.jsonl",
            lines({"tokens": w, "tags": w, "fine": t} for w, t in zip(WORDS, TAGS, strict=True)),
            "tag=fine",
        ),
    ],
    ids=range(11),
)
def test_naming_the_columns_settles_it(write, name, text, columns):
    assert list(read_packed(write(name, text), columns=Columns.parse(columns))) == SENTENCES


@pytest.mark.parametrize("option", ["word", "lemma=1", "word=0", "word=1,tag=1", "tag=1,tag=2"])
def test_a_bad_columns_option(option):
    with pytest.raises(InputError, match="does not say where word, tag or sentence is"):
        Columns.parse(option)


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.txt", "a B-X B-X -\nb O B-X -\n", "columns 2 and 3 hold tags. .*--columns tag=3"),
        ("a.txt", "a DT\nb NN\n", "line 1: .*'DT' is not a tag"),
        ("a.txt", "word tag\na DT\nb NN\n", "line 2: .*'DT' is not a tag"),
        ("a.txt", "a _ O\n\n# _ X-Y?\n", "line 3: .* is not a tag"),
        ("a.txt", "[A : b] c\n[A : b [C : d]]\n", "line 2: .* not closed, or is nested"),
        ("a.tsv", "ask\t[A : b] c\n", "several columns.* --columns text=2"),
        ("a.iob", "a|O b|O c|O d|O e|O f|O g|O h|O i|O j|O\nk\n", "line 2: 'k' lacks a part"),
        ("a.yml", "stories: []", "has no list 'nlu'"),
        ("a.yml", "nlu:\n- intent: a\n  examples: |\n    b\n", "intent 'a', example 1: .* an exam"),
        ("a.yml", "nlu: " + "[" * 1_000, "nesting passes the limit"),
        ("a.json", '[{"tokenized_text": ["a"], "ner": [[0, 1, "X"]]}]', "not a span of 1 words"),
        ("a.json", '[["a", {"entities": []}], ["b"]]', "record 2: .* is not a pair"),
        ("a.py", "DATA = [('a', print('run'))]", "not one list of plain values"),
        ("a.csv", "tokens,tags\n['a' 'b'],['O' 'O']\n", "line 2: .* lacks commas"),
        ("a.csv", 'text,x\n[A : b],1\n"c,2\n', "line 3: this row is not CSV"),
        ("a.tsv", "7\tto new york\tO B-X I-X\n8\thi\tO\n", "whole text .* --columns text=2,tag=3"),
        ("a.pkl", "\x80", "A pickle is never loaded"),
        ("a.csv", "sentence,word,tag\n1,,O\n1,,B-X\n", "every word is empty"),
        ("a.jsonl", '{"tokens": ["", " "], "tags": ["O", "B-X"]}', "every word is empty"),
        ("a.csv", rows("q{s},{tag}", between=""), "holds only ids.* --columns word=1"),
        ("a.txt", "[X : a]\n[B-X : b] [I-X : c]\n", "some are tags and some are not"),
        ("a.txt", "[IN:GO to [SL:LOC [IN:HOME my home ] ] ]\n", "has a nested intent"),
        ("a.tsv", "utterance\tseqlogical\nto x\t[IN:GO [SL:LOC x ] ]\n", "leaves out words"),
        ("a.tsv", FORMS["webanno.tsv"].replace("NamedEntity", "Own"), "--columns tag=own.value"),
    ],
    ids=range(24),
)
def test_what_is_doubtful_or_broken_is_refused(write, name, text, message):
    with pytest.raises(InputError, match=message):
        read_packed(write(name, text))


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("\tO\na\tO\n \t O\n", "_ a _"),
        ("a O +\n O +\nb O +\n", "a _ b"),
        ("a\tO\tO\n\tO\tO\nb\tO\tO\n", "a _ b"),
        ("1\ta\tO\n2\t\tO\n3\tb\tO\n", "a _ b"),
        ("sentence,word,tag\n7,a,O\n7,,O\n7,,,O\n7,b,O\n", "a _ , b"),
        ("a,O\n,O\n,,O\nb,O\n", "a _ , b"),
    ],
)
def test_a_blank_word_keeps_its_place(write, text, words):
    expected = tuple(words.replace("_", "\u200b").split(" "))
    assert list(read_packed(write("a.txt", text))) == [Sentence(expected, ())]


def test_ids_part_a_file_longer_than_a_sentence_may_be(write):
    text = "".join(f"{at // 7},w{at},O\n" for at in range(7 * 1_500))
    assert [len(own.words) for own in read_packed(write("a.csv", text))] == [7] * 1_500


def test_one_odd_id_does_not_make_the_ids_words(write):
    assert list(read_packed(write("a.csv", FORMS["ids.csv"].replace("101", "NaN")))) == SENTENCES


@pytest.mark.parametrize("top", ["My corpus\n", "My corpus\n\n", "mot\tclasse\n", "Ours\n\n"])
@pytest.mark.parametrize("name", ["io.txt", "iob.txt"])
def test_a_title_or_an_unknown_header_is_no_sentence(write, top, name):
    assert list(read_packed(write("a.txt", top + FORMS[name]))) == SENTENCES


def test_a_first_row_that_io_cannot_tell_from_a_title_gives_a_warning(write):
    body = "Ana\tperson\nleft\tO\n\nsee\tO\nBo\tperson\n"
    (warning,) = read_packed(write("a.txt", "My\tcorpus\n" + body)).faults
    assert "line 1, 'My\\tcorpus'" in warning
    assert not read_packed(write("b.txt", body)).faults


@pytest.mark.parametrize("name", [name for name in FORMS if name.startswith(("io", "chunks"))])
@pytest.mark.parametrize("copies", [1, 300])
def test_the_layout_does_not_depend_on_the_number_of_rows(write, name, copies):
    header = "word,entity\n" * (name == "io-named.csv")
    text = header + "\n".join([FORMS[name].removeprefix(header)] * copies)
    assert list(read_packed(write(name, text))) == SENTENCES * copies


def test_a_column_is_judged_by_its_last_rows_too(write):
    read = read_packed(write("a.txt", "a O O\n\n" * 600 + "b B-X O\nc I-X B-Y\n"))
    assert read[-1].spans == (Span(0, 2, "X"),)


def test_a_mistyped_tag_does_not_hand_the_choice_to_another_column(write):
    with pytest.raises(InputError, match=r"line 3: .*'B=LOC' is not a tag"):
        read_packed(write("a.txt", rows("{word} {tag} O").replace("B-LOC", "B=LOC", 1) + "x O O"))


def test_spaces_in_labels_and_words_between_spaces(write):
    text = "red _ B-Item Kind\nmugs _ I-Item Kind\nin _ O\nsan remo _ B-City\nnow _ O\n"
    expected = Sentence(
        ("red", "mugs", "in", "san remo", "now"), (Span(0, 2, "Item Kind"), Span(3, 4, "City"))
    )
    assert list(read_packed(write("a.txt", text))) == [expected]


@pytest.mark.parametrize("suffix", [".parquet", ".arrow"])
@pytest.mark.parametrize("option", [None, "sentence=1,word=2,tag=3", "word=token,tag=ner"])
def test_arrow_tables_with_a_word_in_each_row(tmp_path, suffix, option):
    ids = [number for number, words in enumerate(WORDS) for _ in words]
    data = pa.table({"sent_id": ids, "token": [*chain(*WORDS)], "ner": [*chain(*TAGS)]})
    new = pq.ParquetWriter if suffix == ".parquet" else pa.ipc.new_stream
    with new(path := tmp_path / f"a{suffix}", data.schema) as writer:
        writer.write_table(data)
    assert list(read_packed(path, columns=Columns.parse(option))) == SENTENCES


BRAT = "T1\tLOC {}\tNew York\nR1\tWith Arg1:T1 Arg2:T2\nT3\tLOC {}\tOslo\nT2\tORG 21 26\tAerix\n"


@pytest.mark.parametrize(
    ("end", "spans"),
    [("\n", ["7 15", "27 31"]), ("\r\n", ["7 15", "28 32"]), ("\n", ["7 10;11 15", "27 31"])],
)
def test_brat_by_its_text_its_annotations_and_its_folder(write, end, spans):
    text = write("train/a.txt", end.join(TEXTS).encode())
    annotations = write("train/a.ann", BRAT.format(*spans))
    for path in (text, annotations, text.parent):
        assert list(read_packed(path)) == SENTENCES


def test_brat_folders_are_splits(write, tmp_path):
    for name in ("train/a", "train/b", "dev/c"):
        write(f"in/{name}.txt", lines(TEXTS)), write(f"in/{name}.ann", BRAT.format("7 15", "27 31"))
    corpus = read_corpus(tmp_path / "in")
    assert (len(corpus.train.sentences), len(corpus.dev.sentences)) == (6, 3)


def test_brats_offsets_are_checked_and_its_annotations_reach_the_cache(write, tmp_path):
    path, _ = write("a.txt", lines(TEXTS)), write("a.ann", BRAT.format("7 15", "27 31"))
    assert parse_once(tmp_path, "utf-8", Columns(), LATEST, path).types == ["LOC", "ORG"]
    write("a.ann", BRAT.format("8 16", "27 31"))
    with pytest.raises(InputError, match="line 1: the text file does not have 'New York'"):
        parse_once(tmp_path, "utf-8", Columns(), LATEST, path)


def test_a_webanno_column_that_holds_no_layer_is_refused(write):
    with pytest.raises(InputError, match="which layer holds the entities"):
        read_packed(write("a.tsv", FORMS["webanno.tsv"]), columns=Columns.parse("tag=1"))


def test_reading_conll_imports_no_other_reader(write):
    code = (
        "import sys, pathlib; from gemnet.data.reading import read_packed; "
        "read_packed(pathlib.Path(sys.argv[1])); print(*sys.modules)"
    )
    path = write("a.txt", rows("{word}\tO"))
    loaded = subprocess.check_output([sys.executable, "-c", code, path], text=True).split()
    readers = {f"gemnet.data.formats.{name.partition('.')[0]}" for name, _ in FORMATS}
    assert readers.isdisjoint(loaded)


def test_webanno_with_stacked_labels_escapes_and_a_part_of_a_word(write):
    rows = ["1-1\t0-3\ta\\_b\tBIG\\_ORG[1]|LOC[2]", "1-2\t4-6\tcd\tBIG\\_ORG[1]", "1-3\t7-9\tef\t_"]
    text = lines(
        ["#FORMAT=WebAnno TSV 3.2", "#T_SP=custom.Span|label", "", *rows, "1-3.1\t7-8\te\tX"]
    )
    expected = Sentence(("a_b", "cd", "ef"), (Span(0, 2, "BIG_ORG"), Span(2, 3, "X")))
    assert list(read_packed(write("a.tsv", text))) == [expected]


@pytest.mark.parametrize(
    ("name", "columns"),
    [
        ("ids-and-numbers.tsv", [None, "sentence", None, "word", "tag"]),
        ("ids-once.csv", ["sentence", "word", None, "tag"]),
        ("studio.csv", ["id", "text", "labels", None]),
        ("hwu.csv", [None, "text with markup", None]),
    ],
)
def test_what_became_of_each_column_is_recorded(write, name, columns):
    found = [use.read_as for use in read_packed(write(name, FORMS[name])).columns]
    assert [None if role == "word number" else role for role in found] == columns


def test_records_of_one_word_do_not_give_their_tags_as_texts(write):
    path = write("a.jsonl", lines([{"w": "Oslo", "t": "B-LOC"}]))
    with pytest.raises(InputError, match="holds one word and its tag"):
        read_packed(path, columns=Columns.parse("word=w,tag=t"))


def test_a_field_called_source_is_no_text_beside_tokens(write):
    path = write("a.jsonl", lines([{"tokens": ["a", "b"], "source": "web"}]))
    assert next(read_inputs(path, "utf-8", "auto"))[0].content == ("a", "b")


def test_a_title_without_tabs_is_no_row_of_a_file_with_tabs(write):
    read = read_packed(write("a.txt", "Our queries\n\nto\tO\nrome\tcity\n"))
    assert read.types == ["city"]


def test_labels_with_spaces_in_a_file_with_no_o(write):
    assert read_packed(write("a.txt", "a _ B-X Ya\n\nb _ B-X Za\n")).types == ["X Ya", "X Za"]
    assert read_packed(write("a.txt", "a B-X NN\n\nb B-X VB\n")).types == ["X"]


def test_emoji_do_not_move_markup(write):
    read = read_packed(write("a.txt", "😀😀 a [X Y :\u00a0b]"))
    assert (read[0].spans, read.faults) == ((Span(3, 4, "X Y"),), {})


def test_a_hugging_face_data_set_as_parquet_as_saved_and_as_json(tmp_path, write):
    data = pa.table(NUMBERED, metadata={"huggingface": json.dumps({"info": FEATURES})})
    pq.write_table(data, tmp_path / "a.parquet")
    assert list(read_packed(tmp_path / "a.parquet")) == SENTENCES
    for split in ("train", "validation"):
        write(f"saved/{split}/cache-1.arrow", "")
        with pa.ipc.new_stream(tmp_path / "saved" / split / "data-0.arrow", data.schema) as stream:
            stream.write_table(data)
    corpus = read_corpus(tmp_path / "saved")
    assert list(corpus.train.sentences) == list(corpus.dev.sentences) == SENTENCES
    path = write("a.jsonl", lines(data.to_pylist()))
    with pytest.raises(InputError, match=r"is a number.*dataset_info\.json"):
        read_packed(path)
    write("dataset_info.json", json.dumps(FEATURES))
    assert list(read_packed(path)) == SENTENCES


@pytest.mark.slow
def test_a_docbin_that_spacy_wrote(tmp_path, write):
    from spacy.tokens import Doc, DocBin
    from spacy.vocab import Vocab

    vocab, starts = Vocab(), [at in (0, 6) for at in range(9)]
    joined = Doc(vocab, words=WORDS[0] + WORDS[1], ents=TAGS[0] + TAGS[1], sent_starts=starts)
    docs = [joined, Doc(vocab, words=WORDS[2], ents=TAGS[2]), Doc(vocab, words=["unseen"])]
    DocBin(docs=docs).to_disk(path := tmp_path / "a.spacy")
    read = read_packed(path)
    assert (list(read), read.faults) == (SENTENCES, {"unlabelled_records": (1, "document 3")})
    with pytest.raises(InputError, match="cannot be read as a spaCy DocBin"):
        read_packed(write("cut.spacy", path.read_bytes()[:-20]))


def test_without_spacy_the_extra_is_named(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "spacy.tokens", None)
    with pytest.raises(InputError, match=r"spaCy DocBin.*gemnet-ner\[spacy\]"):
        read_packed(write("a.spacy", b"x\x9c"))


def test_massives_one_file_keeps_its_splits(write):
    parts = zip(["train", "dev", "test"], SLOTTED, strict=True)
    corpus = read_corpus(
        write("en.jsonl", lines({"partition": p, "annot_utt": t} for p, t in parts))
    )
    assert [*corpus.train.sentences, *corpus.dev.sentences, *corpus.test.sentences] == SENTENCES
    assert (list(corpus.test_sets), corpus.warnings) == (["test"], [])


@pytest.mark.parametrize(
    ("names", "dev", "unused"),
    [
        ("train.txt val.txt interval.txt", "val.txt", "interval.txt"),
        ("train_val.txt dev.txt val.txt test/a.txt", "dev.txt", "test, val.txt"),
    ],
)
def test_val_is_dev_and_what_is_not_used_is_named(run, write, names, dev, unused):
    for name in names.split():
        write(f"in/{name}", FORMS["iob.txt"] + "\nextra O\n" * (name == dev))
    gazetteer = write("in/names.tsv", "name\ttype\nOslo\tLOC\n")
    found = json.loads(run("check", "in", "--gazetteer", gazetteer, "--json")[1])
    assert (found["train"]["sentences"], found["dev"]["sentences"]) == (3, 4)
    assert any(f"not used: {unused}. " in warning for warning in found["warnings"])


@pytest.mark.parametrize("name", ["germeval.tsv", "pairs.json", "studio.csv"])
def test_a_pipe_is_read_once(run, tmp_path, name):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_text, args=[FORMS[name]], daemon=True).start()
    assert json.loads(run("check", pipe, "--json")[1])["types"] == {"LOC": 2, "ORG": 1}


def test_check_shows_sentences_and_warns_of_its_choices_and_of_no_coverage(run, write):
    corpus, names = write("a.tsv", FORMS["germeval.tsv"]), write("n.tsv", "name\ttype\nRome\tLOC\n")
    _, shown, said = run("check", corpus, "--gazetteer", names)
    assert f"  {SLOTTED[0]}\n" in shown
    assert "The outer entities, in column 3, are read" in said
    assert "the gazetteer holds none of its entities" in said


@pytest.mark.parametrize(
    ("gold", "predicted", "f1", "warning"),
    [
        ("germeval.tsv", FORMS["iob.txt"], 100, "gold: columns 3 and 4 hold tags"),
        ("germeval.tsv", FORMS["germeval.tsv"], 100, "guess: columns 3 and 4 hold tags"),
        ("iob.txt", rows("{word} {tag} {tag}"), 100, ""),
        ("iob.txt", rows("{word} {tag} O"), 0, "last is read. To choose, give --predicted-columns"),
        ("iob.txt", FORMS["iob.txt"].replace("B-", "I-"), 100, "guess: I- or E- tags that"),
    ],
    ids=range(5),
)
def test_score_never_takes_gold_for_the_prediction(run, write, gold, predicted, f1, warning):
    _, shown, said = run("score", write("gold", FORMS[gold]), write("guess", predicted), "--json")
    assert json.loads(shown)["ner_f1"] == f1
    assert warning in said if warning else not said


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("live [remix: 2]\nrain\nsnow\nhail\n", "live [remix: 2]"),
        ("tv w/O stand\njackie O dress\n", "tv w/O stand"),
        (FORMS["brackets.txt"], TEXTS[0]),
        (FORMS["io.txt"], tuple(WORDS[0])),
        (FORMS["ids-once.csv"], tuple(WORDS[0])),
    ],
    ids=range(5),
)
def test_texts_to_tag_are_told_from_corpora(write, text, first):
    assert next(read_inputs(write("a.txt", text), "utf-8", "auto"))[0].content == first

import os
import sys

import pytest

from gemnet.core.errors import InputError
from gemnet.data import stream
from gemnet.data.columns import Columns
from gemnet.data.records import Line
from gemnet.data.stream import read_inputs


def contents(path, kind="auto"):
    return [given.content for chunk in read_inputs(path, "utf-8", kind) for given in chunk]


@pytest.mark.parametrize(
    "text",
    [
        "jackie o",
        "Jackie O\n\nVitamin B-12\n",
        "vitamin b-12\njackie o\nsend e-mail\nbest b-movies\nrent u-haul\n",
        "o canada\no holy night\n",
        "Jackie O\n" * 30,
        "\n\n# id theft\n{braces}\n \n",
        "[1] a\n",
        "questions, answers\nred, blue\n",
        "mercedes S-CLASS\nsony E-MOUNT\n",
        "1\tu-haul rental\n",
        "",
    ],
    ids=range(11),
)
def test_queries_are_text_with_one_input_for_each_line(write, text):
    assert contents(write("a.txt", text)) == text.splitlines()


@pytest.mark.parametrize(
    "text",
    [
        "new B-LOC\nyork I-LOC\n\nrain O\nnow O\n",
        "new b-loc\nyork i-loc\n\nrain o\nnow o\n",
        "new\tO\nyork\tO\n\nrain\tO\nnow\tO",
        "# id 1\nnew O\nyork O\n\nrain O\nnow O\n",
        "word,tag\nnew,B-LOC\nyork,I-LOC\n,\nrain,O\nnow,O\n",
        '{"tokens": ["new", "york"]}\n\n{"words": ["rain", "now"], "tags": [0, 0]}\n',
    ],
)
def test_a_corpus_gives_its_words(write, text):
    assert contents(write("a.txt", text)) == [("new", "york"), ("rain", "now")]


def test_a_list_that_does_not_spell_the_text_is_not_its_words(write):
    path = write(
        "a.jsonl",
        '{"text": "urban river", "words": ["promo"]}\n'
        '{"query": "urban river", "token": [1234]}\n'
        '{"text": "Dr. No", "tokens": ["dr", ".", "no"]}\n',
    )
    assert contents(path) == ["urban river", "urban river", ("dr", ".", "no")]


@pytest.mark.parametrize(
    ("name", "text", "option"),
    [
        ("a.csv", 'Search term,Users\nred mug,5\n"lamp, tall",4\n', None),
        ("a.txt", 'Search term,Users\nred mug,5\n"lamp, tall",4\n', "text=1"),
        ("a.txt", "day\tquery\n1\tred mug\n2\tlamp, tall\n", None),
        ("a.csv", 'red mug\n"lamp, tall"\n', "text=1"),
        ("a.csv", 'query\nred mug\n"lamp, tall"\n', None),
        ("a.csv", "a;b\nx y;red mug\nx z;lamp, tall\n", "text=b"),
    ],
)
def test_a_table_gives_the_texts_of_one_column(write, name, text, option):
    chunks = read_inputs(write(name, text), "utf-8", "auto", columns=Columns.parse(option))
    assert [given.content for given in next(chunks)] == ["red mug", "lamp, tall"]


def test_a_tables_rows_keep_their_ids_lines_and_empty_texts(write):
    path = write("a.csv", 'id,text\nq1,"two\nlines"\nq2,\n')
    assert next(read_inputs(path, "utf-8", "auto")) == [
        Line("two\nlines", 2, "q1"),
        Line("", 4, "q2"),
    ]


def test_the_kind_can_be_given(write):
    path = write("a.txt", "new\nyork\n\nrain\n")
    assert contents(path, "conll") == [("new", "york"), ("rain",)]
    path = write("b.txt", '{"quoted" query\n')
    assert contents(path, "text") == ['{"quoted" query']
    with pytest.raises(InputError, match=r"line 1: .*--input text"):
        contents(path)


def test_a_files_chunks_are_fixed_and_come_before_a_later_fault(write, monkeypatch):
    monkeypatch.setattr(stream, "CHUNK_INPUTS", 2)
    chunks = read_inputs(write("a.txt", "a\n\nb\n" + "c" * 1_000_001), "utf-8", "auto")
    assert [next(chunks), next(chunks)] == [[Line("a", 1), Line("", 2)], [Line("b", 3)]]
    with pytest.raises(InputError, match="line 4: passes the limit of 1,000,000"):
        next(chunks)


@pytest.mark.parametrize(
    ("sent", "expected"),
    [
        (["a b\n", "\nhalf", " line\n"], [("a b", 1), ("", 2), ("half line", 3)]),
        (["a\tO\n\n\n", "b\tO\n\nc\tO\n", "\n"], [(("a",), 1), (("b",), 4), (("c",), 6)]),
        (['{"text": "a", "id": 7}\n{"te', 'xt": "b"}\n'], [("a", 1, 7), ("b", 2)]),
    ],
)
def test_a_pipe_is_answered_without_waiting_for_more(monkeypatch, sent, expected):
    out, into = os.pipe()
    os.set_blocking(out, False)  # So that a read too many fails the test, and does not hang it.
    with os.fdopen(out) as reading, os.fdopen(into, "wb", buffering=0) as writing:
        monkeypatch.setattr(sys, "stdin", reading)
        chunks = read_inputs(None, "utf-8", "auto")
        for text, answer in zip(sent, expected, strict=True):
            writing.write(text.encode())
            assert next(chunks) == [Line(*answer)]

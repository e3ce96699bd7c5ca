"""Logs as shells, servers and analytics tools leave them."""

import pandas as pd
import pytest

from gemnet.core.errors import InputError
from gemnet.core.keys import file_digest
from gemnet.data.queries import QueryLog
from gemnet.inputs.spec import InputFile

TEXTS = ["red mug", "2 lamps, tall", "café"]
ENCODED = "red+mug\n2%20lamps%2C+tall\ncaf%C3%A9\n"
COUNTED = "    120 red mug\n     35 2 lamps, tall\n      1 café\n"
TABLE = 'red mug,5\n"2 lamps, tall",4\ncafé,1\n'


def texts(path, column=None):
    return list(QueryLog([path], "utf-8", column).texts())


@pytest.mark.parametrize(
    ("name", "content", "column"),
    [
        ("a.txt", COUNTED, None),
        ("a.csv", COUNTED + "      1 \n", None),
        ("a.txt", "120 red mug\n35 2 lamps, tall\n1 café\n", "2"),
        ("a.txt", ENCODED, None),
        ("a.txt", "".join(f"/find?q={own}&page=1\n" for own in ENCODED.split()), None),
        ("a.txt", "".join(f"      7 {line}" for line in ENCODED.splitlines(True)), None),
        ("a.csv", "# Site search\n# ---\n" * 15 + "Search term,Users\n" + TABLE, None),
        ("a.csv", "Suchbegriff,Klicks\n" + TABLE, None),
        ("a.csv", TABLE.replace("5", "N/A"), None),
        ("a.csv", TABLE.replace("5", ""), None),
        ("a.csv", 'Report\n\nQuery\nred mug\n"2 lamps, tall"\ncafé\n', None),
        ("a.tsv", "page\tsaid\n" + "".join(f"a b\t{text}\n" for text in TEXTS), "Said"),
        ("a.parquet", pd.DataFrame({"n": [1, 2, 3], "query": TEXTS}).to_parquet(), None),
    ],
    ids=range(13),
)
def test_every_form_gives_the_same_queries(write, name, content, column):
    assert texts(write(name, content), column) == TEXTS


@pytest.mark.parametrize(
    "content", ["c++\nrust\n", "1+1 offers\na+b\n", '"a, b"\nc\n', "1 cup\n" * 300 + "mugs\n"]
)
def test_ordinary_queries_stay_as_they_are(write, content):
    assert texts(write("a.txt", content)) == content.splitlines()


def test_queries_that_all_begin_with_a_number_need_the_option(write):
    path = write("a.txt", "2019 atlas\n12 mugs\n")
    with pytest.raises(
        InputError, match=r"begins with a number.* 2, and if not, --log-column line"
    ):
        texts(path)
    assert texts(path, "line") == ["2019 atlas", "12 mugs"]


@pytest.mark.parametrize(
    ("content", "is_new"),
    [
        (COUNTED, True),
        (ENCODED, True),
        ("red mug\t5\n", True),
        ("Utterance\nhat\n", True),
        ("red mug\n", False),
    ],
)
def test_only_a_log_of_plain_lines_keeps_its_files_digest(write, content, is_new):
    path = write("a.txt", content)
    assert (InputFile.of_log(path).digest != file_digest(path)) == is_new


@pytest.mark.parametrize("header", ["", "id\tquery\tcount\n"])
def test_a_quoted_tab_is_part_of_its_query(write, header):
    path = write("a.tsv", header + '1\t"red\tmug"\t5\n2\t"tall" lamp\t4\n3\t12" pan\t1\n')
    assert texts(path) == ["red\tmug", '"tall" lamp', '12" pan']


@pytest.mark.parametrize("plain", [1, 2, 30])
@pytest.mark.parametrize("with_commas", [1, 2, 30])
def test_a_column_of_queries_with_commas_reads_alike_at_any_size(write, plain, with_commas):
    queries = ["red mug"] * plain + ["lamp, tall"] * with_commas
    assert texts(write("a.csv", "\n".join(queries))) == queries

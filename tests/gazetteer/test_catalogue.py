"""Ids, canonical names, aliases and popularity, in each form of file."""

import json

import pandas as pd
import pytest

from gemnet.core.errors import InputError
from gemnet.gazetteer.entries import name_files, read_gazetteer
from gemnet.gazetteer.names import Collector, listings
from gemnet.inputs.spec import InputFile

ENTRIES = [
    {"id": 7, "name": "Ash, Elm & Oak", "type": "band", "aliases": ["AEO", "O'Ash"], "plays": 2.5},
    {"id": 8, "name": "Mira", "type": "band", "aliases": [], "plays": None},
]
EXPECTED = [
    ("Ash, Elm & Oak", "7", "Ash, Elm & Oak", 2.5),
    ("AEO", "7", "Ash, Elm & Oak", 2.5),
    ("O'Ash", "7", "Ash, Elm & Oak", 2.5),
    ("Mira", "8", "Mira", 0),
]


def read(path):
    return [*listings(read_gazetteer([path])["BAND"])]


@pytest.mark.parametrize(
    "text",
    [
        'id,name,type,aliases,popularity\n7,"Ash, Elm & Oak",band,AEO |O\'Ash,2.5\n8,Mira,band,,\n',
        "label_id\tband_id\tband_name\tcategory\tSynonyms\tPlays\n"
        "1\t7\tAsh, Elm & Oak\tband\tAEO;O'Ash;AEO\t2.5\n1\t8\tMira\tband\tMira\n",
        "name\ttype\tid\tcount\nAsh, Elm & Oak\tband\t7\t2.5\nAEO\tband\t7\t\nO'Ash\tband\t7\t\n"
        "Mira\tband\t8\t\n",
        pd.DataFrame(ENTRIES).to_csv(index=False),
        json.dumps(ENTRIES),
        json.dumps({"band": ENTRIES}),
        "\n".join(map(json.dumps, ENTRIES)),
    ],
    ids=["csv", "tsv", "a row for each alias", "pandas", "array", "by type", "lines"],
)
def test_a_catalogue_keeps_its_entries(write, text):
    assert read(write("names.txt", text)) == EXPECTED


def test_a_canonical_name_in_a_column_a_lone_object_and_a_folder(write):
    table = write("lists/band.csv", "alias,canonical_name\nAEO,Ash\n")
    assert read(table.parent) == [("AEO", "", "Ash", 0)]
    assert read(write("one.json", json.dumps(ENTRIES[0]))) == EXPECTED[:3]


def test_a_popularity_that_is_no_number_counts_as_none_with_one_warning(write, caplog):
    rows = "name,type,popularity\na,band,1\nb,band,high\nc,band,low\n"
    assert [entry.popularity for entry in read(write("g.csv", rows))] == [1, 0, 0]
    assert caplog.text.count("is not a number") == 1 and "line 3: the popularity 'hi" in caplog.text


@pytest.mark.parametrize(
    ("aliases", "message"), [(["a" * 1_001], "limit of 1,000"), ([{"en": "a"}], "are not text")]
)
def test_bad_aliases(write, aliases, message):
    with pytest.raises(InputError, match=message):
        read(write("g.json", json.dumps([ENTRIES[0] | {"aliases": aliases}])))


@pytest.mark.parametrize(
    ("name", "text", "adds_names"),
    [
        ("g.csv", "id,name,type,popularity\n1,alias,band,3\n", False),
        ("g.csv", "name,type,aliases\na,band,\nb,band,b\n", False),
        ("g.csv", "name,type,Alt Names\n" + "a,band,\n" * 9_000 + "b,band,c\n", True),
        ("g.json", json.dumps([{"name": "a", "type": "band"}] * 3_000 + ENTRIES), True),
        ("lists/band.csv", "name,aliases\na,b\n", True),
    ],
    ids=["ids", "none", "late in a table", "late in JSON", "folder"],
)
def test_only_aliases_that_add_a_name_change_a_digest(write, tmp_path, name, text, adds_names):
    write(name, text)
    path = tmp_path / name.partition("/")[0]
    assert (InputFile.of_names(path).digest != InputFile.at(path).digest) == adds_names
    next(name_files([path])).add_to(without := Collector(alias_columns=0))
    assert (len(read(path)) > len(without["BAND"])) == adds_names

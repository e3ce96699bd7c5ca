"""Which of a table's columns become names, types, ids and aliases."""

import re
import shlex

import pandas as pd
import pytest

from gemnet.core.errors import InputError
from gemnet.core.keys import file_digest
from gemnet.gazetteer.entries import read_gazetteer
from gemnet.gazetteer.names import listings
from gemnet.inputs.spec import InputFile

LABELS = ["band", "film"]
BOTH = {"BAND": ["Mira"], "FILM": ["Low Tide"]}
SHOPIFY = (
    "Handle,Title,Body (HTML),Vendor,Product Category,Type,Option1 Name,Variant SKU\n"
    'cup,Tin Cup,"<p>Light,\nstrong</p>",Orla,Home,Cups,Size,C-1\ncup,,,,,,,C-2\n'
    "hat,Sun Hat,,Orla,,,Title,H-1\n"
)


@pytest.fixture
def read(write, tmp_path):
    def names(name, text, *columns):
        write(name, text)
        found = read_gazetteer([tmp_path / name.partition("/")[0]], "utf-8", columns, LABELS)
        return {type_: list(own) for type_, own in found.items()}

    return names


@pytest.mark.parametrize(
    "text",
    [
        "Mira,band\nLow Tide,film\n",
        "band,Mira\nfilm,Low Tide\n",
        "1,film,Low Tide\n2,band,Mira\n",
        "Mira,band,a duo\nLow Tide,film,a drama\n",
        "Eintrag;Sparte\nMira;band\nLow Tide;film\n",
        "nr,eintrag,sparte\n1,Mira,band\n2,Low Tide,film\n",
        "name,section\nMira,band\nLow Tide,film\n",
        "Exported:,1 May\nBy:,Ann\nname,type\nMira,band\nLow Tide,film\n",
        "Details,,More\nid,name,type\n1,Mira,band\n2,Low Tide,film\n",
        "sep=;\nname;type\nMira;band\nLow Tide;film\n",
    ],
)
def test_the_header_or_the_labels_show_the_columns(read, text):
    assert read("g.csv", text) == BOTH


@pytest.mark.parametrize("size", [1, 2, 5, 4_000])
def test_two_columns_read_alike_at_any_size(read, size):
    names = [f"name {chr(0x4E00 + number)}" for number in range(size)]
    assert read("a.csv", "".join(f"{name},other\n" for name in names)) == {"OTHER": names}
    types_first = "".join(f"other,{name}\n" for name in names) + "band,Mira\n"
    assert read("b.csv", types_first) == {"BAND": ["Mira"], "OTHER": names}


@pytest.mark.parametrize("first", ["Title,film", "Band,film", "My Name,film"])
def test_a_first_entry_that_looks_like_a_header_is_kept(read, first):
    assert read("g.csv", f"{first}\nLow Tide,film\n") == {"FILM": [first[:-5], "Low Tide"]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("films.csv", "title,year,genres\nLow Tide,1999,Drama|Music\n"),
        ("export.csv", "filmId,title,director\n1,Low Tide,Ann Lee\n"),
        ("film.txt", "Low Tide\n"),
        ("lists/film.csv", "studio_name,film_name\nOrla,Low Tide\n"),
        ("lists/film.csv", "film,country\nLow Tide,Peru\n"),
        ("lists/film.csv", "Film\nLow Tide\n"),
    ],
)
def test_a_table_of_one_type_is_told_by_its_name_or_header(read, name, text):
    assert read(name, text) == {"FILM": ["Low Tide"]}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("lists/band.csv", '"Mira","Mira","MR","The Miras"\n"Oak","Oak"\n'),
        ("lists/band.csv", "value,synonym 1,synonym 2\nMira,MR,The Miras\nOak,,\n"),
        ("g.csv", "name,type,aliases,synonyms\nMira,band,MR,The Miras\nOak,band,,\n"),
    ],
)
def test_aliases_in_several_columns(read, name, text):
    assert read(name, text) == {"BAND": ["Mira", "MR", "The Miras", "Oak"]}


@pytest.mark.parametrize("top", ["Oak\n", "Oak,,\n"])
def test_a_first_name_with_no_synonyms_is_no_title(read, top):
    assert read("lists/band.csv", f"{top}Mira,Mira,MR\n") == {"BAND": ["Oak", "Mira", "MR"]}


def test_shopifys_export_needs_no_option(read, caplog):
    assert read("g.csv", SHOPIFY) == {"CUPS": ["Tin Cup"], "PRODUCT": ["Sun Hat"]}
    assert "rows with no name are left out: 1, the first at line 4" in caplog.text


@pytest.mark.parametrize(
    ("text", "option", "expected"),
    [
        ("a,b\nband,Mira\nfilm,Low Tide\n", "name=B,type=a", BOTH),
        ("a,b\nband,Mira\nfilm,Low Tide\n", "name=2,type=1,header=yes", BOTH),
        ("name,type\nMira,band\n", "header=no", {"BAND": ["Mira"], "TYPE": ["name"]}),
        ("Mira,Low Tide\nMira,\n", "g.csv:BAND=1,FILM=2", BOTH),
        (SHOPIFY, "BRAND=vendor,ITEM=title", {"BRAND": ["Orla"], "ITEM": ["Tin Cup", "Sun Hat"]}),
        ("a,b\nc\nd,e,f\n", "X=1,aliases=2-", {"X": [*"abcdef"]}),
        ("name,x,y,z\na,b,c,d\n", "X=name,aliases=x+4", {"X": [*"abd"]}),
        ('name,type,aliases\na,X,"b, c"\n', "split=comma", {"X": [*"abc"]}),
        ("name,type,aliases\na,X,b\n", "aliases=none", {"X": ["a"]}),
    ],
)
def test_the_option_settles_it(read, text, option, expected):
    assert read("g.csv", text, option) == expected


def test_the_option_applies_to_parquet(read):
    table = pd.DataFrame({"act": ["Mira", None], "work": ["Low Tide"] * 2, "poster": [b"\xff"] * 2})
    assert read("g.parquet", table.to_parquet(), "BAND=act,FILM=work") == BOTH


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("id,maker,gadget\n1,Orla,Tin Cup\n", "which holds the types"),
        ("band,film\nMira,Low Tide\n", "which holds the types"),
        ("name,notes\nMira,a duo\n", "which holds the types"),
        ("Mira,a duo,Peru\nOak,a trio,Chile\n", "which holds the types"),
        ("Mira,12\nOak,7\n", "holds numbers, not types"),
        ("m1,Mira\nm2,Oak\n", "ids and names, but no types"),
        ("other,Mira\nother,Oak\n", "more types than names"),
        ("new,B-LOC\nyork,I-LOC\nrain,O\n", "its types are tags"),
        ("Mira\nOak\n", "a row needs a name and a type"),
    ],
)
def test_a_refusal_shows_the_rows_and_options_that_work(read, text, problem):
    with pytest.raises(InputError, match=f"{problem}.*Its first rows are") as refusal:
        read("g.csv", text)
    options = re.findall(r"--gazetteer-columns (\S+?)[,.]?(?: |$)", str(refusal.value))
    assert options
    assert all(read("g.csv", text, *shlex.split(option)) for option in options)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["nmae=1"], "is not understood"),
        (["X=1,type=2"], "gives both the names and their type"),
        (["name=nope"], "gives the column 'nope', which this file does not have"),
        (["other.csv:name=1"], "does not apply to any file"),
        (["name=1", "type=2"], "is given twice"),
    ],
)
def test_a_bad_option(read, options, message):
    with pytest.raises(InputError, match=message):
        read("g.csv", "name,type\na,X\n", *options)


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("name,type,ISBN\na,X,1\n", "looks like ids, but is not read. To read it, give .* id=ISBN"),
        ("name,type,aka\na,X,b\n", "looks like synonyms"),
        ("q7,Mira,band\n", "column 1 .* looks like ids"),
        ('name,type,aliases\na,X,"b, c"\n', "its aliases have commas.* split=comma"),
        ("Eintrag,Sparte\na,Hut\nb,Hut\n", "line 1: .* If it is a header"),
    ],
)
def test_what_may_be_misread_is_warned_of(read, caplog, text, warning):
    read("g.csv", text)
    assert re.search(warning, caplog.text)


@pytest.mark.parametrize(
    ("header", "id_"), [("film_id,title", "7"), ("studio_id,film_name", ""), ("paid,title", "")]
)
def test_an_id_column_is_the_entrys_own(write, header, id_):
    names = read_gazetteer([write("g.csv", f"{header},type\n7,Low Tide,film\n")])
    assert next(listings(names["FILM"])).id == id_


def test_only_a_choice_that_the_content_does_not_make_changes_a_digest(write):
    text = "title,year\nLow Tide,1999\n"
    film, band = (write(f"{label}.csv", text) for label in LABELS)
    given = [(film, []), (band, []), (film, ["X=title"])]
    digests = {InputFile.of_names(path, "utf-8", columns, LABELS).digest for path, columns in given}
    assert len(digests | {file_digest(film)}) == 4


@pytest.mark.parametrize(
    ("text", "is_new"),
    [
        ("id,name,type\n1,Mira,band\n", False),
        ("Mira,PER\n", False),
        ("band,Mira\n", True),
        ("Eintrag,Sparte\nMira,band\nLow Tide,film\n", True),
        ("film_id,title,type\n7,Low Tide,film\n", True),
    ],
)
def test_a_table_that_earlier_releases_may_have_misread_gets_a_new_digest(write, text, is_new):
    path = write("g.csv", text)
    assert (InputFile.of_names(path, "utf-8", [], LABELS).digest != file_digest(path)) == is_new

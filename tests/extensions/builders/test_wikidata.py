import bz2
import csv
import json
import sqlite3
import time

import numpy as np
import pytest
from extensions.builders.dumps import item, statement, wikidata
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse.csgraph import shortest_path

from gemnet.core.errors import InputError
from gemnet.data.text import TextRule
from gemnet.extensions.builders.classes import PACKAGED, Classes, Closure, read_classes
from gemnet.extensions.builders.links import read_titles
from gemnet.extensions.builders.wikidata import build_gazetteer
from gemnet.extensions.builders.work import DumpJob
from gemnet.gazetteer.entries import name_files, read_gazetteer
from gemnet.gazetteer.index import NameIndex
from gemnet.gazetteer.live import LiveNames

HUMAN, CITY, ORGANISATION, BUSINESS, APPLIANCE, LIST = 5, 515, 43229, 4830453, 212920, 13406463
CLASSES = read_classes(PACKAGED)


@pytest.fixture
def built(write, tmp_path):
    def build(*entities, **options):
        save = tmp_path / "names.tsv"
        save.unlink(missing_ok=True)
        job = DumpJob(write("dump.json", wikidata(*entities)), save)
        outcomes, _ = build_gazetteer(job, CLASSES, **options)
        with save.open(encoding="utf-8", newline="") as file:
            header, *rows = csv.reader(file, delimiter="\t")
        assert header == ["name", "type", "id", "title", "popularity"]
        return [tuple(row[:4]) for row in rows], {
            fate: count for fate, count in outcomes.items() if count
        }

    return build


def test_entities_take_the_nearest_listed_class_wherever_it_stands(built):
    unknown = {"mainsnak": {"snaktype": "somevalue"}, "rank": "normal"}
    rows, outcomes = built(
        item(9001, "Port Vell", of=[801], aliases=["Vell", "Port Vell"], title="Port Vell (town)"),
        item(9002, "Orla Works", of=[803]),
        item(9003, "Orla Guild", of=[statement(HUMAN, "deprecated"), unknown, ORGANISATION]),
        item(9004, "Free Vell", of=[ORGANISATION, CITY]),
        item(9005, "List of mayors", of=[HUMAN, LIST]),
        item(9006, "capital", of=[CITY], below=[700]),
        item(9007, "egg boiler", below=[APPLIANCE]),
        item(9008, "Nowhere", of=[804]),
        item(801, below=[802]),
        item(802, below=[801, 700, CITY]),
        item(803, below=[BUSINESS]),
        item(804, below=[804, statement(CITY, "deprecated")]),
        item(BUSINESS, below=[ORGANISATION]),
        item(1, "a property", of=[HUMAN], id="P1", type="property"),
    )
    assert rows == [
        ("Port Vell", "LOC", "Q9001", "Port Vell (town)"),
        ("Vell", "LOC", "Q9001", "Port Vell (town)"),
        ("Orla Works", "CORP", "Q9002", ""),
        ("Orla Guild", "GRP", "Q9003", ""),
        ("Free Vell", "LOC", "Q9004", ""),
        ("egg boiler", "PROD", "Q9007", ""),
    ]
    assert outcomes == {
        "kept": 5,
        "excluded": 1,
        "a class, not a name": 1,
        "in none of the wanted classes": 1,
        "no name in the language": 5,
        "properties and other non-items": 1,
    }


@settings(max_examples=60)
@given(
    st.lists(st.tuples(st.integers(0, 11), st.integers(0, 11)), max_size=30),
    st.dictionaries(st.integers(0, 11), st.integers(0, 2), min_size=1, max_size=4),
)
def test_the_closure_agrees_with_shortest_paths(edges, listed):
    types, matrix = ["", "A", "B"], np.zeros((12, 12))
    for parent, child in edges:
        matrix[parent, child] = 1
    steps = shortest_path(matrix)
    closure = Closure(Classes(types, listed, set()), edges, sqlite3.connect(":memory:"))
    for own in ([number, number // 2] for number in range(12)):
        distance, place = min((steps[top, each], listed[top]) for top in listed for each in own)
        assert closure.type_of(own) == (types[place] if np.isfinite(distance) else None)


def test_ten_times_the_classes_take_ten_times_the_instructions_of_sqlite():
    def instructions(classes):
        scratch, hundreds = sqlite3.connect(":memory:"), []
        scratch.set_progress_handler(lambda: hundreds.append(1), 100)
        edges = [[child // 2, child] for child in range(1, classes)]
        closure = Closure(Classes(["", "PER"], {0: 1}, set()), edges, scratch)
        assert closure.type_of([classes - 1]) == "PER"
        return len(hundreds)

    assert instructions(3_000) <= 11 * instructions(300)


def test_languages_and_old_formats(built):
    def terms(**values):
        return {code: {"language": code, "value": value} for code, value in values.items()}

    old = statement(HUMAN)
    del old["mainsnak"]["datavalue"]["value"]["id"]
    shared = {"mul": [{"value": "A. Venn"}]}
    entities = [
        item(11, of=[HUMAN], labels=terms(mul="Ada Venn")) | {"aliases": shared},
        item(12, of=[HUMAN], labels=terms(mul="Iohannes", en="John", de="Hans"), title="John"),
        item(13, "Old Tom", of=[old], sitelinks=[]) | {"aliases": []},
        item(14, labels=[], claims=[]),
        item(15, of=[HUMAN], labels=terms(de="Jutta"), sitelinks={"dewiki": {"title": "Jutta I."}}),
    ]
    names = [row[0] for row in built(*entities)[0]]
    assert names == ["Ada Venn", "A. Venn", "John", "Old Tom"]
    assert built(*entities, language="DE")[0][2:] == [
        ("Hans", "PER", "Q12", ""),
        ("Jutta", "PER", "Q15", "Jutta I."),
    ]
    assert built(*entities, only_articles=True)[0] == [("John", "PER", "Q12", "John")]


def test_a_shared_name_has_its_ids_by_their_number_of_sites_and_an_alias_its_label(built, tmp_path):
    sites = {f"{code}wiki": {"title": "Vell"} for code in ("de", "fr")}
    built(
        item(11, "Vell", [CITY], title="Vell"),
        item(12, "Port Vell", [CITY], aliases=["Vell"], sitelinks=sites),
    )
    index = NameIndex.build(
        read_gazetteer([tmp_path / "names.tsv"]), ["LOC"], TextRule(), with_roles=False
    )
    assert LiveNames(index, TextRule()).identify(["vell"], ["LOC"]) == (("Q12", "Q11"), "Port Vell")


@pytest.mark.parametrize("suffix", ["", ".gz", ".bz2", ".xz"])
def test_the_file_is_read_back_exactly_and_never_differs(write, tmp_path, monkeypatch, suffix):
    names = ['"Odd Al" Vane', '"Yes, No"', '"', '""', '12"', '"a"', "None", "name", "#1", ",", "é"]
    names += ["a\\tb", "x" * 1000]
    untidy = ["two\twords\n", "nul\0\u2028here", " ", "x" * 1001]
    entities = (item(9 + at, name, [HUMAN], title=name) for at, name in enumerate(names))
    dump = write("dump.json", wikidata(*entities, item(99, of=[HUMAN], aliases=untidy)))
    first, second = (tmp_path / f"{name}.tsv{suffix}" for name in ("first", "second"))
    build_gazetteer(DumpJob(dump, first), CLASSES)
    monkeypatch.setattr(time, "time", lambda: 5e8)
    build_gazetteer(DumpJob(dump, second), CLASSES)
    assert list(read_gazetteer([first])["PER"]) == [*names, "two words", "nul here"]
    assert list(read_titles(next(name_files([first])))) == [(name, "PER") for name in names]
    assert first.read_bytes() == second.read_bytes()


def test_damaged_records_are_counted_and_named(run, write):
    whole = [item(11, "Ada", [HUMAN]), item(14, "Bea", [HUMAN])]
    damaged = [json.dumps(item(12, "Cut", [HUMAN]))[:-9], item(13, labels=7), "<html>"]
    dump = write("dump.json", wikidata(whole[0], *damaged, whole[1]))
    status, output, messages = run("gazetteer", "build", dump, "--save", "names.tsv")
    assert status == 0 and ["damaged", "3"] in map(str.split, output.splitlines())
    assert all(record in messages for record in ("Q12:", "Q13:", "<html>"))
    assert list(read_gazetteer([dump.with_name("names.tsv")])["PER"]) == ["Ada", "Bea"]


def test_own_classes_and_their_table(run, write):
    classes = write("own.yaml", "format: 1\ntypes:\n  no: [q7]\n  Drug: Q8, Q9\n")
    entities = [item(11, "Zorb", [8], aliases=["ZORB", "Zed"]), item(12, "Nay", [7])]
    dump = write("dump.json", wikidata(*entities, item(13, "Ada", [HUMAN])))
    assert run("gazetteer", "build", dump, "--save", "a/own.tsv.gz", "--classes", classes)[0] == 0
    assert json.loads(run("gazetteer", "stats", "a/own.tsv.gz", "--json")[1]) == {
        "entries": 4,
        "per_type": {
            "DRUG": {"entries": 3, "distinct_names": 2, "examples": ["Zorb", "ZORB", "Zed"]},
            "NO": {"entries": 1, "distinct_names": 1, "examples": ["Nay"]},
        },
    }
    latin = write("latin.tsv", "name\ttype\n[b]Zoë\tPER\n".encode("cp1252"))
    table = run("gazetteer", "stats", latin, "--encoding", "cp1252")[1]
    assert ["PER", "1", "1", "[b]Zoë"] in map(str.split, table.splitlines())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("format: 2\ntypes: {A: [Q1]}", "format: 1"),
        ("format: 1\ntypes: {A: [Q1]}\nexlude: [Q2]", "Did you mean 'exclude'"),
        ("format: 1\ntypes: {A: [human]}", "'human' is not an item's id"),
        ("format: 1\ntypes: {A: [Q1], B: [Q1]}", "Q1 is under both A and B"),
        ("format: 1\ntypes:\n  A: [Q1]\n  A: [Q2]", "line 4: .*'A' is repeated"),
        ("format: 1\ntypes: {A: [Q1]}\nwith_subclasses: [B]", "'B'"),
        ("format: 1\ntypes: {A: }", "needs a one-word name, and classes"),
        ("format: 1\ntypes: [", "line 2"),
    ],
)
def test_faulty_classes_are_refused(write, text, message):
    with pytest.raises(InputError, match=message):
        read_classes(write("own.yaml", text))


def test_bad_input_is_refused_and_leaves_nothing(run, write, tmp_path):
    dump = write("dump.json", wikidata(item(11, "Ada", [HUMAN])))
    mine, other = write("mine.tsv", "mine"), write("other.xml", "<mediawiki>")
    for words, message in [
        ([dump, "--save", mine], "exists"),
        ([dump, "--save", "mine.tsv/a.tsv"], "cannot be written"),
        ([dump, "--save", "a.zip"], ".tsv.gz"),
        ([other, "--save", "a.tsv"], "not a Wikidata JSON dump"),
        ([dump, "--save", "a.tsv", "--language", "english"], "no name in the language: 1"),
    ]:
        status, _, messages = run("gazetteer", "build", *words)
        assert status == 2 and message in messages
    assert set(tmp_path.iterdir()) == {dump, mine, other} and mine.read_text() == "mine"


def test_the_real_dump_gives_the_people_that_a_plain_reading_finds(real_data, tmp_path):
    dump, save = real_data / "dumps/wikidata-1000-entities.json.bz2", tmp_path / "names.tsv"
    build_gazetteer(DumpJob(dump, save), CLASSES)
    expected = []
    for entity in json.loads(bz2.decompress(dump.read_bytes())):
        snaks = [each["mainsnak"] for each in entity["claims"].get("P31", [])]
        if any(snak["datavalue"]["value"]["numeric-id"] == HUMAN for snak in snaks):
            terms = [entity["labels"]["en"], *entity["aliases"].get("en", [])]
            expected += dict.fromkeys(term["value"] for term in terms)
    assert list(read_gazetteer([save])["PER"]) == expected and len(expected) > 100

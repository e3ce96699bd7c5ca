"""Gazetteers that other tools write, their limits, and damaged files of every kind."""

import gzip
import io
import json
import os
import random
import zipfile

import pandas as pd
import pytest

from gemnet.core.errors import InputError
from gemnet.gazetteer import documents
from gemnet.gazetteer.entries import name_files, read_gazetteer
from gemnet.gazetteer.names import listings

GEONAMES = "".join(
    f"{cells}\t-7.5\t110.25\t{class_}\tPPL\tID\t\t07\t\t\t\t{people}\t\t9\tAsia/Jakarta\t2021-03-04\n"
    for cells, class_, people in [
        ('41\tTø "Vell\tTo "Vell\tVell,Tø "Vell,Ф;Б', "P", 900),
        ("42\tNone\tNone\t", "", 0),
    ]
)
PATTERNS = [
    {"label": "GPE", "pattern": [{"LOWER": "port"}, {"text": "Vell"}], "id": "vell"},
    {"label": "GPE", "pattern": "Orlia"},
    {"label": "GPE", "pattern": [{"LOWER": "port"}, {"IS_DIGIT": True}]},
    {"label": "GPE", "pattern": [{"LOWER": "old", "OP": "?"}, {"LOWER": "orlia"}]},
    {"label": "GPE", "pattern": [{"TEXT": {"REGEX": "^O"}}]},
]
RASA_YAML = """version: "3.1"
nlu:
- intent: go
  examples: |
    - to [Vell](city)
- regex: zip
  examples: |
    - \\d{5}
- lookup: city
  examples: |
    - Port Vell
    - No

    - PV
- lookup: city
  examples:
  - text: "007"
- synonym: Port Vell
  examples: |
    - pv
    - the port
"""
RASA_JSON = {
    "rasa_nlu_data": {
        "common_examples": [{"text": "to Vell", "entities": []}],
        "lookup_tables": [{"name": "city", "elements": ["Port Vell", "No", "PV", "007"]}],
        "entity_synonyms": [{"value": "Port Vell", "synonyms": ["pv", "the port"]}],
    }
}
TABLE = pd.DataFrame(
    {
        "id": [1, None],
        "name": ["Port Vell", "None"],
        "category": pd.Categorical(["city", "city"]),
        "aliases": [["Vell"], None],
        "population": [900, 0],
        "picture": [b"\xff", b""],
    }
)


def entries(path):
    return {type_: [*listings(names)] for type_, names in read_gazetteer([path]).items()}


def has_aliases(path, encoding):
    return any(file.has_aliases() for file in name_files([path], encoding))


def as_lines(records):
    return "".join(f"{json.dumps(record)}\n" for record in records)


def zipped(**files):
    with zipfile.ZipFile(content := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(zipfile.ZipInfo(name.replace("_", ".")), text)
    return content.getvalue()


def test_geonames_plain_in_its_zip_and_in_a_folder(write):
    town = [(name, "41", 'Tø "Vell', 900) for name in ('Tø "Vell', 'To "Vell', "Vell", "Ф;Б")]
    expected = [*town, ("None", "42", "None", 0)]
    assert entries(plain := write("cities500.txt", GEONAMES)) == {"LOC": expected}
    assert entries(write("ID.zip", zipped(readme_txt="Terms", ID_txt=GEONAMES))) == entries(plain)
    assert entries(write("lists/town.txt", GEONAMES).parent) == {"TOWN": expected}
    assert has_aliases(plain, "utf-8")
    with pytest.raises(InputError, match=r"line 2: .* has 19 cells"):
        entries(write("cut.txt", GEONAMES[:-30]))


def test_plain_patterns_are_names_and_others_are_told_of(write, caplog):
    expected = [("port Vell", "vell", "port Vell", 0), ("Orlia", "", "Orlia", 0)]
    for text in (as_lines(PATTERNS), json.dumps(PATTERNS, indent=1)):
        assert entries(write("patterns.jsonl", text)) == {"GPE": expected}
    assert caplog.text.count("left out: 3, the first") == 2 and "IS_DIGIT" in caplog.text
    assert entries(write("one.jsonl", as_lines(PATTERNS[:1]))) == {"GPE": expected[:1]}
    with pytest.raises(InputError, match="no pattern is plain"):
        entries(write("rules.jsonl", as_lines(PATTERNS[2:])))


def test_rasas_lookup_tables_with_their_synonyms(write):
    names = {"Port Vell": "Port Vell", "the port": "Port Vell", "No": "No", "PV": "Port Vell"}
    expected = {"CITY": [(name, "", full, 0) for name, full in (names | {"007": "007"}).items()]}
    stories = write("data/stories.yml", 'version: "3.1"\nstories:\n- story: go\n')
    files = write("data/nlu.yml", RASA_YAML), write("nlu.json", json.dumps(RASA_JSON))
    for path in (*files, stories.parent):
        assert entries(path) == expected and has_aliases(path, "utf-8")
    with pytest.raises(InputError, match="has no lookup table"):
        entries(stories)
    elsewhere = {"rasa_nlu_data": {"lookup_tables": [{"name": "city", "elements": "city.txt"}]}}
    with pytest.raises(InputError, match="in another file"):
        entries(write("old.json", json.dumps(elsewhere)))


def test_yaml_with_a_list_for_each_type(write):
    names = read_gazetteer([write("g.yaml", "stories: [No, 1.10]\nLOC:\n")])
    assert {type_: [*own] for type_, own in names.items()} == {"STORIES": ["No", "1.10"]}


def test_parquet_alone_and_in_a_folder(write):
    town = [(name, "1", "Port Vell", 900) for name in ("Port Vell", "Vell")]
    expected = {"CITY": [*town, ("None", "", "None", 0)]}
    assert entries(file := write("names.parquet", TABLE.to_parquet())) == expected
    untyped = write("lists/city.parquet", TABLE.drop(columns="category").to_parquet())
    assert entries(untyped.parent) == expected and has_aliases(file, "utf-8")
    with pytest.raises(InputError, match="--gazetteer-columns CITY=name"):
        entries(untyped)


def test_a_zip_is_read_as_its_one_file(write):
    for files in ({"g_csv": "name,type\nann,PER\n"}, {"g_json": '{"PER": ["ann"]}'}):
        assert entries(write("names.zip", zipped(**files))) == {"PER": [("ann", "", "ann", 0)]}


@pytest.mark.parametrize(
    ("start", "part"),
    [('{"X": ["', "a"), ('{"X": [', "[],"), ("[", '{"name": "a", "type": "X"},'), ("{}", "{}")],
)
def test_json_that_unpacks_to_one_huge_line_is_refused(write, monkeypatch, start, part):
    """The file ends in damage, so the limit must come before the end does."""
    monkeypatch.setattr(documents, "MAX_DOCUMENT_CHARACTERS", 2**21)
    monkeypatch.setattr(documents, "MAX_DOCUMENT_VALUES", 2**17)
    megabyte = gzip.compress((part * (2**20 // len(part))).encode())
    path = write("g.json.gz", gzip.compress(start.encode()) + megabyte * 2_048 + b"damage")
    with pytest.raises(InputError, match="passes the limit"):
        entries(path)


@pytest.mark.parametrize(
    ("lines", "message"),
    [(300, "line 2: a quoted cell of 301 lines passes"), (20_000, "quote on line 2 is not closed")],
)
def test_a_row_of_too_many_lines_is_refused_as_that(write, lines, message):
    note = "word\n" * lines
    with pytest.raises(InputError, match=message):
        entries(write("g.csv", f'name,type,note\nann,PER,"{note}"\nbo,PER,\n'))


SAMPLES = {
    "g.csv": 'id,name,type,aliases,plays\n1,"a, b",X,c|d,2\n2,e,Y,"[\'f\', ""\\u00e9""]",\n',
    "g.tsv": 'Port Vell\tLOC\t7\n"Ann\nLee"\tPER\t8\nOrlia\tLOC\t9\n',
    "wikigaz.tsv": "Q1\tPER\t\tann\nQ2\tLOC\t\trome\n",
    "geo.txt": GEONAMES,
    "g.json": '{"X": ["a", 1, null, {"name": "b", "id": 2, "aliases": ["c"], "weight": 1e3}]}',
    "g.jsonl": as_lines(PATTERNS),
    "rasa.json": json.dumps(RASA_JSON),
    "nlu.yml": RASA_YAML,
    "g.yml": "X:\n- a\n- {name: b, id: 2, aliases: [c]}\nY: &y [d]\nZ: *y\n",
    "g.parquet": TABLE.to_parquet(),
    "g.zip": zipped(g_csv="name,type\nann,PER\n"),
    "lists/X.csv": 'name,alias\n"a, b",c\nd,\n',
    "more/X.txt": "a\n\n# b\nc, d\n",
}
MARKS = [
    *"\"'\t\n\r,;|[]{}:-#*&\\\0\ufeff",
    "null",
    "[]",
    "{}",
    '""',
    "1e999",
    "9" * 5_000,
    "\\ud83d",
]
VALUES = [None, True, 1.5, 10**400, "", "\ud83d", "a\0\nb", [], {}, [[]], [{}], {"name": []}]


def damaged(content, rng):
    """In its bytes, or where it is JSON, often in one of its values."""
    if content.startswith(b'{"') and rng.random() < 0.5:
        records = values = [json.loads(line) for line in content.splitlines()]
        while True:
            key = rng.choice(list(values) if isinstance(values, dict) else range(len(values)))
            if not values[key] or not isinstance(values[key], list | dict) or rng.random() < 0.2:
                values[key] = rng.choice(VALUES)
                return as_lines(records).encode()
            values = values[key]
    for _ in range(rng.randint(1, 3)):
        at, other = rng.randint(0, len(content)), rng.randint(0, len(content))
        new = rng.choice([b"", rng.randbytes(1), rng.choice(MARKS).encode(), content[other:][:9]])
        content = content[:at] + new + content[at + rng.choice([0, 0, 1, 1, 7, len(content)]) :]
    return content


@pytest.mark.parametrize("name", SAMPLES)
def test_a_damaged_file_gives_names_or_one_message(write, tmp_path, name):
    sample, rng = SAMPLES[name], random.Random(name)
    path, outcomes = tmp_path / name.partition("/")[0], set()
    for _ in range(6 * int(os.environ.get("GEMNET_FUZZ_ROUNDS", 12))):
        write(name, damaged(sample if isinstance(sample, bytes) else sample.encode(), rng))
        try:
            has_aliases(path, "utf-8")
            assert all(entry.name for own in entries(path).values() for entry in own)
            outcomes.add("read")
        except InputError as error:
            assert "\n" not in str(error) and len(str(error)) < 1_000
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}

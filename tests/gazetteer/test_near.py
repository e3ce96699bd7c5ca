"""Looking up names that are mistyped or abbreviated, against a table of edit distances."""

import csv
import gzip
import random

import pytest

from gemnet.data.text import TextRule
from gemnet.gazetteer.entries import read_gazetteer
from gemnet.gazetteer.index import NameIndex
from gemnet.gazetteer.live import Candidate, LiveNames, checked_names
from gemnet.gazetteer.names import Listing
from gemnet.gazetteer.near import Kind, NearNames

TYPES = ["ARTIST", "SONG"]
ARTISTS = ["The Beatles", "Beyoncé", "Guns N' Roses", "Kanye West", "Kane", "Nine Inch Nails"]
ARTISTS += ["Pixies", "!!!", "Аквариум", "東京事変", "Red Hot Chili Peppers", "Yesterday"]
QUILL = {"name": "Quill & Oak", "id": "q1", "aliases": ["Quill Oaks"]}


def names(**by_type):
    return checked_names(by_type, TYPES)


@pytest.fixture
def live():
    listed = names(ARTIST=[*ARTISTS, QUILL], SONG=["Yesterday", "Yesterdays"])
    return LiveNames(NameIndex.build(listed, TYPES, TextRule(), with_roles=False), TextRule())


def found(live, text, **options):
    return [candidate.name for candidate in live.lookup(text, TYPES, **options)]


def edit_distance(one, other):
    table = {(i, -1): i + 1 for i in range(-1, len(one))}
    table |= {(-1, j): j + 1 for j in range(len(other))}
    for i, mine in enumerate(one):
        for j, theirs in enumerate(other):
            ways = [
                table[i - 1, j] + 1,
                table[i, j - 1] + 1,
                table[i - 1, j - 1] + (mine != theirs),
            ]
            if i and j and (mine, one[i - 1]) == (other[j - 1], theirs):
                ways.append(table[i - 2, j - 2] + 1)
            table[i, j] = min(ways)
    return table[len(one) - 1, len(other) - 1]


@pytest.mark.parametrize("size", [5, 6, 9, 26])
def test_every_name_within_one_edit_is_found_and_each_distance_is_right(size):
    rng, letters = random.Random(size), "abч"
    stem = "".join(rng.choices(letters, k=size))

    def edited(text):
        at = rng.randrange(len(text) - 1)
        middle = rng.choice([text[at : at + 2][::-1], "".join(rng.choices(letters, k=3))[: at % 4]])
        return text[:at] + middle + text[at + 2 :]

    listed = {edited(stem) for _ in range(60)} | {edited(edited(stem)) for _ in range(30)}
    index, nearest = NearNames([("A", map(Listing, listed))]), {}
    for near in index.find(stem):
        if near.kind == Kind.WHOLE:
            nearest.setdefault(near.name, near.distance)
    distances = {name: edit_distance(stem, name) for name in listed}
    assert nearest.items() <= distances.items()
    assert nearest.keys() >= {name for name in listed if distances[name] <= 1} != set()


@pytest.mark.parametrize(
    ("text", "name", "distance"),
    [
        ("beatles", "The Beatles", 0),
        ("the pixies", "Pixies", 0),
        ("BEYONCE", "Beyoncé", 0),
        ("guns and roses", "Guns N' Roses", 0),
        ("!!!", "!!!", 0),
        ("teh beatles", "The Beatles", 1),
        ("акварум", "Аквариум", 1),
        ("東京事変の", "東京事変", 1),
        ("kanye", "Kanye West", 1),
        ("red hot chili pep", "Red Hot Chili Peppers", 1),
        ("nin", "Nine Inch Nails", 1),
        ("red hot chilli pepers", "Red Hot Chili Peppers", 2),
    ],
)
def test_a_name_as_people_type_it_comes_first(live, text, name, distance):
    assert live.lookup(text, TYPES)[0] == Candidate(name, "ARTIST", (), distance)


@pytest.mark.parametrize("text", ["", " \n", "?", "the", "kan", "lane", "\ud83d", "pixies" * 50])
def test_a_text_that_is_near_nothing_has_no_candidate(live, text):
    assert found(live, text) == []


def test_an_entry_comes_once_under_its_canonical_name(live):
    assert live.lookup("quill oak", TYPES) == [Candidate("Quill & Oak", "ARTIST", ("q1",), 1)]


@pytest.mark.parametrize("type_", TYPES)
def test_the_preferred_type_comes_first_among_equally_near_names(live, type_):
    assert live.lookup("yesterday", TYPES, [type_])[0].type == type_


def test_the_most_popular_of_many_completions_comes_first(live):
    johns = [{"name": f"John {n}", "id": str(n), "popularity": n} for n in range(200)]
    live.change(names(ARTIST=johns), present=True)
    assert found(live, "john") == [f"John {n}" for n in range(199, 194, -1)]


def test_look_ups_follow_added_and_removed_names(live):
    for name in ("Pixels", "Dixies"):
        live.change(names(SONG=[name]), present=True)
        assert name in found(live, name + "z")
    live.change(names(ARTIST=["Pixies"], SONG=["Dixies"]), present=False)
    assert found(live, "pixies") == []


def test_extra_names_count_for_their_own_call_alone(live):
    assert found(live, "zorvk", extra=live.extra(names(SONG=["Zorvuk"]))) == ["Zorvuk"]
    assert found(live, "zorvk") == []


def test_most_real_mentions_that_are_spelt_otherwise_find_their_entry(real_data):
    listed = read_gazetteer([real_data / "music-catalogue.tsv.gz"])
    live = LiveNames(NameIndex.build(listed, [*listed], TextRule(), with_roles=False), TextRule())
    with gzip.open(real_data / "music-links.csv.gz", "rt", encoding="utf-8") as file:
        rows = [r for r in csv.DictReader(file) if r["name"].lower() not in ("", r["mention"])]
    firsts = [live.lookup(row["mention"], [row["type"].upper()])[:1] for row in rows]
    right = [own[0].name == row["name"] for row, own in zip(rows, firsts, strict=True) if own]
    assert sum(right) >= 0.6 * len(rows)

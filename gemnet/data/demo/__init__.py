"""A small synthetic corpus and a gazetteer, drawn independently from one pool of invented names.

Like a real catalogue, the gazetteer is made without seeing the corpus. Names of all types are
spelt alike: only the context, which short queries lack, or the gazetteer can tell their types.
"""

import random
from pathlib import Path
from typing import Any

import yaml

from gemnet.data.conll import read_conll, write_conll
from gemnet.data.sentence import Sentence
from gemnet.data.slotting import fill

NAME = "demo-synthetic"
GAZETTEER = "demo-names.tsv"
TARGET = "demo-coarse"
SMALL = Path(__file__).with_name("small.yaml")
"""A config for small networks, which train quickly on the demo."""

POOL = 6_000
COVERAGE = 0.85
"""The fraction of the generated names that the demo's gazetteer lists."""
WRONG_TYPES = 0.04
"""The fraction of the gazetteer's names that are given a wrong type."""

_COARSE = {"PER": "person", "LOC": "place", "GRP": "body", "CORP": "body"}
_SIZES = {
    "train": {"sentences": 480, "questions": 240, "queries": 240},
    "dev": {"sentences": 100, "questions": 50, "queries": 50},
    "test": {"sentences": 200, "questions": 200, "queries": 200},
}

Source = dict[str, Any]
Pool = dict[str, list[tuple[str, ...]]]
"""Each type's names."""


def make_demo() -> tuple[dict[str, list[Sentence]], str]:
    """Return the three splits, and the text of the gazetteer."""
    source = yaml.safe_load(Path(__file__).with_name("source.yaml").read_text(encoding="utf-8"))
    pool = _pool(source, random.Random(0))
    return _corpus(source, pool, random.Random(1)), _gazetteer(source, pool, random.Random(2))


def write_demo(folder: Path) -> None:
    splits, names = make_demo()
    for split, sentences in splits.items():
        write_conll(folder / f"{split}.txt", sentences)
    (folder / GAZETTEER).write_text(names, encoding="utf-8")


def write_target(demo: Path, folder: Path) -> None:
    """Write the demo's short test texts with another set of labels, for the transfer study."""
    sentences = [
        Sentence(words, tuple(s._replace(type=_COARSE.get(s.type, "thing")) for s in spans), of)
        for words, spans, of in read_conll(demo / "test.txt")
        if of != "sentences"
    ]
    write_conll(folder / "test.txt", sentences)


def _pool(source: Source, rng: random.Random) -> Pool:
    def word() -> str:
        if rng.random() < 0.3:
            return rng.choice(source["plain_words"])
        return "".join(rng.choices(source["syllables"], k=rng.randint(2, 3)))

    type_of: dict[tuple[str, ...], str] = {}
    while len(type_of) < POOL:
        name = tuple(word() for _ in range(rng.choice([1, 2, 2, 2, 3])))
        type_of.setdefault(name, rng.choice(source["types"]))
    return {type_: [n for n, t in type_of.items() if t == type_] for type_ in source["types"]}


def _corpus(source: Source, pool: Pool, rng: random.Random) -> dict[str, list[Sentence]]:
    """Draw the splits, in which no text occurs twice."""
    taken: set[tuple[str, ...]] = set()

    def name(wanted: str) -> tuple[str, tuple[str, ...]]:
        type_ = rng.choice(source["types"]) if wanted == "ANY" else wanted
        return type_, rng.choice(pool[type_])

    def sentence(domain: str) -> Sentence:
        template = rng.choice(source["templates"][domain]).split()
        while True:
            drawn = fill([rng.choice(part.split("|")) for part in template], name, domain)
            if drawn.words not in taken:
                taken.add(drawn.words)
                return drawn

    return {
        split: [sentence(domain) for domain, size in sizes.items() for _ in range(size)]
        for split, sizes in _SIZES.items()
    }


def _gazetteer(source: Source, pool: Pool, rng: random.Random) -> str:
    listed = [(word, rng.choice(source["types"])) for word in source["false_matches"]]
    for type_, names in pool.items():
        others = [other for other in pool if other != type_]
        listed += [
            (" ".join(name), rng.choice(others) if rng.random() < WRONG_TYPES else type_)
            for name in names
            if rng.random() < COVERAGE
        ]
    return "".join(f"{name}\t{type_}\n" for name, type_ in [("name", "type"), *sorted(listed)])

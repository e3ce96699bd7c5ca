"""A small synthetic corpus: templates slotted with invented names.

No dev or test name occurs in training, and names of all types are spelt alike. So only the
context, which short queries lack, or the gazetteer can tell their types.
"""

import random
import tempfile
from pathlib import Path
from typing import Any

import yaml

from gemnet.data.conll import read_conll, write_conll
from gemnet.data.sentence import Sentence
from gemnet.data.slotting import fill

NAME = "demo-synthetic"
GAZETTEER = "demo-names.tsv"
COVERAGE = 0.85
TARGET = "demo-coarse"

_COARSE = {"PER": "person", "LOC": "place", "GRP": "body", "CORP": "body"}

_SIZES = {
    "train": {"sentences": 480, "questions": 240, "queries": 240},
    "dev": {"sentences": 100, "questions": 50, "queries": 50},
    "test": {"sentences": 200, "questions": 200, "queries": 200},
}


def make_demo() -> tuple[dict[str, list[Sentence]], str]:
    """The three splits, and the text of a gazetteer with `COVERAGE` of their names: an oracle."""
    source = yaml.safe_load(Path(__file__).with_name("source.yaml").read_text(encoding="utf-8"))
    rng = random.Random(0)
    type_of: dict[tuple[str, ...], str] = {}

    def new_name(wanted: str) -> tuple[str, tuple[str, ...]]:
        type_ = rng.choice(source["types"]) if wanted == "ANY" else wanted
        while (name := _invent(source, rng)) in type_of:
            pass
        type_of[name] = type_
        return type_, name

    splits = {
        split: [
            fill(rng.choice(source["templates"][domain]).split(), new_name, domain)
            for domain, size in sizes.items()
            for _ in range(size)
        ]
        for split, sizes in _SIZES.items()
    }
    listed = [(" ".join(name), t) for name, t in type_of.items() if rng.random() < COVERAGE]
    listed += [(word, rng.choice(source["types"])) for word in source["false_matches"]]
    rows = [("name", "type"), *sorted(listed)]
    return splits, "".join(f"{name}\t{type_}\n" for name, type_ in rows)


def write_demo(folder: Path) -> None:
    splits, names = make_demo()
    for split, sentences in splits.items():
        write_conll(folder / f"{split}.txt", sentences)
    (folder / GAZETTEER).write_text(names, encoding="utf-8")


def write_target(folder: Path) -> None:
    """For the transfer study: the demo's test sentences, with another set of labels."""
    with tempfile.TemporaryDirectory() as source:
        write_demo(Path(source))
        sentences = [
            Sentence(words, tuple(s._replace(type=_COARSE.get(s.type, "thing")) for s in spans), of)
            for words, spans, of in read_conll(Path(source, "test.txt"))
            if of != "sentences"
        ]
    write_conll(folder / "test.txt", sentences)


def _invent(source: dict[str, Any], rng: random.Random) -> tuple[str, ...]:
    def word() -> str:
        if rng.random() < 0.3:
            return rng.choice(source["plain_words"])
        return "".join(rng.choices(source["syllables"], k=rng.randint(2, 3)))

    return tuple(word() for _ in range(rng.choice([1, 2, 2, 2, 3])))

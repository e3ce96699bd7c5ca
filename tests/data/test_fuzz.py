"""Damaged copies of every format. `GEMNET_FUZZ_ROUNDS` makes it longer."""

import json
import os
import random
import re
from contextlib import suppress

import pytest
from corpus_forms import FORMS

from gemnet.core.errors import InputError
from gemnet.data.columns import Columns
from gemnet.data.formats import read_packed
from gemnet.data.stream import read_inputs

ROUNDS = int(os.environ.get("GEMNET_FUZZ_ROUNDS", 12))
PARTS = [
    *"\n\t ,;|\"'#[]{}():=/-\\0O\ufeff\u00b2\x85😀",
    "\n\n",
    "B-",
    "1-2\t",
    "9" * 5_000,
    "&a ",
    "*a",
]
VALUES = [None, True, -1, 2**70, 1.5, "", " ", "O", "\ud800", [], [[]], [None], {}, [{}], {"a": 1}]
OPTIONS = [None, None, None, None, "word=2", "tag=3", "word=9,tag=1", "sentence=5", "tag=tag"]
ONTONOTES = "#begin document (a); part 0\n" + "a 0 0 Oslo N * - - - - (LOC) -\n" * 2


def damaged_text(text, rng):
    parts = re.findall(r"\w+|\W", text) or [""]
    at, kind = rng.randrange(len(parts)), rng.randrange(5)
    if kind == 0:
        return text.replace(parts[at], rng.choice(["", *PARTS]))
    if kind == 1:
        return "".join(parts[:at] if rng.random() < 0.7 else parts[at:])
    parts[at : at + rng.randrange(3)] = rng.choices([*PARTS, *parts], k=rng.randrange(3))
    return "".join(parts)


def damaged_value(value, rng):
    if not (isinstance(value, list | dict) and value) or rng.random() < 0.15:
        return rng.choice(VALUES)
    key = rng.choice(list(value) if isinstance(value, dict) else range(len(value)))
    value[key] = damaged_value(value[key], rng)
    return value


@pytest.mark.parametrize(
    ("name", "whole"), [*FORMS.items(), ("onto", ONTONOTES)], ids=[*FORMS, "o"]
)
def test_the_only_outcomes_are_sentences_and_an_input_error(write, name, whole):
    for seed in range(ROUNDS):
        rng, text = random.Random(f"{name} {seed}"), whole
        if ".json" in name and seed % 2:
            records = whole.splitlines() if name.endswith("l") else [whole]
            text = "\n".join(json.dumps(damaged_value(json.loads(own), rng)) for own in records)
        else:
            for _ in range(rng.randint(1, 3)):
                text = damaged_text(text, rng)
        path, columns = write(name, text), Columns.parse(rng.choice(OPTIONS))
        with suppress(InputError):
            for words, spans, domain in read_packed(path, columns=columns):
                assert words and all(words), seed
                assert all(0 <= start < end <= len(words) and of for start, end, of in spans), seed
                "".join([*words, *(span.type for span in spans), domain]).encode()
        with suppress(InputError):
            list(read_inputs(path, "utf-8", "auto", columns=columns))

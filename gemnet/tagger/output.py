"""Entities, and the forms in which they are printed."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import repeat
from typing import Any

from gemnet.data.sentence import Span, to_tags
from gemnet.data.stream import Line
from gemnet.data.text import Version, tokenise

Text = str | Sequence[str]
"""Raw text, or its words."""


@dataclass(frozen=True)
class Entity:
    text: str
    type: str
    start: int
    end: int
    """`start` and `end` count characters. Words given as a list count as joined by spaces."""
    start_word: int
    end_word: int
    """In raw text, these count the words that `tokenise` gives."""
    confidence: float
    """The model's probability of exactly this span and type."""
    in_gazetteer: bool
    """Whether the gazetteer holds the whole span, under any type."""
    ids: tuple[str, ...] = ()
    """Of the catalogue's entries of this name and type, the most popular first."""
    name: str | None = None
    """The first entry's canonical name. None where the gazetteer has no entry."""


def record(text: Text, entities: Sequence[Entity]) -> dict[str, Any]:
    """A text and its entities, as JSON output and serving give them."""
    given = {"text": text} if isinstance(text, str) else {"text": " ".join(text), "tokens": text}
    found = [
        vars(entity) | {"confidence": round(entity.confidence, 4), "ids": list(entity.ids)}
        for entity in entities
    ]
    return given | {"entities": found}


def _as_json(given: Line, entities: Sequence[Entity], version: Version) -> str:
    own_id = {} if given.id is None else {"id": given.id}
    line = json.dumps(own_id | record(given.content, entities), ensure_ascii=False)
    # Some readers end a line at these too.
    for mark in "\x85\u2028\u2029":
        line = line.replace(mark, f"\\u{ord(mark):04x}")
    return f"{line}\n"


def _as_conll(given: Line, entities: Sequence[Entity], version: Version) -> str:
    text = given.content
    words = tokenise(text, version).words if isinstance(text, str) else text
    tags = to_tags((Span(e.start_word, e.end_word, e.type) for e in entities), len(words))
    return "".join(f"{word}\t{tag}\n" for word, tag in zip(words, tags, strict=True)) + "\n"


FORMATS: dict[str, Callable[[Line, Sequence[Entity], Version], str]] = {
    "jsonl": _as_json,
    "conll": _as_conll,
}


def printed(
    inputs: Sequence[Line], tagged: Sequence[Sequence[Entity]], format_: str, version: Version
) -> bytes:
    """UTF-8. Half of a surrogate pair, which JSON input can hold, stays an escape."""
    lines = map(FORMATS[format_], inputs, tagged, repeat(version))
    return "".join(lines).encode(errors="backslashreplace")

"""The entities that a tagger returns, and their output as JSON lines or CoNLL."""

import json
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from gemnet.core.errors import InputError
from gemnet.data.records import Line
from gemnet.data.sentence import Span, to_tags
from gemnet.data.text import TextRule
from gemnet.gazetteer.live import Candidate

Text = str | Sequence[str]
"""Raw text, or its words."""


Lookup = Callable[[str, str], list[Candidate]]
"""A function that finds the candidates of an entity's text and type."""


class _WithLookup:
    """Keeps an entity's `Lookup` out of its fields, and so out of `vars`, `asdict` and pickles."""

    __slots__ = ("_lookup",)
    _lookup: Lookup

    def __getstate__(self) -> dict[str, Any]:
        return vars(self)


@dataclass(frozen=True)
class Entity(_WithLookup):
    """One entity that was found in a text."""

    text: str
    type: str
    start: int
    end: int
    """The span in characters is `start` up to `end`. A list of words counts as joined by spaces."""
    start_word: int
    end_word: int
    """The span in words is `start_word` up to `end_word`. Raw text is split by `tokenise`."""
    confidence: float
    """The probability that the span and type are right. The model card says if it is calibrated."""
    in_gazetteer: bool
    """Whether the gazetteer holds the whole span, under any type."""
    ids: tuple[str, ...] = ()
    """The ids of the catalogue's entries with this name and type, the most popular first."""
    name: str | None = None
    """The first entry's canonical name. None where the gazetteer has no entry."""

    @property
    def candidates(self) -> list[Candidate]:
        """The catalogue's entries that it may mean, of any type, the best first.

        They are looked up each time that this is read, so tagging does not pay for them.
        """
        if not hasattr(self, "_lookup"):
            raise InputError(
                "a copy of an entity has no catalogue. Read candidates before copying or pickling "
                "it, or call tagger.lookup(entity.text)."
            )
        return self._lookup(self.text, self.type)

    def _looking_up_with(self, lookup: Lookup) -> "Entity":
        object.__setattr__(self, "_lookup", lookup)
        return self


def candidate_records(candidates: Sequence[Candidate]) -> list[dict[str, Any]]:
    return [vars(candidate) | {"ids": list(candidate.ids)} for candidate in candidates]


def record(text: Text, entities: Sequence[Entity], candidates: bool = False) -> dict[str, Any]:
    """Return a text and its entities as the dict that JSON output and the servers give."""
    given = {"text": text} if isinstance(text, str) else {"text": " ".join(text), "tokens": text}
    found = [
        vars(entity) | {"confidence": round(entity.confidence, 4), "ids": list(entity.ids)}
        for entity in entities
    ]
    if candidates:
        for fields, entity in zip(found, entities, strict=True):
            fields["candidates"] = candidate_records(entity.candidates)
    return given | {"entities": found}


def _as_json(given: Line, entities: Sequence[Entity], candidates: bool) -> str:
    own_id = {} if given.id is None else {"id": given.id}
    line = json.dumps(own_id | record(given.content, entities, candidates), ensure_ascii=False)
    # Escape these characters, because some readers treat them as line ends.
    for character in "\x85\u2028\u2029":
        line = line.replace(character, f"\\u{ord(character):04x}")
    return f"{line}\n"


def _as_conll(given: Line, entities: Sequence[Entity], rule: TextRule) -> str:
    text = given.content
    words = rule.tokenise(text).words if isinstance(text, str) else text
    tags = to_tags((Span(e.start_word, e.end_word, e.type) for e in entities), len(words))
    return "".join(f"{word}\t{tag}\n" for word, tag in zip(words, tags, strict=True)) + "\n"


def printed(
    inputs: Sequence[Line], tagged: Sequence[Sequence[Entity]], format_: str, rule: TextRule
) -> bytes:
    """Format tagged texts as UTF-8. A lone surrogate, which JSON input can hold, stays escaped.

    `format_` is `jsonl`, `candidates` (the same, with each entity's candidates) or `conll`.
    `rule` splits raw text for CoNLL output.
    """
    pairs = zip(inputs, tagged, strict=True)
    if format_ == "conll":
        lines = [_as_conll(given, entities, rule) for given, entities in pairs]
    else:
        lines = [_as_json(given, entities, format_ == "candidates") for given, entities in pairs]
    return "".join(lines).encode(errors="backslashreplace")

"""Sentences, their entities, and the tags that spell them."""

import unicodedata
from collections.abc import Iterable, Sequence
from typing import NamedTuple

UNTYPED = "NAME"
"""The type of a span that has none."""
BLANK_WORD = "\u200b"
"""The stand-in for a word that is empty or white space."""
MAX_SENTENCE_WORDS = 5_000


class Span(NamedTuple):
    """Words `start` up to, but not including, `end`."""

    start: int
    end: int
    type: str


class Sentence(NamedTuple):
    words: tuple[str, ...]
    spans: tuple[Span, ...]
    domain: str = ""


def normalise(text: str, lowercase: bool) -> str:
    """Return the form in which models and the matcher see words and names."""
    return unicodedata.normalize("NFC", text.lower() if lowercase else text)


def type_key(type_: str) -> str:
    """Return one spelling for a type, whatever its letter case, Unicode form and final stop."""
    plain = unicodedata.normalize("NFKC", type_.upper()).strip()
    return plain.rstrip(". ") or plain


def entity_types(sentences: Iterable[Sentence]) -> list[str]:
    return sorted({span.type for sentence in sentences for span in sentence.spans})


def to_tags(spans: Iterable[Span], length: int) -> list[str]:
    """Return IOB2 tags for spans that do not overlap."""
    tags = ["O"] * length
    for start, end, type_ in spans:
        tags[start:end] = [f"B-{type_}"] + [f"I-{type_}"] * (end - start - 1)
    return tags


def tag_set(types: Sequence[str]) -> list[str]:
    """List the tags by id: O is 0, and type k begins with 2k + 1 and goes on with 2k + 2."""
    return ["O", *(f"{prefix}-{type_}" for type_ in types for prefix in "BI")]

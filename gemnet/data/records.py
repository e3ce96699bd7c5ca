"""Records, which hold one text each, and streaming them from JSON or JSON Lines."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

from gemnet.core.errors import InputError, excerpt
from gemnet.data.files import MAX_LINE_CHARACTERS

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TEXT_KEYS = ("text", "sentence", "query", "content", "utterance", "data")

_START = re.compile(r'\s*(\[\s*)?\{\s*"')
# A bracket before a string starts a pair, and one at the end may.
_BETWEEN = re.compile(r'(?:[\s,\]\ufeff]++|\[(?!\s*+(?:"|\Z)))*+')
_NO_CHARACTER = re.compile("[\0\ud800-\udfff]")


Fields = dict[str, Any]


class Record(NamedTuple):
    """One JSON object, or one row of a table with a whole text."""

    fields: Fields
    """The record's values, keyed by field name in lower case."""
    line: int
    place: str
    """Where in its file it is, for a message."""


class Line(NamedTuple):
    """One input to tag, with the number of its line and any id that its record has."""

    content: str | tuple[str, ...]
    """Raw text, or a sentence's words."""
    line: int
    id: str | int | None = None


class NoLabelsError(InputError):
    """A file's records have texts, but no labels."""


class RecordError(Exception):
    """What is wrong with a record, and the remedy. Whoever reads the file adds the place."""


@contextmanager
def errors_at(name: str, place: str) -> Iterator[None]:
    """Turn a `RecordError` into an `InputError` that names the file and the place."""
    try:
        yield
    except RecordError as error:
        raise InputError(f"{name}, {place}: {error}.") from None


def record_from_pair(pair: object) -> Fields:
    """Convert `[text, {"entities": ...}]`, as spaCy's trainers and ner-annotator write it."""
    match pair:
        case [str(text), dict(labels)]:
            return labels | {"text": text}
    raise RecordError(f'{excerpt(str(pair))} is not a pair. Write ["TEXT", {{"entities": [...]}}]')


def is_json(start: str) -> bool:
    return _START.match(start) is not None


def read_records(pieces: Iterable[str], name: str) -> Iterator[Record | None]:
    """Stream JSON records, even from an array on one line. Yield None when the input pauses."""
    decode = json.JSONDecoder().raw_decode
    text, line, count, last_line, retry_at, depth = "", 1, 0, 0, 0, 0
    for piece in chain(pieces, [None]):
        text += piece or ""
        if piece and len(text) < retry_at:  # Or a long record would take quadratic time.
            continue
        at = 0
        while True:
            between = _BETWEEN.match(text, at)[0]  # type: ignore[index]
            at, line = at + len(between), line + between.count("\n")
            depth += between.count("[") - between.count("]")
            if at == len(text):
                break
            which = f", record {count + 1}" if line == last_line or depth > 0 else ""
            place = f"line {line}{which}"
            try:
                if text[at] not in "{[":
                    raise ValueError("a record starts with {")
                fields, end = decode(text, at)
                fields = fields if isinstance(fields, dict) else record_from_pair(fields)
            except (ValueError, RecursionError, RecordError) as error:
                is_cut_short = isinstance(error, json.JSONDecodeError) and (
                    text.find("\n", error.pos) < 0
                )
                if is_cut_short and len(text) - at > MAX_LINE_CHARACTERS:
                    problem = f"no record ends within {MAX_LINE_CHARACTERS:,} characters"
                elif is_cut_short and piece is not None:
                    break
                else:
                    problem = str(getattr(error, "msg", error)).removesuffix(" at")
                    if below := text.count("\n", at, getattr(error, "pos", at)):
                        problem += f", on line {line + below}"
                start = excerpt(text[at : at + 100].partition("\n")[0])
                raise InputError(
                    f"{name}, {place}: {start} is not a JSON object ({problem}). "
                    "Write one object on each line."
                ) from None
            yield Record(in_lower_case(fields), line, place)
            at, count, last_line, line = end, count + 1, line, line + text.count("\n", at, end)
        text = text[at:]
        retry_at = min(2 * len(text), MAX_LINE_CHARACTERS + 1)
        if piece == "":
            yield None
    if depth > 0:
        raise InputError(f"{name}, line {line}: the array is not closed. Check that it is whole.")


def in_lower_case(fields: Fields) -> Fields:
    return {key.strip().lower(): value for key, value in fields.items()}


def writable(text: str) -> str:
    """Replace what JSON can spell but a text file cannot hold, without moving any offset."""
    return _NO_CHARACTER.sub("\ufffd", text).replace("\ufeff", " ")

"""JSON records, one to a line or in an array, and the text or words that each holds."""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain
from typing import Any, NamedTuple

from gemnet.core.errors import InputError, excerpt
from gemnet.data.columns import ColumnUse
from gemnet.data.files import MAX_LINE_CHARACTERS
from gemnet.data.sentence import BLANK_WORD
from gemnet.data.tags import parse_tag
from gemnet.data.text import MAX_TEXT_CHARACTERS

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
TEXT_KEYS = ("text", "sentence", "query", "content", "utterance", "data")
TOKEN_KEYS = ("tokens", "words", "token", "sentence", "text")
CHARACTER_SPAN_KEYS = ("spans", "entities", "label", "labels", "annotations", "ents", "ner")
TAG_KEYS = ("ner_tags", "tags", "ner", "labels", "ner_labels", "label", "tag", "bio_tags", "iob")

_START = re.compile(r'\s*(\[\s*)?\{\s*"')
# A bracket before a string starts a pair, and one at the end may.
_BETWEEN = re.compile(r'(?:[\s,\]\ufeff]++|\[(?!\s*+(?:"|\Z)))*+')
_NO_CHARACTER = re.compile("[\0\ud800-\udfff]")
_BREAK = re.compile("[\t\r\n]")


class Record(NamedTuple):
    """One JSON object, or one row of a table with a whole text."""

    fields: dict[str, Any]
    """The record's values, keyed by field name in lower case."""
    line: int
    place: str
    """Where in its file it is, for a message."""
    columns: Sequence[ColumnUse] = ()
    """In the first record of a table: what became of each column."""


class RecordError(Exception):
    """What is wrong with a record, and the remedy. Whoever reads the file adds the place."""


@contextmanager
def errors_at(name: str, place: str) -> Iterator[None]:
    """Turn a `RecordError` into an `InputError` that names the file and the place."""
    try:
        yield
    except RecordError as error:
        raise InputError(f"{name}, {place}: {error}.") from None


def record_from_pair(pair: object) -> dict[str, Any]:
    """Convert `[text, {"entities": ...}]`, as spaCy's trainers and ner-annotator write it."""
    match pair:
        case [str(text), dict(labels)]:
            return labels | {"text": text}
    raise RecordError(f'{excerpt(str(pair))} is no pair. Write ["TEXT", {{"entities": [...]}}]')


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


def in_lower_case(fields: dict[str, Any]) -> dict[str, Any]:
    return {key.strip().lower(): value for key, value in fields.items()}


def content_of(fields: dict[str, Any]) -> str | tuple[str, ...]:
    """Return a record's words, or its text if the words are untagged and do not match it."""
    tokens = next((fields[key] for key in TOKEN_KEYS if _is_words(fields.get(key))), None)
    text = text_of(fields)
    if tokens is None and text and _are_tags(tags_of(fields), text):
        tokens = text.split()
    if tokens is not None:
        words = tuple(map(as_word, tokens))
        if text is None or (words and (tags_of(fields) or _words_match_text(words, text, fields))):
            return words
    if text is None:
        raise RecordError(
            f"a record needs a string 'text' or a list 'tokens', but has {_keys(fields)}. "
            "Rename its field, or name it as in --columns text=body"
        )
    if len(text) > MAX_TEXT_CHARACTERS:
        raise RecordError(
            f"the text passes the limit of {MAX_TEXT_CHARACTERS:,} characters. Split it"
        )
    return writable(text)


def tags_of(fields: dict[str, Any]) -> list[Any] | None:
    """Return a record's tags, if any. Names are preferred to numbers where it has both."""
    lists = [fields[key] for key in TAG_KEYS if fields.get(key) and _is_words(fields[key])]
    return min(lists, key=lambda tags: not isinstance(tags[0], str), default=None)


def text_of(fields: dict[str, Any]) -> str | None:
    if isinstance(task := fields.get("data"), dict):  # Label Studio's, where a project names it.
        strings = [value for value in task.values() if isinstance(value, str)]
        fields = in_lower_case(task) | fields | {"data": strings[0] if len(strings) == 1 else None}
    return next((fields[key] for key in TEXT_KEYS if isinstance(fields.get(key), str)), None)


def _are_tags(values: list[Any] | None, text: str) -> bool:
    """Whether values are a tag for each word, and not classes of the whole text."""
    if not values:
        return False
    has_one_each = len(values) == len(text.split()) > 1
    return all(parse_tag(str(value)) for value in values) or (has_one_each and "O" in values)


def _words_match_text(words: tuple[str, ...], text: str, fields: dict[str, Any]) -> bool:
    """Whether words spell the text: exactly, if the record's labels are offsets into it."""
    if any(isinstance(fields.get(key), list) for key in CHARACTER_SPAN_KEYS):
        return text == " ".join(words)
    return "".join(text.lower().split()) == "".join("".join(words).lower().split())


def _is_words(value: object) -> bool:
    return isinstance(value, list) and {*map(type, value)} <= {str, int, float}


def as_word(token: object) -> str:
    """Make a token fit for a row of a CoNLL file. A blank one keeps its place."""
    if isinstance(token, str) and token.isalnum():
        return token
    return writable(_BREAK.sub(" ", str(token))).strip(" ") or BLANK_WORD


def writable(text: str) -> str:
    """Replace what JSON can spell but a text file cannot hold, without moving any offset."""
    return _NO_CHARACTER.sub("\ufffd", text).replace("\ufeff", " ")


def _keys(fields: dict[str, Any]) -> str:
    return excerpt(", ".join(fields)) if fields else "no field"

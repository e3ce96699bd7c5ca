"""What a record's fields hold: a text or its words, and their tags or spans of characters."""

import json
import re
import sys
from collections.abc import Iterable
from itertools import accumulate
from typing import Any, NamedTuple

from gemnet.core.errors import excerpt
from gemnet.data.records import TEXT_KEYS, Fields, RecordError, in_lower_case, writable
from gemnet.data.sentence import BLANK_WORD, UNTYPED
from gemnet.data.tags import parse_tag
from gemnet.data.text import MAX_TEXT_CHARACTERS

TOKEN_KEYS = ("tokens", "words", "token", "sentence", "text")
CHARACTER_SPAN_KEYS = ("spans", "entities", "label", "labels", "annotations", "ents", "ner")
TAG_KEYS = ("ner_tags", "tags", "ner", "labels", "ner_labels", "label", "tag", "bio_tags", "iob")
MARKED_KEYS = (
    "annot_utt",  # MASSIVE
    "answer_annotation",  # HWU64
    "answer_from_anno",
    "sentence_annotation",  # SLURP
    "semantic_parse",  # TOP
    "seqlogical",
)
"""The fields that hold a text with markup."""

_BREAK = re.compile("[\t\r\n]")
_START_KEYS = ("start", "start_offset", "startoffset", "start_char", "begin")
_END_KEYS = ("end", "end_offset", "endoffset", "end_char")
_TYPE_KEYS = ("label", "labels", "type", "entity", "entity_type", "entity_group", "tag")
_UNTYPED_KEYS = {*_START_KEYS, *_END_KEYS, "text", "id"}  # Any other might hold the type.


class Mark(NamedTuple):
    """An entity as a span of characters, from `start` up to but not including `end`."""

    start: int
    end: int
    type: str
    quoted: str | None = None
    """The words that it should cover, where the file repeats them."""
    is_bare: bool = False
    """Whether the file gives it no type."""
    is_exact: bool = False
    """Whether our reader counted the characters, and not a tool that may count otherwise."""


def content_of(fields: Fields) -> str | tuple[str, ...]:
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
        keys = excerpt(", ".join(fields)) if fields else "no field"
        raise RecordError(
            f"a record needs a string 'text' or a list 'tokens', but has {keys}. "
            "Rename its field, or name it as in --columns text=body"
        )
    if len(text) > MAX_TEXT_CHARACTERS:
        raise RecordError(
            f"the text passes the limit of {MAX_TEXT_CHARACTERS:,} characters. Split it"
        )
    return writable(text)


def tags_of(fields: Fields) -> list[Any] | None:
    """Return a record's tags, if any. Names are preferred to numbers where it has both."""
    lists = [fields[key] for key in TAG_KEYS if fields.get(key) and _is_words(fields[key])]
    return min(lists, key=lambda tags: not isinstance(tags[0], str), default=None)


def text_of(fields: Fields) -> str | None:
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


def _words_match_text(words: tuple[str, ...], text: str, fields: Fields) -> bool:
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


def marks_of(fields: Fields) -> list[Mark] | None:
    """Return a record's spans. None means that nobody labelled it, and [] that it has none."""
    if isinstance(fields.get("data"), dict):
        listed = _task_spans(fields)
    else:
        lists = [value for key in CHARACTER_SPAN_KEYS if _is_spans(value := fields.get(key))]
        lists += [value for value in fields.values() if is_label_studio_spans(value)]
        was_seen = "answer" in fields or fields.get("annotation_id")
        listed = next(filter(None, lists), [] if lists or was_seen else None)
    if listed is None:
        return None
    return [mark for item in listed for mark in _marks(item) if mark.type != "O"]


def exact_mark(start: int, end: int, type_: object) -> Mark:
    """Make a span whose offsets a reader counted itself, so that no other counting is tried."""
    if not (isinstance(type_, str) and type_.strip()):
        raise RecordError(f"{_shown(type_)} is not a type. Give each entity its type's name")
    return Mark(start, end, sys.intern(" ".join(writable(type_).split())), is_exact=True)


def record_from_parts(parts: Iterable[tuple[str, object]]) -> Fields:
    """Build a record from the pieces of a text, each with its type or None."""
    texts, marks, at = [], [], 0
    for text, type_ in parts:
        if type_ is not None:
            marks.append(exact_mark(at, at + len(text), type_))
        texts.append(text)
        at += len(text)
    return {"text": "".join(texts), "spans": marks}


def record_from_words(words: list[str], entities: Iterable[tuple[int, int, object]]) -> Fields:
    """Build a record from words, and each entity's first word, last word and type."""
    starts = [0, *accumulate(len(word) + 1 for word in words)]
    marks = [exact_mark(starts[first], starts[last + 1] - 1, of) for first, last, of in entities]
    return {"tokens": words, "text": " ".join(words), "spans": marks}


def _is_spans(value: object) -> bool:
    """Whether a value is a list of spans. A list of strings is a record's classes."""
    return isinstance(value, list) and not any(isinstance(item, str) for item in value)


def is_label_studio_spans(value: object) -> bool:
    """Whether a value is the spans of Label Studio's JSON-MIN, whose field has no fixed name."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and {"start", "labels"} <= first.keys()


def _task_spans(task: Fields) -> list[Any] | None:
    """Return the spans of a Label Studio task: its ground truth, or else its last annotation."""
    annotations = _objects(task.get("annotations") or task.get("completions"))
    done = [
        annotation
        for annotation in annotations
        if not (annotation.get("was_cancelled") or annotation.get("skipped"))
    ]
    if not done:
        return None
    chosen = next((annotation for annotation in done if annotation.get("ground_truth")), done[-1])
    values = _objects([region.get("value") for region in _objects(chosen.get("result"))])
    return [value for value in values if "labels" in value]


def _objects(value: object) -> list[Fields]:
    items = value if isinstance(value, list) else []
    return [in_lower_case(item) for item in items if isinstance(item, dict)]


def _marks(item: object) -> list[Mark]:
    if isinstance(item, Mark):
        return [item]
    start = end = labels = quoted = None
    is_bare = False
    if isinstance(item, list) and len(item) >= 2:
        start, end, labels = [*item, None][:3]
        is_bare = len(item) == 2
    elif isinstance(item, dict):
        named = in_lower_case(item)
        start, end, labels = (
            next((named[key] for key in keys if named.get(key) is not None), None)
            for keys in (_START_KEYS, _END_KEYS, _TYPE_KEYS)
        )
        is_bare = named.keys() <= _UNTYPED_KEYS
        quoted = named["text"] if isinstance(named.get("text"), str) else None
    labels = UNTYPED if is_bare else labels
    labels = labels if isinstance(labels, list) else [labels]
    if any(isinstance(label, int) for label in labels):
        raise RecordError(
            f"the span {_shown(item)} has a number for its label. Export the labels' names"
        )
    first, last = _whole_number(start), _whole_number(end)
    if first is None or last is None or not all(isinstance(x, str) and x.strip() for x in labels):
        raise RecordError(
            f'{_shown(item)} is not a span. Write [START, END, "TYPE"], or an object with '
            "'start', 'end' and 'label'"
        )
    types = (sys.intern(" ".join(writable(label).split())) for label in labels)
    return [Mark(first, last, type_, quoted, is_bare) for type_ in types]


def _whole_number(value: object) -> int | None:
    if isinstance(value, bool) or not isinstance(value, int | float | str):
        return None
    try:
        number = float(value)
    except (ValueError, OverflowError):
        return None
    return int(number) if number.is_integer() else None


def _shown(item: object) -> str:
    return excerpt(json.dumps(item, ensure_ascii=False, default=str))

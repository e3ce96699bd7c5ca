"""The character spans in a record, as doccano, Prodigy and Label Studio write them."""

import json
import sys
from typing import Any

from gemnet.core.errors import excerpt
from gemnet.data.offsets import Mark
from gemnet.data.records import CHARACTER_SPAN_KEYS, RecordError, in_lower_case, writable
from gemnet.data.sentence import UNTYPED

_START_KEYS = ("start", "start_offset", "start_char", "begin")
_END_KEYS = ("end", "end_offset", "end_char")
_TYPE_KEYS = ("label", "labels", "type", "entity", "entity_type", "entity_group", "tag")
_UNTYPED_KEYS = {*_START_KEYS, *_END_KEYS, "text", "id"}  # Any other might hold the type.


def marks_of(fields: dict[str, Any]) -> list[Mark] | None:
    """None where nobody has labelled the record, which is not the same as finding nothing."""
    if isinstance(fields.get("data"), dict):
        listed = _of_task(fields)
    else:
        lists = [value for key in CHARACTER_SPAN_KEYS if _is_spans(value := fields.get(key))]
        lists += [value for value in fields.values() if _is_label_studios(value)]
        was_seen = "answer" in fields or fields.get("annotation_id")
        listed = next(filter(None, lists), [] if lists or was_seen else None)
    if listed is None:
        return None
    return [mark for item in listed for mark in _marks(item) if mark.type != "O"]


def exact_mark(start: int, end: int, type_: object) -> Mark:
    if not (isinstance(type_, str) and type_.strip()):
        raise RecordError(f"{_shown(type_)} is no type. Give each entity its type's name")
    return Mark(start, end, sys.intern(" ".join(writable(type_).split())), is_exact=True)


def _is_spans(value: object) -> bool:
    """A list of strings is a record's classes."""
    return isinstance(value, list) and not any(isinstance(item, str) for item in value)


def _is_label_studios(value: object) -> bool:
    """In JSON-MIN, a project gives the field its own name."""
    first = value[0] if isinstance(value, list) and value else None
    return isinstance(first, dict) and {"start", "labels"} <= first.keys()


def _of_task(task: dict[str, Any]) -> list[Any] | None:
    """Of several annotations, the ground truth, or else the last. Predictions are no labels."""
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


def _objects(value: object) -> list[dict[str, Any]]:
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
            f'{_shown(item)} is no span. Write [START, END, "TYPE"], or an object with '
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

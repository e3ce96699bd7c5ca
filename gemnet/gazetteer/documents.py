"""A gazetteer in JSON: each type with its names, or objects with a name and a type."""

import json
from collections import defaultdict
from functools import lru_cache
from pathlib import Path
from typing import Any

from gemnet.core.errors import InputError, excerpt
from gemnet.data.files import read_pieces
from gemnet.data.records import read_records, writable
from gemnet.gazetteer.headers import is_usual_type, named_columns
from gemnet.gazetteer.names import Collector

_FORM = 'Write {"TYPE": ["name", ...]}, or objects with a "name" and a "type".'


def read_document(path: Path, encoding: str, names: Collector, type_: str = "") -> None:
    """`type_` is that of a list in a folder."""
    text = "".join(read_pieces(path, encoding))
    try:
        document = json.loads(text if text.strip() else "{}", object_pairs_hook=_joining)
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", "") != "Extra data":
            line, problem = getattr(error, "lineno", 1), getattr(error, "msg", error)
            raise InputError(
                f"{path}, line {line}: this is not JSON ({problem}). {_FORM}"
            ) from None
        document = [record.fields for record in read_records([text], str(path)) if record]
    del text
    if isinstance(document, dict) and not any(
        isinstance(value, list) for value in document.values()
    ):
        document = [document] if document else []
    if isinstance(document, dict):
        _check_direction(document, path)
        for key, listed in document.items():
            _add(listed, key, f"{path}, under {excerpt(key)}", names)
    else:
        _add(document, type_, str(path), names)


def _joining(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """A type that is written twice keeps both of its lists."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if isinstance(value, list) and isinstance(fields.get(key), list):
            fields[key].extend(value)
        else:
            fields[key] = value
    return fields


def _check_direction(document: dict[str, Any], path: Path) -> None:
    lists = [values for values in document.values() if isinstance(values, list) and values]
    holds_types = lists and all(is_usual_type(str(values[0])) for values in lists)
    if holds_types and not any(map(is_usual_type, document)):
        raise InputError(f"{path}: this gives each name its types. {_FORM}")


def _add(listed: object, type_: str, place: str, names: Collector) -> None:
    if listed is None:
        return
    if not isinstance(listed, list):
        raise InputError(f"{place}: {_shown(listed)} is not a list of names. {_FORM}")
    by_type: defaultdict[str, list[str]] = defaultdict(list)
    for item in listed:
        name, item_type = _of_object(item, type_) if isinstance(item, dict) else (item, type_)
        if item is None:
            continue
        if not (_is_text(name) and _is_text(item_type) and str(item_type).strip()):
            raise InputError(f"{place}: {_shown(item)} is not a name with a type. {_FORM}")
        by_type[str(item_type)].append(writable(str(name)))
    for item_type, some in by_type.items():
        names.add(writable(item_type), some, place)


def _of_object(item: dict[str, Any], type_: str) -> tuple[object, object]:
    (name_at, type_at), values = _columns(tuple(item)), list(item.values())
    return None if name_at is None else values[name_at], type_ if type_at is None else values[
        type_at
    ]


_columns = lru_cache(named_columns)


def _is_text(value: object) -> bool:
    """A title may be a number."""
    return type(value) in (str, int)


def _shown(value: object) -> str:
    return excerpt(json.dumps(value, ensure_ascii=False))

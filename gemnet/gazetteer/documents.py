"""A gazetteer in JSON or YAML: each type with its names, or objects with a name and a type."""

import json
from collections.abc import Iterable
from itertools import chain
from pathlib import Path
from typing import Any

from gemnet.core.errors import InputError, excerpt
from gemnet.data.files import lines_in, read_pieces, read_yaml
from gemnet.data.records import read_records
from gemnet.gazetteer.headers import is_usual_type
from gemnet.gazetteer.names import Collector
from gemnet.gazetteer.objects import FORM, add_objects, is_entry, shown
from gemnet.gazetteer.rasa import add_lookups, is_rasa

MAX_DOCUMENT_CHARACTERS = 200_000_000
MAX_DOCUMENT_VALUES = 20_000_000
"""A document is parsed whole, and each value then takes some 70 bytes. JSON Lines have no limit."""
MAX_YAML_CHARACTERS = 5_000_000


def read_document(path: Path, encoding: str, names: Collector, type_: str) -> None:
    pieces = read_pieces(path, encoding)
    pieces = chain([start := next(pieces, "")], pieces)
    if _has_several_objects(start):
        lines = ("\n".join([*some, ""]) for some in lines_in(pieces, str(path)))
        add_objects(_records(lines, path), type_, str(path), names)
    else:
        _add_document(_parsed(_whole(pieces, path), path), path, names, type_)


def read_yaml_document(path: Path, encoding: str, names: Collector, type_: str) -> None:
    document = read_yaml(path, encoding, as_text=True, limit=MAX_YAML_CHARACTERS)
    _add_document(document, path, names, type_)


def _add_document(document: Any, path: Path, names: Collector, type_: str) -> None:
    if not isinstance(document, dict):
        _add(document, type_, str(path), names)
    elif is_rasa(document):
        # In Rasa's folder, most files have none.
        if not add_lookups(document, str(path), names) and not type_:
            raise InputError(f"{path}: this file of Rasa's has no lookup table. Give one that has.")
    elif is_entry(document) or not any(isinstance(value, list) for value in document.values()):
        _add([document] if document else [], type_, str(path), names)
    else:
        _check_direction(document, path)
        for key, listed in document.items():
            _add(listed, key, f"{path}, under {excerpt(str(key))}", names)


def _has_several_objects(start: str) -> bool:
    try:
        first, end = json.JSONDecoder().raw_decode(start := start.lstrip())
    except (ValueError, RecursionError):
        return False
    return isinstance(first, dict) and bool(start[end:].strip())


def _records(pieces: Iterable[str], path: Path) -> Iterable[dict[str, Any]]:
    return (record.fields for record in read_records(pieces, str(path)) if record)


def _whole(pieces: Iterable[str], path: Path) -> str:
    kept, characters, values = [], 0, 0
    for piece in pieces:
        kept.append(piece)
        characters, values = characters + len(piece), values + sum(map(piece.count, ",[{"))
        if characters > MAX_DOCUMENT_CHARACTERS or values > MAX_DOCUMENT_VALUES:
            raise InputError(
                f"{path}: passes the limit of {MAX_DOCUMENT_CHARACTERS:,} characters or "
                f"{MAX_DOCUMENT_VALUES:,} values in one JSON document. Write an object on each "
                "line, or a table."
            )
    return "".join(kept)


def _parsed(text: str, path: Path) -> Any:
    try:
        return json.loads(text if text.strip() else "{}", object_pairs_hook=_joining)
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", "") == "Extra data":
            return list(_records([text], path))
        line, problem = getattr(error, "lineno", 1), getattr(error, "msg", error)
        raise InputError(f"{path}, line {line}: this is not JSON ({problem}). {FORM}") from None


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
    holds_types = lists and all(isinstance(v[0], str) and is_usual_type(v[0]) for v in lists)
    if holds_types and not any(is_usual_type(str(key)) for key in document):
        raise InputError(f"{path}: this gives each name its types. {FORM}")


def _add(listed: object, type_: str, place: str, names: Collector) -> None:
    if listed in (None, ""):
        return
    if not isinstance(listed, list):
        raise InputError(f"{place}: {shown(listed)} is not a list of names. {FORM}")
    add_objects(listed, type_, place, names)

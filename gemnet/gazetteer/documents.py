"""Gazetteers in JSON or YAML: lists by type, objects with a name and a type, and Rasa's tables."""

import json
from collections.abc import Iterable, Iterator
from itertools import chain
from typing import Any

from gemnet.core.bounded_yaml import parse_yaml
from gemnet.core.errors import InputError, excerpt
from gemnet.data.files import lines_in, whole
from gemnet.data.records import read_records
from gemnet.data.source import Source
from gemnet.gazetteer.columns import is_usual_type
from gemnet.gazetteer.names import Collector
from gemnet.gazetteer.objects import FORM, add_objects, is_entry, shown

MAX_DOCUMENT_CHARACTERS = 200_000_000
MAX_DOCUMENT_VALUES = 20_000_000
"""A document is parsed whole, and each value then takes some 70 bytes. JSON Lines have no limit."""
MAX_YAML_CHARACTERS = 5_000_000

_RASA_JSON = "rasa_nlu_data"
_RASA_SECTIONS = ("nlu", "stories", "rules", "responses", "intents")


def read_json(source: Source, names: Collector, type_: str) -> None:
    """Add the names in JSON or JSON Lines. `type_` is for those that have none of their own."""
    pieces, path = source.pieces, source.name
    pieces = chain([start := next(pieces, "")], pieces)
    if _has_several_objects(start):
        lines = ("\n".join([*some, ""]) for some in lines_in(pieces, path))
        add_objects(_records(lines, path), type_, path, names)
    else:
        _add_document(_parsed(_whole(pieces, path), path), path, names, type_)


def read_yaml_names(source: Source, names: Collector, type_: str) -> None:
    """Add the names in a YAML file, as `read_json` does."""
    text = whole(source.pieces, source.name, MAX_YAML_CHARACTERS)
    _add_document(parse_yaml(text, source.name, as_text=True), source.name, names, type_)


def _add_document(document: Any, path: str, names: Collector, type_: str) -> None:
    if not isinstance(document, dict):
        _add(document, type_, path, names)
    elif _is_rasa(document):
        # Most files of a Rasa project's folder have no lookup table, and are skipped.
        if not _add_rasa_lookups(document, path, names) and not type_:
            raise InputError(f"{path}: this Rasa file has no lookup table. Give a file with one.")
    elif is_entry(document) or not any(isinstance(value, list) for value in document.values()):
        _add([document] if document else [], type_, path, names)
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


def _records(pieces: Iterable[str], path: str) -> Iterable[dict[str, Any]]:
    return (record.fields for record in read_records(pieces, path) if record)


def _whole(pieces: Iterable[str], path: str) -> str:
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


def _parsed(text: str, path: str) -> Any:
    try:
        return json.loads(text if text.strip() else "{}", object_pairs_hook=_merge_repeated_keys)
    except (ValueError, RecursionError) as error:
        if getattr(error, "msg", "") == "Extra data":
            return list(_records([text], path))
        line, problem = getattr(error, "lineno", 1), getattr(error, "msg", error)
        raise InputError(f"{path}, line {line}: this is not JSON ({problem}). {FORM}") from None


def _merge_repeated_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    """Build an object in which a type that is written twice keeps both of its lists."""
    fields: dict[str, Any] = {}
    for key, value in pairs:
        if isinstance(value, list) and isinstance(fields.get(key), list):
            fields[key].extend(value)
        else:
            fields[key] = value
    return fields


def _check_direction(document: dict[str, Any], path: str) -> None:
    """Raise if the keys seem to be names, and the values their types."""
    lists = [values for values in document.values() if isinstance(values, list) and values]
    holds_types = lists and all(isinstance(v[0], str) and is_usual_type(v[0]) for v in lists)
    if holds_types and not any(is_usual_type(str(key)) for key in document):
        raise InputError(f"{path}: this maps names to types, not types to names. {FORM}")


def _add(listed: object, type_: str, place: str, names: Collector) -> None:
    if listed in (None, ""):
        return
    if not isinstance(listed, list):
        raise InputError(f"{place}: {shown(listed)} is not a list of names. {FORM}")
    add_objects(listed, type_, place, names)


def _is_rasa(document: dict[str, Any]) -> bool:
    """Whether it is Rasa's data. A gazetteer may have a type `stories`, but has no `version`."""
    nlu = document.get("nlu")
    return (
        isinstance(document.get(_RASA_JSON), dict)
        or (isinstance(nlu, list) and any(isinstance(item, dict) for item in nlu))
        or (isinstance(document.get("version"), str) and any(map(document.get, _RASA_SECTIONS)))
    )


def _add_rasa_lookups(document: dict[str, Any], place: str, names: Collector) -> int:
    """Add Rasa's lookup tables, with its synonyms as aliases. Return the number of tables."""
    if isinstance(data := document.get(_RASA_JSON), dict):
        tables = list(_rasa_lists(data.get("lookup_tables"), "name", "elements", place))
        synonyms = list(_rasa_lists(data.get("entity_synonyms"), "value", "synonyms", place))
    else:
        tables = list(_rasa_lists(document.get("nlu"), "lookup", "examples", place))
        synonyms = list(_rasa_lists(document.get("nlu"), "synonym", "examples", place))
    others = {value.lower(): examples for value, examples in synonyms}
    value_of = {example.lower(): value for value, examples in synonyms for example in examples}
    for type_, listed in tables:
        known = {name.lower() for name in listed}
        entries = (
            {
                "name": name,
                "canonical": value_of.get(name.lower()),
                "aliases": [a for a in others.get(name.lower(), ()) if a.lower() not in known],
            }
            for name in listed
        )
        add_objects(entries, type_, f"{place}, under {excerpt(type_)}", names)
    return len(tables)


def _rasa_lists(
    items: Any, title: str, content: str, place: str
) -> Iterator[tuple[str, list[str]]]:
    for item in items if isinstance(items, list) else ():
        if isinstance(item, dict) and title in item:
            listed = item.get(content) or []
            if isinstance(listed, str) and content == "examples":
                lines = filter(None, map(str.strip, listed.split("\n")))
                listed = [_rasa_example(line, place) for line in lines if not line.startswith("#")]
            elif isinstance(listed, list):
                listed = [one.get("text") if isinstance(one, dict) else one for one in listed]
            texts = [item[title], *listed] if isinstance(listed, list) else [None]
            if not all(type(text) in (str, int) for text in texts):
                raise InputError(
                    f"{place}: {shown(item)} does not list its {content} as text. If they are in "
                    "another file, name that file after its type, and give its folder."
                )
            yield str(item[title]), [str(text).strip() for text in listed]


def _rasa_example(line: str, place: str) -> str:
    if not line.startswith("-"):
        raise InputError(f"{place}: the example {excerpt(line)} does not start with '- '. Add it.")
    return line[1:]

"""Reading names from strings, objects with a name and a type, and spaCy's EntityRuler patterns."""

import json
from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import lru_cache
from typing import Any, TypeGuard

from gemnet.core.errors import InputError, excerpt
from gemnet.data.packed import in_blocks
from gemnet.data.records import writable
from gemnet.gazetteer.catalogue import EntryReader
from gemnet.gazetteer.columns import Roles, named_columns, with_entry_columns
from gemnet.gazetteer.names import Collector, one_line, within_limit

FORM = 'Write {"TYPE": ["name", ...]}, or objects with a "name" and a "type".'
_PLAIN_ATTRIBUTES = ("LOWER", "ORTH", "TEXT")


def add_objects(items: Iterable[Any], type_: str, place: str, names: Collector) -> None:
    """Add names that are given as values. `type_` is for those that have none of their own."""
    entries = EntryReader(names, place)
    patterns, first_pattern, has_names = 0, "", False
    for block in in_blocks(items):
        by_type: defaultdict[str, list[str]] = defaultdict(list)
        for item in block:
            name, own_type, columns = item, type_, None
            if item is None:
                continue
            if not isinstance(item, str) and isinstance(item, Mapping):
                (name_at, type_at, columns), cells = _columns(tuple(item)), list(item.values())
                name = None if name_at is None else cells[name_at]
                own_type = type_ if type_at is None else cells[type_at]
                if _is_pattern(name) and (name := _spelt(name)) is None:
                    patterns, first_pattern = patterns + 1, first_pattern or shown(item)
                    continue
            if not (_is_text(name) and _is_text(own_type) and str(own_type).strip()):
                raise InputError(f"{place}: {shown(item)} is not a name with a type. {FORM}")
            if name := within_limit(one_line(writable(str(name))), place):
                by_type[str(own_type)] += entries.rows(name, cells, columns) if columns else [name]
        for own_type, rows in by_type.items():
            names.add_rows(writable(own_type), rows, place)
            has_names = True
    rule = f"A plain pattern gives each token one string, as {' or '.join(_PLAIN_ATTRIBUTES)}."
    if patterns and not has_names:
        raise InputError(f"{place}: no pattern is plain. The first is {first_pattern}. {rule}")
    if patterns:
        names.warnings.append(
            f"{place}: patterns that are not plain are left out: {patterns}, the first "
            f"{first_pattern}. {rule}"
        )


def is_entry(fields: Mapping[str, Any]) -> bool:
    """Whether an object is one entry, and not a mapping from each type to its names."""
    name_at, type_at, _ = _columns(tuple(fields))
    cells = list(fields.values())
    return any(at is not None and _is_text(cells[at]) for at in (name_at, type_at))


@lru_cache
def _columns(keys: tuple[object, ...]) -> tuple[int | None, int | None, Roles | None]:
    """Find the name, the type and any other parts of an entry among an object's keys."""
    name_at, type_at = named_columns(header := list(map(str, keys)))
    if name_at is None:
        return None, type_at, None
    roles = with_entry_columns(Roles(((name_at, ""),), type_at), header)
    return name_at, type_at, roles if roles.has_entries else None


def _is_pattern(value: object) -> TypeGuard[list[dict[str, Any]]]:
    return isinstance(value, list) and bool(value) and all(isinstance(t, dict) for t in value)


def _spelt(tokens: list[dict[str, Any]]) -> str | None:
    """Return the name that a token pattern spells. None if it has an operator or a choice."""
    words = [
        word
        for token in tokens
        for attribute, word in token.items()
        if len(token) == 1 and str(attribute).upper() in _PLAIN_ATTRIBUTES and _is_text(word)
    ]
    return " ".join(map(str, words)) if len(words) == len(tokens) else None


def _is_text(value: object) -> bool:
    """Whether a value can be a name. A title may be a number."""
    return isinstance(value, str) or type(value) is int


def shown(value: object) -> str:
    """Quote a value as JSON, for a message."""
    try:
        return excerpt(json.dumps(value, ensure_ascii=False, default=str))
    except (TypeError, ValueError, RecursionError):
        return f"a {type(value).__name__}"

"""Mapping Wikidata's classes, and all their subclasses, to entity types."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache
from itertools import count
from pathlib import Path
from typing import Any

from gemnet.core.errors import InputError, excerpt, first_line, unknown
from gemnet.data.files import read_yaml
from gemnet.extensions.builders.wikidata_entities import item_number
from gemnet.gazetteer.names import MAX_TYPES

FORMAT = 1
PACKAGED = Path(__file__).with_name("classes.yaml")
EXCLUDED = ""

_KEYS = ("format", "types", "exclude", "with_subclasses")


@dataclass(frozen=True)
class Classes:
    """The content of a `--classes` file."""

    types: list[str]
    """`EXCLUDED`, then the types. An earlier one wins a tie."""
    listed: dict[int, int]
    """Maps each listed class to its index in `types`."""
    with_subclasses: set[str]


def read_classes(path: Path) -> Classes:
    content = read_yaml(path, as_text=True)  # So that a type may be called NO.
    try:
        return _parsed(content)
    except ValueError as error:
        raise InputError(f"{path}: {first_line(error)} For an example, see {PACKAGED}") from error


def _parsed(content: Any) -> Classes:
    if not isinstance(content, dict) or content.get("format") != str(FORMAT):
        raise ValueError(f"this version reads files that start with 'format: {FORMAT}'.")
    for key in content:
        if key not in _KEYS:
            raise ValueError(unknown("key", key, _KEYS))
    given = content.get("types")
    if not isinstance(given, dict) or not 0 < len(given) <= MAX_TYPES:
        raise ValueError(f"'types' needs 1 to {MAX_TYPES:,} types, each with its classes.")
    for name, ids in given.items():
        if not name.replace("-", "_").isidentifier() or not ids:
            raise ValueError(f"the type {excerpt(name)} needs a one-word name, and classes.")
    types = [EXCLUDED, *(name.upper() for name in given)]
    listed: dict[int, int] = {}
    for place, ids in enumerate([content.get("exclude"), *given.values()]):
        for id_ in _words(ids):
            earlier = types[listed.setdefault(item_number(id_), place)]
            if earlier != types[place]:
                raise ValueError(f"{id_} is under both {earlier or 'exclude'} and {types[place]}.")
    with_subclasses = {name.upper() for name in _words(content.get("with_subclasses"))}
    for name in sorted(with_subclasses - set(types)):
        raise ValueError(unknown("type in with_subclasses,", name, types[1:]))
    return Classes(types, listed, with_subclasses)


def _words(value: Any) -> list[str]:
    """Return the keys of a mapping, the items of a list, or the words of a string."""
    if isinstance(value, str):
        return value.replace(",", " ").split()
    return [str(word) for word in value or ()]


class Closure:
    """Gives each class the type of its nearest listed ancestor. The class tree stays on disk."""

    def __init__(self, classes: Classes, pairs: Iterable[list], scratch: sqlite3.Connection):
        self._types, self._scratch = classes.types, scratch
        self._nearest = lru_cache(2**16)(self._look_up)
        # Unless `parent` has the type of `class`, the join scans all edges for each class.
        scratch.executescript("""
            CREATE TABLE edges (parent INTEGER, child, PRIMARY KEY (parent, child)) WITHOUT ROWID;
            CREATE TABLE reached (class INTEGER PRIMARY KEY, steps, place);
            CREATE INDEX by_steps ON reached (steps);
        """)
        scratch.executemany("INSERT OR IGNORE INTO edges VALUES (?, ?)", pairs)
        scratch.executemany("INSERT INTO reached VALUES (?, 0, ?)", classes.listed.items())
        step_down = """
            INSERT OR IGNORE INTO reached SELECT child, steps + 1, min(place)
            FROM reached CROSS JOIN edges ON parent = class WHERE steps = ? GROUP BY child
        """
        for steps in count():  # A class is reached once, so a cycle ends by itself.
            if not scratch.execute(step_down, [steps]).rowcount:
                break

    def type_of(self, classes: Iterable[int]) -> str | None:
        """Return the type of the nearest listed ancestor of any of these classes, or None."""
        nearest = min(filter(None, map(self._nearest, classes)), default=None)
        return self._types[nearest[1]] if nearest else None

    def _look_up(self, number: int) -> tuple[int, int] | None:
        query = "SELECT steps, place FROM reached WHERE class = ?"
        return self._scratch.execute(query, [number]).fetchone()

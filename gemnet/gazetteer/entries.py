"""Reading a gazetteer, whichever form it has."""

from collections.abc import Sequence
from itertools import islice
from pathlib import Path

from gemnet.data.files import UTF8, read_pieces, require_file, suffix_of
from gemnet.data.records import JSON_SUFFIXES, is_json
from gemnet.gazetteer.catalogue import MENTIONS_ALIASES
from gemnet.gazetteer.documents import read_document
from gemnet.gazetteer.lists import lists_in, read_lists
from gemnet.gazetteer.names import MAX_NAME_CHARACTERS, MAX_TYPES, Collector, Gazetteer, NameList
from gemnet.gazetteer.tables import read_table

__all__ = [
    "MAX_NAME_CHARACTERS",
    "MAX_TYPES",
    "Gazetteer",
    "NameList",
    "has_aliases",
    "read_gazetteer",
]


def read_gazetteer(
    paths: Sequence[Path], encoding: str = UTF8, *, aliases: bool = True
) -> Gazetteer:
    """Merge tables, JSON files and folders of lists. The first release read no `aliases`."""
    names = Collector(takes_aliases=aliases)
    for path in paths:
        _read(path, encoding, names)
    return dict(sorted(names.items()))


def has_aliases(path: Path, encoding: str) -> bool:
    """Whether they add any name. Only a gazetteer that may have some is read."""
    if not any(
        _may_have_aliases(f, encoding) for f in (lists_in(path) if path.is_dir() else [path])
    ):
        return False
    _read(path, encoding, names := Collector())
    return names.aliases > 0


def _may_have_aliases(path: Path, encoding: str) -> bool:
    """A table says so in its header, and JSON anywhere."""
    tail = ""
    for piece in islice(read_pieces(path, encoding), None if _is_json(path, encoding) else 1):
        if MENTIONS_ALIASES.search(tail + piece):
            return True
        tail = piece[-100:]
    return False


def _read(path: Path, encoding: str, names: Collector) -> None:
    if path.is_dir():
        read_lists(path, encoding, names)
    elif _is_json(path, encoding):
        read_document(path, encoding, names)
    else:
        read_table(path, encoding, names)


def _is_json(path: Path, encoding: str) -> bool:
    return suffix_of(require_file(path)) in JSON_SUFFIXES or is_json(
        next(read_pieces(path, encoding), "")
    )

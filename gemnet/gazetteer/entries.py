"""Reading a gazetteer, whichever form it has."""

from collections.abc import Collection, Mapping, Sequence
from pathlib import Path

from gemnet.data.files import UTF8, read_pieces, require_file, suffix_of
from gemnet.data.records import JSON_SUFFIXES, is_json
from gemnet.gazetteer.documents import read_document
from gemnet.gazetteer.lists import read_lists
from gemnet.gazetteer.names import MAX_NAME_CHARACTERS, MAX_TYPES, Collector, NameList
from gemnet.gazetteer.tables import read_table

__all__ = ["MAX_NAME_CHARACTERS", "MAX_TYPES", "Gazetteer", "NameList", "read_gazetteer"]

Gazetteer = Mapping[str, Collection[str]]
"""Each type's names, with the types in alphabetical order."""


def read_gazetteer(paths: Sequence[Path], encoding: str = UTF8) -> Gazetteer:
    """Merge tables, JSON files and folders of lists."""
    names = Collector()
    for path in paths:
        if path.is_dir():
            read_lists(path, encoding, names)
        elif suffix_of(require_file(path)) in JSON_SUFFIXES or is_json(
            next(read_pieces(path, encoding), "")
        ):
            read_document(path, encoding, names)
        else:
            read_table(path, encoding, names)
    return dict(sorted(names.items()))

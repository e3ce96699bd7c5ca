"""Reading a gazetteer, whichever form it has."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from gemnet.data.files import UTF8, read_pieces, require_file, suffix_of
from gemnet.data.parquet import ARROW_SUFFIXES
from gemnet.data.records import JSON_SUFFIXES, is_json
from gemnet.gazetteer.catalogue import mentions_aliases
from gemnet.gazetteer.documents import MAX_DOCUMENT_CHARACTERS, read_document, read_yaml_document
from gemnet.gazetteer.geonames import is_geonames, read_geonames
from gemnet.gazetteer.lists import lists_in, read_list, type_of_list
from gemnet.gazetteer.names import (
    MAX_NAME_CHARACTERS,
    MAX_TYPES,
    Collector,
    Gazetteer,
    Listing,
    NameList,
)
from gemnet.gazetteer.parquet import read_parquet_names
from gemnet.gazetteer.tables import read_table

__all__ = [
    "MAX_NAME_CHARACTERS",
    "MAX_TYPES",
    "Gazetteer",
    "NameList",
    "has_aliases",
    "read_gazetteer",
]

Reader = Callable[[Path, str, Collector, str], None]
"""Its last argument is the type of a file in a folder, for names that have none of their own."""

_BY_SUFFIX: dict[str, Reader] = {
    **dict.fromkeys(JSON_SUFFIXES, read_document),
    **dict.fromkeys((".yml", ".yaml"), read_yaml_document),
    **dict.fromkeys(ARROW_SUFFIXES, read_parquet_names),
}


def read_gazetteer(
    paths: Sequence[Path], encoding: str = UTF8, *, aliases: bool = True
) -> Gazetteer:
    """Merge files and folders of lists. The first release read no `aliases`."""
    names = Collector(takes_aliases=aliases)
    for path in paths:
        for file, type_ in _files(path):
            _reader(file, encoding, type_)(file, encoding, names, type_)
    return dict(sorted(names.items()))


def has_aliases(path: Path, encoding: str) -> bool:
    """Whether they add any name. Only a file that may have some is read, up to the first."""
    try:
        for file, type_ in _files(path):
            if _may_have_aliases(file, encoding, reader := _reader(file, encoding, type_)):
                reader(file, encoding, _UpToAnAlias(), type_)
    except _AliasFound:
        return True
    return False


def _files(path: Path) -> list[tuple[Path, str]]:
    if path.is_dir():
        return [(file, type_of_list(file)) for file in lists_in(path)]
    return [(require_file(path), "")]


def _reader(path: Path, encoding: str, type_: str) -> Reader:
    if reader := _BY_SUFFIX.get(suffix_of(path)):
        return reader
    start = next(read_pieces(path, encoding), "")
    if is_geonames(start):
        return read_geonames
    return read_list if type_ else read_document if is_json(start) else read_table


def _may_have_aliases(path: Path, encoding: str, reader: Reader) -> bool:
    """A table says so in its header, and a document anywhere."""
    if reader in (read_geonames, read_parquet_names):
        return True
    pieces = read_pieces(path, encoding)
    if reader in (read_table, read_list):
        return mentions_aliases(next(pieces, ""))
    tail, size = "", 0
    for piece in pieces:
        size += len(piece)  # The reader knows whether so large a file is within its limits.
        if size > MAX_DOCUMENT_CHARACTERS or mentions_aliases(tail + piece):
            return True
        tail = piece[-100:]
    return False


class _AliasFound(Exception):
    pass


class _UpToAnAlias(Collector):
    def rows_of(self, entry: Listing, aliases: Iterable[str], place: str) -> list[str]:
        if len(rows := super().rows_of(entry, aliases, place)) > 1:
            raise _AliasFound
        return rows

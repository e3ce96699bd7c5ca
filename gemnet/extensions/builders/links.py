"""Finding the entity type of a link's target, from a gazetteer and the dump's redirects.

Both are kept in SQLite, since they may not fit in memory.
"""

import logging
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from gemnet.core.errors import InputError
from gemnet.data.sentence import Span
from gemnet.data.text import tokenise
from gemnet.extensions.builders.wikipedia_pages import page_title
from gemnet.gazetteer.columns import Roles
from gemnet.gazetteer.entries import NameFile, name_files, read_gazetteer
from gemnet.gazetteer.names import Collector, Listing
from gemnet.gazetteer.tables import TableReader

log = logging.getLogger(__name__)

MAX_REDIRECTS = 10
_AMBIGUOUS = ""
_STEM_CHARACTERS = 4


class _Target(NamedTuple):
    type: str | None
    titles: list[str]
    """The link's own title, and those that it is redirected to."""
    by_name: bool = False


class Links:
    """Labels links with the types of their targets."""

    def __init__(self, scratch: sqlite3.Connection) -> None:
        self._scratch = scratch
        self._resolve = lru_cache(2**16)(self._follow)
        scratch.executescript("""
            CREATE TABLE titles (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
            CREATE TABLE names (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
            CREATE TABLE redirects (key TEXT PRIMARY KEY, value TEXT) WITHOUT ROWID;
        """)

    def add_gazetteer(self, path: Path, encoding: str, columns: Sequence[str] = ()) -> None:
        """Add a gazetteer's titles.

        If it has no title column, add its names, ignoring letter case.
        """
        if (titles := read_titles(next(name_files([path], encoding, columns)))) is not None:
            self._add("titles", ((page_title(title), type_) for title, type_ in titles))
        else:
            log.info("%s has no title column, so titles are looked up among its names.", path)
            names = read_gazetteer([path], encoding, columns)
            pairs = ((page_title(name).lower(), type_) for type_ in names for name in names[type_])
            self._add("names", pairs)
        if not self._scratch.total_changes:
            raise InputError(f"{path}: holds no title or name to look links up in. Give another.")

    def add_redirects(self, pairs: Iterable[Sequence[str]]) -> None:
        self._add("redirects", pairs)

    def entities(self, words: Sequence[str], links: Iterable[Sequence]) -> list[Span] | str:
        """Return a sentence's entities, or the reason why the sentence is dropped."""
        spans = []
        for start, end, target in links:
            type_, titles, by_name = self._resolve(page_title(target))
            text = words[start:end]
            # A list of names cannot tell [[inertia]] from the album of that name.
            if not type_ or (by_name and "".join(text).islower()):
                return "an unresolved link"
            if not _is_name(text, titles, is_section="#" in target):
                return "a link's text is not its name"
            spans.append(Span(start, end, type_))
        return spans

    def _add(self, table: str, pairs: Iterable[Sequence[str]]) -> None:
        self._scratch.executemany(
            f"INSERT INTO {table} VALUES (?, ?) ON CONFLICT (key) DO UPDATE "
            f"SET value = '{_AMBIGUOUS}' WHERE value != excluded.value",
            (pair for pair in pairs if pair[0]),
        )

    def _get(self, table: str, key: str) -> str | None:
        row = self._scratch.execute(f"SELECT value FROM {table} WHERE key = ?", [key]).fetchone()
        return row and row[0]

    def _follow(self, title: str) -> _Target:
        titles = []
        for _ in range(MAX_REDIRECTS + 1):
            titles.append(title)
            # First, as Wikidata gives some redirects an entity of their own.
            if (type_ := self._get("titles", title)) is not None:
                return _Target(type_, titles)
            if (target := self._get("redirects", title)) is None:
                return _Target(self._get("names", title.lower()), titles, by_name=True)
            title = target
        return _Target(None, titles)


def read_titles(file: NameFile) -> Iterator[tuple[str, str]] | None:
    """Stream a gazetteer's titles with their types, or return None if it has no title column."""
    table, names, type_at = file.table, file.roles.names, file.roles.type
    if not table or type_at is None or file.folder_type:
        return None
    for at, column in enumerate(table.header):
        if column.lower() == "title" and at != names[0][0]:
            reader = TableReader(table, Roles(names, type_at, id=at), Collector(), ())
            return (
                (title, type_)
                for type_, rows in reader.blocks()
                for title in dict.fromkeys(Listing.of_row(row).id for row in rows)
                if title
            )
    return None


def _is_name(text: Sequence[str], titles: list[str], is_section: bool) -> bool:
    """Return whether a link's text is a name of its target, unlike [[Sony|its maker]]."""
    shown = [word.lower() for word in text]
    spelt = [tokenise(title.lower().partition(" (")[0]).words for title in titles]
    singular = [*shown[:-1], shown[-1].removesuffix("s")]
    if any(list(words) in (shown, singular) for words in spelt):
        return True
    if shown == list(text) or is_section:
        return False
    known = {word for words in spelt for word in words}
    if known.issuperset(shown) or "".join(text).isupper():
        return True
    if len(text) == 1 or text[0].islower() or text[-1].islower():
        return False
    is_derived = any(word[:_STEM_CHARACTERS] == shown[-1][:_STEM_CHARACTERS] for word in known)
    return shown[-1] in known or not is_derived

"""How a gazetteer's names and their entries are held in memory, and their limits."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain
from typing import NamedTuple

from gemnet.core.errors import InputError, excerpt
from gemnet.data.columns import ColumnUse
from gemnet.data.packed import in_blocks
from gemnet.data.sentence import type_key

MAX_TYPES = 1_000
MAX_NAME_CHARACTERS = 1_000
FIELD = "\0"
"""The separator between the fields of an encoded row. No text that is read contains it."""
_ITSELF = "\t"
"""The short form of a canonical name that equals the row's own name."""

Gazetteer = Mapping[str, Collection[str]]
"""Each type's names, with the types in alphabetical order. `listings` gives their entries."""


class Listing(NamedTuple):
    """A name, and the catalogue's entry that it stands for."""

    name: str
    id: str = ""
    canonical: str = ""
    popularity: float = 0

    def row(self) -> str:
        """Encode it as one line, which is just the name if nothing else is known."""
        name, id_, canonical, popularity = self
        if not id_ and not popularity and canonical in ("", name):
            return name
        canonical = _ITSELF if canonical == name else canonical
        return FIELD.join((name, id_, canonical, repr(popularity) if popularity else ""))

    @classmethod
    def of_row(cls, row: str) -> "Listing":
        if FIELD not in row:
            return cls(row)
        name, id_, canonical, popularity = row.split(FIELD)
        return cls(name, id_, name if canonical == _ITSELF else canonical, float(popularity or 0))


class NameList(Collection[str]):
    """One type's names. They are joined in blocks, in a quarter of a list's memory."""

    def __init__(self, rows: Iterable[str] = ()) -> None:
        self._blocks: list[bytes] = []
        self._count = 0
        for block in in_blocks(rows):
            self.extend(block)

    @classmethod
    def of(cls, names: Iterable[str]) -> "NameList":
        """Make a list of names that no reader has checked."""
        return cls(name.replace(FIELD, "\ufffd").replace("\n", " ") for name in names)

    def extend(self, rows: list[str]) -> None:
        if rows:
            self._blocks.append("\n".join(rows).encode())
            self._count += len(rows)

    @property
    def has_entries(self) -> bool:
        return any(FIELD.encode() in block for block in self._blocks)

    def rows(self) -> Iterator[str]:
        return chain.from_iterable(block.decode().split("\n") for block in self._blocks)

    def __iter__(self) -> Iterator[str]:
        return (row.partition(FIELD)[0] for row in self.rows()) if self.has_entries else self.rows()

    def __len__(self) -> int:
        return self._count

    def __contains__(self, name: object) -> bool:
        return any(name == listed for listed in self)


def listings(names: Collection[str]) -> Iterator[Listing]:
    """Yield one type's entries. An id's first row fills in what its later rows leave blank."""
    if not isinstance(names, NameList):
        names = NameList.of(names)
    first: dict[str, tuple[str, float]] = {}
    for name, id_, canonical, popularity in map(Listing.of_row, names.rows()):
        own = canonical or name, popularity
        entry = first.setdefault(id_, own) if id_ else own
        yield Listing(name, id_, canonical or entry[0], popularity or entry[1])


class Collector(dict[str, NameList]):
    """The names of several files by type, and the warnings from reading them.

    Types with the same `type_key` are one type. `alias_columns` limits how many of a file's
    columns of aliases are read, to give a stored run the names that its release read.
    """

    def __init__(self, alias_columns: int | None = None) -> None:
        self.alias_columns = alias_columns
        self.spellings: dict[str, str] = {}
        """Each type as it was first spelt, by its `type_key`."""
        self.columns: dict[str, list[ColumnUse]] = {}
        """How each table's columns were read, by the file's name."""
        self.column_warnings: list[str] = []
        self.warnings: list[str] = []
        """The warnings about rows."""

    @property
    def gazetteer(self) -> Gazetteer:
        return dict(sorted(self.items()))

    def of(self, type_: str, place: str) -> NameList:
        """Return a type's list, which is started if the type is new. `place` is for messages."""
        if (key := type_key(one_line(type_))) not in self:
            if len(self) == MAX_TYPES:
                raise InputError(
                    f"{place}: {excerpt(type_)} passes the limit of {MAX_TYPES:,} types. "
                    "If that is not a type, name the columns, as in "
                    "--gazetteer-columns name=2,type=1."
                )
            self[key], self.spellings[key] = NameList(), one_line(type_)
        return self[key]

    def add_rows(self, type_: str, rows: Iterable[str], place: str) -> None:
        """Add encoded rows to a type, leaving out empty ones."""
        for block in in_blocks(filter(None, rows)):
            self.of(type_, place).extend(block)

    def rows_of(self, entry: Listing, aliases: Iterable[str], place: str) -> list[str]:
        """Return the row of an entry's name, and one for each alias that differs from it."""
        name, id_, canonical, popularity = entry
        return [entry.row()] + [
            Listing(within_limit(alias, place), id_, canonical or name, popularity).row()
            for alias in dict.fromkeys(map(one_line, aliases))
            if alias and alias != name
        ]


def within_limit(name: str, place: str) -> str:
    """Return the name, or raise if it is too long."""
    if len(name) > MAX_NAME_CHARACTERS:
        raise InputError(
            f"{place}: {excerpt(name)} passes the limit of {MAX_NAME_CHARACTERS:,} "
            "characters in a name. Remove it."
        )
    return name


def one_line(text: str) -> str:
    return " ".join(text.split()) if "\n" in text else text.strip()

"""How a gazetteer's names and their entries are held in memory, and their limits."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from itertools import chain, islice
from typing import NamedTuple

from gemnet.core.errors import InputError, excerpt
from gemnet.data.columns import ColumnUse
from gemnet.data.sentence import type_key

MAX_TYPES = 1_000
MAX_NAME_CHARACTERS = 1_000
NAMES_AT_ONCE = 16_384
FIELD = "\0"
"""Between the fields of a row. No text that is read holds it."""
_ITSELF = "\t"
"""In place of a canonical name that is the row's own."""

Gazetteer = Mapping[str, Collection[str]]
"""Each type's names, with the types in alphabetical order. `listings` gives their entries."""


class Listing(NamedTuple):
    """A name, and the catalogue's entry that it stands for."""

    name: str
    id: str = ""
    canonical: str = ""
    popularity: float = 0

    def row(self) -> str:
        """Encode it as one line. A name with no id, canonical name or popularity is itself."""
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
        rest = iter(rows)
        while block := list(islice(rest, NAMES_AT_ONCE)):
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
    """Yield one type's entries. The first row of an id gives the later ones what they lack."""
    if not isinstance(names, NameList):
        names = NameList.of(names)
    first: dict[str, tuple[str, float]] = {}
    for name, id_, canonical, popularity in map(Listing.of_row, names.rows()):
        own = canonical or name, popularity
        entry = first.setdefault(id_, own) if id_ else own
        yield Listing(name, id_, canonical or entry[0], popularity or entry[1])


def resolved_rows(names: Collection[str]) -> Iterator[str]:
    """Yield `listings` in their encoded form."""
    if isinstance(names, NameList) and not names.has_entries:
        return names.rows()
    return map(Listing.row, listings(names))


class Collector(dict[str, NameList]):
    """Gathers the names of several files by type, with what the user should know of them.

    Types with the same `type_key` are one type. `alias_columns` limits how many of a file's
    columns of aliases are read, to give a stored run the names that its release read.
    """

    def __init__(self, alias_columns: int | None = None) -> None:
        self.alias_columns = alias_columns
        self.spellings: dict[str, str] = {}
        """Each type as it was first spelt, by its `type_key`."""
        self.columns: dict[str, list[ColumnUse]] = {}
        """What became of each table's columns, by the file's name."""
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
                    "If that is no type, give the columns, as in --gazetteer-columns name=2,type=1."
                )
            self[key], self.spellings[key] = NameList(), one_line(type_)
        return self[key]

    def add(self, type_: str, names: Iterable[str], place: str) -> None:
        self.add_rows(type_, (within_limit(one_line(name), place) for name in names), place)

    def add_rows(self, type_: str, rows: Iterable[str], place: str) -> None:
        rest = filter(None, rows)
        while block := list(islice(rest, NAMES_AT_ONCE)):
            self.of(type_, place).extend(block)

    def rows_of(self, entry: Listing, aliases: Iterable[str], place: str) -> list[str]:
        """Return the row of an entry's name, and one for each alias that differs from it."""
        rows = [entry.row()]
        if aliases:
            name, id_, canonical, popularity = entry
            rows += (
                Listing(within_limit(alias, place), id_, canonical or name, popularity).row()
                for alias in dict.fromkeys(map(one_line, aliases))
                if alias and alias != name
            )
        return rows


def within_limit(name: str, place: str) -> str:
    if len(name) > MAX_NAME_CHARACTERS:
        raise InputError(
            f"{place}: {excerpt(name)} passes the limit of {MAX_NAME_CHARACTERS:,} "
            "characters in a name. Remove it."
        )
    return name


def one_line(text: str) -> str:
    return " ".join(text.split()) if "\n" in text else text.strip()

"""Which of a gazetteer's columns hold the names, types, ids and aliases.

This is the rule of `data/table.py` for gazetteers: `--gazetteer-columns`, else the header, else
a layout that fits every row, else a refusal.
"""

import re
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from pathlib import Path

from gemnet.core.errors import InputError, excerpt
from gemnet.data.columns import Column, parse_column
from gemnet.data.files import COMPRESSED
from gemnet.data.sentence import type_key
from gemnet.data.source import Source
from gemnet.data.table import NUMBER, SEPARATORS, Dialect, Row, Table, open_table
from gemnet.gazetteer.names import MAX_TYPES

FLAG = "--gazetteer-columns"
_KEYS = ("name", "type", "id", "aliases", "canonical", "popularity", "split", "header")

# The usual names of columns, the likeliest first, as `_bare` spells them.
_NAMES = "name entityname surfaceform surface productname term phrase title mention alias pattern"
_NAMES += " keyword text value word entity label"
_TYPES = "type entitytype nertype nertag ner entitylabel label tag category class kind entity"
_RARER_TYPES = "group slot typ tipo gruppe kategorie klasse catégorie classe categoria categoría"
_IDS = "id entityid kbid qid wikidataid geonameid mbid sku productid itemid uid uuid uri"
_CANONICAL = "canonical canonicalname preferredname"
_ALIASES = "aliase alias synonym altname alternatename alternativename"
_POPULARITY = "popularity population frequency count weight play view"
_COMMON_COLUMNS = "artist album song track genre movie author city country model vendor item"

_USUAL_TYPES = re.compile(
    "per|person|loc|location|org|organi[sz]ation|corp|corporation|grp|group|cw|creative.work|prod|"
    "product|misc|gpe|brand|company",
    re.IGNORECASE,
)
_NO_NAME = re.compile(
    r"[A-Za-z]{0,4}[-_:]?[\d.,-]+([eE][-+]?\d+)?|\w+://\S+|/\w/\S+|[\da-f-]{32,36}|[\W\d]*"
)
_ID_COLUMN = re.compile(r"(.+?)(?:[\W_]+(?i:id)|(?<=[a-z])I[dD])")
_LIKE_IDS = re.compile(r"(?i:(^|[\W_])(ids?|sku|uuid|ean|upc|gtin|isbn|asin)$)|[a-z]I[dD]s?$")
_LIKE_ALIASES = re.compile(r"alias|synonym|\baka\b|(alt\w*|other|nick|short)[\W_]*names?", re.I)
_ALIAS_SEPARATORS = {"comma": ",", "bar": "|", "semicolon": ";"}
_GEONAMES_ROW = re.compile(r"\d+(\t[^\t\n]*){3}(\t-?[\d.eE-]+){2}\t[A-Z]?(\t[^\t\n]*){12}$", re.M)


@dataclass(frozen=True)
class ColumnOption:
    """One value of `--gazetteer-columns`, such as `movies.csv:name=title,type=3`."""

    file: str = ""
    """The file or folder that it is for. Empty for all."""
    text: str = ""
    """The rest of the value."""
    roles: dict[str, str] = field(default_factory=dict)
    """The column given for each of `name`, `type`, `id` and the other lower-case keys."""
    types: tuple[tuple[str, str], ...] = ()
    """Each type that was given in capitals, and the column of its names."""

    @classmethod
    def parse(cls, option: str) -> "ColumnOption":
        file = option.partition("=")[0].rpartition(":")[0]
        text = option.removeprefix(f"{file}:").strip()
        choices = {"split": [*_ALIAS_SEPARATORS], "header": ["yes", "no"]}
        roles: dict[str, str] = {}
        types = []
        for part in text.split(","):
            key, _, value = map(str.strip, part.partition("="))
            role, value = key.lower(), value.lower()
            if (
                role in _KEYS
                and role not in roles
                and value
                and value in choices.get(role, [value])
            ):
                roles[role] = value
            elif key and value and key == key.upper() and role not in _KEYS:
                types.append((key, value))
            else:
                raise InputError(
                    f"{FLAG}: {excerpt(part)} is not understood. Give a column to each of name, "
                    "type, id, aliases, canonical and popularity, or to a TYPE in capitals, as in "
                    f"{FLAG} name=title,type=3 or {FLAG} BRAND=vendor,PRODUCT=title. Other keys "
                    "are split=comma, bar or semicolon, and header=yes or no."
                )
        if types and {"name", "type"} & roles.keys():
            raise InputError(
                f"{FLAG}: {'='.join(types[0])} gives both the names and their type. "
                "Leave out name= and type=."
            )
        return cls(file.strip(), text, roles, tuple(types))

    def is_for(self, path: Path) -> bool:
        """Whether it names this file or folder, by its path or its last part."""
        return self.file == path.name or Path(self.file).resolve() == path.resolve()

    @property
    def columns(self) -> list[Column]:
        """The columns of the names and types."""
        given = [self.roles[role] for role in ("name", "type") if role in self.roles]
        return list(map(parse_column, given + [column for _, column in self.types]))


@dataclass(frozen=True)
class Roles:
    """The position of each part of an entry in a row, or among a JSON object's values."""

    names: tuple[tuple[int, str], ...] = ()
    """Each column of names, and the type that they have unless `type` gives one."""
    type: int | None = None
    id: int | None = None
    canonical: int | None = None
    popularity: int | None = None
    aliases: tuple[int, ...] = ()
    aliases_from: int | None = None
    """All cells from this one on are aliases too, however many a row has."""
    alias_separator: str = ""
    """Empty for the usual ones, `|` and `;`."""
    layout: str = ""
    """`wikigaz` or `GeoNames`, whose rows are checked in their own ways."""
    is_deduplicated: bool = False
    """Whether repeats are dropped, as those of a brand beside each of its products."""

    @property
    def has_aliases(self) -> bool:
        return bool(self.aliases) or self.aliases_from is not None

    @property
    def has_entries(self) -> bool:
        """Whether a row says more than a name and a type."""
        return self.has_aliases or (self.id, self.canonical, self.popularity) != (None,) * 3

    def by_column(self, width: int) -> dict[int, str]:
        """Say what each column is read as."""
        rest = range(width if self.aliases_from is None else self.aliases_from, width)
        roles = dict.fromkeys([*self.aliases, *rest], "aliases")
        for role in ("type", "id", "canonical", "popularity"):
            if (at := getattr(self, role)) is not None:
                roles[at] = role
        for at, type_ in self.names:
            roles[at] = f"name, of the type {type_key(type_)}" if self.type is None else "name"
        return roles


def is_usual_type(text: str) -> bool:
    return _USUAL_TYPES.fullmatch(text) is not None


def is_usual_id(column: str) -> bool:
    return _bare(column) in _IDS.split()


def type_of_list(path: Path) -> str:
    """Return the type that a file's name gives, as `PER` for `PER.txt.gz`."""
    return Path(COMPRESSED.sub("", path.name)).stem


def _bare(column: str) -> str:
    """Spell a column's name in lower case and the singular, with no punctuation."""
    letters = re.sub(r"[\W_]", "", column.lower())
    if letters.endswith(("ss", "alias")):
        return letters
    return re.sub("s$", "", re.sub("ies$", "y", letters))


def _noun(column: str) -> str:
    """Return what a column names: `track` for `track_name`."""
    return re.sub(r"(?i)[\W_]*(name|title)$", "", column)


def _is_same_noun(one: str, other: str) -> bool:
    return bool(_bare(one)) and _bare(other) in (_bare(one), _bare(f"{one}s"))


def _called(header: Sequence[str], usual: str, taken: Collection[int | None] = ()) -> int | None:
    """Find the column that has the likeliest of the `usual` names."""
    bare = ["" if at in taken else _bare(name) for at, name in enumerate(header)]
    return next((bare.index(name) for name in usual.split() if name in bare), None)


def named_columns(header: Sequence[str], subject: str = "") -> tuple[int | None, int | None]:
    """Find the name and the type in a header, or among a JSON object's keys.

    In a file about the `subject` `track`, a column `track` or `track_name` may be the names.
    """

    def ending(endings: tuple[str, ...], taken: int | None) -> int | None:
        has_words = re.compile(r"[\W_]\w|[a-z][A-Z]").search  # `brandName`, but not `surname`.
        found = [at for at, name in enumerate(header) if at != taken and has_words(name.strip())]
        found = [at for at in found if _bare(header[at]).endswith(endings)]
        return found[0] if len(found) == 1 else None

    type_at = _first(_called(header, _TYPES), ending(("type", "category"), None))
    name_at = _first(_called(header, _NAMES, [type_at]), ending(("name", "title"), type_at))
    if name_at is None and type_at is not None and _bare(header[type_at]) in _NAMES.split():
        return type_at, None
    own = next((at for at, name in enumerate(header) if _is_same_noun(_noun(name), subject)), None)
    return _first(name_at, None if own == type_at else own), type_at


def _first(*places: int | None) -> int | None:
    return next((at for at in places if at is not None), None)


def with_entry_columns(roles: Roles, header: Sequence[str]) -> Roles:
    """Add the ids, aliases, canonical names and popularity that a header names."""
    if not header or len(roles.names) != 1:
        return roles
    name_at = roles.names[0][0]
    taken = (name_at, roles.type)
    # Beside `track_name` the id is `track_id`, and not `artist_id`. Beside `title` it comes first.
    subject = re.sub("(name|title)$", "", _bare(header[name_at]))
    leading = next((at for at, name in enumerate(header) if name or at == name_at), 0)
    is_leading_id = not subject and leading not in taken and _ID_COLUMN.fullmatch(header[leading])
    unnumbered = {at: re.sub(r"\d+$", "", own) for at, own in enumerate(header) if at not in taken}
    aliases = [at for at, name in unnumbered.items() if _bare(name) in _ALIASES.split()]
    likeliest = _called(header, _ALIASES, taken)
    return replace(
        roles,
        id=_first(
            _called(header, f"{subject}id {_IDS}", taken), leading if is_leading_id else None
        ),
        canonical=_called(header, _CANONICAL, taken),
        popularity=_called(header, _POPULARITY, taken),
        aliases=tuple(sorted(aliases, key=lambda at: at != likeliest)),
        alias_separator="," if [header[at] for at in aliases] == ["alternatenames"] else "",
    )


def unread_warnings(table: Table, roles: Roles) -> list[str]:
    """Warn of each column that is not read, but looks like ids or synonyms."""
    warnings = []
    for use in table.uses(roles.by_column(table.width)) if not roles.layout else ():
        cells = table.cells(use.number - 1)
        are_codes = len(set(cells)) == len(cells) and all(map(_NO_NAME.fullmatch, cells))
        is_id = _LIKE_IDS.search(use.name) if table.header else use.number == 1 and are_codes
        if use.read_as is None and (_LIKE_ALIASES.search(use.name) or (is_id and roles.id is None)):
            kind, role = ("ids", "id") if is_id else ("synonyms", "aliases")
            places = [*(() if is_id else roles.aliases), use.number - 1]
            warnings.append(
                f"{table.source.name}: {use} looks like {kind}, but is not read. To read it, give "
                f"{FLAG} {role}={'+'.join(map(table.spelling, places))}."
            )
    return warnings


class RoleFinder:
    """Opens one table of names, and finds its columns' roles.

    `folder_type` is the type of a file in a folder. `labels` are those of the corpus or model.
    """

    def __init__(
        self, source: Source, option: ColumnOption, folder_type: str, labels: Iterable[str]
    ) -> None:
        self._source, self._option, self._folder_type = source, option, folder_type
        self._labels = set(map(type_key, labels))
        self._stem = type_of_list(source.path) if source.path else ""

    def find(self) -> tuple[Table, Roles]:
        source, option = self._source, self._option
        if not source.is_arrow and _GEONAMES_ROW.match(source.start):
            table = Table(source, Dialect("\t", False), sample=[source.first_lines[0].split("\t")])
            names = ((1, self._folder_type or "LOC"),)
            roles = Roles(names, None, 0, None, 14, (2, 3), None, ",", "GeoNames")
            if not option.columns:
                return table, self._with_option(table, roles)
        # In a list that is not called `.csv`, a comma is part of the name.
        is_list = (self._folder_type or option.types) and option.columns in ([], [1])
        separators = "\t" if is_list and source.suffix != ".csv" else SEPARATORS
        table = open_table(
            source, self._known_names, option.columns, separators, needs_two_cells=True
        )
        if not table.header and not table.sample:
            return table, Roles(((0, self._stem),))
        roles = self._names_and_types(table)
        above = source.start_lines[: table.first_line - 1] if not table.header else []
        if roles.type is None and all(line.strip(SEPARATORS) for line in above):
            table.first_line -= len(above)  # Where rows need no type, a lone name is no title.
        return table, self._with_option(table, with_entry_columns(roles, table.header))

    def _is_label(self, cell: str) -> bool:
        return type_key(cell) in self._labels or is_usual_type(cell)

    def _known_names(self, row: Row, below: Sequence[Row]) -> int:
        """Count the signs that a row is a header, and not an entry such as `Title, CLASS`."""
        if "header" in self._option.roles:
            return 1 if self._option.roles["header"] == "yes" else -1
        name_at, type_at = named_columns(row, self._stem)
        if len(row) == 1:
            return _bare(row[0]) == "name" or (name_at == 0 and self._source.suffix == ".csv")
        if {"name", "type"} <= set(map(_bare, row)):
            return 2
        others = [own for own in below if own != row]
        columns = [{own[at] for own in others if at < len(own)} for at in range(len(row))]
        signs = 0
        for at, (cell, cells) in enumerate(zip(row, columns, strict=True)):
            has_labels = at != name_at and any(map(self._is_label, cells))
            is_entry = cell in cells or (self._is_label(cell) and (has_labels or not below))
            if cell and is_entry and at != name_at and (type_at is None or at == type_at):
                return -1
            is_styled = all(map(str.isupper, cells)) or (
                has_labels and all(map(str.islower, cells))
            )
            signs |= bool(at and cells and is_styled and cell.istitle() and cell[1:2].islower())
        if name_at is not None and type_at is not None:
            return 2
        known = f"{_RARER_TYPES} {_COMMON_COLUMNS}".split()
        signs |= all(_bare(cell) in known or self._is_label(cell) for cell in row if cell)
        signs |= _first(name_at, type_at, _called(row, f"{_IDS} {_RARER_TYPES}")) is not None
        return signs

    def _names_and_types(self, table: Table) -> Roles:
        given, header = self._option.roles, table.header
        if self._option.types:
            names = tuple((self._index(table, at), type_) for type_, at in self._option.types)
            return Roles(names, is_deduplicated=True)
        name_at, type_at = named_columns(header, self._stem)
        if "name" in given:
            name_at = self._index(table, given["name"])
            type_at = None if type_at == name_at else type_at
        if "type" in given:
            type_at = self._index(table, given["type"])
            name_at = None if name_at == type_at else name_at
        if name_at is not None and (type_at is not None or self._folder_type):
            is_shopify = {"Handle", "Title", "Vendor"} <= set(header)  # Its Type may be blank.
            fixed = self._folder_type if type_at is None else "PRODUCT" * is_shopify
            return Roles(((name_at, fixed),), type_at)
        roles = self._by_layout(table) if not (header or self._option.columns) else None
        return roles or self._by_cells(table, name_at, type_at)

    def _by_layout(self, table: Table) -> Roles | None:
        """Recognise the layouts that have no header: a plain list, wikigaz and Dialogflow's."""
        rows = table.sample
        if table.dialect.separator not in SEPARATORS:
            type_ = self._folder_type or self._subject(table, 0)
            return Roles(((0, type_),)) if type_ else None
        has_synonyms = all(row[0] in row[1:] or not any(row[1:]) for row in rows)
        if has_synonyms and not all(any(map(self._is_label, row[2:])) for row in rows):
            return Roles(((0, self._folder_type or self._stem),), aliases_from=1)
        if (table.dialect.separator, table.width) == ("\t", 4) and not self._folder_type:
            is_named = self._stem.lower().startswith("wikigaz") or re.fullmatch(r"Q\d+", rows[0][0])
            worded = _worded_columns(table)
            is_like = 0 not in worded and 3 in worded and len(set(table.cells(2))) < 2
            if (is_named or is_like) and any(map(is_usual_type, table.cells(1))):
                return Roles(((3, ""),), 1, id=0, layout="wikigaz")
        return None

    def _by_cells(self, table: Table, name_at: int | None, type_at: int | None) -> Roles:
        """Find what no header or option names, from the columns that hold words."""
        header = table.header
        worded = [at for at in _worded_columns(table) if at not in (name_at, type_at)]
        if not header and table.width == 2:  # Names may be numbers, such as those of models.
            worded = [at for at in (0, 1) if at not in (name_at, type_at)]
        if self._folder_type and type_at is None:
            raise self._refusal(table, name_at, type_at)
        if type_at is None:
            type_at = _called(header, _RARER_TYPES, [name_at])
        if type_at is None:  # Beside a column called `title`, one stray label shows nothing.
            type_at = self._of_labels(table, worded, all if header and name_at is not None else any)
        if type_at is None and name_at is not None and (subject := self._subject(table, name_at)):
            return Roles(((name_at, subject),))
        if type_at is None and not header and len(worded) == 1 + (name_at is None):
            type_at = worded[-1]
        others = [at for at in worded if at != type_at]
        if name_at is None and (len(others) == 1 or (others[:1] == [0] and type_at == 1)):
            name_at = others[0]
        if name_at is None or type_at is None:
            raise self._refusal(table, name_at, type_at)
        return Roles(((name_at, ""),), type_at)

    def _of_labels(
        self, table: Table, columns: list[int], enough: Callable[[Iterable[bool]], bool]
    ) -> int | None:
        """Find the only column that holds the corpus's labels, or else types such as PER.

        The whole file is searched, until the other columns have too many values to be types.
        """
        values: dict[int, set[str]] = {at: set() for at in columns}
        for _, batch in table.batches(columns):
            rows = list(batch)
            for at in [at for at in columns if len(values[at]) <= 3 * MAX_TYPES]:
                values[at].update(row[at].strip() for row in rows if row[at:] and row[at].strip())
            if sum(len(own) <= 3 * MAX_TYPES for own in values.values()) <= 1:
                break
        most = max(map(len, values.values()), default=0)
        few = [at for at in columns if len(values[at]) <= min(most, 3 * MAX_TYPES)]
        # A name may be "Brand", but a column of types is not the one with the most values.
        few = [at for at in few if len(values[at]) < most] or few
        found = [at for at in few if enough(type_key(own) in self._labels for own in values[at])]
        found = found or [at for at in few if enough(map(self._is_label, values[at]))]
        return found[0] if len(found) == 1 else None

    def _subject(self, table: Table, name_at: int) -> str:
        """Return what a table with no types lists, if its name or header says so.

        `movies.csv` lists movies if the corpus has that label, or if it has a column `movieId`.
        """
        header = table.header
        ids = [found[1] for name in header[:2] if (found := _ID_COLUMN.fullmatch(name))]
        own = list(map(_noun, header[name_at:][:1]))
        pairs = [
            *product(sorted(self._labels), [*own, self._stem, *ids]),
            *product(own + ids, [self._stem]),
            *product(own, ids),
        ]
        return next((type_ for type_, noun in pairs if _is_same_noun(type_, noun)), "")

    def _refusal(self, table: Table, name_at: int | None, type_at: int | None) -> InputError:
        """Ask for the columns, and show the options that would read this table."""
        known = with_entry_columns(Roles(((-1, ""),)), table.header).by_column(0)
        free = [at for at in range(table.width) if at != type_at and at not in known]
        free = [at for at in free if not table.is_mostly(at, NUMBER) and table.cells(at)]
        worded = [at for at in free if at in _worded_columns(table)] or free or [0]
        is_named = name_at is not None
        name_at = worded[0] if name_at is None else name_at
        name = table.spelling(name_at)
        others = [at for at in free if at != name_at and (at > name_at or at in worded)]
        fixed = re.sub(r"\W", "_", type_key(self._folder_type or self._stem))
        one_type = f"{FLAG} {'ITEM' if fixed.lower() in _KEYS else fixed}={name}"
        if table.dialect.separator not in SEPARATORS:
            remedy = f"For a plain list, give the folder that holds it, or its type: {one_type}"
            return table.refusal("a row needs a name and a type", remedy)
        ways = [f"{one_type} for one type"]
        if (guess := _first(type_at, *others[-1:])) is not None:
            ways.insert(0, f"{FLAG} name={name},type={table.spelling(guess)}")
        if others and table.header and not is_named and type_at is None:
            columns = map(table.spelling, [name_at, *others[:2]])
            pairs = ",".join(f"{column.upper()}={column}" for column in columns)
            ways.append(f"{FLAG} {pairs} for a type in each column")
        elif others and not table.header:
            ways.append(f"{one_type},aliases={others[0] + 1}- if synonyms follow the name")
        lacking = "names" if type_at is not None or self._folder_type else "types"
        problem = f"it has several columns, and does not show which holds the {lacking}"
        return table.refusal(problem, f"Give {', or '.join(ways)}")

    def _index(self, table: Table, column: str) -> int:
        try:
            return table.index(parse_column(column), FLAG)
        except InputError as error:
            hint = f" If the option is for another file, name that, as in {FLAG} FILE:name=1."
            raise InputError(f"{error}{'' if self._option.file else hint}") from None

    def _with_option(self, table: Table, roles: Roles) -> Roles:
        """Apply what the option says of ids, aliases, canonical names and popularity."""
        given = self._option.roles
        for role in ("id", "canonical", "popularity"):
            if role in given:
                at = None if given[role] == "none" else self._index(table, given[role])
                roles = replace(roles, **{role: at})  # type: ignore[arg-type]
        if "aliases" in given:
            *parts, last = given["aliases"].split("+")
            start = self._index(table, last[:-1]) if last.endswith("-") else None
            parts += [last] if start is None and last != "none" else []
            places = tuple(self._index(table, part) for part in parts)
            roles = replace(roles, aliases=places, aliases_from=start)
        if "split" in given:
            roles = replace(roles, alias_separator=_ALIAS_SEPARATORS[given["split"]])
        return roles


def _worded_columns(table: Table) -> list[int]:
    """List the columns that hold more than ids, numbers and addresses."""
    return [at for at in range(table.width) if not table.is_mostly(at, _NO_NAME)]

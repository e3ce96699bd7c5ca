"""The roles of a gazetteer's columns, and the headings and JSON keys that indicate each role."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from itertools import product
from pathlib import Path

from gemnet.data.files import COMPRESSED
from gemnet.data.sentence import type_key

# The usual names of columns, the likeliest first, as `_bare` spells them.
_NAMES = "name entityname surfaceform surface productname term phrase title mention alias pattern"
_NAMES += " keyword text value word entity label"
_TYPES = "type entitytype nertype nertag ner entitylabel label tag category class kind entity"
_IDS = "id entityid kbid qid wikidataid geonameid mbid sku productid itemid uid uuid uri"
_RARER_TYPES = "group slot typ tipo gruppe kategorie klasse catégorie classe categoria categoría"
_COMMON_COLUMNS = "artist album song track genre movie author city country model vendor item"
_CANONICAL = "canonical canonicalname preferredname"
_ALIASES = "aliase alias synonym altname alternatename alternativename"
_POPULARITY = "popularity population frequency count weight play view"

_USUAL_TYPES = re.compile(
    "per|person|loc|location|org|organi[sz]ation|corp|corporation|grp|group|cw|creative.work|prod|"
    "product|misc|gpe|brand|company",
    re.IGNORECASE,
)
_ID_COLUMN = re.compile(r"(.+?)(?:[\W_]+(?i:id)|(?<=[a-z])I[dD])")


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
    """The separator between aliases, or empty for the usual `|` and `;`."""
    layout: str = ""
    """`wikigaz` or `GeoNames`, whose rows are checked in their own ways."""
    is_deduplicated: bool = False
    """Whether repeated names are dropped, such as a brand that is listed with each product."""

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
    """Whether this is a well-known entity type, such as `PER` or `location`."""
    return _USUAL_TYPES.fullmatch(text) is not None


def is_label(text: str, labels: Collection[str]) -> bool:
    """Whether this is one of the corpus's `labels`, as `type_key` spells them, or a usual type."""
    return type_key(text) in labels or is_usual_type(text)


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
    """Whether two headings are the same word, ignoring case, punctuation and a plural."""
    return bool(_bare(one)) and _bare(other) in (_bare(one), _bare(f"{one}s"))


def _called(header: Sequence[str], usual: str, taken: Collection[int | None] = ()) -> int | None:
    """Find the column that has the likeliest of the `usual` names."""
    spelt = ["" if at in taken else _bare(name) for at, name in enumerate(header)]
    return next((spelt.index(name) for name in usual.split() if name in spelt), None)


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
    """Return the first position that is not None."""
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


def rarer_type_column(header: Sequence[str], name_at: int | None) -> int | None:
    """Find the types under a less usual heading, such as `group` or `Kategorie`."""
    return _called(header, _RARER_TYPES, [name_at])


def is_usual_id(column: str) -> bool:
    return _bare(column) in _IDS.split()


def is_list_heading(line: str, subject: str, *, is_csv: bool) -> bool:
    """Whether a line of a file with one column is its heading, and not a name."""
    return _bare(line) == "name" or (is_csv and named_columns([line], subject)[0] == 0)


def header_signs(
    row: Sequence[str], below: Sequence[Sequence[str]], subject: str, labels: Collection[str]
) -> int:
    """Count the signs that a row is a header. Return -1 for an entry, such as `Title, CLASS`."""
    name_at, type_at = named_columns(row, subject)
    if {"name", "type"} <= set(map(_bare, row)):
        return 2
    others = [own for own in below if own != row]
    columns = [{own[at] for own in others if at < len(own)} for at in range(len(row))]
    signs = 0
    for at, (cell, cells) in enumerate(zip(row, columns, strict=True)):
        has_labels = at != name_at and any(is_label(own, labels) for own in cells)
        is_entry = cell in cells or (is_label(cell, labels) and (has_labels or not below))
        if cell and is_entry and at != name_at and (type_at is None or at == type_at):
            return -1
        is_styled = all(map(str.isupper, cells)) or (has_labels and all(map(str.islower, cells)))
        signs |= bool(at and cells and is_styled and cell.istitle() and cell[1:2].islower())
    if name_at is not None and type_at is not None:
        return 2
    known = f"{_RARER_TYPES} {_COMMON_COLUMNS}".split()
    signs |= all(_bare(cell) in known or is_label(cell, labels) for cell in row if cell)
    signs |= _first(name_at, type_at, _called(row, f"{_IDS} {_RARER_TYPES}")) is not None
    return signs


def only_type(header: Sequence[str], name_at: int, stem: str, labels: Collection[str]) -> str:
    """Return the type of all names in a table with no types, or "" if nothing shows it.

    `movies.csv` lists movies if the corpus has that label, or if it has a column `movieId`.
    """
    ids = [found[1] for name in header[:2] if (found := _ID_COLUMN.fullmatch(name))]
    own = list(map(_noun, header[name_at:][:1]))
    pairs = [
        *product(sorted(labels), [*own, stem, *ids]),
        *product(own + ids, [stem]),
        *product(own, ids),
    ]
    return next((type_ for type_, noun in pairs if _is_same_noun(type_, noun)), "")

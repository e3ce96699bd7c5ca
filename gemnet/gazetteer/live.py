"""A tagger's gazetteer, whose names can be added and removed while it runs.

The index is immutable, so the changes are kept beside it and applied to its matches.
"""

import heapq
import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate
from threading import Lock
from typing import Any, Generic, TypeVar

from gemnet.core.errors import InputError, excerpt, unknown
from gemnet.data.packed import in_blocks
from gemnet.data.sentence import Span, type_key
from gemnet.data.text import TextRule
from gemnet.gazetteer.index import NameIndex
from gemnet.gazetteer.keys import keys_of, word_keys
from gemnet.gazetteer.matcher import Matched
from gemnet.gazetteer.names import Collector, Gazetteer, Listing, NameList, listings
from gemnet.gazetteer.near import Kind, Near, NearNames
from gemnet.gazetteer.objects import add_objects
from gemnet.gazetteer.partial import Partials

log = logging.getLogger(__name__)

NamesByType = Mapping[str, Iterable[str | Mapping[str, Any]]]
"""Names by type: strings, or entries with a `name` and any of `id`, `aliases`, `popularity`."""

Value = TypeVar("Value")

MAX_CANDIDATES = 5


@dataclass(frozen=True)
class Candidate:
    """An entry of the catalogue that a text may mean."""

    name: str
    """The entry's canonical name."""
    type: str
    """Its type in the gazetteer."""
    ids: tuple[str, ...]
    """The ids of all entries that have the matched name and this type, the most popular first."""
    distance: int
    """The edits between the text and the matched name or alias: 0, 1 or 2. Abbreviating is one."""


class ByName(Generic[Value]):
    """A mapping from a name's key to a value by type. Threads may read it while one writes."""

    def __init__(self) -> None:
        self._values: dict[str, Mapping[str, Value]] = {}
        self._beginnings: set[str] = set()

    def __bool__(self) -> bool:
        return bool(self._values)

    def __getitem__(self, key: str) -> Mapping[str, Value]:
        return self._values.get(key, {})

    def __setitem__(self, key: str, by_type: Mapping[str, Value]) -> None:
        self._beginnings.update(accumulate(f"{atom} " for atom in key.split()))
        self._values[key] = by_type

    def items(self) -> list[tuple[str, Mapping[str, Value]]]:
        return list(self._values.copy().items())

    def find(self, keys: Sequence[str]) -> Iterator[tuple[Span, Value]]:
        """Yield the span and value of each name that occurs in the words that have these keys."""
        for start, key in enumerate(keys):
            end = start + 1
            while key in self._beginnings:
                for type_, value in self[key].items() if keys[end - 1] else ():
                    yield Span(start, end, type_), value
                if end == len(keys):
                    break
                key, end = key + keys[end], end + 1


class Changes(ByName[Sequence[Listing]]):
    """The current entries of each changed name. An empty list means that the name was removed."""

    _version = 0
    _near: tuple[int, NearNames] | None = None

    def __setitem__(self, key: str, by_type: Mapping[str, Sequence[Listing]]) -> None:
        super().__setitem__(key, by_type)
        self._version += 1

    def near(self) -> NearNames:
        """Return the near matches of these names, which are indexed again after any change."""
        version, built = self._version, self._near
        if not built or built[0] != version:
            by_type: dict[str, list[Listing]] = {}
            for _, now in self.items():
                for type_, entries in now.items():
                    by_type.setdefault(type_, []).extend(entries)
            self._near = built = version, NearNames(by_type.items())
        return built[1]


class LiveNames:
    """A `NameIndex`, together with the changes made since it was built."""

    def __init__(self, index: NameIndex, rule: TextRule) -> None:
        self.index, self._rule, self._lock = index, rule, Lock()
        self.key_of = word_keys(rule)
        self.changes = Changes()
        self.near: NearNames | None = None
        """The near matches of `index`. The first look-up builds them, so tagging never waits."""
        self._near_lock = Lock()
        self.partials = Partials(index.roles, index.types, rule) if index.roles else None

    def change(self, names: Gazetteer, *, present: bool) -> None:
        """Add the names if `present`, or else remove them.

        An added entry replaces the entry with the same id. Removing a name without an id removes
        all its entries.
        """
        for key, type_, given in self._keyed(names):
            with self._lock:
                before = self._listings(key, type_)
                if present:
                    after = _with(before, given)
                else:
                    after = [old for old in before if given.id and old.id != given.id]
                if after != before:
                    self.changes[key] = {**self.changes[key], type_: after}
                if self.partials and bool(before) != bool(after):
                    atoms = self._rule.strict.atoms((after or before)[0].name)
                    self.partials.count(atoms, type_, 1 if after else -1)

    def extra(self, names: Gazetteer) -> Changes:
        """Return names as changes that apply only to the calls that they are passed to."""
        extra = Changes()
        for key, type_, given in self._keyed(names):
            extra[key] = {**extra[key], type_: _with(extra[key].get(type_, ()), given)}
        return extra

    def find(self, words: Sequence[str]) -> list[Span]:
        """Find every match, including overlapping ones."""
        return self.match(words, None).shown

    def match(self, words: Sequence[str], extra: Changes | None) -> Matched:
        """Find every match, both without and with the `extra` names."""
        keys = list(map(self.key_of, words))
        listed = self.index.find(keys)
        if self.changes:
            listed = _changed(listed, self.changes, keys)
        return Matched(words, listed, _changed(listed, extra, keys) if extra else listed)

    def identify(
        self, words: Sequence[str], types: Iterable[str], extra: Changes | None = None
    ) -> tuple[tuple[str, ...], str | None]:
        """Return the ids of the entries that the words spell, and the first's canonical name.

        The `extra` ones come first, and then the most popular.
        """
        key, given, listed = self._key(words), list[Listing](), list[Listing]()
        for type_ in types:
            given += _extra_listings(extra, key, type_)
            listed += self._listings(key, type_)
        entries = _by_popularity(given) + _by_popularity(listed)
        if not (entries := [entry for entry in entries if entry.id] or entries):
            return (), None
        ids = tuple(dict.fromkeys([entry.id for entry in entries if entry.id]))
        return ids, entries[0].canonical or entries[0].name

    def lookup(
        self,
        text: str,
        types: Sequence[str],
        preferred: Sequence[str] = (),
        extra: Changes | None = None,
    ) -> list[Candidate]:
        """Return the entries of `types` that a text may mean, the nearest first.

        Among equally near ones, those of the `preferred` types come first.
        """
        listed = (
            near
            for near in self.prepare_lookups().find(text, preferred)
            if not self.changes or near.type not in self.changes[self._key(near.name.split())]
        )
        added = [own.near().find(text, preferred) for own in (self.changes, extra) if own]
        found: list[Candidate] = []
        for near in heapq.merge(self._exact(text, types, preferred, extra), listed, *added):
            if near.type not in types:
                continue
            ids, name = self.identify(near.name.split(), [near.type], extra)
            others = [other for other in found if other.type == near.type]
            if name and not any(o.name == name and set(ids) <= set(o.ids) for o in others):
                found.append(Candidate(name, near.type, ids, near.distance))
                if len(found) == MAX_CANDIDATES:
                    break
        return found

    def prepare_lookups(self) -> NearNames:
        """Build `near`, unless that is done. It takes seconds for millions of names."""
        with self._near_lock:
            if not self.near:
                rows = self.index.rows
                self.near = NearNames((t, map(Listing.of_row, rows(t))) for t in self.index.types)
            return self.near

    def _exact(
        self, text: str, types: Sequence[str], preferred: Sequence[str], extra: Changes | None
    ) -> list[Near]:
        """Find the names that match the text as they do in tagging, even if it has no letters."""
        key = self._key(text.split())
        return sorted(
            Near(0, type_ not in preferred, Kind.EXACT, -entry.popularity, (), entry.name, type_)
            for type_ in (types if key else ())
            for entry in (*self._listings(key, type_), *_extra_listings(extra, key, type_))
        )

    def _key(self, words: Iterable[str]) -> str:
        return "".join(map(self.key_of, words))

    def of_type(self, type_: str) -> Iterator[str]:
        """Yield the current names of one type."""
        return iter(NameList(self._rows(type_)))

    def gazetteer(self) -> Gazetteer:
        """Return the current names, with the changes applied."""
        return {type_: NameList(self._rows(type_)) for type_ in self.index.types}

    def _rows(self, type_: str) -> Iterator[str]:
        changed = {key: now[type_] for key, now in self.changes.items() if type_ in now}
        for some in in_blocks(self.index.rows(type_)):
            if changed:
                keys = keys_of((Listing.of_row(row).name for row in some), self._rule)
                some = [row for row, key in zip(some, keys, strict=True) if key not in changed]
            yield from some
        yield from (listing.row() for now in changed.values() for listing in now)

    def _listings(self, key: str, type_: str) -> Sequence[Listing]:
        changed = self.changes[key]
        return changed[type_] if type_ in changed else self.index.listings(key, type_)

    def _keyed(self, names: Gazetteer) -> Iterator[tuple[str, str, Listing]]:
        for type_, listed in names.items():
            for key, given in zip(keys_of(listed, self._rule), listings(listed), strict=True):
                if key:
                    yield key, type_, given


def _with(entries: Sequence[Listing], new: Listing) -> Sequence[Listing]:
    """Add `new` in place of the entry with its id. A bare name adds nothing to a listed one."""
    if entries and new.row() == new.name:
        return entries
    return [*(old for old in entries if old.id != new.id), new]


def _extra_listings(extra: Changes | None, key: str, type_: str) -> Sequence[Listing]:
    return extra[key].get(type_, ()) if extra else ()


def _by_popularity(entries: list[Listing]) -> list[Listing]:
    return sorted(entries, key=lambda entry: -entry.popularity) if len(entries) > 1 else entries


def _changed(matches: list[Span], changes: Changes, keys: Sequence[str]) -> list[Span]:
    found = set(matches)
    for span, entries in changes.find(keys):
        (found.add if entries else found.discard)(span)
    return sorted(found)


def checked_names(names: NamesByType, types: Sequence[str]) -> Gazetteer:
    """Validate a caller's names, and return them as a gazetteer. Blank names are left out."""
    if not isinstance(names, Mapping):
        raise InputError(f"give names by type, as {{{types[0] if types else 'PER'!r}: ['ann']}}.")
    checked = Collector()
    for given, listed in names.items():
        require_types([type_ := type_key(str(given))], types, "names")
        if isinstance(listed, NameList):  # Read from a file. Iterating would lose the ids.
            checked.add_rows(type_, listed.rows(), "names")
        else:
            is_one = isinstance(listed, str | Mapping) or not isinstance(listed, Iterable)
            add_objects(
                map(_name_or_entry, [listed] if is_one else listed), type_, "names", checked
            )
    require_types(checked, types, "names")
    for warning in checked.warnings:
        log.warning("%s", warning)
    return dict(checked)


def _name_or_entry(given: object) -> object:
    if not isinstance(given, str | Mapping):
        raise InputError(
            f"names: {excerpt(repr(given))} is not text. Give strings, or entries such as "
            "{'name': 'Ann', 'id': 'a1'}."
        )
    return given


def require_types(given: Iterable[str], types: Sequence[str], place: str) -> None:
    """Raise if any of the `given` gazetteer types is not among the model's `types`."""
    for type_ in given:
        if type_ not in types:
            raise InputError(
                f"{place}: {unknown('gazetteer type', type_, types)} "
                "The model has inputs for these types only: a new type needs training."
            )

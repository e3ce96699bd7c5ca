"""A gazetteer whose names change at once. An automaton cannot, so changes are kept beside it."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from threading import Lock

from gemnet.core.errors import InputError, excerpt, unknown
from gemnet.data.sentence import Span, type_key
from gemnet.data.text import TextRule
from gemnet.gazetteer.codes import spelling
from gemnet.gazetteer.entries import Gazetteer
from gemnet.gazetteer.matcher import Matcher
from gemnet.gazetteer.names import MAX_NAME_CHARACTERS
from gemnet.gazetteer.partial import Partials

NamesByType = Mapping[str, Iterable[str]]


@dataclass(slots=True)
class _Node:
    children: dict[str, "_Node"] = field(default_factory=dict)
    names: Mapping[str, str | None] = field(default_factory=dict)
    """By type, the name that ends here as it was written, or None where it was removed."""


class Changes:
    """A trie of atoms. A later change of a name and type replaces an earlier one."""

    def __init__(self, rule: TextRule) -> None:
        self._rule, self._root = rule, _Node()

    def __bool__(self) -> bool:
        return bool(self._root.children)

    def set(self, names: Gazetteer, *, present: bool) -> None:
        for type_, listed in names.items():
            for name in listed:
                node = self._root
                for atom in self._atoms(name):
                    node = node.children.setdefault(atom, _Node())
                # Replaced, not changed, since another thread may be reading it.
                node.names = {**node.names, type_: name if present else None}

    def apply(self, words: Sequence[str], matches: list[Span]) -> list[Span]:
        if not self:
            return matches
        atoms, found = list(map(self._atoms, words)), set(matches)
        for start in range(len(words)):
            node: _Node | None = self._root
            for last in range(start, len(words)):
                if not atoms[last] or (node := _descend(node, atoms[last])) is None:
                    break
                for type_, name in node.names.items():
                    (found.add if name else found.discard)(Span(start, last + 1, type_))
        return sorted(found)

    def applied(self, type_: str, names: Iterable[str]) -> Iterator[str]:
        for name in names:
            node = _descend(self._root, self._atoms(name)) if self else None
            if node is None or type_ not in node.names:
                yield name
        nodes = [self._root]
        while nodes:
            nodes += (node := nodes.pop()).children.values()
            yield from filter(None, [node.names.get(type_)])

    def _atoms(self, text: str) -> list[str]:
        return spelling([text], self._rule).split()


def _descend(node: _Node | None, atoms: Sequence[str]) -> _Node | None:
    for atom in atoms:
        node = node.children.get(atom) if node else None
    return node


class LiveNames:
    def __init__(
        self, gazetteer: Gazetteer, rule: TextRule, partial_types: Sequence[str] | None = None
    ) -> None:
        self._gazetteer, self._matcher = gazetteer, Matcher(gazetteer, rule)
        self._rule, self._lock = rule, Lock()
        self.changes, self.partials = Changes(rule), None
        if partial_types:
            self.partials = Partials(self._matcher, partial_types, rule)

    def change(self, names: Gazetteer, *, present: bool) -> None:
        if not self.partials:
            self.changes.set(names, present=present)
            return
        for type_, listed in names.items():
            for name in listed:
                atoms = spelling([name], self._rule).split()
                with self._lock:
                    if (Span(0, len(atoms), type_) in self.find(atoms)) != present:
                        self.partials.count(atoms, type_, 1 if present else -1)
                    self.changes.set({type_: [name]}, present=present)

    def find(self, words: Sequence[str]) -> list[Span]:
        """Every match, overlapping ones too."""
        return self.changes.apply(words, self._matcher.find(words, "all"))

    def of_type(self, type_: str) -> Iterator[str]:
        return self.changes.applied(type_, self._gazetteer.get(type_, ()))


def checked_names(names: NamesByType, types: Sequence[str]) -> dict[str, list[str]]:
    """A caller's names, as a file would give them. Blank ones are left out."""
    if not isinstance(names, Mapping):
        raise InputError(f"give names by type, as {{{types[0] if types else 'PER'!r}: ['ann']}}.")
    checked: dict[str, list[str]] = {}
    for given, listed in names.items():
        require_types([type_ := type_key(str(given))], types, "names")
        is_one = isinstance(listed, str) or not isinstance(listed, Iterable)
        for name in [listed] if is_one else listed:
            if not isinstance(name, str):
                raise InputError(f"names: {excerpt(repr(name))} is not text. Give strings.")
            if len(name) > MAX_NAME_CHARACTERS:
                raise InputError(
                    f"names: {excerpt(name)} passes the limit of {MAX_NAME_CHARACTERS:,} "
                    "characters. Remove it."
                )
            if bare := " ".join(name.encode(errors="replace").decode().split()):
                checked.setdefault(type_, []).append(bare)
    return checked


def require_types(given: Iterable[str], types: Sequence[str], place: str) -> None:
    for type_ in given:
        if type_ not in types:
            raise InputError(
                f"{place}: {unknown('gazetteer type', type_, types)} "
                "The model has an input for these alone: a new type needs training."
            )

"""Partial matches: features that count how often a word is a part of the gazetteer's names.

They give evidence about a name that the gazetteer does not list. An atom is a run of letters and
digits, or one other mark: see `TextRule.atoms`.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import count
from typing import NamedTuple

import numpy as np
from marisa_trie import Trie

from gemnet.data.packed import in_blocks
from gemnet.data.text import TextRule
from gemnet.gazetteer.keys import keys_of, storable
from gemnet.gazetteer.matcher import Matched

ROLES = FIRST, INNER, LAST, COVERED = range(4)
"""A word's four features for each type.

The first three count the names of several atoms that have the word in that position. The last says
whether any match covers the word.
"""
SCALE = 4
CACHED_VALUES = 2**22


class RoleCounts(NamedTuple):
    """Sparse counts of the names that have each atom in each role. Dense ones take gigabytes."""

    atoms: Trie
    """The trie that gives each atom its number."""
    cells: np.ndarray
    """The sorted indices of the counts. Each is an atom's number times the width, plus a column."""
    counts: np.ndarray

    @classmethod
    def of(cls, names_by_type: Sequence[Iterable[str]], rule: TextRule) -> "RoleCounts":
        """Count the roles of the atoms in each type's distinct names, by the strict rule."""
        seen: defaultdict[str, int] = defaultdict(count().__next__)
        width, blocks = len(ROLES) * len(names_by_type), []
        for type_, names in enumerate(names_by_type):
            keys = (key for key in keys_of(names, rule.strict) if key.count(" ") > 1)
            for some in in_blocks(dict.fromkeys(keys)):
                atoms = np.array(list(map(seen.__getitem__, "".join(some).split())), np.int32)
                roles = np.full(len(atoms), INNER, np.int32)
                ends = np.cumsum([key.count(" ") for key in some])
                roles[ends - 1], roles[ends % len(atoms)] = LAST, FIRST
                blocks.append((atoms, len(ROLES) * type_ + roles))
        trie = Trie(seen)  # It numbers the atoms in an order of its own.
        number = np.fromiter(map(trie.key_id, seen), np.int64, len(seen))
        cells = [np.zeros(0, np.int64), *(number[own] * width + column for own, column in blocks)]
        return cls(trie, *np.unique(np.concatenate(cells), return_counts=True))


class Partials:
    """The partial-match features of a gazetteer.

    A name is not counted for the words that it matches itself, so a hidden name leaves no trace. A
    word of several atoms, such as `spider-man`, is counted by its longest atom.
    """

    def __init__(self, roles: RoleCounts, types: Sequence[str], rule: TextRule) -> None:
        self._roles, self._rule = roles, rule.strict
        self._column = {type_: len(ROLES) * at for at, type_ in enumerate(types)}
        self.width = len(ROLES) * len(types)
        self._word = lru_cache(CACHED_VALUES // (self.width + 100))(self._read_word)
        self._changes: defaultdict[str, dict[int, int]] = defaultdict(dict)

    def count(self, atoms: Sequence[str], type_: str, step: int) -> None:
        """Update the counts for a name that was added (`step` is 1) or removed (`step` is -1)."""
        for atom, role in _roles(atoms):
            changes, column = self._changes[atom], self._column[type_] + role
            # Replaced, not changed, since another thread may be reading it.
            self._changes[atom] = changes | {column: changes.get(column, 0) + step}

    def features(self, sentences: Iterable[Matched]) -> np.ndarray:
        """Return the features of all the sentences' words, as [words, width] in float16."""
        read: list[_Word] = []
        self_counted: list[int] = []
        covered: list[int] = []
        width, column_of = self.width, self._column
        for words, listed, shown in sentences:
            top = len(read)
            read += map(self._word, words)
            for start, end, type_ in listed:
                if end - start > 1 or len(read[top + start].atoms) > 1:
                    name = read[top + start : top + end]
                    roles = _roles([atom for word in name for atom in word.atoms])
                    self_counted += [
                        at * width + column_of[type_] + role
                        for at, word in enumerate(name, top + start)
                        for atom, role in roles
                        if atom == word.key
                    ]
            for start, end, type_ in shown:
                first = (top + start) * width + column_of[type_] + COVERED
                covered += range(first, (top + end) * width, width)
        counts = np.frombuffer(bytearray().join([word.counts for word in read]), np.float32)
        cells = counts.data  # Single cells are set several times faster in a view.
        for cell in self_counted:
            cells[cell] -= 1
        for at, word in enumerate(read) if self._changes else ():
            for column, step in self._changes.get(word.key, {}).items():
                cells[at * width + column] += step
        values = np.log1p(np.maximum(counts, 0)) / SCALE
        values[covered] = 1
        return values.astype(np.float16).reshape(len(read), width)

    def _read_word(self, word: str) -> "_Word":
        atoms, row = self._rule.atoms(word), np.zeros(self.width, np.float32)
        key = max(atoms, key=len, default="")
        if key and (number := self._roles.atoms.get(storable(key))) is not None:
            first = number * self.width
            found = slice(*self._roles.cells.searchsorted([first, first + self.width]))
            row[self._roles.cells[found] - first] = self._roles.counts[found]
        return _Word(atoms, key, row.tobytes())


class _Word(NamedTuple):
    atoms: list[str]
    key: str
    counts: bytes
    """The word's role counts in float32, before any name was added or removed."""


def _roles(atoms: Sequence[str]) -> list[tuple[str, int]]:
    if len(atoms) < 2:
        return []
    return list(zip(atoms, [FIRST, *[INNER] * (len(atoms) - 2), LAST], strict=True))

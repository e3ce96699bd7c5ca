"""Partial matches: what the other names of a gazetteer say of a word that it may not list."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from gemnet.core.errors import InputError
from gemnet.data.sentence import Span
from gemnet.data.text import TextRule
from gemnet.gazetteer.codes import numbers_of, spelling
from gemnet.gazetteer.matcher import Matcher

ROLES = FIRST, INNER, LAST, COVERED = range(4)
"""For each type: the names of several atoms that have a word in that place; any match over it."""
SCALE = 4
MAX_TYPES = 200
NAMES_AT_ONCE = 65_536


class Matched(NamedTuple):
    words: Sequence[str]
    listed: Sequence[Span]
    """Every match of the names that were counted."""
    shown: list[Span]
    """Every match that the model is told of: less the hidden, with those given for one call."""


class Partials:
    """A name never counts where it matches, so a hidden one leaves no trace.

    A word of several atoms, such as `spider-man`, is counted by its longest.
    """

    def __init__(self, matcher: Matcher, types: Sequence[str], rule: TextRule) -> None:
        """`matcher` has no vocabulary, and so all the names."""
        if len(types) > MAX_TYPES:
            raise InputError(
                f"the gazetteer has {len(types):,} types, and partial matches take at most "
                f"{MAX_TYPES}. Merge some, or set robust.partial=false."
            )
        self._matcher, self._rule = matcher, rule
        self._column = {type_: len(ROLES) * at for at, type_ in enumerate(types)}
        self.width = len(ROLES) * len(types)
        self._key = lru_cache(maxsize=2**18)(self._longest_atom)
        self._changes: defaultdict[str, dict[int, int]] = defaultdict(dict)
        waiting: defaultdict[str, list[str]] = defaultdict(list)
        cells = [np.zeros(0, np.int64)]
        for code, own_types in matcher.entries():
            for type_ in own_types if len(code) > 2 else ():
                waiting[type_].append(code)
                if len(waiting[type_]) == NAMES_AT_ONCE:
                    cells.append(self._cells_of(waiting.pop(type_), type_))
        cells += [self._cells_of(codes, type_) for type_, codes in waiting.items()]
        # Sorted by atom and then column. A full table of many types would take gigabytes.
        self._cells, self._counts = np.unique(np.concatenate(cells), return_counts=True)

    def _cells_of(self, codes: list[str], type_: str) -> np.ndarray:
        atoms, ends = numbers_of("".join(codes)), np.cumsum(list(map(len, codes))) // 2
        roles = np.full(len(atoms), INNER)
        roles[ends - 1], roles[ends % len(atoms)] = LAST, FIRST
        return atoms * self.width + self._column[type_] + roles

    def count(self, atoms: Sequence[str], type_: str, step: int) -> None:
        """A name that was added, with a `step` of 1, or removed, with -1."""
        for atom, role in _roles(atoms):
            changes, column = self._changes[atom], self._column[type_] + role
            # Replaced, not changed, since another thread may be reading it.
            self._changes[atom] = changes | {column: changes.get(column, 0) + step}

    def features(self, sentences: Iterable[Matched]) -> np.ndarray:
        """[words, width] in float16, the sentences one below the other."""
        keys: list[str] = []
        self_counted: list[int] = []
        covered: list[int] = []
        width, column_of = self.width, self._column
        for words, listed, shown in sentences:
            top = len(keys)
            keys += map(self._key, words)
            for start, end, type_ in listed:
                if end - start > 1 or len(self._matcher.code(words[start])) > 2:
                    roles = _roles(spelling(words[start:end], self._rule).split())
                    self_counted += (
                        at * width + column_of[type_] + role
                        for at in range(top + start, top + end)
                        for atom, role in roles
                        if atom == keys[at]
                    )
            for start, end, type_ in shown:
                first = (top + start) * width + column_of[type_] + COVERED
                covered += range(first, (top + end) * width, width)
        row_of: dict[str, int] = {}
        rows = [row_of.setdefault(key, len(row_of)) for key in keys]
        counts = self._rows(list(row_of))[rows].ravel()
        np.subtract.at(counts, np.array(self_counted, int), 1)
        values = np.log1p(counts.clip(0)) / SCALE
        values[covered] = 1
        return values.astype(np.float16).reshape(len(keys), width)

    def _rows(self, atoms: list[str]) -> np.ndarray:
        firsts = numbers_of("".join(self._matcher.code(atom)[:2] for atom in atoms)) * self.width
        begins, ends = np.searchsorted(self._cells, [firsts, firsts + self.width])
        row = np.repeat(np.arange(len(atoms)), sizes := ends - begins)
        found = np.arange(len(row)) + (begins - np.cumsum(sizes) + sizes)[row]
        table = np.zeros((len(atoms), self.width), np.float32)
        table[row, self._cells[found] - firsts[row]] = self._counts[found]
        for counts, atom in zip(table, atoms, strict=True) if self._changes else ():
            for column, step in self._changes.get(atom, {}).items():
                counts[column] += step
        return table

    def _longest_atom(self, word: str) -> str:
        return max(spelling([word], self._rule).split(), key=len, default="")


def _roles(atoms: Sequence[str]) -> list[tuple[str, int]]:
    if len(atoms) < 2:
        return []
    return list(zip(atoms, [FIRST, *[INNER] * (len(atoms) - 2), LAST], strict=True))

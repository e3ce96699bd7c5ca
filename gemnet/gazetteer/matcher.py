"""Finding a gazetteer's names in a sentence (paper, section 4.1)."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Literal

import ahocorasick
import numpy as np

from gemnet.data.sentence import Span, normalise
from gemnet.gazetteer.entries import Gazetteer

Overlaps = Literal["all", "longest-per-type", "longest"]

_ATOM = re.compile(r"\w+|[^\w\s]")


def _atoms(text: str, lowercase: bool) -> list[str]:
    """Set punctuation apart, so that a name matches however the corpus was cut into words."""
    return _ATOM.findall(normalise(text, lowercase).replace("\u2019", "'"))


class Matcher:
    """Matches runs of whole words.

    Given the `vocabulary` of all the text to come, it leaves out the names that cannot occur,
    which for a large gazetteer are most of them.
    """

    def __init__(
        self, gazetteer: Gazetteer, lowercase: bool, vocabulary: Iterable[str] | None = None
    ) -> None:
        self.types = list(gazetteer)
        self._begin_column = {type_: 2 * index + 1 for index, type_ in enumerate(self.types)}
        self._form = lru_cache(maxsize=2**18)(lambda word: " ".join(_atoms(word, lowercase)))
        possible = None
        if vocabulary is not None:
            possible = {atom for word in vocabulary for atom in _atoms(word, lowercase)}
        self._automaton = ahocorasick.Automaton()
        for type_, names in gazetteer.items():
            for name in names:
                atoms = _atoms(name, lowercase)
                if atoms and (possible is None or possible.issuperset(atoms)):
                    key = f" {' '.join(atoms)} "
                    _, types = self._automaton.get(key, (0, ()))
                    if type_ not in types:
                        self._automaton.add_word(key, (len(key), (*types, type_)))
        self._automaton.make_automaton()

    def find(self, words: Sequence[str], overlaps: Overlaps) -> list[Span]:
        if not len(self._automaton):
            return []
        forms = [self._form(word) for word in words]
        # A match starts and ends on a space, and counts only where both spaces part two words.
        word_after_space, position = {0: 0}, 0
        for index, form in enumerate(forms, start=1):
            position += len(form) + 1
            word_after_space[position] = index
        matches = [
            Span(word_after_space[last - size + 1], word_after_space[last], type_)
            for last, (size, types) in self._automaton.iter(f" {' '.join(forms)} ")
            if last in word_after_space and last - size + 1 in word_after_space
            for type_ in types
        ]
        return sorted(_resolve(matches, overlaps))

    def matrix(self, words: Sequence[str], overlaps: Overlaps) -> np.ndarray:
        """The match matrix M: a row per word, and a column per tag of `tag_set(self.types)`."""
        matrix = np.zeros((len(words), 2 * len(self.types) + 1), dtype=bool)
        matrix[:, 0] = True
        for start, end, type_ in self.find(words, overlaps):
            begin = self._begin_column[type_]
            matrix[start:end, 0] = False
            matrix[start, begin] = True
            matrix[start + 1 : end, begin + 1] = True
        return matrix


def _resolve(matches: list[Span], overlaps: Overlaps) -> list[Span]:
    """Longer, then earlier matches win. A winning name keeps all of its types."""
    if overlaps == "all":
        return matches
    kept = []
    owner: dict[tuple[str, int], tuple[int, int]] = {}
    for match in sorted(matches, key=lambda span: (span.start - span.end, span.start)):
        rivals = match.type if overlaps == "longest-per-type" else ""
        words = [(rivals, word) for word in range(match.start, match.end)]
        extent = (match.start, match.end)
        if all(owner.get(word, extent) == extent for word in words):
            owner.update(dict.fromkeys(words, extent))
            kept.append(match)
    return kept

"""Encoding text as two letters for each atom, so that an automaton of millions of names is small.

The text rule gives the atoms, such as a run of letters or one mark. A name has the same code
however a corpus was split into words. An atom's code has a letter from each of two alphabets, so
that a match can only start where an atom does. The alphabets have only hundreds of letters, because
pyahocorasick searches a node's children one by one.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import count, repeat

import numpy as np

from gemnet.data.text import TextRule
from gemnet.gazetteer.keys import END_OF_NAME, atoms_of

ALPHABET = 512

_END, _UNKNOWN = 0, 1


def spelling(words: Iterable[str], rule: TextRule) -> str:
    """Return a key that two runs of words share exactly when one name strictly matches both."""
    return " ".join([_atoms(word, rule) for word in words])


@lru_cache(maxsize=2**18)
def _atoms(word: str, rule: TextRule) -> str:
    return " ".join(rule.strict.atoms(word))


def _spell(number: int) -> str:
    return chr(ALPHABET + number // ALPHABET) + chr(number % ALPHABET)


class Codes:
    """A numbering of the atoms of `vocabulary`, or if that is None, of the names it is given."""

    def __init__(self, rule: TextRule, vocabulary: Iterable[str] | None) -> None:
        self._rule, self._is_open = rule, vocabulary is None
        self._numbers = defaultdict(count(_UNKNOWN + 1).__next__, {END_OF_NAME: _END})
        for word in vocabulary or ():
            for atom in rule.atoms(word):
                self._numbers[atom]

    def of_word(self, word: str) -> str:
        """Encode a word. A word that the rule ignores gets an empty code, so a match skips it."""
        atoms = self._rule.atoms(word)
        numbers = [self._numbers.get(atom, _UNKNOWN) for atom in atoms]
        return "".join(map(_spell, numbers if word.strip() else [_UNKNOWN]))

    def of_names(self, names: Sequence[str]) -> list[str]:
        """Encode names as `of_word` does but much faster, and drop those that cannot occur."""
        atoms = atoms_of(names, self._rule)
        if self._is_open:
            numbers = np.fromiter(map(self._numbers.__getitem__, atoms), np.uint32, len(atoms))
        else:
            known = map(self._numbers.get, atoms, repeat(_UNKNOWN))
            numbers = np.fromiter(known, np.uint32, len(atoms))
            name = np.cumsum(numbers == _END)
            numbers = numbers[~np.isin(name, name[numbers == _UNKNOWN])]
        letters = np.stack([ALPHABET + numbers // ALPHABET, numbers % ALPHABET], axis=1)
        text = letters.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")
        return list(filter(None, text.split(_spell(_END))))

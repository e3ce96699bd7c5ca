"""The keys by which names and words are compared.

A key is a text's atoms (see `TextRule.atoms`), each followed by a space. So a name's key is its
words' keys joined, however the name was split into words.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import accumulate

from gemnet.data.packed import in_blocks
from gemnet.data.sentence import Span
from gemnet.data.text import TextRule

END_OF_NAME = "??"
"""The separator between the atoms of two names. It is no atom, since an atom is only one mark."""
NO_ATOMS = "\n"
"""The key of a blank word. A match can skip a word whose key is empty, but not this one."""
CACHED_WORDS = 2**15


def atoms_of(names: Sequence[str], rule: TextRule) -> list[str]:
    """Return the atoms of all these names, with `END_OF_NAME` between one name and the next.

    One call for many names is much faster than a call for each.
    """
    text = "\n".join(names)
    if text.count("\n") >= len(names):
        text = "\n".join(name.replace("\n", " ") for name in names)
    return rule.spaced(text).replace("\n", f" {END_OF_NAME} ").split()


def keys_of(names: Iterable[str], rule: TextRule) -> Iterator[str]:
    """Yield the key of each name."""
    for some in in_blocks(names):
        yield from " ".join([*atoms_of(some, rule), ""]).split(f"{END_OF_NAME} ")


def word_keys(rule: TextRule) -> Callable[[str], str]:
    """Return a cached function from a word to its key."""

    @lru_cache(CACHED_WORDS)
    def key_of(word: str) -> str:
        return storable(" ".join([*rule.atoms(word), ""])) if word.strip() else NO_ATOMS

    return key_of


def trimmed(span: Span, words: Sequence[str], key_of: Callable[[str], str]) -> Span:
    """Strip words with an empty key from a span's edges, as no match starts or ends on one."""
    if key_of(words[span.start]) and key_of(words[span.end - 1]):
        return span
    kept = [at for at in range(span.start, span.end) if key_of(words[at])]
    return Span(kept[0], kept[-1] + 1, span.type) if kept else span


def storable(text: str) -> str:
    """Escape lone surrogates, which are ordinary marks here but have no UTF-8 encoding."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()


def word_borders(codes: Sequence[str]) -> tuple[dict[int, int], dict[int, int]]:
    """Map offsets in the joined codes to a span's `start`, and to its `end`, as two dicts.

    No span starts or ends on a word whose code is empty.
    """
    starts = {at: word for word, at in enumerate(accumulate(map(len, codes), initial=0))}
    if len(starts) > len(codes):
        return starts, starts
    ends = enumerate(accumulate(map(len, codes)), start=1)
    return starts, {at: end for end, at in ends if codes[end - 1]}

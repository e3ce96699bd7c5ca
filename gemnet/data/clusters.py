"""Clusters: texts that are no independent evidence of each other, and so count as one.

Two texts are in one cluster if they differ only in letter case, spacing and final marks, or if
their records have the same `group`.
"""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import regex

from gemnet.data.packed import Packed

FEWEST_CLUSTERS = 20
"""Fewer test clusters give no verdict, and a `group` field with fewer values is not used."""

_FINAL_MARKS = regex.compile(r"(?r)\p{P}+$")


def normalised(words: Iterable[str]) -> str:
    """A text without its letter case, spacing and final marks."""
    text = "".join(unicodedata.normalize("NFKC", "".join(words)).casefold().split())
    if not text.isascii():  # Turkish capitals do not fold back to the letters that they came from.
        text = text.replace("\u0131", "i").replace("i\u0307", "i").replace("\u2019", "'")
    return text if text[-1:].isalnum() else _FINAL_MARKS.sub("", text)


def normalised_texts(sentences: Packed) -> Iterator[str]:
    """Each sentence in turn, `normalised`."""
    return (normalised(words) for block in sentences.word_blocks() for words in block)


def are_in(sentences: Packed, others: Packed) -> np.ndarray:
    """For each sentence, whether `others` holds it or a near copy of it."""
    texts = list(normalised_texts(sentences))
    shared = set(texts).intersection(normalised_texts(others) if texts else ())
    return np.array([text in shared for text in texts], dtype=bool)


def cluster_names(sentences: Packed, groups: Mapping[str, str]) -> list[str]:
    """A name for each sentence's cluster. `groups` are by normalised text."""
    texts = normalised_texts(sentences)
    return [f"group {groups[text]}" if text in groups else text for text in texts]


def numbered(names: Iterable[str]) -> np.ndarray:
    """The same number for equal names, counted from 0 in the order in which they first appear."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=np.int64)

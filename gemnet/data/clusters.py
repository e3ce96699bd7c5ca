"""Clusters of related texts, which are not independent evidence and so count as one.

Two texts are in one cluster if they differ only in letter case, spacing and final marks, or if
their records have the same `group`.
"""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping

import numpy as np
import regex

from gemnet.data.packed import Packed

FEWEST_CLUSTERS = 20
"""The fewest test clusters for a verdict, and the fewest values of a usable `group` field."""

_FINAL_MARKS = regex.compile(r"(?r)\p{P}+$")


def normalised(words: Iterable[str]) -> str:
    """Return a text without its letter case, spacing and final marks."""
    text = "".join(unicodedata.normalize("NFKC", "".join(words)).casefold().split())
    if not text.isascii():  # Turkish capitals do not fold back to the letters that they came from.
        text = text.replace("\u0131", "i").replace("i\u0307", "i").replace("\u2019", "'")
    return text if text[-1:].isalnum() else _FINAL_MARKS.sub("", text)


def normalised_texts(sentences: Packed) -> Iterator[str]:
    """Yield the `normalised` text of each sentence."""
    return (normalised(words) for block in sentences.word_blocks() for words in block)


def held_by(holder: Packed, *splits: Packed) -> list[np.ndarray]:
    """For each split, return a mask of the sentences that `holder` has, exactly or as a near copy.

    `holder` may be large, so it is read once for all the splits.
    """
    texts = [list(normalised_texts(split)) for split in splits]
    wanted = set().union(*texts)
    shared = wanted.intersection(normalised_texts(holder) if wanted else ())
    return [np.array([text in shared for text in own], dtype=bool) for own in texts]


def cluster_names(sentences: Packed, groups: Mapping[str, str]) -> list[str]:
    """Return the name of each sentence's cluster. `groups` maps normalised texts to groups."""
    texts = normalised_texts(sentences)
    return [f"group {groups[text]}" if text in groups else text for text in texts]


def numbered(names: Iterable[str]) -> np.ndarray:
    """Number the distinct names from 0 by first appearance, and return each name's number."""
    numbers: dict[str, int] = {}
    return np.array([numbers.setdefault(name, len(numbers)) for name in names], dtype=np.int64)

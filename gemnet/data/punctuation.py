"""Learning which punctuation marks a corpus has as words of their own.

A model may mistake a `?` for a name or a part of one, if it has never seen it, or only attached to
a word. So the tagger hides such marks from it.
"""

from collections import Counter

import numpy as np
import regex
from pydantic import BaseModel

from gemnet.data.packed import Packed

ENOUGH = 10
"""The fewest cases from which a model learns a mark."""

_MARK = (
    r"[\p{Terminal_Punctuation}\p{Quotation_Mark}\p{Ps}\p{Pe}\u2026\u00a1\u00bf]"
    r"\p{Variation_Selector}?"
)
is_punctuation = regex.compile(f"(?:{_MARK})+").fullmatch
"""Whether a word is only stops, commas, quotes or brackets. Signs such as + and % are not."""
_AT_EDGE = regex.compile(f"^{_MARK}|{_MARK}$").findall


class Punctuation(BaseModel, frozen=True):
    """A corpus's use of punctuation marks, which is stored with a model."""

    alone: list[str] = []
    """The marks that are words of their own more often than they are attached to one."""
    closing: list[str] = []
    """The marks in `alone` that often end a text, outside any entity."""
    attached: list[str] = []
    """The marks that are more often attached, as in a corpus that was cut at its spaces."""
    entities: list[str] = []
    """The words with no letter or digit that have been a whole entity, such as `$`."""

    @classmethod
    def of(cls, sentences: Packed) -> "Punctuation":
        """Learn the use of marks from a corpus's sentences."""
        vocabulary, words = sentences.vocabulary, sentences.words
        alone, attached = Counter[str](), Counter[str]()
        for word, count in zip(vocabulary, np.bincount(words).tolist(), strict=True):
            if is_punctuation(word):
                alone[word] += count
            elif not word.isalnum():
                attached.update(dict.fromkeys(_AT_EDGE(word), count))
        lasts = sentences.starts[1:] - 1
        endings = Counter(words[lasts[sentences.tags[lasts] == 0]].tolist())
        known = {mark for mark, count in alone.items() if count >= max(ENOUGH, attached[mark])}
        begins, ends = sentences.entity_ends()
        singles = (vocabulary[at] for at in np.unique(words[begins[ends - begins == 1]]))
        return cls(
            alone=sorted(known),
            closing=sorted(known & {vocabulary[at] for at, n in endings.items() if n >= ENOUGH}),
            attached=sorted(attached - alone),
            entities=sorted(word for word in singles if not any(map(str.isalnum, word))),
        )

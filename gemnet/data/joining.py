"""Learning which marks a corpus keeps inside words, so that raw text can be split the same way.

A model that learned `f.c.` and `spider-man` as one word each does worse on their parts.
"""

from collections import Counter
from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from pydantic import BaseModel

from gemnet.data.packed import Packed
from gemnet.data.punctuation import Punctuation
from gemnet.data.sentence import normalise
from gemnet.data.text import LATEST, TextRule, Tokens

ENOUGH = 3
"""The fewest cases that count as a convention of the corpus, and not as accidents."""
MAX_PARTS = 8
MAX_WHOLE = 10_000


class Joining(BaseModel, frozen=True):
    """A corpus's conventions for marks in words, which are stored with a model."""

    inner: list[str] = []
    """Marks that join their two sides, shown between `a` for a letter and `0` for a digit."""
    leading: list[str] = []
    """Marks that belong to the word after them, as in `@ann`."""
    whole: list[str] = []
    """Other words that start or end with a mark, such as `inc.` and `'s`. In lower case."""
    punctuation: Punctuation | None = None
    """The corpus's punctuation. None for a model that is to be shown every mark."""

    @classmethod
    def of(cls, sentences: Packed, rule: TextRule = LATEST) -> "Joining":
        """Learn the conventions from a corpus's sentences."""
        counts = Counter[str]()
        for word, count in zip(sentences.vocabulary, np.bincount(sentences.words), strict=True):
            counts[normalise(word, lowercase=True)] += int(count)
        inner, leading, whole = Counter[str](), Counter[str](), []
        for word, count in counts.most_common():
            if word.isalnum() or len(parts := rule.tokenise(word).words) < 2:
                continue
            is_mark = list(map(_is_mark, parts))
            inner.update(filter(None, {_between(parts, at) for at in range(1, len(parts))}))
            if is_mark[:2] == [True, False]:
                leading[parts[0]] += 1
            # `paris,` is a slip where `paris` is commoner, but `inc.` is the word.
            bare = word.removeprefix(parts[0] if is_mark[0] else "")
            bare = bare.removesuffix(parts[-1] if is_mark[-1] else "")
            is_usual = count >= ENOUGH and not (bare.isalnum() and counts[bare] >= count)
            if bare != word and is_usual:
                whole.append(word)
        return cls(
            inner=sorted(mark for mark, words in inner.items() if words >= ENOUGH),
            leading=sorted(m for m, words in leading.items() if words >= 10 * ENOUGH + counts[m]),
            whole=sorted(whole[:MAX_WHOLE]),
            punctuation=Punctuation.of(sentences),
        )


class Joiner:
    """A tokenizer that joins the words of `tokenise` as a corpus's conventions say."""

    def __init__(self, joining: Joining, rule: TextRule = LATEST) -> None:
        self._inner, self._leading = set(joining.inner), set(joining.leading)
        self._whole, self._rule = set(joining.whole), rule

    def tokens(self, text: str) -> Tokens:
        """Tokenise text with the text rule that the corpus was analysed with."""
        return self._rule.tokenise(text)

    def borders(self, tokens: Tokens) -> list[int]:
        """Return the indices in `tokens` at which a word starts, and then the number of tokens."""
        words, starts = tokens
        if not (self._inner or self._leading or self._whole) or all(map(str.isalnum, words)):
            return list(range(len(words) + 1))
        apart = [
            at for at in range(1, len(words)) if starts[at] > starts[at - 1] + len(words[at - 1])
        ]
        runs = zip([0, *apart], [*apart, len(words)], strict=True)
        return [
            *(first + at for first, end in runs for at in self._cut(words[first:end])),
            len(words),
        ]

    def _cut(self, parts: tuple[str, ...]) -> Iterator[int]:
        """Yield the indices at which words start, among parts that no space divides."""
        is_mark = [*map(_is_mark, parts), True]

        def whole_from(first: int) -> int:
            for end in range(min(len(parts), first + MAX_PARTS), first + 1, -1):
                if is_mark[end] and normalise("".join(parts[first:end]), True) in self._whole:
                    return end
            return 0

        at = 0
        while at < len(parts):
            yield at
            if end := whole_from(at):
                at = end
                continue
            at += 1 + (parts[at] in self._leading and not is_mark[at + 1])
            while _between(parts, at) in self._inner and not whole_from(at):
                at += 2


def _between(parts: tuple[str, ...], at: int) -> str:
    """Return a mark between letters or digits as `Joining.inner` spells it, or else ""."""
    if list(map(_is_mark, parts[at - 1 : at + 2])) != [False, True, False]:
        return ""
    left, right = ("0" if side.isdigit() else "a" for side in (parts[at - 1][-1], parts[at + 1][0]))
    return left + parts[at] + right


def _is_mark(part: str) -> bool:
    return not (part[0].isalnum() or part[0] == "_")


class CorpusTokenizer:
    """A tokenizer that splits text into words the way the training corpus does."""

    def __init__(self, train: Packed, rule: TextRule) -> None:
        self._joiner = Joiner(Joining.of(train, rule), rule)

    def text(self, text: str) -> tuple[str, ...]:
        tokens = self._joiner.tokens(text)
        return tuple("".join(tokens.words[a:b]) for a, b in pairwise(self._joiner.borders(tokens)))

    def query(self, words: tuple[str, ...]) -> tuple[str, ...]:
        """Split a log's query again, since the log's reader separates every mark from its word."""
        return self.text(" ".join(words).replace(" ' ", "'").replace(" - ", "-"))

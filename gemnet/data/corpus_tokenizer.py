"""Splitting names and logged queries into words, for recipes that add them to a corpus."""

from itertools import pairwise

from gemnet.data.joining import Joiner, Joining
from gemnet.data.packed import Packed
from gemnet.data.queries import Words
from gemnet.data.text import TextRule


class CorpusTokenizer:
    """A tokenizer that splits text into words the way the training corpus does."""

    def __init__(self, train: Packed, rule: TextRule) -> None:
        self._joiner = Joiner(Joining.of(train, rule), rule)

    def text(self, text: str) -> Words:
        tokens = self._joiner.tokens(text)
        return tuple("".join(tokens.words[a:b]) for a, b in pairwise(self._joiner.borders(tokens)))

    def query(self, words: Words) -> Words:
        """Split a log's query again, since the log's reader separates every mark from its word."""
        return self.text(" ".join(words).replace(" ' ", "'").replace(" - ", "-"))

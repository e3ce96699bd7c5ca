"""Splitting a caller's texts into words, and long texts into windows, for the network to read."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

from gemnet.core.errors import InputError, excerpt
from gemnet.data.joining import Joiner
from gemnet.data.sentence import MAX_SENTENCE_WORDS
from gemnet.data.text import MAX_TEXT_CHARACTERS, Tokens
from gemnet.tagger.output import Text

OWN_WORDS, MARGIN_WORDS = 192, 32


class Tokenized(NamedTuple):
    """A text and the words that it was split into."""

    string: str
    tokens: Tokens
    """The words that the caller gave, or the result of `tokenise` for raw text."""
    words: Sequence[str]
    """The words that the network reads. Each is one of `tokens`, or several joined."""
    firsts: Sequence[int]
    ends: Sequence[int]
    """Where each of `words` starts and ends among `tokens`."""
    is_raw: bool = True
    """Whether the caller gave a string rather than a list of words."""


class Window(NamedTuple):
    """The words of a text that the network reads at once."""

    start: int
    end: int
    own: range
    """The words that this window is responsible for. It reports the entities that start there."""


def tokenize_in_groups(
    texts: Iterable[Text], joiner: Joiner, most_words: int, block: int
) -> Iterator[list[Tokenized]]:
    """Split the texts into words, and yield them in groups of about `most_words` words.

    Each group but the last holds a multiple of `block` texts, so that texts which are read together
    as context are never separated.
    """
    group, words = [], 0
    for number, text in enumerate(texts, start=1):
        group.append(_tokenize(text, number, joiner))
        if (words := words + len(group[-1].words)) >= most_words and not number % block:
            yield group
            group, words = [], 0
    yield group


def windows_of(length: int) -> Iterator[Window]:
    """Yield the windows that cover a text of `length` words.

    A text that a corpus could hold as one sentence gets one window, so that a sweep's scores apply
    to it. A longer text gets overlapping windows, so that time and memory grow linearly.
    """
    step = OWN_WORDS if length > MAX_SENTENCE_WORDS else MAX_SENTENCE_WORDS
    for first in range(0, length, step):
        end = min(length, first + step + MARGIN_WORDS)
        yield Window(max(0, first - MARGIN_WORDS), end, range(first, first + step))


def _tokenize(text: Text, number: int, joiner: Joiner) -> Tokenized:
    if isinstance(text, str):
        tokens = joiner.tokens(_within_limit(text, number))
        if len(borders := joiner.borders(tokens)) > len(tokens.words):
            return Tokenized(text, tokens, tokens.words, borders[:-1], borders[1:])
        joined = ["".join(tokens.words[a:b]) for a, b in pairwise(borders)]
        return Tokenized(text, tokens, joined, borders[:-1], borders[1:])
    words = tuple(text) if isinstance(text, Iterable) else (text,)
    if isinstance(text, Mapping) or not all(isinstance(word, str) and word for word in words):
        raise InputError(
            f"text {number}: {excerpt(repr(text))} is neither a string nor a list of words. "
            "Give strings, and no empty word."
        )
    tokens = Tokens(words, tuple(accumulate((len(word) + 1 for word in words), initial=0)))
    whole, count = _within_limit(" ".join(words), number), len(words)
    return Tokenized(whole, tokens, words, range(count), range(1, count + 1), is_raw=False)


def _within_limit(text: str, number: int) -> str:
    if len(text) > MAX_TEXT_CHARACTERS:
        raise InputError(
            f"text {number}: its {len(text):,} characters pass the limit of "
            f"{MAX_TEXT_CHARACTERS:,}. Split it."
        )
    return text

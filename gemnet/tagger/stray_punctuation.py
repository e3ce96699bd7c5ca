"""Hiding unfamiliar punctuation from the network, and trimming it off the entities it finds."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from gemnet.data.punctuation import Punctuation, is_punctuation
from gemnet.data.sentence import Span
from gemnet.tagger.pins import Constraints
from gemnet.tagger.predictor import Scored
from gemnet.tagger.tokenizing import Tokenized

_BRACKETS = list(zip("([{\u201c\u00ab", ")]}\u201d\u00bb", strict=True))

Find = Callable[[Sequence[str]], Iterable[Span]]
"""A function that finds the gazetteer's names and the pinned names among some words."""


class StrayPunctuation:
    """A filter for stray punctuation in raw text.

    Punctuation beside a word is stray if the training corpus did not have that character as a word
    of its own.
    """

    def __init__(self, known: Punctuation | None) -> None:
        """Take the corpus's punctuation. If it is None, nothing is hidden or trimmed."""
        self._is_on, known = known is not None, known or Punctuation()
        self._alone, self._closing = set(known.alone), set(known.closing)
        self._attached, self._entities = set(known.attached), set(known.entities)

    def hide(self, text: Tokenized, find: Find) -> Tokenized:
        """Leave stray punctuation out of the words to read, unless it is in a name: `Dr. No`."""
        may_have_some = self._is_on and text.is_raw and not "".join(text.words).isalnum()
        if not (may_have_some and (stray := self._stray(text))):
            return text
        in_names = {
            at
            for start, end, _ in find(text.words)
            for at in range(start, end)
            if end - start > 1  # A list that holds `?` must not make a name of every question.
        }
        words, firsts, ends = list[str](), list[int](), list[int]()
        is_open = False  # The last word ends in punctuation that joins it to the next one.
        for at, word in enumerate(text.words):
            if at in stray and at not in in_names:
                is_open = False
                continue
            attaches = at in stray and word in self._attached
            if (attaches or is_open) and ends[-1:] == [text.firsts[at]] and _touches(text, at):
                words[-1], ends[-1] = words[-1] + word, text.ends[at]
            else:
                words.append(word)
                firsts.append(text.firsts[at])
                ends.append(text.ends[at])
            is_open = attaches
        return text._replace(words=words, firsts=firsts, ends=ends)

    def trim(
        self,
        text: Tokenized,
        entities: list[Scored],
        words: Sequence[str],
        listed: set[tuple[int, int]],
        rules: Constraints | None,
    ) -> Iterator[Scored]:
        """Drop the entities that are only punctuation, and trim it off a name's edges.

        `listed` holds the (start, end) of each gazetteer match among `words`.
        """
        names = listed | {pin[:2] for pin in rules.pinned} if rules else listed
        for span, probability in entities:
            if not (self._is_on and text.is_raw) or (
                words[span.start].isalnum() and words[span.end - 1].isalnum()
            ):
                yield span, probability
            elif (bare := self._bare(span, words, names)) and not (rules and bare in rules.blocked):
                yield bare, probability

    def _bare(self, span: Span, words: Sequence[str], names: set[tuple[int, int]]) -> Span | None:
        """Return the span without edge punctuation if that leaves a known name, else unchanged.

        Return None for a span of punctuation alone, unless it is a known name or a training entity.
        """
        start, end, label = span
        if not any(map(str.isalnum, text := "".join(words[start:end]))):
            is_name = (start, end) in names and len(text) > 1
            return span if is_name or text in self._entities else None
        while (start, end) not in names and is_punctuation(words[end - 1]):
            end -= 1
        while (start, end) not in names and is_punctuation(words[start]):
            start += 1
        return Span(start, end, label) if (start, end) in names else span

    def _stray(self, text: Tokenized) -> set[int]:
        """Return the indices of the stray punctuation. Between two letters, it is not stray."""
        words, stray = text.words, set[int]()
        found = [at for at, word in enumerate(words) if not word.isalnum() and is_punctuation(word)]
        last = len(words) - 1
        for at in reversed(found):
            if at == last and words[at] not in self._closing:
                stray.add(at)
                last -= 1
            elif words[at] not in self._alone and not _is_inside_word(text, at):
                stray.add(at)
        return stray


def tokens_of(text: Tokenized, start: int, end: int) -> tuple[int, int]:
    """Return the tokens that the words from `start` up to `end` span.

    They include a hidden bracket at either edge that pairs with one inside.
    """
    tokens, first, last = text.tokens.words, text.firsts[start], text.ends[end - 1]
    previous_end = text.ends[start - 1] if start else 0
    next_start = text.firsts[end] if end < len(text.words) else len(tokens)
    before = tokens[first - 1] if first > previous_end else ""
    after = tokens[last] if last < next_start else ""
    if before or after:
        inside = tokens[first:last]
        for opener, closer in _BRACKETS:
            unclosed = inside.count(opener) - inside.count(closer)
            first -= before == opener and unclosed < 0
            last += after == closer and unclosed > 0
    return first, last


def _touches(text: Tokenized, at: int) -> bool:
    """Return whether no space comes between this word and the one before it."""
    before = text.firsts[at] - 1
    return (
        at > 0 and text.tokens.characters(before, before + 1)[1] == text.tokens.starts[before + 1]
    )


def _is_inside_word(text: Tokenized, at: int) -> bool:
    words = text.words
    if not (0 < at < len(words) - 1 and words[at - 1].isalnum() and words[at + 1].isalnum()):
        return False
    return _touches(text, at) and _touches(text, at + 1)

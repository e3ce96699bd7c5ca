"""Finding the entities of unlabelled queries, with a gazetteer alone.

A large gazetteer lists most ordinary words, as the name of a film or a village. The log itself
separates them from real names: an ordinary word is frequent, and does not occur in the same frames
as the rare names of its type.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from gemnet.data.queries import Words
from gemnet.data.sentence import Span
from gemnet.gazetteer.matcher import Matcher, resolve

MOST = 3 / 4
"""The share that counts as a clear majority."""
FREQUENT = 1 / 4_000
"""The share of the distinct queries from which a name is suspected to be an ordinary word."""
FREQUENT_AT_LEAST = 3
FUNCTION_WORD = 1 / 100
FUNCTION_WORD_AT_LEAST = 20
NAME_USE_SHARE = 1 / 50
"""The share of a frequent name's queries that must use it as a name for it to be accepted.

It is low because most queries have a frame that is too rare to tell.
"""
LOOSE_FROM_WORDS = 50
"""The number of listed ordinary words from which a gazetteer is assumed to list rarer ones too."""

_FIRST_IDEOGRAPH = "\u2e80"

_Matched = list[tuple[Words, list[Span]]]
Frame = tuple[Words, Words]
"""The words before a name, and those after it."""


class Mention(NamedTuple):
    """A span of a query that is taken to be an entity."""

    start: int
    end: int
    types: tuple[str, ...]
    """Every type that the span may have."""


Found = tuple[Words, list[Mention] | None]
"""A query and its entities, or None for the entities if they are in doubt."""


def function_words(sample: Sequence[Words]) -> set[str]:
    """Return the most common words of a log, whatever its language."""
    counts = Counter(word for words in sample for word in set(words))
    least = max(FUNCTION_WORD_AT_LEAST, FUNCTION_WORD * len(sample))
    return {word for word, count in counts.items() if count >= least}


class NameFinder:
    """A tagger that takes the longest matches, except ordinary words learned from `sample`."""

    def __init__(self, matcher: Matcher, sample: Sequence[Words]) -> None:
        self._matcher = matcher
        matched = [(words, matcher.find(words, "all")) for words in sample]
        self.function_words = function_words([_outside_long_names(*pair) for pair in matched])
        counts = Counter(name for words, spans in matched for name in _names(words, spans))
        least = max(FREQUENT_AT_LEAST, FREQUENT * len(sample))
        self.ordinary = Counter({name: count for name, count in counts.items() if count >= least})
        for name in _interchangeable(matched, self.ordinary):
            del self.ordinary[name]
        self.is_loose = len(self.ordinary) >= LOOSE_FROM_WORDS
        self._types: dict[Words, str] = {}
        self.suspects: dict[Words, str] = {}
        """Ordinary words with weak evidence of being a name, and the type of that name."""
        for _ in range(2):  # Names accepted in the first round vouch for others in the second.
            for name, type_, votes in self._used_as_names(matched):
                self.suspects[name] = type_
                if votes >= max(2, NAME_USE_SHARE * self.ordinary[name]):
                    self._types[name] = type_
                    del self.ordinary[name]

    def find(self, queries: Iterable[Words]) -> Iterator[Found]:
        """Yield each query with its mentions."""
        for words in queries:
            types = defaultdict(list)
            for start, end, type_ in self._believed(words, self._matcher.find(words, "all")):
                types[start, end].append(type_)
            yield words, [Mention(*place, tuple(types[place])) for place in sorted(types)]

    def _believed(self, words: Words, spans: list[Span]) -> list[Span]:
        spans = [span for span in spans if self._believes(words[span[0] : span[1]], span.type)]
        return resolve(spans, "longest")

    def _believes(self, name: Words, type_: str) -> bool:
        if name in self._types:
            return type_ == self._types[name]
        return name not in self.ordinary and not (self.is_loose and self._is_trivial(name))

    def _is_trivial(self, name: Words) -> bool:
        """Return whether a name is too trivial to trust, such as `x`, `60` or `the cost`."""
        if len(name) == 1:
            return name[0].isdigit() or (len(name[0]) == 1 and name[0] < _FIRST_IDEOGRAPH)
        return sum(word[0].isalnum() and word not in self.function_words for word in name) < 2

    def _used_as_names(self, matched: _Matched) -> list[tuple[Words, str, int]]:
        """Find frequent names, such as `texas`, that share frames with trusted names of one type.

        Return each with that type, and the number of such uses.
        """
        fillers: defaultdict[Frame, set[tuple[Words, str]]] = defaultdict(set)
        for words, spans in matched:
            for start, end, type_ in self._believed(words, spans):
                fillers[words[:start], words[end:]].add((words[start:end], type_))
        fillers.pop(((), ()), None)
        type_of = {frame: _type_of(names) for frame, names in fillers.items() if len(names) > 1}
        votes: defaultdict[Words, Counter[str]] = defaultdict(Counter)
        listed: set[tuple[Words, str]] = set()
        for words, spans in matched:
            for start, end in {span[:2] for span in spans}:
                name, type_ = words[start:end], type_of.get((words[:start], words[end:]), "")
                if type_ and name in self.ordinary:
                    votes[name][type_] += 1
                    listed |= {(name, span.type) for span in spans if span[:2] == (start, end)}
        best = ((name, *tally.most_common(1)[0], tally.total()) for name, tally in votes.items())
        return [
            (name, type_, count)
            for name, type_, count, total in best
            if (name, type_) in listed and count >= MOST * total
        ]


def _interchangeable(matched: _Matched, frequent: Counter[Words]) -> list[Words]:
    """Return the frequent names that other names of their type replace in most of their frames.

    These are real names: in a log on a narrow subject, every name is frequent.
    """
    uses = [
        (words[start:end], (words[:start], words[end:]), type_)
        for words, spans in matched
        for start, end, type_ in resolve(spans, "longest")
    ]
    fillers = Counter(use[1:] for use in uses)
    shared = {use[:2] for use in uses if use[0] in frequent and fillers[use[1:]] > 1}
    counts = Counter(name for name, _ in shared)
    return [name for name, count in counts.items() if count >= MOST * frequent[name]]


def _outside_long_names(words: Words, spans: list[Span]) -> Words:
    inside = {at for start, end, _ in spans if end - start > 1 for at in range(start, end)}
    return tuple(word for at, word in enumerate(words) if at not in inside)


def _names(words: Words, spans: list[Span]) -> set[Words]:
    return {words[start:end] for start, end, _ in spans}


def _type_of(fillers: set[tuple[Words, str]]) -> str:
    """Return the type that most of a frame's names share, or "" if there is no such type.

    At least one name of that type must have several words.
    """
    names = {name for name, _ in fillers}
    (type_, count), *others = Counter(type_ for _, type_ in fillers).most_common(2)
    is_clear = count >= max(2, MOST * len(names)) and not (others and others[0][1] == count)
    has_long = any(len(name) > 1 and its_type == type_ for name, its_type in fillers)
    return type_ if is_clear and has_long else ""

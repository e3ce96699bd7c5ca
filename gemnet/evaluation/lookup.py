"""What a gazetteer finds in labelled sentences, and what it misses."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from gemnet.data.packed import Packed
from gemnet.data.sentence import Span
from gemnet.data.text import TextRule
from gemnet.evaluation.entities import looked_up
from gemnet.gazetteer.codes import spelling
from gemnet.gazetteer.coverage import Coverage, Labels
from gemnet.gazetteer.keys import trimmed
from gemnet.gazetteer.matcher import Matcher, Overlaps, resolve


class LookedUp(NamedTuple):
    """A gold entity, and whether the gazetteer holds it."""

    name: str
    """The entity's text, normalised by `spelling`."""
    label: str
    typed: int
    untyped: int
    """`typed` is 1 if the gazetteer has it under its own type, and `untyped` if under any type."""


class Match(NamedTuple):
    name: str
    type: str
    is_false: bool
    """Whether no gold entity, of any label, has exactly its words."""
    is_kept: bool
    """Whether it survives `matcher.overlaps`, so that a model sees it."""


@dataclass
class Lookup:
    """The gold entities and the matches in one set, or in its `looked_up` sample."""

    sentences: int = 0
    mentions: Counter[LookedUp] = field(default_factory=Counter)
    matches: Counter[Match] = field(default_factory=Counter)

    def coverage(self, label: str | None = None) -> Coverage:
        of_label = [(m, n) for m, n in self.mentions.items() if label in (None, m.label)]
        held = [(n, n * mention.typed, n * mention.untyped) for mention, n in of_label]
        return Coverage.of(np.array(held, dtype=np.int64).reshape(-1, 3))

    def held_names(self) -> dict[str, int]:
        return {mention.name: mention.untyped for mention in self.mentions}


@dataclass(frozen=True)
class Finder:
    matcher: Matcher
    labels: Labels
    rule: TextRule
    overlaps: Overlaps = "all"

    def look_up(
        self, text: Packed, sets: dict[str, np.ndarray], with_matches: bool = True
    ) -> dict[str, Lookup]:
        """Match each set against the gazetteer.

        A sentence that is in several sets is matched once.
        """
        lookups = {name: Lookup() for name in sets}
        owners: defaultdict[int, list[Lookup]] = defaultdict(list)
        for name, members in sets.items():
            for at in looked_up(members).tolist():
                owners[at].append(lookups[name])
        for at, (words, spans, _) in zip(owners, text.pick([*owners]), strict=True):
            found = self.matcher.find(words, "all")
            mentions = self._mentions(words, spans, found)
            if text.untyped is not None and text.untyped[at]:  # Any type is the right one.
                mentions = [mention._replace(typed=mention.untyped) for mention in mentions]
            matches = self._matches(words, spans, found) if with_matches else ()
            for lookup in owners[at]:
                lookup.sentences += 1
                lookup.mentions.update(mentions)
                lookup.matches.update(matches)
        return lookups

    def _mentions(
        self, words: tuple[str, ...], gold: Iterable[Span], found: list[Span]
    ) -> list[LookedUp]:
        at_start: defaultdict[int, list[Span]] = defaultdict(list)
        for match in found:
            at_start[match.start].append(match)
        return [
            LookedUp(
                spelling(words[span.start : span.end], self.rule),
                span.type,
                *self.labels.held([bare], at_start[bare.start])[1:],
            )
            for span in gold
            for bare in [trimmed(span, words, self.matcher.code)]
        ]

    def _matches(
        self, words: tuple[str, ...], gold: Iterable[Span], found: list[Span]
    ) -> list[Match]:
        places = {trimmed(span, words, self.matcher.code)[:2] for span in gold}
        kept = set(resolve(found, self.overlaps))
        return [
            Match(
                spelling(words[match.start : match.end], self.rule),
                match.type,
                is_false=match[:2] not in places,
                is_kept=match in kept,
            )
            for match in found
        ]

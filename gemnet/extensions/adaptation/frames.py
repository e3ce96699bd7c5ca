"""Short texts with a slot where a name was: from a log's queries, and from training sentences."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import compress, pairwise

from gemnet.data.joining import Joiner, Joining
from gemnet.data.packed import Packed
from gemnet.data.queries import Words
from gemnet.data.text import Version
from gemnet.gazetteer.finder import Frame, NameFinder
from gemnet.gazetteer.matcher import Matcher

MAX_CROP = 3
"""Words on either side."""
LEAST_USES = 3
"""Of a frame's word, in the log and outside the training entities. A rarer one may be a name."""
SPARE_USES = 2
"""How much more often it may be inside the training entities than outside."""


class Uses:
    """How often each word of the training set is inside an entity, and how often outside."""

    def __init__(self, train: Packed) -> None:
        self.inside = Counter(compress(train.forms(str.lower), train.tags.tolist()))
        self.outside = Counter(train.forms(str.lower)) - self.inside

    def plain_words(self) -> list[str]:
        """Those that are mostly outside, each as often as the root of its count."""
        return [
            word
            for word, count in self.outside.items()
            if count > max(1, self.inside[word]) and word.isalnum()
            for _ in range(round(count**0.5))
        ]


def mined(
    queries: Sequence[Words], matcher: Matcher, label_of: Mapping[str, str | None], uses: Uses
) -> Iterator[tuple[str, Frame]]:
    """Around a query's longest name, if it has one label and no other word seems a name."""
    counts = Counter(word for words in queries for word in set(words))

    def is_plain(word: str) -> bool:
        inside, outside = uses.inside[word], uses.outside[word]
        return inside <= outside + SPARE_USES and counts[word] + outside >= LEAST_USES

    for words, mentions in NameFinder(matcher, queries).find(queries):
        longest = max((end - start for start, end, _ in mentions or ()), default=0)
        for start, end, types in mentions or ():
            rest = (*words[:start], *words[end:])
            labels = {label for type_ in types if (label := label_of[type_])}
            if end - start == longest and len(labels) == 1 and rest and all(map(is_plain, rest)):
                yield labels.pop(), (words[:start], words[end:])


def cropped(train: Packed, rng: random.Random) -> dict[str, list[Frame]]:
    """By label: a few words around each entity, and short of the next."""
    frames: defaultdict[str, list[Frame]] = defaultdict(list)
    for words, spans, _ in train:
        floors = [0, *(span.end for span in spans)]
        ceilings = [*(span.start for span in spans[1:]), len(words)]
        for (start, end, label), floor, ceiling in zip(spans, floors, ceilings, strict=False):
            first = max(floor, start - rng.randint(0, MAX_CROP))
            last = min(ceiling, end + rng.randint(0, MAX_CROP))
            frames[label].append((words[first:start], words[end:last]))
    return frames


class Recutter:
    """Cuts text into words as a corpus does."""

    def __init__(self, train: Packed, version: Version) -> None:
        self._joiner = Joiner(Joining.of(train, version), version)

    def text(self, text: str) -> Words:
        tokens = self._joiner.tokens(text)
        return tuple("".join(tokens.words[a:b]) for a, b in pairwise(self._joiner.borders(tokens)))

    def query(self, words: Words) -> Words:
        """A log's reader has parted every mark from its word."""
        return self.text(" ".join(words).replace(" ' ", "'").replace(" - ", "-"))

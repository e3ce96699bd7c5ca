"""Finding the mined templates that would give wrong labels although they are frequent."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise, takewhile

from gemnet.data.queries import Words
from gemnet.data.slotting import Template, slot_types, type_of
from gemnet.extensions.builders.template_counts import Uses
from gemnet.gazetteer.entries import Gazetteer

MIN_NAMES = 3
LONG_NAMES = 1 / 4
"""A slot needs this fraction of the gazetteer's share of multi-word names for its type."""
PART_OF_NAMES = 1 / 20_000
PART_OF_NAMES_AT_LEAST = 20

_Edge = tuple[bool, Words]
"""Words next to a slot, after a flag that is True if they follow it."""


def doubts(
    mined: Mapping[Template, Uses],
    gazetteer: Gazetteer,
    function_words: set[str],
    suspects: Mapping[Words, str] | None,
) -> dict[Template, str]:
    """Return the reason for leaving out each doubtful template.

    `suspects` are those of the `NameFinder`, or None if a tagger found the entities.
    """
    edges = {edge for template in mined for edge in _edges(template, function_words)}
    in_names, long_share = _scan(gazetteer, edges)
    reasons = {}
    for template, uses in mined.items():
        slots = list(zip(slot_types(template), uses.names, strict=True))
        if any(len(fillers) < min(MIN_NAMES, uses.queries) for _, fillers in slots):
            reasons[template] = "a slot held few names"
        elif not in_names.isdisjoint(_edges(template, function_words)):
            reasons[template] = "part of a longer name"
        elif suspects is None:
            continue
        elif any(a and b and a != b for a, b in pairwise(map(type_of, template))):
            reasons[template] = "two types side by side"  # Mostly one name, matched in pieces.
        elif _has_second_name(template, suspects):
            reasons[template] = "a name may be unlabelled"
        elif any(
            sum(" " in name for name in fillers)
            < LONG_NAMES * long_share.get(type_, 0) * len(fillers)
            for type_, fillers in slots
        ):
            reasons[template] = "a slot held single words"
    return reasons


def _has_second_name(template: Template, suspects: Mapping[Words, str]) -> bool:
    """Return whether a slot is followed by a likely name of its type, as in `<LOC> georgia`."""
    return any(
        suspects.get(template[at + 1 : at + 1 + size]) == type_
        for at, type_ in enumerate(map(type_of, template))
        for size in (1, 2)
    )


def _edges(template: Template, function_words: set[str]) -> Iterator[_Edge]:
    """Yield up to two words on either side of each slot, such as `university of` and `county`."""
    if len(template) > 3 and template[0] in function_words:
        return  # A question, whose last word may end many a title: `how did <PER> die`.
    for at in (at for at, part in enumerate(template) if type_of(part)):
        for follows, side in ((True, template[at + 1 :]), (False, template[:at][::-1])):
            words = tuple(takewhile(lambda part: not type_of(part), side[:2]))
            for some in {words[:1], words} - {()}:
                # Many titles start with `the` or `who is`, but few queries that do so are titles.
                if len(template) == 2 or not function_words.issuperset(some):
                    yield follows, some if follows else some[::-1]


def _scan(gazetteer: Gazetteer, edges: set[_Edge]) -> tuple[set[_Edge], dict[str, float]]:
    """Return the edges that start or end many listed names, and each type's share of long names."""
    counts, long_share = Counter[_Edge](), {}
    ends = {words[-1] for follows, words in edges if follows}
    starts = {words[0] for follows, words in edges if not follows}
    for type_, names in gazetteer.items():
        long = 0
        for name in names:
            if len(words := name.lower().rstrip(".").split()) < 2:
                continue
            long += 1
            if words[-1] in ends or words[0] in starts:
                for size in range(1, min(3, len(words))):
                    both = (True, tuple(words[-size:])), (False, tuple(words[:size]))
                    counts.update(edges.intersection(both))
        long_share[type_] = long / max(1, len(names))
    least = max(PART_OF_NAMES_AT_LEAST, PART_OF_NAMES * sum(map(len, gazetteer.values())))
    return {edge for edge, count in counts.items() if count >= least}, long_share

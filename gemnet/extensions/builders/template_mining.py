"""Mining the frequent templates from a log of unlabelled queries."""

import logging
import tempfile
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gemnet.core.errors import InputError
from gemnet.data.packed import in_blocks
from gemnet.data.queries import QueryLog, Words
from gemnet.data.sentence import type_key
from gemnet.data.slotting import Template, slot_types
from gemnet.data.text import TextRule
from gemnet.extensions.builders.template_counts import counted, spill
from gemnet.extensions.builders.template_doubts import doubts
from gemnet.extensions.builders.template_splits import SPLITS
from gemnet.gazetteer.entries import Gazetteer
from gemnet.gazetteer.finder import Found, Mention, NameFinder, function_words
from gemnet.gazetteer.matcher import Matcher

if TYPE_CHECKING:
    from gemnet.tagger.tagger import Tagger

log = logging.getLogger(__name__)

MIN_CONFIDENCE = 0.5


class Mining(NamedTuple):
    """A log's frequent templates."""

    counts: Counter[Template]
    doubts: dict[Template, str]
    """The reason for leaving out each doubtful template."""
    outcomes: dict[str, int]
    """How many of the log's lines were kept, and how many were dropped for each reason."""


def load_tagger(model: Path, gazetteer: Gazetteer) -> "Tagger":
    """Load the model that finds the entities, or raise if the gazetteer has none of its labels."""
    from gemnet.tagger.tagger import Tagger

    tagger = Tagger.load(model)
    if (labels := list(map(type_key, tagger.labels))) and set(labels).isdisjoint(gazetteer):
        raise InputError(
            f"the tagger finds {', '.join(labels)}, but the gazetteer has names only for "
            f"{', '.join(gazetteer)}. Give its rows the tagger's types."
        )
    return tagger


def mine(
    queries: QueryLog,
    gazetteer: Gazetteer,
    tagger: "Tagger | None",
    folder: Path,
    min_count: int,
    use_filters: bool,
) -> Mining:
    """Mine a log. Its temporary files in `folder` take up to twice the size of the log."""
    lines, sample, vocabulary = queries.survey()
    if tagger:
        found, is_loose = _tagged(queries.queries(lines), tagger), use_filters
        common, suspects = function_words(sample), None
    else:
        matcher = Matcher(gazetteer, TextRule(), vocabulary)
        finder = NameFinder(matcher, sample if use_filters else [])
        found, is_loose = finder.find(queries.queries(lines)), finder.is_loose
        common, suspects = finder.function_words, finder.suspects
        _log_ordinary_names(finder.ordinary)
    with tempfile.TemporaryDirectory(dir=folder) as scratch:
        outcomes = spill(found, Path(scratch))
        mined = dict(counted(Path(scratch), min_count))
    counts = Counter({template: uses.queries for template, uses in mined.items()})
    reasons = doubts(mined, gazetteer, common, suspects) if is_loose else {}
    for template in counts:
        if any(len(gazetteer.get(t, ())) < len(SPLITS) for t in slot_types(template)):
            reasons[template] = "too few names of a type"
    outcomes[f"template seen under {min_count} times"] = lines - outcomes.total() - counts.total()
    for template, count in counts.items():
        outcome = f"template left out: {reasons[template]}" if template in reasons else "kept"
        outcomes[outcome] += count
    return Mining(counts, reasons, dict((outcomes + queries.unusable).most_common()))


def _tagged(queries: Iterator[Words], tagger: "Tagger") -> Iterator[Found]:
    """Yield each query with the entities that a model finds in it."""
    for some in in_blocks(queries):
        distinct = list(dict.fromkeys(some))
        entities = dict(zip(distinct, tagger.tag_many(map(list, distinct)), strict=True))
        for words in some:
            is_sure = all(entity.confidence >= MIN_CONFIDENCE for entity in entities[words])
            found = [
                Mention(e.start_word, e.end_word, (type_key(e.type),)) for e in entities[words]
            ]
            yield words, found if is_sure else None


def _log_ordinary_names(ordinary: Counter[tuple[str, ...]]) -> None:
    if ordinary:
        commonest = sorted(ordinary, key=lambda name: (-ordinary[name], name))[:8]
        log.info(
            "Treating %s listed names as ordinary words, such as %s. --no-filter turns this off.",
            f"{len(ordinary):,}",
            ", ".join(repr(" ".join(name)) for name in commonest),
        )

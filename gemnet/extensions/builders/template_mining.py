"""Mining the frequent templates from a log of unlabelled queries."""

import logging
import tempfile
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from gemnet.core.errors import InputError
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
TAGGED_AT_ONCE = 4_096


class Mining(NamedTuple):
    counts: Counter[Template]
    doubts: dict[Template, str]
    outcomes: dict[str, int]
    """How many of the log's lines were kept, and how many were dropped for each reason."""


@dataclass(frozen=True)
class Miner:
    gazetteer: Gazetteer
    tagger: "Tagger | None"
    min_count: int
    use_filters: bool

    def __post_init__(self) -> None:
        labels = list(map(type_key, self.tagger.labels)) if self.tagger else []
        if labels and set(labels).isdisjoint(self.gazetteer):
            raise InputError(
                f"the tagger finds {', '.join(labels)}, but the gazetteer has names only for "
                f"{', '.join(self.gazetteer)}. Give its rows the tagger's types."
            )

    def mine(self, queries: QueryLog, folder: Path) -> Mining:
        """Mine the log.

        Its temporary files in `folder` are about as large as the uncompressed log.
        """
        lines, sample, vocabulary = queries.survey()
        if self.tagger:
            found, is_loose = _tagged(queries.queries(lines), self.tagger), self.use_filters
            common, suspects = function_words(sample), None
        else:
            finder = NameFinder(
                Matcher(self.gazetteer, TextRule(), vocabulary), sample if self.use_filters else []
            )
            found, is_loose = finder.find(queries.queries(lines)), finder.is_loose
            common, suspects = finder.function_words, finder.suspects
            _log_ordinary_names(finder.ordinary)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            outcomes = spill(found, Path(scratch))
            mined = list(counted(Path(scratch), self.min_count))
        counts = Counter({entry.template: entry.queries for entry in mined})
        reasons = doubts(mined, self.gazetteer, common, suspects) if is_loose else {}
        for template in counts:
            if any(len(self.gazetteer.get(t, ())) < len(SPLITS) for t in slot_types(template)):
                reasons[template] = "too few names of a type"
        rare = lines - outcomes.total() - counts.total()
        outcomes[f"template seen under {self.min_count} times"] = rare
        for template, count in counts.items():
            outcome = f"template left out: {reasons[template]}" if template in reasons else "kept"
            outcomes[outcome] += count
        return Mining(counts, reasons, dict((outcomes + queries.unusable).most_common()))


def _tagged(queries: Iterator[Words], tagger: "Tagger") -> Iterator[Found]:
    while some := list(islice(queries, TAGGED_AT_ONCE)):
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

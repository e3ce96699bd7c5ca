"""Building a labelled corpus from templates, as the paper made MSQ-NER and ORCAS-NER."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from gemnet.core.errors import InputError
from gemnet.core.files import new_folder, require_new_folder
from gemnet.data.files import Encodings
from gemnet.data.queries import QueryLog
from gemnet.data.sentence import type_key
from gemnet.data.slotting import Template, slot_types
from gemnet.extensions.builders.template_file import read_templates, write_templates
from gemnet.extensions.builders.template_mining import Miner, Mining
from gemnet.extensions.builders.template_splits import MIN_SENTENCES, write_splits
from gemnet.gazetteer.entries import read_names

DEFAULT_MAX_SENTENCES = 1_000_000


@dataclass(frozen=True)
class TemplateOptions:
    queries: Sequence[Path]
    templates: Sequence[Path]
    gazetteers: Sequence[Path]
    tagger: Path | None
    encodings: Encodings
    column: str | None
    gazetteer_columns: Sequence[str]
    min_count: int
    use_filters: bool
    sentences: int | None
    seed: int


class Built(NamedTuple):
    outcomes: dict[str, int]
    """How many of the log's lines were kept, and how many were dropped for each reason."""
    templates: int
    slots: Counter[str]
    splits: dict[str, int]


def build_corpus(request: TemplateOptions, save: Path) -> Built:
    """Mine and fill templates into the folder `save`.

    Inputs are checked first, as mining is slow.
    """
    if not request.queries and (request.tagger or not request.templates):
        raise InputError("give a file of queries to mine, or only --templates FILE with your own.")
    require_new_folder(save)
    queries = QueryLog(request.queries, request.encodings.data, request.column)
    names = read_names(request.gazetteers, request.encodings.gazetteer, request.gazetteer_columns)
    gazetteer, spellings = names.gazetteer, names.spellings
    if not gazetteer:
        raise InputError(f"{', '.join(map(str, request.gazetteers))}: holds no name. Add some.")
    written = Counter[Template]()
    for path in request.templates:
        in_file = read_templates(path, request.encodings.data, gazetteer)
        if not any(map(slot_types, in_file)):
            raise InputError(f"{path}: no template has a slot. Write lines such as <PROD> price.")
        written += in_file
    tagger = None
    if request.tagger:
        from gemnet.tagger.tagger import Tagger

        tagger = Tagger.load(request.tagger)
        spellings |= {type_key(label): label for label in tagger.labels}
    miner = Miner(gazetteer, tagger, request.min_count, request.use_filters)
    with new_folder(save) as folder:
        mining = miner.mine(queries, folder) if request.queries else Mining(Counter(), {}, {})
        counts = mining.counts + written
        doubts = {t: reason for t, reason in mining.doubts.items() if t not in written}
        kept = Counter({t: count for t, count in counts.items() if t not in doubts})
        if not kept:
            outcomes = "; ".join(
                f"{outcome}: {count:,}" for outcome, count in mining.outcomes.items()
            )
            raise InputError(
                f"no template is left of the queries ({outcomes}). "
                "Give more queries or names, a lower --min-count, or --no-filter."
            )
        write_templates(folder / "templates.txt", counts, doubts, spellings)
        size = request.sentences or min(max(kept.total(), MIN_SENTENCES), DEFAULT_MAX_SENTENCES)
        splits, slots = write_splits(folder, kept, gazetteer, spellings, size, request.seed)
    return Built(mining.outcomes, len(kept), slots, splits)

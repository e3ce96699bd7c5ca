"""Building a labelled corpus from templates, as the paper made MSQ-NER and ORCAS-NER."""

from collections import Counter
from pathlib import Path

from gemnet.core.errors import InputError
from gemnet.data.slotting import Template
from gemnet.extensions.builders.template_file import write_templates
from gemnet.extensions.builders.template_mining import Mining
from gemnet.extensions.builders.template_splits import MIN_SENTENCES, write_splits
from gemnet.gazetteer.names import Collector

DEFAULT_MAX_SENTENCES = 1_000_000


def write_corpus(
    folder: Path,
    mining: Mining,
    written: Counter[Template],
    names: Collector,
    sentences: int | None,
    seed: int,
) -> tuple[int, dict[str, int], Counter[str]]:
    """Write the templates that were mined or `written` by the user, and fill them with names.

    Return the number of templates used, each split's size, and the entities of each type.
    """
    counts = mining.counts + written
    doubts = {t: reason for t, reason in mining.doubts.items() if t not in written}
    kept = Counter({t: count for t, count in counts.items() if t not in doubts})
    if not kept:
        outcomes = "; ".join(f"{outcome}: {count:,}" for outcome, count in mining.outcomes.items())
        raise InputError(
            f"the queries gave no usable template ({outcomes}). "
            "Give more queries or names, a lower --min-count, or --no-filter."
        )
    write_templates(folder / "templates.txt", counts, doubts, names.spellings)
    size = sentences or min(max(kept.total(), MIN_SENTENCES), DEFAULT_MAX_SENTENCES)
    return len(kept), *write_splits(folder, kept, names.gazetteer, names.spellings, size, seed)

"""Building a gazetteer from a Wikidata dump (paper, section 3.1 and appendix B)."""

import bz2
import csv
import gzip
import io
import logging
import lzma
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from gemnet.core.errors import InputError
from gemnet.core.files import replacing
from gemnet.extensions.builders.classes import EXCLUDED, Classes, Closure
from gemnet.extensions.builders.wikidata_entities import WikidataReader
from gemnet.extensions.builders.work import DumpJob, working

log = logging.getLogger(__name__)

COLUMNS = ("name", "type", "id", "title", "popularity")
OUTCOMES = (
    "kept",
    "in none of the wanted classes",
    "excluded",
    "a class, not a name",
    "no name in the language",
    "no article",
    "properties and other non-items",
    "damaged",
)
_COMPRESSORS: dict[str, Any] = {
    ".gz": lambda file: gzip.GzipFile("", "wb", 6, file, mtime=0),  # The same bytes in every run.
    ".bz2": lambda file: bz2.BZ2File(file, "wb"),
    ".xz": lambda file: lzma.LZMAFile(file, "wb"),  # noqa: SIM115
}
_OTHER_FORMATS = (".zip", ".zst", ".lz4", ".7z", ".xlsx", ".json", ".jsonl", ".parquet")


def build_gazetteer(
    job: DumpJob, classes: Classes, language: str = "en", only_articles: bool = False
) -> tuple[dict[str, int], Counter[str]]:
    """Write the gazetteer. Return the number of records by outcome, and of names by type."""
    if job.save.is_dir() or job.save.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"{job.save}: --save takes a .tsv file, or a .tsv.gz, .bz2 or .xz one.")
    reader = WikidataReader.of(job.dump, language)
    names: Counter[str] = Counter()
    with working(job, reader) as (work, scratch, aside):
        counts = work.read_dump()
        log.info("Finding the entity types of %s records.", f"{counts['records']:,}")
        closure = Closure(classes, work.found("pairs"), scratch)

        def entries() -> Iterator[tuple[str, ...]]:
            for number, instance_of, parents, title, own_names, sites in work.found("rows"):
                type_ = closure.type_of(instance_of + parents)
                if type_ is None:
                    counts["in none of the wanted classes"] += 1
                elif type_ == EXCLUDED:
                    counts["excluded"] += 1
                elif parents and type_ not in classes.with_subclasses:
                    counts["a class, not a name"] += 1
                elif only_articles and not title:
                    counts["no article"] += 1
                else:
                    counts["kept"] += 1
                    names[type_] += len(own_names)
                    entry = type_, f"Q{number}", title, str(sites)
                    yield from ((name, *entry) for name in own_names)

        _write(aside, entries())
        outcomes = {outcome: counts[outcome] for outcome in OUTCOMES}
        if not names:
            told = ", ".join(f"{outcome}: {n:,}" for outcome, n in outcomes.items() if n)
            raise InputError(
                f"{job.dump}: no entity has both a type and a name in {reader.language!r} "
                f"({told or 'it is empty'}). Check --language and --classes."
            )
    return outcomes, names


def _write(path: Path, entries: Iterable[tuple[str, ...]]) -> None:
    with replacing(path) as aside, aside.open("wb") as file:
        packed = _COMPRESSORS.get(path.suffix.lower(), lambda plain: plain)(file)
        with io.TextIOWrapper(packed, encoding="utf-8", newline="") as text:
            writer = csv.writer(text, delimiter="\t", lineterminator="\n")
            writer.writerow(COLUMNS)
            writer.writerows(entries)

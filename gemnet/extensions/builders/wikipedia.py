"""Building a corpus of low-context sentences from a Wikipedia dump: LOWNER (paper, appendix A)."""

import hashlib
import json
import logging
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from gemnet.core.errors import InputError, excerpt
from gemnet.core.files import new_folder
from gemnet.data.conll import write_conll
from gemnet.data.files import UTF8
from gemnet.data.sentence import Sentence, normalise
from gemnet.extensions.builders.links import Links
from gemnet.extensions.builders.wikipedia_pages import Pages
from gemnet.extensions.builders.work import DumpJob, working
from gemnet.gazetteer.entries import check_columns, columns_for

log = logging.getLogger(__name__)

FORMAT = 1
DEFAULT_SENTENCES = 1_400_000
PAGES = ("articles", "redirects", "other pages", "damaged")
REASONS = (
    "no link",
    "a template or other markup",
    "not a whole sentence",
    "too short or too long",
    "an unlinked name",
    "an unresolved link",
    "a link's text is not its name",
    "a repeat",
    "not sampled",
)


class SplitSizes(NamedTuple):
    train: int
    dev: int
    test: int

    @classmethod
    def parse(cls, text: str) -> "SplitSizes":
        found = re.fullmatch(" *, *".join([r"([1-9]\d{0,11})"] * 3), text.strip())
        if not found:
            raise InputError(
                f"--sizes {excerpt(text)}: give three numbers of sentences above 0, "
                "such as 13424,3366,1385290."
            )
        return cls(*map(int, found.groups()))


def build_corpus(
    job: DumpJob,
    gazetteers: Sequence[Path],
    seed: int = 1,
    sizes: SplitSizes | None = None,
    encoding: str = UTF8,
    columns: Sequence[str] = (),
) -> dict[str, Any]:
    """Write the corpus folder, and return the content of its counts.json."""
    check_columns(columns, gazetteers)
    reader = Pages.of(job.dump)
    for part in job.further_parts:
        if Pages.of(part) != reader:
            raise InputError(f"{part} and {job.dump} are from different wikis. Give one dump.")
    with working(job, reader) as (work, scratch, aside):
        links = Links(scratch)
        for path in gazetteers:
            links.add_gazetteer(path, encoding, columns_for([path], columns))
        counts = work.read_dump()
        log.info("Finding the entity types of the links in %s articles.", f"{counts['articles']:,}")
        links.add_redirects(work.found("pairs"))
        typed = _typed(work.found("rows"), links, counts)
        kept, shuffled = _shuffled(typed, seed, scratch)
        counts["a repeat"] = counts["typed"] - kept
        sizes = _checked(sizes, kept, counts, job.dump)
        counts["not sampled"] = kept - sum(sizes)
        record = {
            "format": FORMAT,
            "seed": seed,
            "pages": {kind: counts[kind] for kind in PAGES},
            "sentences": counts["sentences"],
            "dropped": {reason: counts[reason] for reason in REASONS},
            "splits": sizes._asdict(),
        }
        with new_folder(aside) as folder:
            # Test first, so that a larger train file leaves the other two as they were.
            for split in ("test", "dev", "train"):
                write_conll(folder / f"{split}.conll", islice(shuffled, getattr(sizes, split)))
            (folder / "counts.json").write_text(json.dumps(record, indent=1) + "\n")
    return record


def _typed(rows: Iterable[list], links: Links, counts: Counter[str]) -> Iterator[Sentence]:
    for words, linked in rows:
        outcome = links.entities(words, linked)
        counts[outcome if isinstance(outcome, str) else "typed"] += 1
        if not isinstance(outcome, str):
            yield Sentence(tuple(normalise(word, True) for word in words), tuple(outcome))


def _shuffled(
    sentences: Iterable[Sentence], seed: int, scratch: sqlite3.Connection
) -> tuple[int, Iterator[Sentence]]:
    """Shuffle the sentences on disk and drop repeats, by sorting on a seeded hash."""

    def row(sentence: Sentence) -> tuple[bytes, bytes]:
        text = " ".join([str(seed), *sentence.words])
        return hashlib.sha256(text.encode()).digest()[:12], msgspec.msgpack.encode(sentence)

    # Only the small index is written out of order.
    scratch.execute("CREATE TABLE sentences (hash BLOB UNIQUE, sentence BLOB)")
    added = scratch.executemany(
        "INSERT OR IGNORE INTO sentences VALUES (?, ?)", map(row, sentences)
    )
    decode = msgspec.msgpack.Decoder(Sentence).decode
    ordered = scratch.execute("SELECT sentence FROM sentences ORDER BY hash")
    return added.rowcount, (decode(sentence) for (sentence,) in ordered)


def _checked(sizes: SplitSizes | None, kept: int, counts: Counter[str], dump: Path) -> SplitSizes:
    if kept < len(SplitSizes._fields):
        raise InputError(
            f"{dump}: {kept} of {counts['sentences']:,} sentences are left, too few for three "
            f"splits. {counts['an unresolved link']:,} were dropped for a link with no type. "
            "Give a gazetteer that holds more of this wiki's titles, or a larger dump."
        )
    if sizes is None:
        total = min(kept, DEFAULT_SENTENCES)
        tenth = max(1, total // 10)
        return SplitSizes(total - 2 * tenth, tenth, tenth)
    if sum(sizes) > kept:
        raise InputError(f"--sizes asks for {sum(sizes):,} sentences of {kept:,}. Ask for fewer.")
    return sizes

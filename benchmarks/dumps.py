"""How fast the builders read dumps, and their memory at ten times the input."""

import argparse
import bz2
import gzip
import json
import tempfile
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.harness import timed
from gemnet.extensions.builders import shards
from gemnet.extensions.builders.wikidata_entities import WikidataReader
from gemnet.extensions.builders.wikipedia_pages import Pages

FULL_ENTITIES = 120_000_000
FULL_WIKIPEDIA_BYTES = 25e9
"""As bzip2."""
FULL_PAGES = 25_000_000
TARGET_ENTITIES = 5_000
TITLES = 1_000


class Run(NamedTuple):
    records: int
    seconds: float
    cpu_seconds: float
    peak_bytes: int


def cpu_seconds(work: Callable[[], object]) -> float:
    """The least of three."""
    times = []
    for _ in range(3):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def rates(sample: Path, reader: shards.DumpReader, folder: Path) -> tuple[int, dict[str, float]]:
    """The sample's records, and how many of them each step takes in a second of one core."""
    packed, text = sample.read_bytes(), bz2.decompress(sample.read_bytes())
    plain, zipped, long = folder / "plain", folder / "zipped.gz", folder / "long.bz2"
    plain.write_bytes(text)
    zipped.write_bytes(gzip.compress(text, 6))
    long.write_bytes(packed * 50)

    def read(dump: Path) -> None:
        for shard in shards.cut(dump, 0):
            shards.read_shard(dump, reader, shard)

    seconds = {
        "plain, read": cpu_seconds(lambda: read(plain)),
        "gzip, read": cpu_seconds(lambda: read(zipped)),
        "gzip, cut by the driver": cpu_seconds(lambda: deque(shards.cut(zipped, 0), 0)),
        "bzip2, read": cpu_seconds(lambda: read(sample)),
        "bzip2, only decompressed": cpu_seconds(lambda: bz2.decompress(packed)),
        "bzip2, cut by the driver": cpu_seconds(lambda: deque(shards.cut(long, 0), 0)) / 50,
    }
    reader.read(text, found := shards.Found())
    records = found.counts["records"]
    return records, {step: records / taken for step, taken in seconds.items()}


def repeated(sample: Path, marker: bytes, closer: bytes, copies: int, dump: Path) -> Path:
    """The sample's records again and again, each time as a bzip2 stream."""
    text = bz2.decompress(sample.read_bytes())
    first, last = text.index(marker), text.rindex(closer)
    start, body, end = map(bz2.compress, (text[:first], text[first:last], text[last:]))
    dump.write_bytes(start + body * copies + end)
    return dump


def small_entities(count: int) -> Iterator[str]:
    """Every one is new, has a name, and is kept or is one of the tenth that are classes."""

    def claim(number: int) -> list[dict]:
        return [{"mainsnak": {"datavalue": {"value": {"id": f"Q{number}"}}}}]

    for at in range(1, count + 1):
        mixed = at * 7919 % count // 10 * 10
        claims = {"P31": claim(mixed or 5)} if at % 10 else {"P279": claim(at // 20 * 10 or 5)}
        labels, link = {"en": {"value": f"Name {at}"}}, {"enwiki": {"title": f"Name {at}"}}
        entity = {"id": f"Q{at}", "labels": labels, "claims": claims, "sitelinks": link}
        yield json.dumps(entity) + "\n"


def small_pages(count: int) -> Iterator[str]:
    """Half are redirects, and half hold one new sentence that is kept."""
    yield "<mediawiki>\n"
    for at in range(count):
        link = f"[[Page {at * 7919 % count // 2 * 2}]]"
        text = f"It met {link} {at} times." if at % 2 else f"#REDIRECT [[Name {at % TITLES}]]"
        yield f"<page><title>Page {at}</title><revision><text>{text}</text></revision></page>\n"
    yield "</mediawiki>\n"


def written(lines: Iterable[str], path: Path) -> Path:
    with path.open("w", encoding="utf-8") as file:
        file.writelines(lines)
    return path


def build(command: list[object], dump: Path, records: int) -> Run:
    used: dict[int, float] = {}

    def watch(process: psutil.Process) -> None:
        used[process.pid] = sum(process.cpu_times()[:2])

    run = timed("gemnet", *command, dump, "--save", f"{dump}.out", memory=True, watch=watch)
    dump.unlink()
    return Run(records, run.seconds, sum(used.values()), run.peak_bytes)


def compare(what: str, small: Run, large: Run) -> float:
    """Give back the CPU seconds of one more record, which leaves out the start of Ray."""
    each = (large.cpu_seconds - small.cpu_seconds) / (large.records - small.records)
    print(f"{what}: {1 / each:,.0f} more records for each CPU second")
    for run in (small, large):
        print(
            f"  {run.records:,} records: {run.seconds:.0f} s, {run.cpu_seconds:.0f} CPU s, "
            f"{run.peak_bytes / 1e6:,.0f} MB"
        )
    return each


def show_rates(what: str, measured: dict[str, float], full: float) -> None:
    print(f"{what} for each CPU second, and core hours for {full:,.0f} of them")
    for step, rate in measured.items():
        print(f"  {step}: {rate:,.0f}, {full / rate / 3600:.1f} h")


def wikidata(sample: Path, folder: Path) -> None:
    reader = WikidataReader.of(sample, "en")
    records, measured = rates(sample, reader, folder)
    show_rates(f"Wikidata entities (target: {TARGET_ENTITIES:,})", measured, FULL_ENTITIES)
    command: list[object] = ["gazetteer", "build"]
    real = (
        build(command, repeated(sample, b"\n{", b"\n]", n, folder / f"{n}.json.bz2"), n * records)
        for n in (5, 50)
    )
    each = compare("The whole command, on the sample repeated", *real)
    print(f"  a full dump: {FULL_ENTITIES * each / 3600:.0f} core hours")
    small = (
        build(command, written(small_entities(n), folder / f"{n}.json"), n)
        for n in (200_000, 2_000_000)
    )
    each = compare("The whole command, on small distinct entities", *small)
    print(f"  {FULL_ENTITIES:,} of them: {FULL_ENTITIES * each / 3600:.1f} core hours")


def wikipedia(sample: Path, folder: Path) -> None:
    records, measured = rates(sample, Pages.of(sample), folder)
    full = records * FULL_WIKIPEDIA_BYTES / sample.stat().st_size
    show_rates("Wikipedia pages", measured, full)
    rows = (f"Name {at}\tPER\tName {at}\n" for at in range(TITLES))
    titles = written(["name\ttype\ttitle\n", *rows], folder / "titles.tsv")
    # The sample's own links, so that every sentence that could be kept is.
    Pages.of(sample).read(bz2.decompress(sample.read_bytes()), found := shards.Found())
    rows = (f"x\tPER\t{target}\n" for _, links in found.rows for *_, target in links)
    own = written(["name\ttype\ttitle\n", *rows], folder / "own.tsv")
    command: list[object] = ["corpus", "wikipedia", "--gazetteer", titles, "--gazetteer", own]
    ends = b"<page>", b"</mediawiki>"
    real = (
        build(command, repeated(sample, *ends, n, folder / f"{n}.xml.bz2"), n * records)
        for n in (3, 30)
    )
    each = compare("The whole command, on the sample repeated", *real)
    print(f"  a full dump: {full * each / 3600:.0f} core hours")
    small = (
        build(command, written(small_pages(n), folder / f"{n}.xml"), n) for n in (50_000, 500_000)
    )
    each = compare("The whole command, on small distinct pages", *small)
    print(f"  {FULL_PAGES:,} of them: {FULL_PAGES * each / 3600:.1f} core hours")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.dumps", description=__doc__)
    for name in ("wikidata", "wikipedia"):
        parser.add_argument(f"--{name}", type=Path, help="a .bz2 dump of about 2 MB")
    options = parser.parse_args()
    if not (options.wikidata or options.wikipedia):
        parser.error("give --wikidata, --wikipedia or both")
    for measure, sample in ((wikidata, options.wikidata), (wikipedia, options.wikipedia)):
        if sample:
            with tempfile.TemporaryDirectory(prefix="gemnet-benchmarks-") as folder:
                measure(sample, Path(folder))


if __name__ == "__main__":
    main()

"""How often `Tagger.lookup` finds the right entry, and how long it takes.

Arguments: MODEL GAZETTEER [LINKS]. The gazetteer takes the place of the model's names, all under
the model's first type if there are no LINKS. LINKS is a CSV file with the columns `mention`, `type`
and `name`, which is the right entry's, or empty if the gazetteer has none.
"""

import csv
import gc
import gzip
import random
import string
import sys
import time
from pathlib import Path

import numpy as np
import psutil

from gemnet import Tagger
from gemnet.gazetteer.entries import read_gazetteer

SAMPLE = 1_000


def mistyped(name: str, rng: random.Random) -> str:
    at, letter = rng.randrange(len(name) - 1), rng.choice(string.ascii_lowercase)
    one, other = name[at], name[at + 1]
    edits = [other, letter + other, letter + one + other, other + one]
    return name[:at] + rng.choice(edits) + name[at + 2 :]


def report(tagger: Tagger, title: str, cases: list[tuple[str, str | None, str]]) -> None:
    """Look up each text with its type, and compare the candidates with the right name."""
    first = listed = some = 0
    times = []
    for text, type_, right in cases:
        started = time.thread_time()
        found = tagger.lookup(text, type_)
        times.append(1_000 * (time.thread_time() - started))
        names = [candidate.name.lower() for candidate in found]
        first += names[:1] == [right.lower()]
        listed += right.lower() in names
        some += bool(names)
    median, slow = np.percentile(times, [50, 99])
    print(
        f"{title}: {len(cases):,} texts, {some} with a candidate, {listed} with the right one, "
        f"{first} with it first. Mean {np.mean(times):.2f} ms, median {median:.2f}, "
        f"99th percentile {slow:.2f}"
    )


def main(model: str, gazetteer: str, links: str | None = None) -> None:
    names = [name for own in read_gazetteer([Path(gazetteer)]).values() for name in own]
    tagger, rng = Tagger.load(model), random.Random(1)
    tagger.set_gazetteer(gazetteer if links else {tagger.gazetteer_types[0]: names})
    gc.collect()
    memory, started = psutil.Process().memory_info().rss, time.process_time()
    tagger.lookup("first")
    seconds, grown = time.process_time() - started, psutil.Process().memory_info().rss - memory
    print(f"The first look-up among {len(names):,} names: {seconds:.1f} s, {grown / 1e6:.0f} MB")
    sample = rng.sample([name for name in names if len(name) > 1], SAMPLE)
    report(tagger, "As listed", [(name, None, name) for name in sample])
    report(tagger, "One typo", [(mistyped(name, rng), None, name) for name in sample])
    report(tagger, "Cut to 3/4", [(name[: len(name) * 3 // 4], None, name) for name in sample])
    if not links:
        return
    with gzip.open(links, "rt", encoding="utf-8") as file:
        rows = [(row["mention"], row["type"], row["name"]) for row in csv.DictReader(file)]
    groups = {
        "Spelt as their entry": [row for row in rows if row[0].lower() == row[2].lower()],
        "Spelt otherwise": [row for row in rows if row[2] and row[0].lower() != row[2].lower()],
        "Unlisted": [row for row in rows if not row[2]],
    }
    for title, cases in groups.items():
        report(tagger, f"{title}, with the type", list(cases))
        report(tagger, f"{title}, with none", [(text, None, right) for text, _, right in cases])


if __name__ == "__main__":
    main(*sys.argv[1:])

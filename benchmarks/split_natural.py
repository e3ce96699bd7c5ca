"""Natural queries, split once by group, and a log that holds no text that is scored.

python -m benchmarks.split_natural QUERIES.jsonl LOG CORPUS OUT. `split_by_template` makes OUT.
A third of the groups, by a hash, join its `choosing`, and the rest its `final`. The log is Latin-1.
"""

import hashlib
import json
from pathlib import Path

import typer

from gemnet.data.queries import QueryLog, words_of
from gemnet.data.reading import read_corpus


def is_for_choosing(group: str) -> bool:
    return int(hashlib.sha256(group.encode()).hexdigest(), 16) % 3 == 0


def main(queries: Path, log: Path, corpus: Path, out: Path) -> None:
    lines = queries.read_text(encoding="utf-8").splitlines(keepends=True)
    for name, is_choosing in (("choosing", True), ("final", False)):
        part = [x for x in lines if is_for_choosing(json.loads(x)["group"]) == is_choosing]
        (out / name / "natural_test.jsonl").write_text("".join(part), encoding="utf-8")
    labelled = read_corpus(corpus)
    texts = [" ".join(s.words) for split in (labelled.dev, labelled.test) for s in split.sentences]
    scored = set(map(words_of, [*texts, *(json.loads(line)["text"] for line in lines)]))
    sample = QueryLog([log], "latin-1").survey().sample
    kept = [" ".join(words) for words in sample if words not in scored]
    (out / "log.txt").write_text("".join(f"{text}\n" for text in ["query", *kept]), "utf-8")
    print(f"{len(sample) - len(kept)} of the log's {len(sample):,} queries are left out.")


if __name__ == "__main__":
    typer.run(main)

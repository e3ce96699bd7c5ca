"""Does a model tag raw text as well as it tags its corpus's own words?

python -m benchmarks.raw_text MODEL TEST.jsonl CATALOGUE

TEST has raw texts with character spans. The model tags each as raw text and as words cut at spaces,
and spans are compared without the marks at their edges. It then looks for 200 of the catalogue's
names in `play NAME`, with and without a closing mark.
"""

import gzip
import json
import random
import re
from pathlib import Path

import typer

from gemnet import Tagger
from gemnet.gazetteer.entries import read_gazetteer

NAMES = 200


def bare(text: str, start: int, end: int) -> tuple[int, int]:
    """The span widened to whole words between spaces, less the marks at its edges."""
    words = [w for w in re.finditer(r"\S+", text) if w.start() < end and start < w.end()]
    letters = [at for at in range(words[0].start(), words[-1].end()) if text[at].isalnum()]
    return (letters[0], letters[-1]) if letters and re.search(r"\w", text[start:end]) else (0, -end)


def main(model: Path, test: Path, catalogue: Path) -> None:
    tagger = Tagger.load(model)
    with gzip.open(test, "rt", encoding="utf-8") as file:
        records = [json.loads(line) for line in file]
    gold = {
        (at, *_squeezed(record["text"], start, end), label)
        for at, record in enumerate(records)
        for start, end, label in record["label"]
    }
    texts = [" ".join(record["text"].split()) for record in records]
    for name, given in (("words", [text.split() for text in texts]), ("raw text", texts)):
        entities = [(at, e) for at, row in enumerate(tagger.tag_many(given)) for e in row]
        found = {(at, *bare(texts[at], e.start, e.end), e.type) for at, e in entities}
        marks = sum(not any(map(str.isalnum, entity.text)) for _, entity in entities)
        f1 = 200 * len(found & gold) / (len(found) + len(gold))
        print(f"{name}: F1 {f1:.1f}, with {marks} entities that are only marks")
    listed = [name for names in read_gazetteer([catalogue]).values() for name in names]
    names = random.Random(0).sample(listed, NAMES)
    for mark in ("", "!", "?", ".", " !!"):
        tagged = tagger.tag_many([f"play {name}{mark}" for name in names])
        count = sum(
            any(e.in_gazetteer and e.text == n for e in row)
            for n, row in zip(names, tagged, strict=True)
        )
        print(f"'play NAME{mark}': {count} of {NAMES} found")


def _squeezed(text: str, start: int, end: int) -> tuple[int, int]:
    """A span's `bare` place once the text's white space is single spaces."""
    offset = len(" ".join(f"{text[:start]}x".split())) - 1
    return bare(" ".join(text.split()), offset, offset + len(" ".join(text[start:end].split())))


if __name__ == "__main__":
    typer.run(main)

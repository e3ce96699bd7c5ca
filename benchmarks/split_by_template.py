"""Two copies of English MultiCoNER: one to choose on, and one for the final scores.

Its dev set has no questions or queries. So a quarter of their templates, by a hash, are the test
set of `choosing`. The other templates and the test sentences are that of `final`.
"""

import hashlib
import shutil
from pathlib import Path

import typer

from gemnet.data.conll import read_conll, write_conll
from gemnet.data.sentence import Sentence

SLOTTED = ("en-msq", "en-orcas")


def is_for_choosing(sentence: Sentence) -> bool:
    words = list(sentence.words)
    for start, end, _ in reversed(sentence.spans):
        words[start:end] = ["<>"]
    number = int(hashlib.sha256(" ".join(words).encode()).hexdigest(), 16)
    return sentence.domain in SLOTTED and number % 4 == 0


def main(corpus: Path, out: Path) -> None:
    (test,) = map(read_conll, corpus.glob("*test*"))
    for name, is_choosing in (("choosing", True), ("final", False)):
        shutil.copytree(corpus, out / name, ignore=shutil.ignore_patterns("*test*"))
        (out / name).chmod(0o755)
        write_conll(out / name / "test.txt", [s for s in test if is_for_choosing(s) == is_choosing])


if __name__ == "__main__":
    typer.run(main)

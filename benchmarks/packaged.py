"""Packaged models beside spaCy's default recogniser: size, start, memory and speed. Linux only.

Each wheel is installed by pip in an empty environment. Contenders take turns, in a new process on
one thread each time, and each figure is the median of the rounds.
"""

import argparse
import json
import os
import random
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path
from statistics import median

import numpy as np

from benchmarks.harness import ROOT
from gemnet.data.reading import read_corpus
from gemnet.tagger.saved import open_model

RUNNER = ROOT / "benchmarks/runners/tag_queries.py"
SPACY_MODEL = "en_core_web_sm"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
COLUMNS = {
    "start": ("To the first answer, s", ".2f"),
    "memory_alone": ("Memory, MB", ",.0f"),
    "memory": ("With batches, MB", ",.0f"),
    "alone": ("One query: median, ms", ".3f"),
    "mean": ("Mean, ms", ".3f"),
    "rate": ("Queries a second", ",.0f"),
}
Figures = dict[str, float]


@dataclass(frozen=True)
class Contender:
    title: str
    python: Path
    kind: str
    model: str
    installed: str = "-"

    def measure(self, queries: Path, way: str) -> Figures:
        output = run(self.python, RUNNER, self.kind, self.model, queries, way)
        return json.loads(output.splitlines()[-1])


def one_round(contenders: list[Contender], queries: Path) -> list[Figures]:
    """Time all contenders in one way before the next, so that the times to compare are close."""
    alone = [contender.measure(queries, "alone") for contender in contenders]
    together = [contender.measure(queries, "together") for contender in contenders]
    return [first | second for first, second in zip(alone, together, strict=True)]


def run(*words: object) -> str:
    command = list(map(str, words))
    done = subprocess.run(command, capture_output=True, text=True, env=os.environ | ONE_THREAD)
    if done.returncode:
        sys.exit(f"{' '.join(command)} failed:\n{done.stderr[-4000:]}")
    return done.stdout


def installed(python: Path, model: str) -> str:
    """The megabytes of an environment's packages, less pip and the folder `model`."""
    site = Path(run(python, "-c", "import site; print(site.getsitepackages()[0])").strip())
    files = (path for path in site.rglob("*") if path.is_file())
    kept = (f for f in files if not any(f.is_relative_to(site / out) for out in ("pip", model)))
    return f"{sum(file.stat().st_size for file in kept) / 1e6:,.0f}"


def packaged(model: Path, title: str, folder: Path, *options: object) -> Contender:
    name, python = "benchmarked", folder / "env/bin/python"
    if not python.exists():
        words = "package", model, "--name", name, "--save", folder / "wheel", *options
        print(run(sys.executable, "-m", "gemnet", *words), file=sys.stderr)
        run(sys.executable, "-m", "venv", "--without-pip", folder / "env")
        wheels = folder.glob("wheel/*.whl")
        run(sys.executable, "-m", "pip", "--python", python, "install", *wheels)
    return Contender(title, python, "package", name, installed(python, f"{name}/model"))


def contenders_of(options: argparse.Namespace, home: Path) -> list[Contender]:
    spacy = options.spacy_python
    found = [Contender("spaCy", spacy, "spacy", SPACY_MODEL, installed(spacy, SPACY_MODEL))]
    for model in options.models:
        saved, name = open_model(model), model.name
        if not options.packages_only:
            found.append(Contender(f"{name}, in torch", Path(sys.executable), "gemnet", str(model)))
        found.append(packaged(model, f"{name}, packaged", home / name))
        if saved.config.transformer:
            int8 = "--int8", "--data", options.data
            found.append(packaged(model, f"{name}, packaged in int8", home / f"{name}-int8", *int8))
            if flair := options.flair_python:
                found.append(Contender(f"{name}, in flair", flair, "flair", saved.origin.encoder))
    return found


def write_queries(path: Path, corpus: Path, count: int) -> None:
    """Write a sample of the test set with the shortest sentences, as raw text with no repeats."""
    read = read_corpus(corpus)
    lengths = np.diff(read.test.sentences.starts)
    name, members = min(read.test_sets.items(), key=lambda item: lengths[item[1]].mean())
    distinct = sorted({" ".join(sentence.words) for sentence in read.test.sentences.pick(members)})
    texts = random.Random(0).sample(distinct, min(count, len(distinct)))
    path.write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")
    words = sum(len(text.split()) for text in texts) / len(texts)
    print(f"{len(texts):,} texts of {name}, with {words:.1f} words on average\n")


def spread(ratios: list[float]) -> str:
    return f"{median(ratios):.2f} ({min(ratios):.2f} to {max(ratios):.2f})"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.packaged", description=__doc__)
    add = parser.add_argument
    add("models", type=Path, nargs="+", metavar="MODEL", help="a saved model's folder")
    add("--data", type=Path, required=True, help="their corpus, whose test set gives the queries")
    add("--spacy-python", type=Path, required=True, help=f"one that has spaCy and {SPACY_MODEL}")
    add("--flair-python", type=Path, help="one that has flair")
    add("--packages-only", action="store_true", help="do not time the models in torch")
    add("--queries", type=int, default=5_001)
    add("--rounds", type=int, default=5)
    add("--keep", type=Path, metavar="DIR", help="for the wheels and environments, to use again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="gemnet-benchmarks-") as temporary:
        write_queries(queries := Path(temporary, "queries.txt"), options.data, options.queries)
        contenders = contenders_of(options, Path(options.keep or temporary).absolute())
        rounds = [one_round(contenders, queries) for _ in range(options.rounds)]
    print("| | Installed, MB |", " | ".join(title for title, _ in COLUMNS.values()), "|")
    print("|---" * (len(COLUMNS) + 2) + "|")
    for contender, *runs in zip(contenders, *rounds, strict=True):
        cells = (format(median(r[key] for r in runs), form) for key, (_, form) in COLUMNS.items())
        print(f"| {contender.title} | {contender.installed} |", " | ".join(cells), "|")
    print("\nTimes spaCy's speed in the same round, as the median and the range of the rounds:")
    for at, contender in enumerate(contenders[1:], start=1):
        alone = spread([runs[0]["alone"] / runs[at]["alone"] for runs in rounds])
        together = spread([runs[at]["rate"] / runs[0]["rate"] for runs in rounds])
        print(f"- {contender.title}: {alone} on one query, {together} in batches")


if __name__ == "__main__":
    main()

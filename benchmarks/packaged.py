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
from gemnet.data.corpus import read_corpus
from gemnet.tagger.saved import open_model

RUNNER = ROOT / "benchmarks/runners/tag_queries.py"
SPACY_MODEL = "en_core_web_sm"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "RAYON_NUM_THREADS": "1", "TOKENIZERS_PARALLELISM": "false"}
COLUMNS = {
    "start": ("To the first answer, s", ".2f"),
    "memory_alone": ("Memory, MB", ",.0f"),
    "memory": ("With batches, MB", ",.0f"),
    "alone": ("One query, ms", ".2f"),
    "rate": ("Queries a second", ",.0f"),
}


@dataclass(frozen=True)
class Contender:
    title: str
    python: Path
    kind: str
    model: str
    installed: str = "-"

    def measure(self, queries: Path) -> dict[str, float]:
        figures = run(self.python, RUNNER, self.kind, self.model, queries).splitlines()[-1]
        print(f"{self.title}: {figures}", file=sys.stderr)
        return json.loads(figures)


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
        found.append(Contender(f"{name}, in torch", Path(sys.executable), "gemnet", str(model)))
        found.append(packaged(model, f"{name}, packaged", home / name))
        if saved.config.transformer:
            int8 = "--int8", "--data", options.data
            found.append(packaged(model, f"{name}, packaged in int8", home / f"{name}-int8", *int8))
            if flair := options.flair_python:
                found.append(Contender(f"{name}, in flair", flair, "flair", saved.origin.encoder))
    return found


def write_queries(path: Path, corpus: Path, count: int) -> None:
    """A sample of the test set with the shortest sentences, as raw text."""
    read = read_corpus(corpus)
    lengths = np.diff(read.test.sentences.starts)
    name, members = min(read.test_sets.items(), key=lambda item: lengths[item[1]].mean())
    chosen = random.Random(0).sample(list(members), min(count, len(members)))
    texts = [" ".join(sentence.words) for sentence in read.test.sentences.pick(chosen)]
    path.write_text("".join(f"{text}\n" for text in texts), encoding="utf-8")
    words = sum(len(text.split()) for text in texts) / len(texts)
    print(f"{len(texts):,} texts of {name}, with {words:.1f} words on average\n")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.packaged", description=__doc__)
    add = parser.add_argument
    add("models", type=Path, nargs="+", metavar="MODEL", help="a saved model's folder")
    add("--data", type=Path, required=True, help="their corpus, whose test set gives the queries")
    add("--spacy-python", type=Path, required=True, help=f"one that has spaCy and {SPACY_MODEL}")
    add("--flair-python", type=Path, help="one that has flair")
    add("--queries", type=int, default=5_201)
    add("--rounds", type=int, default=3)
    add("--keep", type=Path, metavar="DIR", help="for the wheels and environments, to use again")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="gemnet-benchmarks-") as temporary:
        write_queries(queries := Path(temporary, "queries.txt"), options.data, options.queries)
        contenders = contenders_of(options, Path(options.keep or temporary).absolute())
        rounds = [[one.measure(queries) for one in contenders] for _ in range(options.rounds)]
    print("| | Installed, MB |", " | ".join(title for title, _ in COLUMNS.values()), "|")
    print("|---" * (len(COLUMNS) + 2) + "|")
    for contender, *runs in zip(contenders, *rounds, strict=True):
        cells = (format(median(r[key] for r in runs), form) for key, (_, form) in COLUMNS.items())
        print(f"| {contender.title} | {contender.installed} |", " | ".join(cells), "|")


if __name__ == "__main__":
    main()

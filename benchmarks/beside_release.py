"""How long a user waits, beside the first release on the same work.

python -m benchmarks.beside_release CHECKOUT DATA GAZETTEER VECTORS, where CHECKOUT has 7197bf9.
Each side runs its own code. The parts that take turns need an idle machine.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import Annotated

import typer

from benchmarks.harness import ROOT, ablation
from gemnet.data import demo
from gemnet.studies.options import PRESET_TRANSFORMERS

WARM_ROUNDS = 3


@dataclass(frozen=True)
class Side:
    checkout: Path
    folder: Path

    def run(self, *words: object) -> str:
        env = os.environ | {"PYTHONPATH": str(self.checkout)}
        command = [sys.executable, *map(str, words)]
        done = subprocess.run(command, cwd=self.checkout, env=env, capture_output=True, text=True)
        if done.returncode:
            sys.exit(done.stderr[-4000:])
        return done.stdout.strip()

    def demo_seconds(self, out: str) -> float:
        started = time.monotonic()
        self.run("sweeps/ablation.py", "--out", self.folder / out)
        return time.monotonic() - started


def first_step(sides: list[Side], data: Path, gazetteer: Path, vectors: Path) -> None:
    """The first round fills the cache."""

    def seconds(side: Side, seed: int) -> float:
        encoder = PRESET_TRANSFORMERS["quick"]
        sweep = ablation(data, side.folder / "warm", encoder, ["moe"], gazetteer=gazetteer)
        return float(side.run("-m", "benchmarks.names_first_step", time.time(), seed, *sweep))

    _, *warm = ([seconds(side, seed) for side in sides] for seed in range(1, WARM_ROUNDS + 2))
    then, now = map(median, zip(*warm, strict=True))
    print(f"A warm sweep's first step: {then:.1f} s then, {now:.1f} s now")


def demos(sides: list[Side], *_: Path) -> None:
    """A folder that holds the release's demo keeps it, so that is the same work."""
    release, today = sides
    then = release.demo_seconds("demo")
    shutil.copytree(release.folder / "demo" / demo.NAME, today.folder / "demo" / demo.NAME)
    print(f"The release's demo: {then:.0f} s then, {today.demo_seconds('demo'):.0f} s now")
    print(f"Today's demo: {today.demo_seconds('new'):.0f} s")


def step(sides: list[Side], data: Path, gazetteer: Path, vectors: Path) -> None:
    """Both sides at once, so that a machine whose pace varies treats them alike."""
    for arm, precision in (("none", "auto"), ("moe", "auto"), ("moe", "fp32")):
        words = [ROOT / "benchmarks/runners/pace.py", "train", "--data", data, "--threads", 1]
        words += ["--gazetteer", gazetteer, "--vectors", vectors, "--arm", arm]
        words += ["--set", f"train.precision={precision}"]
        with ThreadPoolExecutor() as pool:
            runs = [
                pool.submit(side.run, *words, "--out", side.folder, "--save", side.folder / "model")
                for side in sides
            ]
        then, now = (float(run.result()) for run in runs)
        print(f"A BiLSTM step, {arm} in {precision}: {then:.1f} ms then, {now:.1f} ms now")


PARTS: dict[str, Callable[..., None]] = {"first-step": first_step, "demo": demos, "step": step}


def main(
    checkout: Path,
    data: Path,
    gazetteer: Path,
    vectors: Path,
    only: Annotated[list[str] | None, typer.Option(help=", ".join(PARTS))] = None,
) -> None:
    with tempfile.TemporaryDirectory(prefix="gemnet-benchmarks-") as home:
        sides = [Side(checkout.absolute(), Path(home, "then")), Side(ROOT, Path(home, "now"))]
        for part in only or PARTS:
            PARTS[part](sides, data.absolute(), gazetteer.absolute(), vectors.absolute())


if __name__ == "__main__":
    typer.run(main)

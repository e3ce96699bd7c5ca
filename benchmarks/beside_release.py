"""How long a user waits, beside the first release on the same work.

python -m benchmarks.beside_release CHECKOUT DATA GAZETTEER VECTORS, with commit 7197bf9 in
CHECKOUT. Each side runs its own benchmarks, one after the other. It takes 20 minutes on two cores.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
import typer

from benchmarks.harness import ROOT
from gemnet.data import demo
from gemnet.studies.options import PRESET_TRANSFORMERS

# These names are the same in both checkouts.
PROGRAM = """
import sys
from pathlib import Path
from benchmarks import harness, names, overhead
from gemnet.config.arms import PAPER_ARMS

part, encoder, *paths = sys.argv[1:]
data, gazetteer, vectors, folder = map(Path, paths)
setup = harness.Setup(data, gazetteer, vectors, encoder, None, (), False, folder)
if part == "first step":
    print(names._first_step(setup).measured)
else:
    print(overhead._share(setup, "bilstm", "bilstm", list(PAPER_ARMS)).measured)
"""


def run(checkout: Path, *words: object) -> str:
    env = os.environ | {"PYTHONPATH": str(checkout)}
    command = [sys.executable, *map(str, words)]
    done = subprocess.run(command, cwd=checkout, env=env, capture_output=True, text=True)
    if done.returncode:
        sys.exit(done.stderr[-4000:])
    return done.stdout.strip()


def demo_seconds(checkout: Path, out: Path) -> str:
    started = time.monotonic()
    run(checkout, "sweeps/ablation.py", "--out", out)
    return f"{time.monotonic() - started:.0f} s"


def main(checkout: Path, data: Path, gazetteer: Path, vectors: Path) -> None:
    sides = {"release": checkout.absolute(), "now": ROOT}
    files = [path.absolute() for path in (data, gazetteer, vectors)]
    with tempfile.TemporaryDirectory(prefix="gemnet-benchmarks-") as temporary:
        home = Path(temporary)
        for part in ("first step", "overhead"):
            for side, root in sides.items():
                (home / side).mkdir(exist_ok=True)
                words = [part, PRESET_TRANSFORMERS["quick"], *files, home / side]
                print(f"{part}, {side}: {run(root, '-c', PROGRAM, *words)}", flush=True)
        for side in sides:
            arms = pd.read_csv(home / side / "bilstm/tables/ablation.csv", index_col="arm")
            arms["ms_per_update"] = 1000 * arms["train_seconds"] / arms["updates"]
            print(side, arms[["ms_per_update", "dev_ner_f1_mean"]].round(1), sep="\n")
        print(f"the release's demo, release: {demo_seconds(sides['release'], home / 'then')}")
        shutil.copytree(home / "then" / demo.NAME, home / "same" / demo.NAME)
        print(f"the release's demo, now: {demo_seconds(ROOT, home / 'same')}")
        print(f"today's demo: {demo_seconds(ROOT, home / 'today')}")


if __name__ == "__main__":
    typer.run(main)

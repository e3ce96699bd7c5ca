"""What a trial costs apart from its training: Ray, MLflow, checkpoints and the tables.

Runs a sweep of trivial trials, then rebuilds its tables. Usage: overhead.py [TRIALS]
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

TINY = ["bilstm.hidden=2", "words.dim=2", "words.char_filters=2", "feedforward.layers=0"]


def timed(*words: object) -> float:
    started = time.monotonic()
    done = subprocess.run([sys.executable, "-m", "gemnet", *map(str, words)], capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    return time.monotonic() - started


def main(trials: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        data, out = Path(folder, "data"), Path(folder, "runs")
        data.mkdir()
        for split in ("train", "dev", "test"):
            (data / f"{split}.txt").write_text("ann B-PER\nsings O\n\nin O\nrome B-LOC\n")
        sweep = ["sweep", "ablation", "--data", data, "--out", out, "--seeds", trials]
        sweep += ["--encoder", "bilstm", "--arm", "none"]
        sweep += [f"--set={setting}" for setting in (*TINY, "train.epochs=1")]
        seconds = timed(*sweep)
        print(
            f"{trials} trials: {seconds:.1f} s from start to table, {seconds / trials:.2f} s each"
        )
        print(f"The same command again: {timed(*sweep):.1f} s")
        print(f"Rebuilding the tables: {timed('tables', '--out', out):.1f} s")
        rows = (out / "tables" / "scores.csv").read_text().count(",finished,dev,ner_f1,")
        print(f"Finished trials in scores.csv: {rows}")


if __name__ == "__main__":
    main(int(sys.argv[1]) if len(sys.argv) > 1 else 500)

"""Does `train.epochs=auto` train an arm out, and at what cost?

python -m benchmarks.trained_out CORPUS GAZETTEER [--vectors FILE] [--encoder NAME] [--seeds N]

Each arm and seed is trained under the rule, then with four times the epochs that the rule used.
It prints a row of CSV for each training.
"""

import tempfile
import time
from dataclasses import replace
from itertools import product
from pathlib import Path

import torch
import typer

from gemnet.model.hardware import Hardware
from gemnet.studies.design import make_design
from gemnet.studies.options import Options
from gemnet.training.prepare import Preparer
from gemnet.training.stage import WHOLE
from gemnet.training.trial import train
from gemnet.training.weights import new_network


def main(
    data: Path,
    gazetteer: Path,
    vectors: Path | None = None,
    encoder: str = "bilstm",
    arm: list[str] | None = None,
    seeds: int = 3,
    times: int = 4,
    out: Path = Path("runs"),
) -> None:
    """With --times 0 there is no long run."""
    torch.set_num_threads(1)
    options = Options([data], [gazetteer], [encoder], vectors=vectors)
    preparer = Preparer(out / "cache", make_design(options, out, ["none"]).corpora)

    def run(arm: str, seed: int, name: str, settings: list[str]) -> int:
        (cell,) = make_design(replace(options, assignments=settings), out, [arm]).cells
        trial = preparer.prepare(cell.trial(seed).spec)
        hardware, started = Hardware.detect("auto"), time.process_time()
        with tempfile.TemporaryDirectory() as folder:
            network, path = new_network(trial, hardware), Path(folder, "checkpoint")
            training = train(network, trial, hardware, path, lambda event: None)
        epochs = sum(epoch.stage == WHOLE for epoch in training.epochs)
        scores = f"{training.best.dev_f1:.2f},{training.late_rise:.2f}"
        row = f"{cell.corpus.name},{encoder.rpartition('/')[2]},{arm},{seed},{name},{epochs}"
        print(f"{row},{scores},{time.process_time() - started:.1f}", flush=True)
        return epochs

    print("data,encoder,arm,seed,schedule,epochs,dev_f1,late_rise,processor_seconds")
    for seed, name in product(range(1, seeds + 1), arm or ["none", "moe", "moe-2stage"]):
        epochs = run(name, seed, "auto", [])
        if times:
            run(name, seed, f"{times} times", [f"train.epochs={times * epochs}"])


if __name__ == "__main__":
    typer.run(main)

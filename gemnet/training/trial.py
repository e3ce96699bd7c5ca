"""One trial: train, keep the best weights, score. Whatever its folder holds is not done again."""

import tempfile
from pathlib import Path

import numpy as np

from gemnet.data.conll import write_conll
from gemnet.evaluation.scores import Scores, score_sets
from gemnet.model.network import Network
from gemnet.storage import build_once
from gemnet.training.checkpoint import Checkpoint
from gemnet.training.events import Listener, Progress
from gemnet.training.hardware import Hardware
from gemnet.training.inference import tag
from gemnet.training.outcome import (
    CHECKPOINT,
    MODEL,
    TRAINING,
    Evaluation,
    Training,
    evaluation_folder,
)
from gemnet.training.prepared import Prepared
from gemnet.training.stages import new_network, train
from gemnet.training.weights import load_weights, save_weights


def run_trial(trial: Prepared, folder: Path, listener: Listener) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    hardware = Hardware.detect(trial.config.train.precision)
    network = new_network(trial, hardware)

    def train_into(aside: Path) -> None:
        checkpoint = Checkpoint(folder / CHECKPOINT, network, listener)
        # Not the system's temporary folder, which may be in memory.
        with tempfile.TemporaryDirectory(prefix="scratch-", dir=trial.cache) as scratch:
            train(network, trial, hardware, checkpoint, Path(scratch), listener)
        save_weights(network, trial, aside)
        Training(
            epochs=checkpoint.position.epochs,
            seconds=checkpoint.seconds,
            entities_left_out=trial.entities_left_out,
            hardware=hardware.describe(),
        ).write(aside / Path(TRAINING).name)

    if (folder / MODEL).exists():
        load_weights(network, folder / MODEL)
    else:
        build_once(folder / MODEL, train_into)
    (folder / CHECKPOINT).unlink(missing_ok=True)
    build_once(
        folder / evaluation_folder(trial.evaluation_key),
        lambda aside: _evaluate(network, trial, hardware, aside, listener),
    )


def _evaluate(
    network: Network, trial: Prepared, hardware: Hardware, folder: Path, listener: Listener
) -> None:
    splits = [("dev", trial.dev, {"dev": np.arange(len(trial.dev))})]
    if trial.test is not None:
        splits.append(("test", trial.test, trial.test_sets.members()))

    def on_share(share: float) -> None:
        listener(Progress("scoring", share))

    sets: dict[str, Scores] = {}
    for name, examples, members in splits:
        gold = examples.text.sentences()
        predicted = tag(network, examples, hardware, on_share if name == "test" else None)
        write_conll(folder / f"{name}.txt", gold, predicted.pick_spans(range(len(gold))))
        sets |= score_sets(gold, predicted, members)
    Evaluation(sets=sets).write(folder / "scores.json")

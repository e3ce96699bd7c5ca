"""One trial: train, keep the best weights, score. Whatever its folder holds is not done again."""

import tempfile
from pathlib import Path

from gemnet.storage import build_once
from gemnet.training.checkpoint import Checkpoint
from gemnet.training.evaluate import evaluate
from gemnet.training.events import Listener
from gemnet.training.hardware import Hardware
from gemnet.training.outcome import CHECKPOINT, MODEL, TRAINING, Training, evaluation_folder
from gemnet.training.prepared import Prepared
from gemnet.training.stages import new_network, train
from gemnet.training.vector_cache import tuned_digest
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
        Training(
            epochs=checkpoint.position.epochs,
            seconds=checkpoint.seconds,
            entities_left_out=trial.entities_left_out,
            hardware=hardware.describe(),
        ).write(aside / Path(TRAINING).name)
        del checkpoint  # With its copy of the weights.
        save_weights(network, trial, aside)

    if (folder / MODEL).exists():
        stored = load_weights(network, folder / MODEL)
        for at in stored.embeddings:
            stored.require_tuned(at, tuned_digest(trial.sources[at]))
    else:
        build_once(folder / MODEL, train_into)
    (folder / CHECKPOINT).unlink(missing_ok=True)
    build_once(
        folder / evaluation_folder(trial.evaluation_key),
        lambda aside: evaluate(network, trial, hardware, aside, listener),
    )

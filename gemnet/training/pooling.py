"""The scores of a cross-validated trial: those of its folds' predictions, taken together."""

from pathlib import Path

import numpy as np

from gemnet.data.conll import PREDICTION_COLUMNS
from gemnet.evaluation.predictions import Predictions
from gemnet.evaluation.scores import score_sets
from gemnet.inputs.prepared import Folds, Prepared
from gemnet.training.outcome import SCORES, Evaluation


def pool_folds(trial: Prepared, folds: Folds, folder: Path) -> None:
    """Put the folds' predictions and scores in place of the trial's own, which are in `folder`."""
    own, header = Evaluation.read(folder / SCORES), PREDICTION_COLUMNS.encode()
    sets, sizes = dict(own.sets), dict(own.sentences)
    for split in folds.splits:
        parts = (fold.folder / f"{split}.txt" for fold in folds.evaluations.values())
        path = folder / f"{split}.txt"
        path.write_bytes(header + b"".join(p.read_bytes().removeprefix(header) for p in parts))
        read = Predictions(path)
        members = (
            trial.test_sets.members() if split == "test" else {split: np.arange(len(read.gold))}
        )
        sets |= score_sets(read.gold, read.predicted, members)
        sizes |= {name: len(at) for name, at in members.items()}
    pooled = {"sets": sets, "sentences": sizes, "alone": {}, "grid": {}}
    own.model_copy(update=pooled).write(folder / SCORES)

"""Scoring a trained network on dev and test, and pooling the scores of cross-validation folds."""

import time
from functools import partial
from pathlib import Path

import numpy as np

from gemnet.data.conll import PREDICTION_COLUMNS, write_conll
from gemnet.data.packed import Packed
from gemnet.evaluation.labels import restricted, tagged_as_scored
from gemnet.evaluation.predictions import Predictions
from gemnet.evaluation.scores import Scores, score_sets
from gemnet.gazetteer.coverage import Coverage
from gemnet.inputs.prepared import ALONE, Folds, Prepared
from gemnet.model.hardware import Hardware
from gemnet.model.network import Network
from gemnet.training.events import Listener, Progress
from gemnet.training.insight import compute_insight
from gemnet.training.outcome import SCORES, Evaluation, GridCell
from gemnet.training.tagging import tag, tag_with_each


def evaluate(
    network: Network, trial: Prepared, hardware: Hardware, folder: Path, listener: Listener
) -> None:
    """Write `scores.json` into `folder`, and the predictions for dev and for test."""
    members = {"dev": {"dev": np.arange(len(trial.dev))}, "test": trial.test_sets.members()}
    members = {name: sets for name, sets in members.items() if name in trial.splits}
    splits = network.word_expert.with_vectors(
        trial,
        {name: s for name, s in trial.splits.items() if name.removesuffix(ALONE) in members},
        hardware,
        lambda share: listener(Progress("test embeddings", share)),
    )

    def on_test_progress(share: float) -> None:
        listener(Progress("scoring", share))

    sets: dict[str, Scores] = {}
    grid: dict[str, dict[str, GridCell]] = {}
    alone: dict[str, Scores] = {}
    for split, its_sets in members.items():
        examples = splits[split]
        text, on_progress = examples.text.sentences(), on_test_progress if split == "test" else None
        gold, scored = restricted(text, trial.scored), partial(_scored, text, trial.scored)
        if gazetteers := trial.grid(split):
            tagged = tag_with_each(network, examples, gazetteers, hardware, on_progress)
            tagged = {name: scored(found) for name, found in tagged.items()}
            for name, column in gazetteers.columns.items():
                for set_, scores in score_sets(gold, tagged[name], its_sets).items():
                    reached = Coverage.of(column["held"][its_sets[set_]])
                    grid.setdefault(name, {})[set_] = GridCell(scores, reached)
            predicted, pace = tagged[gazetteers.trained_with], None
            sets |= {set_: grid[gazetteers.trained_with][set_].scores for set_ in its_sets}
        else:
            started = time.monotonic()
            predicted = tag(network, examples, hardware, on_progress)
            pace = len(gold) / (time.monotonic() - started)
            predicted = scored(predicted)
            sets |= score_sets(gold, predicted, its_sets)
        if split + ALONE in splits:
            apart = tag(network, splits[split + ALONE], hardware)
            alone |= score_sets(gold, scored(apart), its_sets)
        write_conll(folder / f"{split}.txt", gold, predicted.pick_spans(range(len(gold))))
    Evaluation(
        sets=sets,
        sentences={name: len(at) for named in members.values() for name, at in named.items()},
        alone=alone,
        grid=grid,
        sentences_per_second=pace,
        insight=compute_insight(network, examples, trial.shape.gazetteer_types, hardware),
    ).write(folder / SCORES)


def _scored(gold: Packed, labels: tuple[str, ...], tagged: Packed) -> Packed:
    """Return the predictions as they are scored: adapted to untyped gold, with only `labels`."""
    return restricted(tagged_as_scored(gold, tagged), labels)


def pool_folds(trial: Prepared, folds: Folds, folder: Path) -> None:
    """Replace a cross-validated trial's predictions and scores with those pooled from its folds.

    The trial's own files are in `folder`, and are overwritten.
    """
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

"""Scoring a trained network on dev and test, and leaving its predictions."""

import time
from functools import partial
from pathlib import Path

import numpy as np

from gemnet.data.conll import write_conll
from gemnet.data.packed import Packed
from gemnet.evaluation.labels import restricted, tagged_as_scored
from gemnet.evaluation.scores import Scores, score_sets
from gemnet.gazetteer.coverage import Coverage
from gemnet.inputs.prepared import ALONE, Prepared
from gemnet.model.hardware import Hardware
from gemnet.model.network import Network
from gemnet.training.events import Listener, Progress
from gemnet.training.inference import tag, tag_with_each
from gemnet.training.insight import look_inside
from gemnet.training.outcome import SCORES, Evaluation, GridCell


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

    def on_test_share(share: float) -> None:
        listener(Progress("scoring", share))

    sets: dict[str, Scores] = {}
    grid: dict[str, dict[str, GridCell]] = {}
    alone: dict[str, Scores] = {}
    for split, its_sets in members.items():
        examples = splits[split]
        text, on_share = examples.text.sentences(), on_test_share if split == "test" else None
        gold, scored = restricted(text, trial.scored), partial(_scored, text, trial.scored)
        if gazetteers := trial.grid(split):
            tagged = tag_with_each(network, examples, gazetteers, hardware, on_share)
            tagged = {name: scored(found) for name, found in tagged.items()}
            for name, column in gazetteers.columns.items():
                for set_, scores in score_sets(gold, tagged[name], its_sets).items():
                    reached = Coverage.of(column["held"][its_sets[set_]])
                    grid.setdefault(name, {})[set_] = GridCell(scores, reached)
            predicted, pace = tagged[gazetteers.trained_with], None
            sets |= {set_: grid[gazetteers.trained_with][set_].scores for set_ in its_sets}
        else:
            started = time.monotonic()
            predicted = tag(network, examples, hardware, on_share)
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
        insight=look_inside(network, examples, trial.shape.gazetteer_types, hardware),
    ).write(folder / SCORES)


def _scored(gold: Packed, labels: tuple[str, ...], tagged: Packed) -> Packed:
    return restricted(tagged_as_scored(gold, tagged), labels)

"""Scoring a trained network on dev and test, and leaving its predictions."""

import time
from pathlib import Path

import numpy as np

from gemnet.data.conll import write_conll
from gemnet.evaluation.scores import Scores, score_sets
from gemnet.gazetteer.coverage import Coverage
from gemnet.model.network import Network
from gemnet.training.events import Listener, Progress
from gemnet.training.hardware import Hardware
from gemnet.training.inference import tag, tag_with_each
from gemnet.training.insight import look_inside
from gemnet.training.outcome import ALONE, Evaluation, GridCell, coverage_name
from gemnet.training.prepared import Prepared
from gemnet.training.vector_cache import with_embeddings


def evaluate(
    network: Network, trial: Prepared, hardware: Hardware, folder: Path, listener: Listener
) -> None:
    splits = [("dev", trial.dev, {"dev": np.arange(len(trial.dev))})]
    if trial.test is not None:
        splits.append(("test", trial.test, trial.test_sets.members()))

    def on_test_share(share: float) -> None:
        listener(Progress("scoring", share))

    inputs = {split: examples for split, examples, _ in splits}
    inputs |= {split + ALONE: examples for split, examples in trial.alone.items()}
    inputs = with_embeddings(
        trial,
        inputs,
        network.word_expert.in_use(),
        hardware,
        lambda share: listener(Progress("test embeddings", share)),
    )

    sets: dict[str, Scores] = {}
    grid: dict[str, dict[str, GridCell]] = {}
    alone: dict[str, Scores] = {}
    for split, _, members in splits:
        examples = inputs[split]
        gold, on_share = examples.text.sentences(), on_test_share if split == "test" else None
        if coverage := trial.config.coverage:
            gazetteers, pace = trial.grid[split], None
            tagged = tag_with_each(network, examples, gazetteers, hardware, on_share)
            for name, column in gazetteers.columns.items():
                for set_, scores in score_sets(gold, tagged[name], members).items():
                    reached = Coverage.of(column["held"][members[set_]])
                    grid.setdefault(name, {})[set_] = GridCell(scores, reached)
            own = coverage_name(coverage.percent)
            predicted = tagged[own]
            sets |= {set_: grid[own][set_].scores for set_ in members}
        else:
            started = time.monotonic()
            predicted = tag(network, examples, hardware, on_share)
            pace = len(gold) / (time.monotonic() - started)
            sets |= score_sets(gold, predicted, members)
        if split in trial.alone:
            alone |= score_sets(gold, tag(network, inputs[split + ALONE], hardware), members)
        write_conll(folder / f"{split}.txt", gold, predicted.pick_spans(range(len(gold))))
    Evaluation(
        sets=sets,
        sentences={name: len(at) for _, _, members in splits for name, at in members.items()},
        alone=alone,
        grid=grid,
        sentences_per_second=pace,
        insight=look_inside(network, examples, trial.shape.gazetteer_types, hardware),
    ).write(folder / "scores.json")

"""A rough cost for each phase of a trial, to start long trials first and to tell the time left.

The unit is about a second of one core. Only ratios matter: the display measures the real pace.
"""

import math

from gemnet.config.schema import StageSettings
from gemnet.inputs.prepared import Prepared
from gemnet.inputs.recipes.phrases import PHRASES

PER_WEIGHT = 5e-11
"""To train one weight on one word or piece. Running without training costs a third."""
PER_STEP = 1.8e-2
PER_SEGMENT = 2e-6


def phase_costs(trial: Prepared) -> dict[str, float]:
    """In the order in which they run."""
    config, each_epoch = trial.config, trial.train.of_epoch(1)
    words = int(trial.train.lengths[each_epoch].sum())
    steps = math.ceil(len(each_epoch) / config.train.batch_size)
    expert_weights = trial.encoder_weights + (_lstm(config.bilstm.hidden) if config.bilstm else 0)
    if config.bilstm:
        expert_weights += 8 * config.bilstm.hidden * sum(e.width for e in trial.shape.embeddings)
    expert = PER_WEIGHT * expert_weights * int(trial.train.sizes[each_epoch].sum())
    head_weights = config.feedforward.dim**2 + (_lstm(config.cgr.hidden) if config.cgr else 0)
    head = words * (PER_WEIGHT * head_weights + PER_SEGMENT * trial.shape.max_span)
    head += PER_STEP * steps

    costs = {}
    embedding = PER_WEIGHT / 3 * sum(files.layer_weights for files in trial.sources.values())
    if trial.sources:
        costs["embeddings"] = embedding * words
    if config.subtagger:
        per_word = PER_WEIGHT * config.subtagger.layers * _lstm(config.subtagger.hidden)
        phrase_words = int(trial.splits[PHRASES].lengths.sum())
        costs["sub-tagger"] = 3 * per_word * phrase_words * config.subtagger.epochs
        costs["span features"] = per_word * words * trial.shape.max_span**2 / 6
    if config.stage1:
        costs["frozen vectors"] = expert / 3
        costs["stage 1"] = head * epochs_of(config.stage1, steps)
    if config.adapt:
        costs["labelling"] = (expert + head) / 6
    epochs = config.adapt.epochs if config.adapt else epochs_of(config.train, steps)
    costs["training"] = (expert + head) * epochs
    costs["training"] *= config.ace.episodes if config.ace else 1
    test_words = int(trial.test.lengths.sum()) if trial.test else 0
    passes = len(grid.columns) if (grid := trial.grid("dev")) else 1
    if trial.sources:
        costs["test embeddings"] = embedding * test_words
    costs["scoring"] = (expert + passes * head) / 3 * test_words / words
    return costs


def _lstm(hidden: int) -> int:
    return 32 * hidden**2


def epochs_of(stage: StageSettings, updates_per_epoch: int) -> int:
    """The stage's epochs, or more where `min_updates` needs them."""
    return max(stage.epochs, math.ceil(stage.min_updates / updates_per_epoch))

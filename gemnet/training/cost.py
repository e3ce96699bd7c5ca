"""A rough cost for each phase of a trial, from the sizes of its network and its data.

The costs are used to start long trials first, to estimate the time left, and to rank finished
models by the work they took. The unit is about a second of one core. Only ratios matter, because
the progress display measures the real speed.
"""

import math
from collections.abc import Sequence

from gemnet.inputs.prepared import Prepared
from gemnet.inputs.recipes.phrases import PHRASES
from gemnet.training.events import Epoch
from gemnet.training.stopping import planned_epochs

PER_WEIGHT = 5e-11
"""The cost of training one weight on one word or piece. Inference costs a third of it."""
PER_STEP = 1.8e-2
PER_SEGMENT = 2e-6


def work_of(trial: Prepared, epochs: Sequence[Epoch]) -> float:
    """Return the cost of a training that ran these epochs. It does not depend on the machine."""
    costs = phase_costs(trial, epochs)
    return sum(cost for phase, cost in costs.items() if phase not in ("test embeddings", "scoring"))


def phase_costs(trial: Prepared, ran: Sequence[Epoch] = ()) -> dict[str, float]:
    """Return the cost of each phase in order, for the epochs that `ran` or else those planned."""
    config, each_epoch = trial.config, trial.train.of_epoch(1)
    words = int(trial.train.lengths[each_epoch].sum())
    steps = math.ceil(len(each_epoch) / trial.batch_size)
    expert_weights = trial.encoder_weights + (_lstm(config.bilstm.hidden) if config.bilstm else 0)
    if config.bilstm:
        expert_weights += 8 * config.bilstm.hidden * sum(e.width for e in trial.shape.embeddings)
    expert = PER_WEIGHT * expert_weights * int(trial.train.sizes[each_epoch].sum())
    head_weights = config.feedforward.dim**2 + (_lstm(config.cgr.hidden) if config.cgr else 0)
    head = words * (PER_WEIGHT * head_weights + PER_SEGMENT * trial.shape.max_span)
    head += PER_STEP * steps

    costs, frozen = {}, sum(epoch.stage == 1 for epoch in ran)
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
        costs["stage 1"] = head * (frozen or planned_epochs(config.stage1, steps))
    epochs = planned_epochs(config.train, steps)
    for section in config.sections():
        costs |= {phase: share * (expert + head) for phase, share in section.passes.items()}
        epochs = section.planned_epochs(epochs)
    costs["training"] = (expert + head) * (len(ran) - frozen or epochs)
    test_words = int(trial.test.lengths.sum()) if trial.test else 0
    passes = len(grid.columns) if (grid := trial.grid("dev")) else 1
    if trial.sources:
        costs["test embeddings"] = embedding * test_words
    costs["scoring"] = (expert + passes * head) / 3 * test_words / words
    return costs


def _lstm(hidden: int) -> int:
    return 32 * hidden**2

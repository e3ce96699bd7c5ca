"""Optuna's two decisions: which config to try next, and when to give one up."""

import math
import warnings
from collections.abc import Sequence
from itertools import accumulate

from optuna.exceptions import ExperimentalWarning
from optuna.pruners import MedianPruner
from optuna.samplers import BaseSampler, RandomSampler, TPESampler

from gemnet.config.space import Range, Space, Value
from gemnet.tracking.replay import as_study, as_trial, distributions_of
from gemnet.tracking.search import Attempt
from gemnet.training.events import Epoch

RANDOM_ATTEMPTS = 8
FINISHED_BEFORE_PRUNING = 3
SHARE_BEFORE_PRUNING = 0.2
"""Of a trial's epochs. Before it, the score says more of the warm-up than of the config."""
REDRAWS = 200


def propose(attempts: Sequence[Attempt], space: Space) -> dict[str, Value] | None:
    """Values that no attempt has had, or None when the space seems to hold no more."""
    with warnings.catch_warnings(action="ignore", category=ExperimentalWarning):
        guided = TPESampler(
            seed=len(attempts), n_startup_trials=RANDOM_ATTEMPTS, constant_liar=True
        )
    tried = [attempt.values for attempt in attempts]
    samplers: list[tuple[BaseSampler, int]] = [(guided, 1), (RandomSampler(len(attempts)), REDRAWS)]
    for sampler, draws in samplers:
        study = as_study(attempts, space, sampler)
        for _ in range(draws):
            drawn = study.ask(distributions_of(space)).params
            values = {name: _rounded(drawn[name], space[name]) for name in space}
            if values not in tried:
                return values
    return None


def curve_of(epochs: Sequence[Epoch]) -> tuple[float, ...]:
    """Frozen epochs count towards the best score, but are no steps at which trials are compared."""
    best = accumulate((epoch.dev_f1 for epoch in epochs), max)
    return tuple(f1 for epoch, f1 in zip(epochs, best, strict=True) if epoch.stage == 2)


def should_prune(attempt: Attempt, attempts: Sequence[Attempt], space: Space) -> bool:
    """When it is below the median of the finished attempts after as many unfrozen epochs."""
    steps = len(attempt.curve)
    if not steps or not attempt.epochs_left:
        return False
    warmup = math.ceil(SHARE_BEFORE_PRUNING * (steps + attempt.epochs_left))
    finished = [other for other in attempts if other.state == "finished"]
    pruner = MedianPruner(FINISHED_BEFORE_PRUNING, n_warmup_steps=warmup)
    return pruner.prune(as_study(finished, space, steps=steps), as_trial(attempt, space))


def _rounded(value: Value, values: Range | list[Value]) -> Value:
    """Three digits are more than a dev set can tell apart, and a config stays readable."""
    if isinstance(values, list) or not isinstance(value, float):
        return value
    return min(max(float(f"{value:.3g}"), values.low), values.high)

"""A stored search as an Optuna study."""

from collections.abc import Sequence

import optuna
from optuna.distributions import (
    BaseDistribution,
    CategoricalDistribution,
    FloatDistribution,
    IntDistribution,
)
from optuna.trial import FrozenTrial, TrialState

from gemnet.config.space import Space
from gemnet.tracking.search import Attempt

# To the sampler, a failed config is one to stay away from, like a pruned one with no score.
_STATES = {
    "unfinished": TrialState.RUNNING,
    "finished": TrialState.COMPLETE,
    "pruned": TrialState.PRUNED,
    "failed": TrialState.PRUNED,
}


def distributions_of(space: Space) -> dict[str, BaseDistribution]:
    distributions: dict[str, BaseDistribution] = {}
    for name, values in space.items():
        if isinstance(values, list):
            distributions[name] = CategoricalDistribution(values)
        elif isinstance(values.low, int) and isinstance(values.high, int):
            distributions[name] = IntDistribution(values.low, values.high, log=values.log)
        else:
            distributions[name] = FloatDistribution(values.low, values.high, log=values.log)
    return distributions


def as_trial(attempt: Attempt, space: Space, steps: int = 0) -> FrozenTrial:
    """Convert an attempt for Optuna. One that finished sooner keeps its score up to `steps`."""
    curve = () if attempt.state == "failed" else attempt.curve
    if is_finished := attempt.state == "finished":
        curve += curve[-1:] * (steps - len(curve))
    return optuna.trial.create_trial(
        state=_STATES[attempt.state],
        value=curve[-1] if is_finished else None,
        params=attempt.values,
        distributions=distributions_of(space),
        intermediate_values=dict(enumerate(curve, start=1)),
    )


def as_study(
    attempts: Sequence[Attempt],
    space: Space,
    sampler: optuna.samplers.BaseSampler | None = None,
    steps: int = 0,
) -> optuna.Study:
    verbosity = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(optuna.logging.ERROR)  # It announces each new study.
    study = optuna.create_study(direction="maximize", sampler=sampler)
    optuna.logging.set_verbosity(verbosity)
    study.add_trials(as_trial(attempt, space, steps) for attempt in attempts)
    return study

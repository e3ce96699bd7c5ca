"""The stages of a training, in order."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from gemnet.extensions import offered
from gemnet.training.stage import WHOLE, Plan, Session, Stage
from gemnet.training.stages.frozen import after_frozen_stage
from gemnet.training.stages.subtagger import after_subtagger

PLANS: list[tuple[str, Plan]] = [("subtagger", after_subtagger), ("stage1", after_frozen_stage)]


def every_plan() -> list[tuple[str, Plan]]:
    """List the plans in order. Each applies, if a config has its section, to every stage so far."""
    first, last = (chain(*offered("stages", name)) for name in ("FIRST_PLANS", "LAST_PLANS"))
    return [*first, *PLANS, *last]


def stages_of(session: Session) -> Iterator[Stage]:
    """With no plan, there is one, in which everything is trained."""
    trial, settings = session.trial, session.trial.config.train
    rates = [
        ([*session.network.word_expert.parameters()], settings.lr),
        *session.head_rates(settings.head_lr or settings.lr, settings.crf_lr),
    ]
    splits, metric = (trial.train, trial.dev), trial.config.dev_metric
    stages = iter([Stage(WHOLE, "training", settings, rates, *splits, trial.batch_size, metric)])
    for section, plan in every_plan():
        if trial.config.uses(section):
            stages = chain.from_iterable(map(partial(plan, session), stages))
    return stages

"""The stages of a training, in order."""

from collections.abc import Iterator
from functools import partial
from itertools import chain

from gemnet.training.stage import WHOLE, Plan, Session, Stage
from gemnet.training.stages.episodes import as_episodes
from gemnet.training.stages.frozen import after_frozen_stage
from gemnet.training.stages.self_labelling import on_labelled_log
from gemnet.training.stages.subtagger import after_subtagger
from gemnet.training.stages.vectors import with_vectors

PLANS: list[tuple[str, Plan]] = [
    ("bilstm", with_vectors),
    ("subtagger", after_subtagger),
    ("adapt", on_labelled_log),
    ("stage1", after_frozen_stage),
    ("ace", as_episodes),
]
"""Where a config has that section, each is applied to every stage that those above it give."""


def stages_of(session: Session) -> Iterator[Stage]:
    """With no plan, there is one, in which everything is trained."""
    trial, settings = session.trial, session.trial.config.train
    rates = [
        ([*session.network.word_expert.parameters()], settings.lr),
        *session.head_rates(settings.head_lr or settings.lr, settings.crf_lr),
    ]
    stages = iter(
        [Stage(WHOLE, "training", settings, rates, trial.train, trial.dev, trial.batch_size)]
    )
    for section, plan in PLANS:
        if getattr(trial.config, section):
            stages = chain.from_iterable(map(partial(plan, session), stages))
    return stages

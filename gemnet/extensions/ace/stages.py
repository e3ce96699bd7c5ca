"""The search for a concatenation, as one training stage for each episode.

Each episode continues from the weights that the one before it left.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from gemnet.extensions.ace.controller import Controller
from gemnet.extensions.ace.settings import AceSettings
from gemnet.extensions.embeddings.cache import only_embeddings
from gemnet.extensions.embeddings.network import ConcatenatingExpert
from gemnet.training.events import Episode, Epoch
from gemnet.training.outcome import episodes_of
from gemnet.training.stage import WHOLE, Session, Stage


def as_episodes(session: Session, stage: Stage) -> Iterator[Stage]:
    """Split a stage into episodes, each of which trains with a mask that the controller draws.

    The search ends on the best epoch's weights, which include that epoch's mask.
    """
    settings, expert = session.trial.config.section(AceSettings), session.network.word_expert
    assert isinstance(expert, ConcatenatingExpert)
    if stage.number < WHOLE:  # A frozen expert reads all its inputs.
        yield stage
        return
    names, count = expert.candidates, settings.episodes
    controller = Controller(len(names), settings)
    for at in range(count):
        if not session.checkpoint.is_past(number := stage.number + at):
            mask = controller.draw(np.random.default_rng([session.trial.seed, number]))
            expert.select(mask)
            episode = Episode(
                number=at + 1,
                mask=dict(zip(names, mask, strict=True)),
                probabilities=dict(zip(names, controller.probabilities.tolist(), strict=True)),
            )
            yield replace(
                stage.with_splits(lambda _, split: only_embeddings(split, expert.in_use())),
                number=number,
                on_end=partial(_with_episode, episode),
                carries_over=at + 1 < count,
                part=(at, count),
                label=f"episode {at + 1}/{count}",
            )
        ended = episodes_of(session.checkpoint.position.epochs)[at]
        controller.learn(tuple(ended.mask.values()), ended.score)


def _with_episode(episode: Episode, last: Epoch, best: Epoch) -> Epoch:
    return replace(last, episode=replace(episode, score=best.dev_f1))


LAST_PLANS = [("ace", as_episodes)]

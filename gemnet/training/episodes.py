"""The search for a concatenation: a stage for each episode, on the weights that the last left."""

from dataclasses import replace

import numpy as np

from gemnet.config.schema import AceSettings
from gemnet.model.experts.bilstm import BiLstmExpert
from gemnet.training.controller import Controller
from gemnet.training.events import Episode
from gemnet.training.loop import Stage, Trainer
from gemnet.training.outcome import episodes_of
from gemnet.training.vector_cache import only_embeddings


def run_episodes(trainer: Trainer, first: Stage, settings: AceSettings) -> None:
    """Ends on the best epoch's weights, of which its mask is a part."""
    expert = trainer.network.word_expert
    assert isinstance(expert, BiLstmExpert)
    names = expert.candidates
    controller = Controller(len(names), settings)
    for at in range(settings.episodes):
        if not trainer.checkpoint.is_past(number := first.number + at):
            mask = controller.draw(np.random.default_rng([trainer.seed, number]))
            expert.select(mask)
            episode = Episode(
                number=at + 1,
                mask=dict(zip(names, mask, strict=True)),
                probabilities=dict(zip(names, controller.probabilities.tolist(), strict=True)),
            )
            train, dev = (
                only_embeddings(split, expert.in_use()) for split in (first.train, first.dev)
            )
            stage = replace(first, number=number, train=train, dev=dev)
            trainer.run(replace(stage, episode=episode, episodes=settings.episodes))
        ended = episodes_of(trainer.checkpoint.position.epochs)[at]
        controller.learn(tuple(ended.mask.values()), ended.score)

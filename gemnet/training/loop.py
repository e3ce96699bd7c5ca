"""Epochs and early stopping."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import nn

from gemnet.config.schema import StageSettings, TrainSettings
from gemnet.errors import TrainingError
from gemnet.evaluation.scores import score
from gemnet.model.network import Network
from gemnet.training.checkpoint import Checkpoint
from gemnet.training.events import Episode, Epoch, Listener, Progress
from gemnet.training.examples import Examples
from gemnet.training.hardware import Hardware
from gemnet.training.inference import predict
from gemnet.training.optimisers import make_optimiser, set_rates
from gemnet.training.outcome import best_of
from gemnet.training.update import update

CHECK_LOSS_EVERY = 20
"""Steps. Looking at a loss makes a GPU wait."""


@dataclass(frozen=True)
class Stage:
    number: int
    phase: str
    settings: StageSettings
    rates: Iterable[tuple[Iterable[nn.Parameter], float]]
    train: Examples
    dev: Examples
    episode: Episode | None = None
    """Each episode of a search is a stage, numbered on from 2."""
    episodes: int = 1

    def progress(self, share: float, epoch: str) -> Progress:
        if not self.episode:
            return Progress(self.phase, share, epoch)
        number, count = self.episode.number, self.episodes
        return Progress(
            self.phase, (number - 1 + share) / count, f"episode {number}/{count} {epoch}"
        )


def epochs_of(stage: StageSettings, updates_per_epoch: int) -> int:
    return max(stage.epochs, math.ceil(stage.min_updates / updates_per_epoch))


def seed_all(*parts: int) -> np.random.Generator:
    """Seed torch and give numpy's generator. What follows does not depend on what came before."""
    rng = np.random.default_rng(parts)
    torch.manual_seed(int(rng.integers(2**62)))
    return rng


def require_finite(losses: list[torch.Tensor], first_step: int, where: str) -> float:
    """The sum of the losses of consecutive steps."""
    values = torch.stack(losses).tolist()
    for step, value in enumerate(values, start=first_step):
        if not math.isfinite(value):
            raise TrainingError(
                f"the loss became {value} at step {step} ({where}). Lower the learning rate."
            )
    return sum(values)


@dataclass(frozen=True)
class Trainer:
    """Runs a stage from where the checkpoint stands, and ends on the best weights of any stage."""

    network: Network
    settings: TrainSettings
    hardware: Hardware
    seed: int
    checkpoint: Checkpoint
    listener: Listener
    metric: str = "ner_f1"

    def run(self, stage: Stage) -> None:
        gold = stage.dev.text.sentences()
        per_epoch = len(self._batches(stage, epoch=0))
        epochs = epochs_of(stage.settings, per_epoch)
        optimiser = make_optimiser(stage.rates, stage.settings)
        epoch = self.checkpoint.resume(stage.number, optimiser)
        while not self.checkpoint.is_past(stage.number):
            epoch += 1
            earlier = self.checkpoint.position.epochs
            number, updates = len(earlier) + 1, earlier[-1].updates if earlier else 0
            loss = self._train_epoch(stage, optimiser, epoch, epochs, updates)
            f1 = score(gold, predict(self.network, stage.dev, self.hardware)).overall[self.metric]
            result = Epoch(number, min(stage.number, 2), updates + per_epoch, loss, f1)
            stage_best = best_of((*earlier, result)[-epoch:])
            is_stale = number - stage_best.number >= self.settings.patience
            stops_early = is_stale and epoch * per_epoch >= stage.settings.min_updates
            left = 0 if stops_early else epochs - epoch
            if stage.episode and not left:
                result = replace(result, episode=replace(stage.episode, score=stage_best.dev_f1))
            goes_on = bool(stage.episode and stage.episode.number < stage.episodes)
            self.checkpoint.save(stage.number, optimiser, left, result, carries_over=goes_on)

    def _batches(self, stage: Stage, epoch: int) -> list[np.ndarray]:
        rng = seed_all(self.seed, stage.number, epoch)
        return stage.train.training_batches(self.settings.batch_size, rng, epoch)

    def _train_epoch(
        self, stage: Stage, optimiser: torch.optim.Optimizer, epoch: int, epochs: int, updates: int
    ) -> float:
        """Returns the mean loss of a sentence. `updates` were made before, in any stage."""
        self.network.train()
        batches = self._batches(stage, epoch)
        earlier = self.checkpoint.position.epochs
        scores = [own.dev_f1 for own in earlier[len(earlier) - epoch + 1 :]]  # Of this stage.
        total, unchecked = 0.0, []
        for done, sentences in enumerate(batches, start=1):
            with self.hardware.autocast():
                loss = self.network.loss(stage.train.batch(sentences, self.hardware.device))
            step, steps = (epoch - 1) * len(batches) + done, epochs * len(batches)
            set_rates(optimiser, stage.settings, step - 1, steps, scores)
            # By the full size, so that a sentence in a short batch weighs no more than another.
            update(loss / self.settings.batch_size, optimiser, self.settings.max_grad_norm)
            unchecked.append(loss.detach())
            if len(unchecked) == CHECK_LOSS_EVERY or done == len(batches):
                first_step = updates + done - len(unchecked) + 1
                total += require_finite(unchecked, first_step, f"{stage.phase}, epoch {epoch}")
                unchecked.clear()
            self.listener(stage.progress(step / steps, f"epoch {epoch}/{epochs}"))
        return total / sum(map(len, batches))

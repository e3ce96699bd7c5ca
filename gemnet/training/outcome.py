"""The files that a trial writes: their names, their contents, and how often it checkpoints.

A finished trial's files are also its MLflow artifacts. This module does not import torch.
"""

import math
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import Field

from gemnet.core.documents import Versioned
from gemnet.core.errors import InputError
from gemnet.evaluation.scores import Scores
from gemnet.gazetteer.coverage import Coverage
from gemnet.inputs.prepared import ALONE
from gemnet.training.events import Episode, Epoch
from gemnet.training.stopping import late_rise

CHECKPOINT = "checkpoint.safetensors"
MODEL, EVALUATIONS, SCORES = "model", "evaluations", "scores.json"
TRAINING = f"{MODEL}/training.json"
STILL_RISING = 0.5
"""The `late_rise`, in points of dev F1, above which a training counts as stopped too soon."""


def evaluation_folder(evaluation_key: str) -> str:
    return f"{EVALUATIONS}/{evaluation_key}"


def scores_file(evaluation_key: str) -> str:
    return f"{evaluation_folder(evaluation_key)}/{SCORES}"


class Training(Versioned, frozen=True):
    """The record of a finished training, kept beside its weights."""

    epochs: tuple[Epoch, ...]
    seconds: float
    entities_left_out: int
    hardware: dict[str, str]
    work: float | None = None
    """The training's cost according to `work_of`. Runs of earlier releases lack it."""

    @property
    def best(self) -> Epoch:
        return best_of(self.epochs)

    @property
    def late_rise(self) -> float:
        """How much dev F1 was still rising at its end, as the stopping rule measures that."""
        scores = [epoch.dev_f1 for epoch in self.epochs if epoch.stage == self.epochs[-1].stage]
        if not self.best.dev_f1:
            return math.inf  # It has not begun to learn.
        return late_rise(scores, self.epochs[-1].updates / len(self.epochs))

    @property
    def still_improving(self) -> bool:
        return self.late_rise > STILL_RISING


@dataclass(frozen=True)
class GridCell:
    """One set's scores with one gazetteer, and that gazetteer's coverage of it."""

    scores: Scores
    reached: Coverage


@dataclass(frozen=True)
class GatedWord:
    """A word of an example sentence, with the gate's weight on it."""

    word: str
    gold: str
    matches: list[str]
    weight: float
    """The word expert's weight. The CGR has the rest."""


@dataclass(frozen=True)
class Insight:
    """The mean CGR of each gazetteer tag, and the gate on some example sentences."""

    tag_vectors: dict[str, list[float]]
    gates: list[list[GatedWord]]


class Evaluation(Versioned, frozen=True):
    """A trained model's scores on dev and on one version of the test data."""

    sets: dict[str, Scores]
    """The scores on `dev`, and then on each test set."""
    sentences: dict[str, int] = Field(default_factory=dict)
    """The number of sentences in each set."""
    grid: dict[str, dict[str, GridCell]] = Field(default_factory=dict)
    """The scores at each coverage, by `coverage_name` and set, if `coverage.percent` is set."""
    sentences_per_second: float | None = None
    """The speed of tagging the test split, or dev if there is none."""
    insight: Insight | None = None
    alone: dict[str, Scores] = Field(default_factory=dict)
    """The scores with each sentence read alone, if the model uses document context."""

    @property
    def shown(self) -> dict[str, Scores]:
        """The scores for tables: `sets`, and then `alone` under names that end in ALONE."""
        return self.sets | {name + ALONE: scores for name, scores in self.alone.items()}


def episodes_of(epochs: Sequence[Epoch]) -> list[Episode]:
    return [epoch.episode for epoch in epochs if epoch.episode]


def best_of(epochs: tuple[Epoch, ...]) -> Epoch:
    """Return the epoch whose weights are kept: the first with the highest `Epoch.rank`."""
    return max(epochs, key=lambda epoch: epoch.rank)


INTERVAL_VARIABLE = "GEMNET_CHECKPOINT_SECONDS"


def _checkpoint_seconds() -> float:
    given = os.environ.get(INTERVAL_VARIABLE) or "60"
    if not given.isdecimal():
        raise InputError(
            f"{INTERVAL_VARIABLE}={given}: give a whole number of seconds, or 0 for each epoch."
        )
    return int(given)


@dataclass(frozen=True)
class CheckpointPolicy:
    """The rules for a training's checkpoints: how often, how complete, and where they are sent."""

    seconds: float = field(default_factory=_checkpoint_seconds)
    """The seconds of work that a kill may lose, unless one epoch takes longer.

    At 0, every epoch is written before it is reported.
    """
    whole: bool = False
    """Whether untrained weights are included too, so that a checkpoint is a complete model."""
    upload: Callable[[Path], None] | None = None
    """A function that is called in the background with each file that is written."""

"""The files that a finished trial leaves, which are also its MLflow artifacts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic import Field

from gemnet.core.documents import Versioned
from gemnet.evaluation.scores import Scores
from gemnet.gazetteer.coverage import Coverage
from gemnet.inputs.prepared import ALONE
from gemnet.training.events import Episode, Epoch
from gemnet.training.stopping import late_rise

CHECKPOINT = "checkpoint.safetensors"
MODEL, EVALUATIONS, SCORES = "model", "evaluations", "scores.json"
TRAINING = f"{MODEL}/training.json"
STILL_RISING = 0.5
"""A training that ends with a `late_rise` of more points of dev F1 than this was cut short."""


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
    """Its cost, as `work_of` counts it. Runs of earlier releases lack it."""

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
    """`dev`, then each test set."""
    sentences: dict[str, int] = Field(default_factory=dict)
    """The size of each set."""
    grid: dict[str, dict[str, GridCell]] = Field(default_factory=dict)
    """With `coverage.percent`: by `coverage_name`, then by set."""
    sentences_per_second: float | None = None
    """The speed of tagging the test split, or dev if there is none."""
    insight: Insight | None = None
    alone: dict[str, Scores] = Field(default_factory=dict)
    """With document context, the same sets when each sentence is read without its neighbours."""

    @property
    def shown(self) -> dict[str, Scores]:
        """`sets`, then `alone` under names that end in ALONE."""
        return self.sets | {name + ALONE: scores for name, scores in self.alone.items()}


def episodes_of(epochs: Sequence[Epoch]) -> list[Episode]:
    return [epoch.episode for epoch in epochs if epoch.episode]


def best_of(epochs: tuple[Epoch, ...]) -> Epoch:
    """Return the epoch with the best dev F1, and the earliest of equals."""
    return max(epochs, key=lambda epoch: epoch.merit)

"""How long a stage trains: for a set number of epochs, or until dev F1 stops rising.

The rule for `epochs: auto` looks at the latest third of the epochs, so it waits longer for a
model that learns slowly. It needs the smooth dev curve that averaged weights give.
"""

import math
from collections.abc import Sequence
from statistics import fmean

from gemnet.config.fields import AUTO
from gemnet.config.schema import StageSettings, TrainSettings

LEAST_RISE = 0.2
"""Points of dev F1. A smaller `late_rise` is a stall."""
LATEST_SHARE, LATEST_EPOCHS, LATEST_UPDATES = 1 / 3, 2, 180
"""The latest epochs are that share of all so far, and at least so many epochs and updates."""
LONGEST_WAIT = 15
"""Epochs. The latest are never more, unless LATEST_UPDATES needs them."""
USUAL_EPOCHS = 12
"""What `auto` is expected to take. It sets the warm-up and the estimates of time, and no limit."""


def planned_epochs(stage: StageSettings, updates_per_epoch: int) -> int:
    """The stage's epochs, or more where `min_updates` needs them. For `auto`, an estimate."""
    epochs = USUAL_EPOCHS if stage.epochs == AUTO else int(stage.epochs)
    return max(epochs, math.ceil(stage.min_updates / updates_per_epoch))


def epochs_left(
    stage: StageSettings, scores: Sequence[float], updates_per_epoch: int, patience: int
) -> int:
    """How many more epochs to expect after those with these dev scores. 0 ends the stage."""
    done, planned = len(scores), planned_epochs(stage, updates_per_epoch)
    if stage.epochs == AUTO:
        left = max(planned - done, 1)
        has_started = fmean(scores[:-1] or [0]) > 0  # A model may find nothing for a while.
        has_stalled = has_started and late_rise(scores, updates_per_epoch) < LEAST_RISE
        patience = max(patience, math.ceil(LATEST_UPDATES / updates_per_epoch))
    else:
        left, has_stalled = planned - done, False
    is_stale = done - 1 - scores.index(max(scores)) >= patience
    may_stop = done * updates_per_epoch >= stage.min_updates
    return 0 if may_stop and (has_stalled or is_stale) else left


def is_early(train: TrainSettings, stage: StageSettings, updates: int) -> bool:
    """Whether `auto` passes over the weights that a stage has after so many updates.

    A model first learns to copy the gazetteer, which a small dev set may score as high as anything
    later. Only then does it learn the words and contexts that it needs where the list fails.
    """
    is_frozen = not isinstance(stage, TrainSettings)
    return train.epochs == AUTO and (is_frozen or updates < stage.min_updates / 2)


def late_rise(scores: Sequence[float], updates_per_epoch: float) -> float:
    """How far the latest epochs' mean dev score is above the best before them, or else above 0.

    Their best score would not do, as noise alone sets a new record now and then.
    """
    latest = min(max(math.ceil(LATEST_SHARE * len(scores)), LATEST_EPOCHS), LONGEST_WAIT)
    latest = max(latest, math.ceil(LATEST_UPDATES / updates_per_epoch))
    return fmean(scores[-latest:]) - max(scores[:-latest], default=0)

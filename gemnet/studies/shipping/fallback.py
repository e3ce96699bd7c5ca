"""Deciding on dev whether to keep a model that had a log or a teacher, or one trained without."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gemnet.data.clusters import cluster_names, numbered
from gemnet.data.corpus import Corpus
from gemnet.evaluation.predictions import Predictions
from gemnet.evaluation.significance import difference, grouped


class Rivals(NamedTuple):
    """How messages name a model that had a log or a teacher, and the one that did not."""

    aided: str
    plain: str
    aid: str
    remedy: str
    """What to tell a user whose aided model was dropped."""

    @classmethod
    def over_log(cls, adapted: str, plain: str) -> "Rivals":
        """Name an arm that learns from a log, and one that reads none."""
        remedy = f"If your traffic is like the log and unlike dev, give --arm {adapted}."
        return cls(adapted, plain, "the log", remedy)


def keeps_aided(
    rivals: Rivals,
    aided: Sequence[Path],
    plain: Sequence[Path],
    corpus: Corpus,
    dev_set: str | None,
) -> tuple[bool, str]:
    """Return whether to keep the aided model, and a note that says whether the aid helped.

    `aided` and `plain` are each seed's predictions for dev. The aid needs no gain, as a dev set of
    sentences cannot show one on queries. It is dropped only if the whole interval is below zero.
    `dev_set` is the part of dev to judge on, if one is like the log. It is passed over if it has no
    entity.
    """
    sides = [list(map(Predictions, files)) for files in (aided, plain)]
    first, where = sides[0][0], "dev"
    at = np.arange(len(first.gold))
    if dev_set and first.counts()[corpus.dev.sets[dev_set], 2].any():
        at, where = corpus.dev.sets[dev_set], f"dev's set {dev_set!r}, which is like the log,"
    clusters = numbered(cluster_names(first.gold, corpus.groups))[at]
    counts = [np.stack([grouped(seed.counts()[at], clusters) for seed in own]) for own in sides]
    found = difference(counts[0], counts[1])
    interval = found.interval()
    scores = (
        f"F1 on {where} is {found.system.f1:.1f} for {rivals.aided} and {found.baseline.f1:.1f} "
        f"for {rivals.plain}, a difference of {interval.gain:+.1f} "
        f"(95% interval {interval.low:+.1f} to {interval.high:+.1f})"
    )
    if interval.high < 0:
        why = f"{rivals.aid} made the model clearly worse"
        return False, f"Kept {rivals.plain}, as {why}: {scores}. {rivals.remedy}"
    if interval.low > 0:
        return True, f"Kept {rivals.aided}, as {rivals.aid} helped: {scores}."
    why = f"it is not clearly worse, though dev does not show that {rivals.aid} helped"
    return True, f"Kept {rivals.aided}, as {why}: {scores}."

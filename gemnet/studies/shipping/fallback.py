"""Deciding on dev whether to keep a model that learned from a log, or one trained without it."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from gemnet.data.clusters import cluster_names, numbered
from gemnet.data.corpus import Corpus
from gemnet.evaluation.predictions import Predictions
from gemnet.evaluation.significance import difference, grouped


def arm_to_keep(
    dev: Mapping[str, Sequence[Path]], corpus: Corpus, dev_set: str | None
) -> tuple[str, str]:
    """Return the arm to keep, and a note that says why.

    `dev` has each seed's predictions, for the arm that read the log and then the one that did not.
    The first needs no gain, as a dev set of sentences cannot show one on queries. It is dropped
    only if the whole interval is below zero. `dev_set` is the part of dev to judge on, if one is
    like the log. It is passed over if it has no entity.
    """
    adapted, plain = dev
    seeds = {arm: list(map(Predictions, files)) for arm, files in dev.items()}
    first, where = seeds[plain][0], "dev"
    at = np.arange(len(first.gold))
    if dev_set and first.counts()[corpus.dev.sets[dev_set], 2].any():
        at, where = corpus.dev.sets[dev_set], f"dev's set {dev_set!r}, which is like the log,"
    clusters = numbered(cluster_names(first.gold, corpus.groups))[at]
    counts = {
        arm: np.stack([grouped(seed.counts()[at], clusters) for seed in own])
        for arm, own in seeds.items()
    }
    found = difference(counts[adapted], counts[plain])
    interval = found.interval()
    scores = (
        f"F1 on {where} is {found.system.f1:.1f} for {adapted} and {found.baseline.f1:.1f} for "
        f"{plain}, a difference of {interval.gain:+.1f} "
        f"(95% interval {interval.low:+.1f} to {interval.high:+.1f})"
    )
    if interval.high < 0:
        return plain, (
            f"Kept {plain}, which did not read the log, as the log made the model clearly worse: "
            f"{scores}. If your traffic is like the log and unlike dev, give --arm {adapted}."
        )
    return adapted, (
        f"Kept {adapted}, which learned from the log, as it is not clearly worse for it: {scores}."
    )

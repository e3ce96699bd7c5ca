"""How often training hides each gazetteer type, so that a model survives losing one.

A model that finds nearly all of a label's mentions listed learns that an unlisted one is no entity.
So a type is hidden just often enough to bring its coverage down to `matcher.max_coverage`. A type
that covers less is never hidden, and costs nothing.
"""

from typing import cast

import numpy as np

from gemnet.inputs.columns import Stored
from gemnet.inputs.prepared import Prepared

MOST_MENTIONS = 100_000
"""A larger training set is sampled."""


def type_dropout(trial: Prepared) -> np.ndarray:
    """For each type, the chance that a training sentence is read without its matches."""
    matcher, types = trial.config.matcher, len(trial.shape.gazetteer_types)
    if not matcher or matcher.max_coverage == 1:
        return np.zeros(types, np.float32)
    text, bits = trial.train.text.sentences(), cast(Stored, trial.train.columns["matches"])["bits"]
    begins, _ = text.entity_ends()
    begins = begins[:: 1 + len(begins) // MOST_MENTIONS]
    is_matched = np.unpackbits(bits[begins], axis=1)[:, 1 : 2 * types : 2]  # The B- columns.
    labels = text.tags[begins]
    coverage = np.max([is_matched[labels == label].mean(axis=0) for label in np.unique(labels)], 0)
    kept = matcher.max_coverage / np.maximum(coverage, matcher.max_coverage)
    return (1 - kept).astype(np.float32)

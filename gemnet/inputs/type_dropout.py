"""How often training hides each gazetteer type, so that a model still works if one is lost.

If the gazetteer lists nearly all mentions of a label, a model learns that an unlisted name is not
an entity. So the types that list a label's mentions are hidden just often enough to bring their
joint coverage down to `matcher.max_coverage`. A label with lower coverage costs nothing.
"""

from typing import cast

import numpy as np

from gemnet.inputs.columns import Stored
from gemnet.inputs.prepared import Prepared

MOST_MENTIONS = 100_000
"""The most mentions that coverage is measured on. A larger training set is sampled."""
LEAST_SHARE = 0.1
"""A type that matches less of a label's mentions does so by chance."""


def type_dropout(trial: Prepared) -> np.ndarray:
    """Return, for each type, the chance that its matches are hidden in a training sentence."""
    matcher, types = trial.config.matcher, len(trial.shape.gazetteer_types)
    if not matcher or matcher.max_coverage == 1:
        return np.zeros(types, np.float32)
    text, bits = trial.train.text.sentences(), cast(Stored, trial.train.columns["matches"])["bits"]
    begins, _ = text.entity_ends()
    begins = begins[:: 1 + len(begins) // MOST_MENTIONS]
    is_matched = np.unpackbits(bits[begins], axis=1)[:, 1 : 2 * types : 2]  # The B- columns.
    labels, coverage = text.tags[begins], np.zeros(types)
    for label in np.unique(labels):
        of_label = is_matched[labels == label]
        lists_it = of_label.mean(axis=0) >= LEAST_SHARE
        coverage = np.maximum(coverage, lists_it * of_label[:, lists_it].any(axis=1).mean())
    kept = matcher.max_coverage / np.maximum(coverage, matcher.max_coverage)
    return (1 - kept).astype(np.float32)

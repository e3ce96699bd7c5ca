"""How often training hides each gazetteer type, so that a model still works if one is lost.

If the gazetteer lists nearly all mentions of a label, a model learns that an unlisted name is not
an entity. So a type is hidden just often enough to bring its coverage down to
`matcher.max_coverage`. A type with lower coverage is never hidden, and costs nothing.
"""

from typing import cast

import numpy as np

from gemnet.inputs.columns import Stored
from gemnet.inputs.prepared import Prepared

MOST_MENTIONS = 100_000
"""The most mentions that coverage is measured on. A larger training set is sampled."""


def type_dropout(trial: Prepared) -> np.ndarray:
    """Return, for each type, the chance that its matches are hidden in a training sentence."""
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

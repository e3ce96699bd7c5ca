"""Recognising texts that were made by filling templates with names, which give inflated scores.

`gemnet corpus templates` gives each sentence one of the domains below, so the mark stays with the
text when its file is moved, renamed or joined to others.
"""

import logging
from collections.abc import Iterable, Sequence

import numpy as np

from gemnet.data.corpus import Corpus
from gemnet.data.packed import Packed

log = logging.getLogger(__name__)

TEMPLATES, SEEN, UNSEEN = DOMAINS = "templates", "seen-templates", "unseen-templates"
"""The domain of train and dev, and those of test's texts whose template train has or lacks."""


def synthetic_sets(corpus: Corpus) -> list[str]:
    """List the scored sets, `dev` among them, that hold any filled template."""
    in_test = _are_synthetic(corpus.test.sentences)
    dev = ["dev"] if _are_synthetic(corpus.dev.sentences).any() else []
    return dev + [name for name, members in corpus.test_sets.items() if in_test[members].any()]


def synthetic_note(sets: Sequence[str]) -> str:
    """Say that the scores of these sets are synthetic, and how to get a real one."""
    if not sets:
        return ""
    return (
        f"Synthetic scores: {', '.join(sets)}. Their texts are templates filled with names, "
        "and real queries may score far lower. For a real score, label the queries that "
        "'gemnet suggest MODEL LOG' picks, and add them as a test file."
    )


def warn_if_synthetic(place: object, domains: Iterable[str]) -> None:
    """Log the note for a file that is about to be scored, if its sentences' domains call for it."""
    if not set(DOMAINS).isdisjoint(domains):
        log.warning("%s", synthetic_note([str(place)]))


def _are_synthetic(sentences: Packed) -> np.ndarray:
    return np.array([name in DOMAINS for name in sentences.domain_names], bool)[sentences.domains]

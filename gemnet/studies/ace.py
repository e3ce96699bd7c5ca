"""The MultiCoNER system built on ACE, its ablations and controls, and GEMNET on its choice."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from gemnet.config.arms import ACE, EPISODES
from gemnet.config.variants import FULL, JOINED, TUNING, VARIANTS
from gemnet.data.corpus import Corpus, Split
from gemnet.errors import InputError
from gemnet.studies.design import Cell, Design

log = logging.getLogger(__name__)

PAPER_TRANSFORMERS = [
    "google-bert/bert-base-cased",
    "google-bert/bert-large-cased",
    "google-bert/bert-base-multilingual-cased",
    "xlnet/xlnet-large-cased",
    "FacebookAI/roberta-large",
    "FacebookAI/xlm-roberta-large",
]
"""The families are those of its English track. It gives the sizes of only the first two."""


def ace(design: Design, variants: Sequence[str]) -> Design:
    """`design` has a BiLSTM cell for each corpus and each arm that `joined` compares."""
    design.require_unset("ace.search", "--variant")
    corpora = {id(corpus): _with_test(corpus) for corpus in design.corpora}
    cells: dict[tuple[str, str], Cell] = {}
    for given in design.cells:
        corpus, axes = corpora[id(given.corpus)], {}
        if corpus is not given.corpus:
            axes = {"test_is": "half of dev"}
        base = replace(given, corpus=corpus, axes=dict(axes)).in_role(ACE)
        for cell in _cells(base, variants):
            # A variant that changes nothing here, as no-context with no transformer, is left out.
            cells.setdefault((corpus.name, cell.trial(1).key), cell)
    return design.with_cells(cells.values())


def _cells(base: Cell, variants: Sequence[str]) -> list[Cell]:
    plain = replace(base, arm="none", settings=base.settings.in_role(EPISODES))
    full = plain.varied({"ace.search": "controller"}, "the study", variant=FULL)
    cells = [full]
    for name in variants:
        if name == JOINED:
            cells.append(replace(base, selection=full).varied({}, "", variant=JOINED))
        else:
            cells.append(full.varied(VARIANTS[name], "--variant", variant=name).retuned())
    tunings = [
        own.varied({}, "", variant=TUNING, tuned_for=cell.axes["variant"])
        for cell in cells
        for own in cell.tunings()
    ]
    return tunings + cells


def _with_test(corpus: Corpus) -> Corpus:
    """With no test file, the second half of each of dev's domains stands in for one."""
    if corpus.test.sentences:
        return corpus
    sentences = corpus.dev.sentences
    is_test = np.zeros(len(sentences), dtype=bool)
    for domain in range(len(sentences.domain_names)):
        own = np.flatnonzero(sentences.domains == domain)
        is_test[own[(len(own) + 1) // 2 :]] = True
    dev, test = (Split(sentences.pick(np.flatnonzero(own))) for own in (~is_test, is_test))
    if not (dev.types and test.types):
        raise InputError(
            f"{corpus.folder}: there is no test file, and a half of dev has no entity. "
            "Add a file with 'test' in its name."
        )
    log.info(
        "%s has no test file, so dev's first half chooses and its second is the test set.",
        corpus.name,
    )
    return replace(corpus, dev=dev, test=test, test_sets={"test": np.arange(is_test.sum())})

"""Making test sets for the corpora of a design that have no test file."""

import logging
from dataclasses import replace

from gemnet.data.corpus import Corpus
from gemnet.data.folds import (
    FOLDS,
    CrossValidation,
    cross_validation,
    is_large,
    with_held_out_test,
)
from gemnet.studies.design import Design, check_size

log = logging.getLogger(__name__)


def with_tests(design: Design, *, is_tuned: bool) -> Design:
    """Cross-validate each small corpus that has no test file, and hold out a part of a large one.

    `is_tuned` means that a search chose the settings on dev, so dev's texts are never used as test.
    """
    tested = {id(corpus): _tested(corpus, is_tuned) for corpus in design.corpora}
    cells = []
    for given in design.cells:
        corpus, folds = tested[id(given.corpus)]
        cells.append(replace(given, corpus=corpus, cross_validation=folds))
    check_size(len(design.seeds) * sum(1 + FOLDS * bool(c.cross_validation) for c in cells))
    return design.with_cells(cells)


def _tested(corpus: Corpus, is_tuned: bool) -> tuple[Corpus, CrossValidation | None]:
    if corpus.test.sentences:
        return corpus, None
    if is_large(corpus) and (parted := with_held_out_test(corpus)):
        log.info(
            "%s has no test file, so %s training texts are held out as its test set.",
            *(corpus.name, f"{len(parted.test.sentences):,}"),
        )
        return parted, None
    if folds := cross_validation(corpus, keeps_dev=corpus.has_dev_file or is_tuned):
        log.info(
            "%s has no test file, so it is cross-validated: each arm and seed trains on %d folds, "
            "which score %s texts between them, and once more for the model that you can export.",
            *(corpus.name, FOLDS, f"{len(folds.pooled.test.sentences):,}"),
        )
        return corpus, folds
    log.warning(
        "%s has no test file, and too few texts with entities to cut into %d folds. It gets dev "
        "scores and no verdict. Label more texts.",
        *(corpus.name, FOLDS),
    )
    return corpus, None

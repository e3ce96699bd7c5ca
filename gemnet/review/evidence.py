"""Reading the dev texts and the log for `gemnet advise`.

Test is read only to keep its texts out of the log.
"""

import logging
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from gemnet.core.errors import InputError
from gemnet.data.clusters import normalised, normalised_texts
from gemnet.data.columns import Columns
from gemnet.data.corpus import name_of_corpus
from gemnet.data.packed import Packed
from gemnet.data.queries import QueryLog
from gemnet.data.sentence import UNTYPED
from gemnet.data.splits import PARTITIONS, is_named_as_test, shards_in
from gemnet.evaluation.predictions import Predictions
from gemnet.review.cases import Case, corpus_for, reader_for, require_labels, unmarked_by
from gemnet.tagger.saved import SavedModel
from gemnet.tracking.store import NoRunsError, Store, evaluated_tag
from gemnet.training.outcome import evaluation_folder

log = logging.getLogger(__name__)

MAX_DEV = 10_000
MAX_QUERIES = 100_000
"""The most distinct queries that are read. The most frequent ones are kept."""


@dataclass(frozen=True)
class AdviceData:
    dev: list[Case]
    tests: Sequence[Packed] = ()

    @property
    def test_texts(self) -> set[str]:
        """The test texts, normalised."""
        return {text for test in self.tests for text in normalised_texts(test)}


def dev_from_files(path: Path, encoding: str, columns: Columns, model: SavedModel) -> AdviceData:
    """Read dev from a corpus or a labelled file.

    A single file is all dev, unless it is the model's own corpus or its records name their splits.
    """
    _refuse_test(path)
    read = reader_for(model, encoding, columns)
    is_other = path.is_file() and name_of_corpus(path) != model.origin.data
    if not is_other or len(PARTITIONS.keys() & read(path).domain_names) > 1:
        corpus = corpus_for(model, path, read)
        return AdviceData(_cases(corpus.dev.sentences, model), [corpus.test.sentences])
    if not (dev := read(path)).types:
        raise InputError(f"{path}: every tag is O. Give texts with entities.")
    require_labels([type_ for type_ in dev.types if type_ != UNTYPED], model, path)
    return AdviceData(_cases(dev, model))


def dev_from_store(out: Path, uri: str | None, model: SavedModel) -> AdviceData:
    """Read dev from the stored predictions of the model's run, which hold the gold labels too."""
    remedy = "Give its corpus as --data, or the folder of its sweep as --out."
    try:
        store = Store(out, uri, create=False)
    except NoRunsError:
        raise InputError(f"advice needs the model's dev texts. {remedy}") from None
    with store.explaining():
        run, prefix = store.find("trial", model.origin.trial_key), evaluated_tag("")
        tags = run.data.tags if run else ()
        keys = [tag.removeprefix(prefix) for tag in tags if tag.startswith(prefix)]
        if not (run and keys):
            raise InputError(f"{store.name}: does not hold this model's run. {remedy}")
        splits: dict[str, list[Packed]] = {"dev.txt": [], "test.txt": []}
        for folder in map(evaluation_folder, keys):
            for stored in store.artifacts(run).list_artifacts(folder):
                if (name := Path(stored.path).name) in splits:
                    with store.fetched(run, stored.path) as file:
                        splits[name].append(Predictions(file).gold)
    if not splits["dev.txt"]:
        raise InputError(f"{store.name}: the run's predictions were deleted. {remedy}")
    return AdviceData(_cases(splits["dev.txt"][0], model), splits["test.txt"])


def queries_in(
    paths: Sequence[Path], encoding: str, tested: Collection[str], column: str | None = None
) -> Counter[str]:
    """Count the lines of each distinct query in the logs, leaving out the `tested` texts."""
    for path in paths:
        _refuse_test(path)
    lines = Counter[str]()
    for text in QueryLog(paths, encoding, column).texts() if paths else ():
        lines[text] += 1
        if len(lines) > 10 * MAX_QUERIES:
            lines = Counter(dict(lines.most_common(2 * MAX_QUERIES)))
    if len(lines) > MAX_QUERIES:
        log.info("Reading the log's %s most frequent queries.", f"{MAX_QUERIES:,}")
    frequent = lines.most_common(MAX_QUERIES)
    kept = Counter({text: count for text, count in frequent if normalised([text]) not in tested})
    if left_out := len(frequent) - len(kept):
        log.info("Left out: %s of the log's queries, which are test texts.", f"{left_out:,}")
    return kept


def _refuse_test(path: Path) -> None:
    is_split = shards_in(path) if path.is_dir() else path.is_file()
    if is_split and is_named_as_test(path):
        raise InputError(
            f"{path}: is named as test data, and advice from it would inflate the test scores. "
            "Give other texts, or if these are not test data, rename it."
        )


def _cases(dev: Packed, model: SavedModel) -> list[Case]:
    if len(dev) > MAX_DEV:
        log.info("Reading a sample of %s of dev's texts.", f"{MAX_DEV:,}")
    positions = np.sort(np.random.default_rng(0).permutation(len(dev))[:MAX_DEV])
    has_own, cases = UNTYPED in model.shape.labels, []
    for at, gold in zip(positions.tolist(), dev.pick(positions), strict=True):
        is_untyped = dev.types == [UNTYPED] or any(span.type == UNTYPED for span in gold.spans)
        is_untyped = (is_untyped or (dev.untyped is not None and dev.untyped[at])) and not has_own
        unmarked = unmarked_by(model) if is_untyped else None
        cases.append(Case(gold.words, gold=gold, unmarked=unmarked))
    return cases

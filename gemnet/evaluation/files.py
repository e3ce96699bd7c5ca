"""Scoring one labelled file against another."""

import logging
from collections.abc import Sequence
from pathlib import Path

from gemnet.core.errors import InputError, excerpt
from gemnet.data.columns import NO_COLUMNS, Columns
from gemnet.data.faults import Faults, warnings_of
from gemnet.data.files import UTF8
from gemnet.data.formats import stream_sentences
from gemnet.data.sentence import UNTYPED, entity_types, type_key
from gemnet.evaluation.labels import without_types
from gemnet.evaluation.scores import Scores, score
from gemnet.evaluation.synthetic import warn_if_synthetic

log = logging.getLogger(__name__)


def score_files(
    gold_path: Path,
    predicted_path: Path,
    encoding: str = UTF8,
    unmarked: Sequence[str] = (),
    gold_columns: Columns = NO_COLUMNS,
    predicted_columns: Columns = NO_COLUMNS,
) -> Scores:
    """Score a file of predictions. Words are paired by position: some taggers rewrite them."""
    faults, predicted_faults = Faults(), Faults()
    records = list(stream_sentences(gold_path, encoding, faults, gold_columns))
    predicted_columns = predicted_columns._replace(may_nest=faults.has_nested_tags)
    try:
        answers = [*stream_sentences(predicted_path, encoding, predicted_faults, predicted_columns)]
    except InputError as error:
        raise InputError(_for_predicted(str(error))) from None
    predicted_faults.marks_beginnings |= faults.marks_beginnings  # A tagger writes gold's scheme.
    if len(answers) == len(records):  # A tagger also answers the records that have no labels.
        answers = [answer for answer, record in zip(answers, records, strict=True) if record]
    gold, predicted = list(filter(None, records)), list(filter(None, answers))
    warn_if_synthetic(gold_path, (sentence.domain for sentence in gold))
    for warning in warnings_of(gold_path, faults.found):
        log.warning("%s", warning)
    for warning in warnings_of(predicted_path, predicted_faults.found):
        log.warning("%s", _for_predicted(warning))
    changed = words = 0
    for number, (right, guess) in enumerate(zip(gold, predicted, strict=False), start=1):
        if len(right.words) != len(guess.words):
            raise InputError(
                f"{predicted_path}, sentence {number}: {excerpt(' '.join(guess.words))} has "
                f"{len(guess.words)} words, but {len(right.words)} in {gold_path}. "
                "Give the same sentences in the same order."
            )
        words += len(right.words)
        changed += sum(
            a.lower() != b.lower() for a, b in zip(right.words, guess.words, strict=True)
        )
    if len(gold) != len(predicted):
        raise InputError(
            f"{predicted_path}: has {len(predicted):,} sentences, but {gold_path} has "
            f"{len(gold):,}. Give the same sentences in the same order."
        )
    if 2 * changed > words:
        raise InputError(
            f"{predicted_path}: {changed:,} of {words:,} words are not those of {gold_path}. "
            "Give the same sentences in the same order."
        )
    if changed:
        log.warning(
            "%s: %d of %d words differ from the gold file's.", predicted_path, changed, words
        )
    gold_types, predicted_types = entity_types(gold), entity_types(predicted)
    if not gold_types:
        log.warning("%s: has no entity, so F1 is 0 whatever is predicted.", gold_path)
    # If UNTYPED is predicted among other types, it is an ordinary label of the model.
    if gold_types == [UNTYPED] and (UNTYPED not in predicted_types or len(predicted_types) == 1):
        log.info("%s: its spans have no type, so only their boundaries are scored.", gold_path)
        keys, pairs = set(map(type_key, unmarked)), zip(gold, predicted, strict=True)
        for key in sorted(keys - set(map(type_key, predicted_types))):
            log.warning("--unmarked %s: %s has no such type.", key, predicted_path)
        return score(gold, (without_types(right, guess.spans, keys) for right, guess in pairs))
    if unmarked:
        raise InputError(f"--unmarked: the spans of {gold_path} have types. Leave it out.")
    _check_spelling(gold_types, predicted_types, predicted_path)
    return score(gold, (sentence.spans for sentence in predicted))


def _for_predicted(message: str) -> str:
    return message.replace("--columns", "--predicted-columns")


def _check_spelling(gold_types: list[str], predicted_types: list[str], path: Path) -> None:
    spelling = {type_key(type_): type_ for type_ in gold_types}
    for type_ in predicted_types:
        if type_ not in gold_types and type_key(type_) in spelling:
            raise InputError(
                f"{path}: the type {type_!r} differs from the gold {spelling[type_key(type_)]!r} "
                "only in letter case, its form in Unicode or a final stop. Spell them alike."
            )

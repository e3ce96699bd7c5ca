"""Reading the texts that a model is tried on, with their gold entities if the file has them."""

import logging
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import chain
from pathlib import Path
from typing import NamedTuple

from gemnet.core.errors import InputError
from gemnet.data.columns import Columns
from gemnet.data.corpus import Corpus
from gemnet.data.faults import Faults, warnings_of
from gemnet.data.files import require_file
from gemnet.data.formats import read_packed, stream_sentences
from gemnet.data.packed import Packed
from gemnet.data.reading import read_corpus
from gemnet.data.records import NoLabelsError
from gemnet.data.sentence import UNTYPED, Sentence, Span, entity_types, type_key
from gemnet.data.source import Kind
from gemnet.data.stream import is_plain_text, read_inputs
from gemnet.data.text import tokenise
from gemnet.evaluation.labels import without_types
from gemnet.evaluation.synthetic import warn_if_synthetic
from gemnet.tagger.output import Entity, Text
from gemnet.tagger.saved import SavedModel

log = logging.getLogger(__name__)


class Counts(NamedTuple):
    """The numbers of right, predicted and gold entities in one text."""

    right: int
    predicted: int
    gold: int

    @property
    def errors(self) -> int:
        """The number of errors.

        A wrong type or wrong bounds is two: one missed and one invented.
        """
        return self.predicted + self.gold - 2 * self.right


@dataclass(frozen=True)
class Case:
    text: Text
    line: int = 0
    gold: Sentence | None = None
    unmarked: Sequence[str] | None = None
    """Set if the gold spans have no type: the predicted types that gold need not mark."""

    @property
    def string(self) -> str:
        return self.text if isinstance(self.text, str) else " ".join(self.text)

    @property
    def wanted(self) -> set[Span]:
        assert self.gold
        return {span._replace(type=type_key(span.type)) for span in self.gold.spans}

    def found(self, entities: Sequence[Entity]) -> list[Span]:
        """Convert predicted entities to spans over the gold words, comparable with `wanted`."""
        assert self.gold
        starts = _starts(self.gold.words, self.string)
        spans = [
            Span(bisect_right(starts, e.start) - 1, bisect_left(starts, e.end), type_key(e.type))
            for e in entities
        ]
        if self.unmarked is None:
            return spans
        return list(without_types(self.gold, spans, self.unmarked))

    def counts(self, entities: Sequence[Entity]) -> Counts:
        wanted, found = self.wanted, self.found(entities)
        return Counts(len(wanted.intersection(found)), len(found), len(wanted))


def read_cases(
    path: Path, encoding: str, kind: Kind, columns: Columns, model: SavedModel
) -> Iterator[Case]:
    """Read texts as `gemnet tag` does, with any gold entities. An unlabelled file is streamed."""
    lines = chain.from_iterable(read_inputs(require_file(path), encoding, kind, columns=columns))
    cases = (Case(line.content, line.line) for line in lines)
    cases = (case for case in cases if case.string.strip())
    if is_plain_text(path, encoding, kind, columns):
        return cases
    try:
        records = list(stream_sentences(path, encoding, faults := Faults(), columns))
    except NoLabelsError:
        return cases
    for warning in warnings_of(path, faults.found):
        log.warning("%s", warning)
    warn_if_synthetic(path, (gold.domain for gold in records if gold))
    types = entity_types(filter(None, records))
    unmarked = unmarked_by(model) if types == [UNTYPED] != model.shape.labels else None
    if unmarked is None:
        require_labels(types, model, path)
    texts = [case for case in cases if not isinstance(case.text, str) or tokenise(case.text).words]
    if len(texts) != len(records):
        texts = [Case(gold.words) for gold in records if gold]
        records = list(filter(None, records))
    return (_with_gold(*pair, unmarked) for pair in zip(texts, records, strict=True))


def reader_for(model: SavedModel, encoding: str, columns: Columns) -> Callable[[Path], Packed]:
    """Return a corpus reader that splits raw text into words by the model's own text rule."""
    rule = model.config.rule
    return cache(partial(read_packed, encoding=encoding, columns=columns, rule=rule))


def corpus_for(model: SavedModel, path: Path, read: Callable[[Path], Packed]) -> Corpus:
    """Read a corpus with the splits and scoring that the model was trained with."""
    corpus = read_corpus(path, model.config.data.exclude_domains, read, unmarked_by(model))
    require_labels([type_ for type_ in corpus.dev.types if type_ != UNTYPED], model, path)
    warn_if_synthetic(f"dev of {path}", corpus.dev.sentences.domain_names)
    return corpus


def unmarked_by(model: SavedModel) -> list[str]:
    scoring = model.config.scoring
    return list(map(type_key, scoring.unmarked if scoring else ()))


def require_labels(types: Sequence[str], model: SavedModel, place: Path) -> None:
    """Refuse a file that has none of the model's types, since F1 would be 0 whatever changed."""
    labels = model.shape.labels
    if types and set(map(type_key, types)).isdisjoint(map(type_key, labels)):
        raise InputError(
            f"{place}: has the types {', '.join(types[:10])}, but the model finds "
            f"{', '.join(labels[:10])}. Give a file with the model's types."
        )


def _with_gold(case: Case, gold: Sentence | None, unmarked: Sequence[str] | None) -> Case:
    if gold and -1 in _starts(gold.words, case.string):  # Its reader rewrote a word.
        case = replace(case, text=gold.words)
    return replace(case, gold=gold, unmarked=unmarked)


def _starts(words: Sequence[str], text: str) -> list[int]:
    starts, at = [], 0
    for word in words:
        starts.append(text.find(word, at))
        at = starts[-1] + len(word)
    return starts

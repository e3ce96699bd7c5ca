"""The errors of the model that `gemnet export` would save: `errors.csv`, and tables of counts."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
import pandas as pd

from gemnet.data.sentence import Sentence, Span
from gemnet.evaluation.entities import looked_up
from gemnet.evaluation.mistakes import INVENTED, KINDS, WRONG_TYPE, Mistake, mistakes_in
from gemnet.evaluation.predictions import Predictions
from gemnet.evaluation.scores import MEASURES, Scores
from gemnet.gazetteer.codes import spelling
from gemnet.report.choosing import Choice
from gemnet.report.summary import Summary
from gemnet.report.tallies import LISTED, tally
from gemnet.tracking.profile import Profile
from gemnet.tracking.results import Result

COLUMNS = ["data", "split", "test_set", "sentence_number", "kind", "listed", "gold", "gold_type"]
COLUMNS += ["predicted", "predicted_type", "sentence", "arm", "encoder", "seed", "run_id"]

NO_ENTITY = "(no entity)"


class Error(NamedTuple):
    test_set: str
    """The smallest set that holds its sentence."""
    position: int
    sentence: Sentence
    predicted: tuple[Span, ...]
    mistake: Mistake
    is_listed: bool | None
    """Whether the gazetteer has its name, under any type. None where that was not looked up."""


@dataclass(frozen=True)
class TaggedSplit:
    """One split's predictions. Its errors are generated on demand, to save memory."""

    predictions: Predictions
    sets: dict[str, np.ndarray]
    profile: Profile | None
    """None if the profile does not describe the names that the model was given."""

    @property
    def name(self) -> str:
        return "dev" if "dev" in self.sets else "test"

    def set_names(self) -> list[str]:
        """Return, for each sentence, the name of the smallest set that holds it."""
        smallest = np.full(len(self.predictions.gold), self.name, object)
        for name in sorted(self.sets, key=lambda name: (name != self.name, -len(self.sets[name]))):
            smallest[self.sets[name]] = name
        return smallest.tolist()

    def errors(self) -> Iterator[Error]:
        gold, found, profile = self.predictions.gold, self.predictions.predicted, self.profile
        test_sets, is_looked_up = self.set_names(), np.zeros(len(gold), bool)
        for positions in self.sets.values():
            is_looked_up[looked_up(positions)] = True
        listed = set(profile.listed if profile else ())
        wrong = np.flatnonzero(np.ptp(self.predictions.counts(), axis=1))
        both = zip(wrong.tolist(), gold.pick(wrong), found.pick_spans(wrong), strict=True)
        for at, sentence, spans in both:
            for mistake in mistakes_in(sentence.spans, spans):
                (start, end, _), is_listed = mistake.span, None
                if profile and is_looked_up[at]:
                    is_listed = spelling(sentence.words[start:end], profile.rule) in listed
                yield Error(test_sets[at], at, sentence, spans, mistake, is_listed)


@dataclass
class Errors:
    """One run's errors. The counts are of test, or of dev if there is no test set."""

    model: Summary
    result: Result
    splits: list[TaggedSplit]
    recall: dict[bool, tuple[int, int]]
    """The numbers of found and of all gold entities, for listed names and for unlisted ones."""
    kinds: Counter[tuple[str, str, bool | None]] = field(default_factory=Counter)
    """The number of errors by type, kind, and whether the name is listed."""
    confused: Counter[tuple[str, str]] = field(default_factory=Counter)
    """The number of wrong-type errors, by gold type and predicted type."""

    def __post_init__(self) -> None:
        for error in self.splits[-1].errors():
            kind, type_ = error.mistake.kind, error.mistake.span.type
            self.kinds[type_, kind, error.is_listed] += 1
            if kind == WRONG_TYPE:
                self.confused[type_, error.mistake.predicted[0].type] += 1

    @property
    def test_set(self) -> str:
        return self.splits[-1].name

    @property
    def scores(self) -> Scores:
        assert self.result.evaluation
        return self.result.evaluation.sets[self.test_set]

    def count(self, kind: str, type_: str | None = None) -> int:
        return sum(n for (of, k, _), n in self.kinds.items() if k == kind and type_ in (None, of))

    def by_type(self) -> list[dict[str, object]]:
        """Return a row for each type, worst first.

        An invented entity counts under its predicted type.
        """
        scores = self.scores
        return [
            {"type": type_, "gold_entities": scores.gold_entities[type_]}
            | {f"ner_{m}": round(of_type[f"ner_{m}"], 4) for m in reversed(MEASURES)}
            | {kind.replace(" ", "_"): self.count(kind, type_) for kind in KINDS}
            | {"errors": sum(self.count(kind, type_) for kind in KINDS)}
            for type_, of_type in sorted(scores.per_type.items(), key=lambda t: t[1]["ner_f1"])
        ]

    def by_kind(self) -> list[dict[str, object]]:
        counts = Counter[tuple[str, bool | None]]()
        for (_, kind, is_listed), number in self.kinds.items():
            counts[kind, is_listed] += number
        known = {"listed": True, "not_listed": False} if self.splits[-1].profile else {}
        return [
            {"kind": kind, "errors": self.count(kind)}
            | {column: counts[kind, is_listed] for column, is_listed in known.items()}
            for kind in KINDS
        ]

    def confusion(self) -> Counter[tuple[str, str]]:
        """Count entities by gold type and outcome: a predicted type, or a (kind of error)."""
        cells = self.confused.copy()
        for (type_, kind, _), number in self.kinds.items():
            if kind != WRONG_TYPE:
                cells[(NO_ENTITY, type_) if kind == INVENTED else (type_, f"({kind})")] += number
        for type_, gold in self.scores.gold_entities.items():
            cells[type_, type_] = gold - sum(n for (of, _), n in cells.items() if of == type_)
        return +cells

    def rows(self) -> Iterator[list[object]]:
        """Yield the rows of `errors.csv`. Sentences are numbered from 1 within their split."""
        entry = self.result.entry
        for split in self.splits:
            for error in split.errors():
                words, (kind, gold, guesses) = error.sentence.words, error.mistake
                yield [
                    *(entry.data, split.name, error.test_set, error.position + 1),
                    *(kind, error.is_listed),
                    *_texts(words, [gold] if gold else []),
                    *_texts(words, guesses),
                    *(" ".join(words), entry.arm, entry.encoder, entry.seed, self.result.run_id),
                ]


def errors_of(choice: Choice) -> Errors | None:
    """Collect the errors of the chosen model's best seed. Return None if it has no predictions."""
    model, record = choice.best, choice.record
    result, profile = choice.chooser.best_seed(model), record.profile_of(model)
    has_names = profile and profile.gazetteer and "coverage.percent" not in model.settings
    stored = record.predictions(result, profile)
    splits = [TaggedSplit(*split, profile if has_names else None) for split in stored]
    if not splits:
        return None
    recall = {}
    if has_names and (kinds := tally(record, result, profile).kinds.get(splits[-1].name)):
        for is_listed in (True, False):
            rows = [row for bits, row in enumerate(kinds) if bool(bits & LISTED) == is_listed]
            right, _, gold = map(sum, zip(*rows, strict=True))
            recall[is_listed] = right, gold
    return Errors(model, result, splits, recall)


def error_tables(all_errors: Sequence[Errors]) -> dict[str, pd.DataFrame]:
    def table(rows_of: Callable[[Errors], list[dict[str, object]]]) -> pd.DataFrame:
        return pd.DataFrame(
            errors.model.labels
            | {"test_set": errors.test_set}
            | row
            | {"seed": errors.result.entry.seed, "runs": errors.result.run_id}
            for errors in all_errors
            for row in rows_of(errors)
        )

    def confusion(errors: Errors) -> list[dict[str, object]]:
        return [
            {"gold_type": gold, "predicted_type": predicted, "entities": number}
            for (gold, predicted), number in sorted(errors.confusion().items())
        ]

    makers = {"error_types": Errors.by_type, "error_kinds": Errors.by_kind, "confusion": confusion}
    return {name: table(rows_of) for name, rows_of in makers.items()}


def _texts(words: Sequence[str], spans: Sequence[Span]) -> tuple[str, str]:
    texts = (" ".join(words[span.start : span.end]) for span in spans)
    return "; ".join(texts), "; ".join(span.type for span in spans)

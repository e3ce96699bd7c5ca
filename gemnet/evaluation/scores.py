"""Entity-level precision, recall and F1, in percent."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence, Span

MEASURES = ("precision", "recall", "f1")


@dataclass(frozen=True)
class Scores:
    overall: dict[str, float]
    """`ner_`, `md_`, `macro_` and `surface_`, each with `precision`, `recall` and `f1`."""
    per_type: dict[str, dict[str, float]]
    """`ner_precision`, `ner_recall`, `ner_f1` and `md_recall`."""
    gold_entities: dict[str, int]

    def flat(self) -> dict[str, float]:
        """Every score under one name, such as `ner_f1` or `ner_f1/PER`."""
        return self.overall | {
            f"{metric}/{type_}": value
            for type_, scores in self.per_type.items()
            for metric, value in scores.items()
        }


def score(sentences: Iterable[Sentence], predicted: Iterable[Iterable[Span]]) -> Scores:
    """An entity is right when start, end and type agree; a mention, when start and end do."""
    gold, guessed, right, mentioned = (Counter[str]() for _ in range(4))
    gold_forms, guessed_forms, right_forms = (set[tuple[object, str]]() for _ in range(3))
    for (words, spans, _), guesses in zip(sentences, predicted, strict=True):
        type_at = {(start, end): type_ for start, end, type_ in spans}
        for start, end, type_ in spans:
            gold[type_] += 1
            gold_forms.add((words[start:end], type_))
        for start, end, type_ in guesses:
            guessed[type_] += 1
            guessed_forms.add(form := (words[start:end], type_))
            if gold_type := type_at.get((start, end)):
                mentioned[gold_type] += 1
            if gold_type == type_:
                right[type_] += 1
                right_forms.add(form)

    per_type = {
        type_: _measures("ner", right[type_], guessed[type_], gold[type_])
        | {"md_recall": _percent(mentioned[type_], gold[type_])}
        for type_ in sorted(gold | guessed)
    }
    macro = {
        f"macro_{measure}": fmean([row[f"ner_{measure}"] for row in per_type.values()] or [0])
        for measure in MEASURES
    }
    overall = (
        _measures("ner", right.total(), guessed.total(), gold.total())
        | _measures("md", mentioned.total(), guessed.total(), gold.total())
        | macro
        | _measures("surface", len(right_forms), len(guessed_forms), len(gold_forms))
    )
    return Scores(overall, per_type, {type_: gold[type_] for type_ in per_type})


def score_sets(gold: Packed, predicted: Packed, sets: dict[str, np.ndarray]) -> dict[str, Scores]:
    """Score each named subset, given as positions."""
    return {name: score(gold.pick(at), predicted.pick_spans(at)) for name, at in sets.items()}


def _measures(prefix: str, right: int, guessed: int, gold: int) -> dict[str, float]:
    return {
        f"{prefix}_precision": _percent(right, guessed),
        f"{prefix}_recall": _percent(right, gold),
        f"{prefix}_f1": _percent(2 * right, guessed + gold),
    }


def _percent(part: int, whole: int) -> float:
    return 100 * part / whole if whole else 0.0

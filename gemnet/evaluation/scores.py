"""Entity-level precision, recall and F1 in percent, and the note on test texts seen in train."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from statistics import fmean

import numpy as np

from gemnet.data.corpus import WITH_SHARED
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence, Span

MEASURES = ("precision", "recall", "f1")
FALSE_ALARMS = "false_alarms"
"""The percent of the sentences with no entity that were given one."""


@dataclass(frozen=True)
class Scores:
    overall: dict[str, float]
    """The metrics `ner_`, `md_`, `macro_` and `surface_`, each with `precision`, `recall` and `f1`.

    `ner_` needs the right span and type, and `md_` (mention detection) only the span. `macro_` is
    the mean over types. `surface_` counts each distinct pair of words and type once.
    It may also have FALSE_ALARMS, if some sentence has no entity.
    """
    per_type: dict[str, dict[str, float]]
    """Each type's `ner_precision`, `ner_recall`, `ner_f1` and `md_recall`."""
    gold_entities: dict[str, int]
    empty_texts: int = 0
    """The number of sentences with no gold entity."""

    def flat(self) -> dict[str, float]:
        """Return all scores in one mapping, with names such as `ner_f1` and `ner_f1/PER`."""
        return self.overall | {
            f"{metric}/{type_}": value
            for type_, scores in self.per_type.items()
            for metric, value in scores.items()
        }


def score(sentences: Iterable[Sentence], predicted: Iterable[Sequence[Span]]) -> Scores:
    """Score predictions. NER needs the right span and type, and mention detection the span."""
    gold, guessed, right, mentioned = (Counter[str]() for _ in range(4))
    gold_forms, guessed_forms, right_forms = (set[tuple[object, str]]() for _ in range(3))
    empty = alarms = 0
    for (words, spans, _), guesses in zip(sentences, predicted, strict=True):
        if not spans:
            empty, alarms = empty + 1, alarms + bool(guesses)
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
        | ({FALSE_ALARMS: _percent(alarms, empty)} if empty else {})
    )
    return Scores(overall, per_type, {type_: gold[type_] for type_ in per_type}, empty)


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


def is_memorised(shared: int, sentences: Mapping[str, int]) -> bool:
    """Whether train holds every test text that has an entity. `sentences` are counts by set."""
    return bool(shared) and not any(name.endswith(WITH_SHARED) for name in sentences)


def shared_note(shared: int, sentences: Mapping[str, int]) -> str:
    """Say how many test texts are also in train, and which score counts them. Empty if none."""
    if is_memorised(shared, sentences):
        return (
            f"{shared:,} test texts are also in train, and no other has an entity. So the test "
            "score shows only what the model remembers."
        )
    return "".join(
        f"Of the {count:,} test texts, {shared:,} are also in train, so the test score leaves them "
        f"out. The set '{name}' includes them."
        for name, count in sentences.items()
        if name.endswith(WITH_SHARED)
    )


def dev_shared_note(shared: int) -> str:
    """Say how many dev texts are also in train. Empty if none."""
    return (
        f"{shared:,} dev texts are also in train, which inflates the dev score." if shared else ""
    )

"""Which of a log's queries to label, and the forms that labelling tools import."""

import heapq
import json
import random
from collections.abc import Callable, Collection, Iterable, Sequence
from math import prod
from typing import Any, NamedTuple

from gemnet.data.queries import Words, words_of
from gemnet.tagger.output import Entity

POOL = 100_000
"""The queries that are tagged to find the doubtful ones."""


class Suggestion(NamedTuple):
    text: str
    entities: Sequence[Entity]

    @property
    def confidence(self) -> float:
        """That all its entities are right. It says nothing of those that were missed."""
        return prod(entity.confidence for entity in self.entities)


def draw(texts: Iterable[str], count: int, seed: int, known: Collection[Words] = ()) -> list[str]:
    """Distinct texts, as they first come when the lines are shuffled: a frequent one is likelier.

    The memory that it takes depends on `count` alone.
    """
    rng, limit = random.Random(seed), 1.0
    drawn: dict[Words, tuple[float, str]] = {}
    for text in texts:
        if (place := rng.random()) < limit and (words := words_of(text)) and words not in known:
            drawn[words] = min(drawn.get(words, (place, text)), (place, text))
            if len(drawn) > 2 * count:
                first = heapq.nsmallest(count, drawn.items(), key=lambda item: item[1])
                drawn, limit = dict(first), first[-1][1][0]
    return [text for _, text in sorted(drawn.values())[:count]]


def most_doubtful(pool: Iterable[Suggestion], count: int) -> list[Suggestion]:
    """The least confident first. One whose weakest name was asked about waits for the others."""
    asked: set[Words] = set()
    new: list[Suggestion] = []
    rest: list[Suggestion] = []
    for suggestion in sorted(pool, key=lambda suggestion: suggestion.confidence):
        weakest = min(suggestion.entities, key=lambda entity: entity.confidence, default=None)
        if weakest and (name := words_of(weakest.text)) not in asked:
            asked.add(name)
            new.append(suggestion)
        else:
            rest.append(suggestion)
    return [*new, *rest][:count]


def _for_doccano(suggestions: Sequence[Suggestion]) -> str:
    records = (
        {"text": text, "label": [[e.start, e.end, e.type] for e in entities]}
        for text, entities in suggestions
    )
    return "".join(f"{json.dumps(record)}\n" for record in records)


def _for_label_studio(suggestions: Sequence[Suggestion]) -> str:
    """For its template of named entities, which calls the labels `label` and the text `text`."""

    def region(entity: Entity) -> dict[str, Any]:
        place = {"start": entity.start, "end": entity.end, "text": entity.text}
        value = place | {"labels": [entity.type]}
        return {"from_name": "label", "to_name": "text", "type": "labels", "value": value}

    def task(suggestion: Suggestion) -> dict[str, Any]:
        result = list(map(region, suggestion.entities))
        score = round(suggestion.confidence, 4)
        prediction = {"model_version": "gemnet", "score": score, "result": result}
        return {"data": {"text": suggestion.text}, "predictions": [prediction]}

    return "[\n" + ",\n".join(json.dumps(task(one)) for one in suggestions) + "\n]\n"


TOOLS: dict[str, Callable[[Sequence[Suggestion]], str]] = {
    "doccano": _for_doccano,
    "label-studio": _for_label_studio,
}

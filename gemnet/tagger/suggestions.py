"""Choosing which queries of a log to label, and writing them for doccano or Label Studio."""

import heapq
import json
import random
from collections.abc import Callable, Collection, Iterable, Sequence
from math import prod
from typing import Any, NamedTuple

from gemnet.data.queries import Words, words_of
from gemnet.tagger.output import Entity

POOL = 100_000
"""The number of queries that are tagged to find the least confident ones."""


class Suggestion(NamedTuple):
    """A query to label, with the entities that the model predicts in it."""

    text: str
    entities: Sequence[Entity]

    @property
    def confidence(self) -> float:
        """The probability that all its entities are right. Missed entities do not lower it."""
        return prod(entity.confidence for entity in self.entities)


def draw(texts: Iterable[str], count: int, seed: int, known: Collection[Words] = ()) -> list[str]:
    """Sample up to `count` distinct texts that are not `known`. A frequent text is likelier.

    The result is the first distinct texts of a shuffle of the lines. Memory depends on `count`
    alone.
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
    """Return the `count` least confident queries.

    A query goes to the back if an earlier one has the same name as its least confident entity.
    """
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
    """Format tasks for Label Studio's NER template, whose fields are named `label` and `text`."""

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

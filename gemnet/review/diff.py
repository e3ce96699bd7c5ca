"""`gemnet diff`: how new names or another model change the entities found in some texts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice
from typing import Any, NamedTuple

import numpy as np

from gemnet.data.clusters import normalised, numbered
from gemnet.evaluation.significance import Interval, difference, f1_of, grouped
from gemnet.review.cases import Case, Counts
from gemnet.tagger.output import Entity, record
from gemnet.tagger.tagger import Tagger

TEXTS_AT_ONCE = 8_192
FIXED, BROKEN = "fixed", "broken"


class Change(NamedTuple):
    case: Case
    lost: list[Entity]
    gained: list[Entity]
    effect: str
    """`fixed`, `broken`, `still right` or `still wrong`. Empty for a text with no labels."""

    def as_json(self) -> dict[str, Any]:
        lost, gained = (record("", side)["entities"] for side in (self.lost, self.gained))
        place = {"line": self.case.line or None, "text": self.case.string}
        return place | {"effect": self.effect or None, "lost": lost, "gained": gained}


class PairedGain(NamedTuple):
    before: float
    after: float
    interval: Interval


@dataclass(frozen=True)
class Limits:
    """The limits past which `gemnet diff` fails. None means that the option was not given."""

    loss: float | None = None
    broken: int | None = None
    changed: float | None = None


@dataclass
class Diff:
    """Compares two taggers. Its counts are complete once `changes` has been read to the end."""

    before: Tagger
    after: Tagger
    texts: int = 0
    effects: Counter[str] = field(default_factory=Counter)
    counts: list[tuple[Counts, Counts]] = field(default_factory=list)
    """Each labelled text's counts, before and after."""
    labelled: list[str] = field(default_factory=list)
    """The labelled texts, normalised, so that the interval counts a repeated text once."""

    def changes(self, cases: Iterable[Case]) -> Iterator[Change]:
        cases = iter(cases)
        while some := list(islice(cases, TEXTS_AT_ONCE)):
            texts = [case.text for case in some]
            tagged = self.before.tag_many(texts), self.after.tag_many(texts)
            for case, old, new in zip(some, *tagged, strict=True):
                self.texts += 1
                effect = ""
                if case.gold:
                    self.counts.append((case.counts(old), case.counts(new)))
                    self.labelled.append(normalised(case.gold.words))
                    effect = _effect(*self.counts[-1])
                lost, gained = _without(old, new), _without(new, old)
                if lost or gained:
                    self.effects[effect] += 1
                    yield Change(case, lost, gained, effect)

    @cached_property
    def gain(self) -> PairedGain | None:
        """The change in F1, with its interval. None if no text has a gold entity."""
        if not any(before.gold for before, _ in self.counts):
            return None
        clusters, sides = numbered(self.labelled), zip(*self.counts, strict=True)
        before, after = (grouped(np.array(side), clusters) for side in sides)
        f1 = [float(f1_of(side.sum(axis=0))) for side in (before, after)]
        return PairedGain(f1[0], f1[1], difference(after[None], before[None]).interval())

    def faults(self, limits: Limits) -> list[str]:
        """List the limits that were passed.

        With no limit given, labelled texts may not get worse.
        """
        if limits == Limits():
            limits = Limits(loss=0) if self.gain else Limits(broken=0)
        faults, broken = [], self.effects[BROKEN]
        loss = self.gain.before - self.gain.after if self.gain else 0
        if limits.loss is not None and loss > limits.loss:
            faults.append(f"F1 falls by {loss:.3g}, and --max-loss is {limits.loss:g}")
        if limits.broken is not None and broken > limits.broken:
            faults.append(f"{broken:,} text(s) break, and --max-broken is {limits.broken}")
        share = 100 * self.effects.total() / max(1, self.texts)
        if limits.changed is not None and share > limits.changed:
            faults.append(
                f"{share:.3g}% of the texts change, and --max-changed is {limits.changed:g}"
            )
        return faults

    def as_json(self) -> dict[str, Any]:
        sizes = {"texts": self.texts, "changed": self.effects.total(), "labelled": len(self.counts)}
        effects = {name: self.effects[name] if self.counts else None for name in (FIXED, BROKEN)}
        scores = dict.fromkeys(["f1_before", "f1_after", "gain", "gain_low", "gain_high"])
        if gain := self.gain:
            values = gain.before, gain.after, *vars(gain.interval).values()
            scores = dict(zip(scores, values, strict=True))
        return sizes | effects | scores


def _effect(before: Counts, after: Counts) -> str:
    """Name a change's effect on a text, which is right only if all its entities are."""
    if before.errors:
        return "still wrong" if after.errors else FIXED
    return BROKEN if after.errors else "still right"


def _without(entities: Sequence[Entity], others: Sequence[Entity]) -> list[Entity]:
    """Return the entities that `others` lacks, comparing span, type and first id."""
    kept = set(map(_identity, others))
    return [entity for entity in entities if _identity(entity) not in kept]


def _identity(entity: Entity) -> tuple[object, ...]:
    return entity.start, entity.end, entity.type, entity.ids[:1]

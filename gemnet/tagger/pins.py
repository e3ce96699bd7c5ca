"""Pinned and blocked names: rules that force or forbid an entity, by masking the emissions."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from threading import Lock
from typing import NamedTuple

import numpy as np

from gemnet.core.errors import InputError, excerpt, unknown
from gemnet.data.sentence import Span, type_key
from gemnet.data.text import TextRule
from gemnet.gazetteer.keys import keys_of, trimmed, word_keys
from gemnet.gazetteer.live import ByName, NamesByType, checked_names
from gemnet.gazetteer.matcher import Matched, resolve
from gemnet.tagger.decoding import Chain, Decoded, spans_of

OUTSIDE = "O"
"""The label of no entity. A name that is pinned to it is blocked under every label."""

AnyNames = NamesByType | Iterable[str]
"""Names by label, or a plain list that applies to every label."""


class _Rule(NamedTuple):
    name: str
    is_pin: bool


class Pins:
    """A tagger's rules for names. Each name is pinned to one label, or blocked under some.

    A later rule overrides an earlier one.
    """

    def __init__(self, labels: Sequence[str], rule: TextRule) -> None:
        self._labels, self._rule, self._key_of = labels, rule, word_keys(rule)
        self._rules, self._lock = ByName[_Rule](), Lock()

    def pin(self, names: NamesByType) -> None:
        """Pin each name to its label, replacing the name's earlier rules."""
        if not isinstance(names, Mapping):
            raise InputError(f"give names by label, as {{{self._labels[0]!r}: ['ann']}}.")
        given, label_of = self._keyed(names), dict[str, str]()
        for key, name, label in given:
            if label_of.setdefault(key, label) != label:
                raise InputError(
                    f"pins: {excerpt(name)} is pinned to both {label_of[key]} and {label}. "
                    "Choose one."
                )
        with self._lock:
            for key, name, label in given:
                self._rules[key] = dict.fromkeys(self._under(label), _Rule(name, label != OUTSIDE))

    def block(self, names: AnyNames) -> None:
        """Forbid each name as an entity of its label."""
        with self._lock:
            for key, name, label in self._keyed(names):
                blocks = dict.fromkeys(self._under(label), _Rule(name, is_pin=False))
                self._rules[key] = {**self._rules[key], **blocks}

    def lift(self, names: AnyNames) -> None:
        """Remove the pins and blocks of these names."""
        with self._lock:
            for key, _, label in self._keyed(names):
                rules, lifted = self._rules[key], self._under(label)
                self._rules[key] = {own: rules[own] for own in rules if own not in lifted}

    def document(self) -> dict[str, dict[str, list[str]]]:
        """Return the rules in the form that `restore` takes. The dict is empty if there is none."""
        kinds: dict[str, dict[str, list[str]]] = {}
        for _, rules in self._rules.items():
            for label, (name, is_pin) in rules.items():
                by_label = kinds.setdefault("pinned" if is_pin else "blocked", {})
                by_label.setdefault(label, []).append(name)
        return kinds

    def restore(self, document: Mapping[str, NamesByType]) -> None:
        """Add the rules that `document` returned."""
        self.pin(document.get("pinned", {}))
        self.block(document.get("blocked", {}))

    def find(self, words: Sequence[str]) -> list[Span]:
        """Find the pinned names among these words."""
        rules = self._rules.find(list(map(self._key_of, words))) if self._rules else ()
        return [span for span, rule in rules if rule.is_pin]

    def constraints(self, sentences: Iterable[Matched]) -> dict[int, "Constraints"]:
        """Return the constraints of each sentence that has a pinned or blocked name, by index."""
        found = {}
        for at, (words, _, shown) in enumerate(sentences) if self._rules else ():
            if rules := list(self._rules.find(list(map(self._key_of, words)))):
                pinned = [span for span, rule in rules if rule.is_pin]
                blocked = {span for span, rule in rules if not rule.is_pin}
                listed = {span[:2] for span in shown}
                trim = partial(trimmed, words=words, key_of=self._key_of)
                found[at] = Constraints(self._labels, pinned, blocked, listed, trim)
        return found

    def _under(self, label: str) -> Sequence[str]:
        return self._labels if label == OUTSIDE else [label]

    def _keyed(self, names: AnyNames) -> list[tuple[str, str, str]]:
        """Validate the names, and return the key, the name and the label of each."""
        by_label = names if isinstance(names, Mapping) else {OUTSIDE: names}
        label_of = {type_key(label): label for label in (*self._labels, OUTSIDE)}
        keyed = []
        for given, listed in by_label.items():
            if given not in self._labels and type_key(str(given)) not in label_of:
                raise InputError(f"pins: {unknown('label', str(given), label_of.values())}")
            for type_, own in checked_names({given: listed}, list(label_of)).items():
                label = given if given in self._labels else label_of[type_]
                keys = keys_of(list(own), self._rule)
                keyed += [(key, name, label) for key, name in zip(keys, own, strict=True) if key]
        return keyed


class Constraints(NamedTuple):
    """The pinned and the blocked names in one sentence."""

    labels: Sequence[str]
    pinned: list[Span]
    blocked: set[Span]
    listed: set[tuple[int, int]]
    """The (start, end) of each gazetteer match."""
    trim: Callable[[Span], Span]

    def decode(
        self, chain: Chain, emissions: np.ndarray, tags: list[int], factors: list[float]
    ) -> Decoded:
        """Return the best tags that obey the pins and blocks, and their probability factors.

        `tags` and `factors` are the unconstrained decoding of `emissions` [L, T]. A mask cannot
        forbid a name and still allow longer names that contain it. So the emissions are masked only
        where the tags need it, and decoded again until they need no further mask.
        """
        allowed, held = np.ones(emissions.shape, bool), list[Span]()
        while True:
            entities = list(map(self.trim, spans_of(tags, self.labels)))
            broken = [span for span in entities if span in self.blocked]
            due = self._pins_to_enforce(held, entities)
            if not broken and not due:
                return tags, factors
            for start, end, _ in broken:
                for other in self.labels:  # Mask all blocked labels now, to save rounds.
                    if (start, end, other) in self.blocked:
                        allowed[start:end, self._begin(other) : self._begin(other) + 2] = False
            held += due
            masked = np.where(self._with_pins(allowed, held), emissions, -np.inf)
            tags, factors = next(chain.decode(masked[None], [len(tags)]))

    def _pins_to_enforce(self, held: list[Span], entities: list[Span]) -> list[Span]:
        """Return the pins that must be enforced in addition to those already `held`.

        A pin gives way to a longer pin, and to a longer gazetteer name that the model finds.
        """
        taken = {word for start, end, _ in held for word in range(start, end)}
        names = [span for span in entities if span[:2] in self.listed and span not in self.blocked]
        around = {at: name for name in names for at in range(name.start, name.end)}

        def is_due(pin: Span) -> bool:
            other = around.get(pin.start)
            is_inside = other and other.end >= pin.end and other[:2] != pin[:2]
            return not is_inside and taken.isdisjoint(range(pin.start, pin.end))

        return resolve(list(filter(is_due, self.pinned)), "longest")

    def _with_pins(self, allowed: np.ndarray, pins: list[Span]) -> np.ndarray:
        allowed = allowed.copy()
        for start, end, label in pins:
            begin = self._begin(label)
            allowed[start:end] = False
            allowed[start, begin] = allowed[start + 1 : end, begin + 1] = True
            allowed[end : end + 1, begin + 1] = False
        return allowed

    def _begin(self, label: str) -> int:
        """Return the number of the label's `B-` tag. Its `I-` tag has the next number."""
        return 2 * self.labels.index(label) + 1

"""`gemnet advise`: finding names to remove from a model's list or add to it, by trying each."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from gemnet.data.sentence import Span, type_key
from gemnet.evaluation.significance import f1_of
from gemnet.gazetteer.codes import spelling
from gemnet.gazetteer.keys import trimmed
from gemnet.gazetteer.live import LiveNames
from gemnet.gazetteer.names import MAX_NAME_CHARACTERS
from gemnet.report.advice import ADD, MIN_TEXTS, REMOVE, Examples, Name
from gemnet.review.cases import Case, Counts
from gemnet.tagger.names import open_names
from gemnet.tagger.saved import SavedModel
from gemnet.tagger.tagger import Tagger

MAX_TRIED = 2_000
"""The most removals that are tried, and the most additions. Each costs a call of the model."""
CONFIDENCE = 0.9
"""The confidence that a span in the log needs before it is advised as a name."""


class Advice(NamedTuple):
    action: str
    name: str
    type: str
    dev_errors_mended: int
    """The dev errors that this change alone fixes."""
    dev_count: int
    """For a removal, the name's matches in dev. For an addition, how often the model missed it."""
    log_count: int
    example: str


class Adviser:
    def __init__(self, folder: Path, model: SavedModel, dev: Sequence[Case]) -> None:
        self._tagger = tagger = Tagger.load(folder)
        self._dev, self._rule = dev, model.config.rule
        self._sentences = [case.gold.words for case in dev if case.gold]
        self._tagged = tagger.tag_many(self._sentences)
        self._counts = [case.counts(of) for case, of in zip(dev, self._tagged, strict=True)]
        listed = LiveNames(open_names(folder, model), self._rule)
        self._matches, self._key_of = list(map(listed.find, self._sentences)), listed.key_of
        self._texts = [f" {self._spelt(words)} " for words in self._sentences]
        self._type_of = self._pair_labels()
        self._examples = Examples()

    def to_remove(self) -> list[Advice]:
        """Return the harmful names, the worst first.

        A name that dev labels with its type is kept.
        """
        matched, near_error, true = Counter[Name](), Counter[Name](), set[Name]()
        for at, case in enumerate(self._dev):
            wrong = case.wanted.symmetric_difference(case.found(self._tagged[at]))
            wanted = [self._trimmed(at, span) for span in case.wanted]
            for match in self._matches[at]:
                if any(span.start <= match.end and match.start <= span.end for span in wrong):
                    near_error[self._name(at, match, noted=True)] += 1
                matched[name := self._name(at, match)] += 1
                if any(span[:2] == match[:2] and self._fits(span, name) for span in wanted):
                    true.add(name)
        suspects = (name for name, count in near_error.most_common() if count >= MIN_TEXTS)
        advice = []
        for name in [name for name in suspects if name not in true][:MAX_TRIED]:
            fixed = self._errors_fixed(REMOVE, name)
            if sum(fixed) > 0 and sum(errors > 0 for errors in fixed) >= MIN_TEXTS:
                advice.append(self._advice(REMOVE, name, sum(fixed), matched[name], 0))
        return sorted(advice, key=lambda row: (-row.dev_errors_mended, row.dev_count, row.name))

    def to_add(self, log: Counter[str], min_count: int) -> list[Advice]:
        """Return the missing names, the most frequent first, without those that do harm on dev.

        `log` counts the lines of each query. A name from the log must be on `min_count` lines.
        """
        missed, logged = self._missed(), self._unlisted_in(log)
        frequent = {name for name, count in logged.items() if count >= min_count}
        ranked = [n for n, _ in (missed + logged).most_common() if n in missed or n in frequent]
        advice, tries = [], 0
        for name in ranked:
            fixed = 0
            if self._holding(name):
                tries += 1
                if tries > MAX_TRIED or (fixed := sum(self._errors_fixed(ADD, name))) < 0:
                    continue
            advice.append(self._advice(ADD, name, fixed, missed[name], logged[name]))
        return sorted(advice, key=lambda r: (-r.dev_count - r.log_count, -r.dev_errors_mended))

    def follow(self, advice: Sequence[Advice]) -> tuple[float, float]:
        """Apply all the advice, and return dev's F1 before and after."""
        self._tagger.remove_names(by_type(advice, REMOVE))
        self._tagger.add_names(by_type(advice, ADD))
        after = self._recount(range(len(self._dev)))
        return float(f1_of(np.sum(self._counts, axis=0))), float(f1_of(np.sum(after, axis=0)))

    def _pair_labels(self) -> dict[str, str]:
        """Map each of the model's labels to the gazetteer type that holds its names, if one does.

        That is the type of the same name, or else the unpaired type that matches most of its
        entities.
        """
        types, labels = self._tagger.gazetteer_types, list(map(type_key, self._tagger.labels))
        spare = [type_ for type_ in types if type_ not in labels]
        met = defaultdict[str, Counter[str]](Counter)
        for at, matches in enumerate(self._matches):
            for span in (self._trimmed(at, span) for span in self._dev[at].wanted):
                met[span.type].update(
                    match.type for match in matches if match[:2] == span[:2] and match.type in spare
                )
        type_of = {}
        for label in labels:
            if label in types:
                type_of[label] = label
            elif len(types) == len(spare) == 1:
                type_of[label] = spare[0]
            elif met[label]:
                type_of[label] = met[label].most_common(1)[0][0]
        return type_of

    def _fits(self, gold: Span, name: Name) -> bool:
        return self._type_of.get(gold.type, name.type) == name.type

    def _trimmed(self, at: int, span: Span) -> Span:
        return trimmed(span, self._sentences[at], self._key_of)

    def _missed(self) -> Counter[Name]:
        missed = Counter[Name]()
        for at, case in enumerate(self._dev):
            for span in sorted(case.wanted.difference(case.found(self._tagged[at]))):
                entry = span._replace(type=self._type_of.get(span.type, ""))
                if entry.type and self._trimmed(at, entry) not in self._matches[at]:
                    missed[self._name(at, entry, noted=True)] += 1
        return Counter({n: count for n, count in missed.items() if _can_be_listed(n.spelt)})

    def _unlisted_in(self, log: Counter[str]) -> Counter[Name]:
        """Count the log's unlisted entities that the model mostly gives one type, confidently."""
        sure, every = Counter[Name](), Counter[str]()
        tagged = self._tagger.tag_many(list(log))
        for (text, lines), entities in zip(log.items(), tagged, strict=True):
            for entity in entities:
                type_ = self._type_of.get(type_key(entity.type))
                if type_ and not entity.in_gazetteer and _can_be_listed(entity.text):
                    name = Name(self._spelt([entity.text]), type_)
                    every[name.spelt] += lines
                    if entity.confidence >= CONFIDENCE:
                        sure[name] += lines
                        self._examples.setdefault(name, (entity.text, text))
        return Counter({n: count for n, count in sure.items() if 2 * count > every[n.spelt]})

    def _spelt(self, words: Sequence[str]) -> str:
        """Normalise a text, so that all texts which one listed name matches are equal."""
        rule = self._rule
        return " ".join(rule.atoms(" ".join(words))) if rule.loose else spelling(words, rule)

    def _name(self, at: int, span: Span, *, noted: bool = False) -> Name:
        words = self._sentences[at]
        name = Name(self._spelt(words[span.start : span.end]), span.type)
        if noted:
            self._examples.note(name, words, span)
        return name

    def _advice(self, action: str, name: Name, fixed: int, dev: int, log: int) -> Advice:
        written, example = self._examples[name]
        return Advice(action, written, name.type, fixed, dev, log, example)

    def _holding(self, name: Name) -> list[int]:
        spelt = f" {name.spelt} "
        return [at for at, text in enumerate(self._texts) if spelt in text]

    def _errors_fixed(self, action: str, name: Name) -> list[int]:
        """Try one change, and return the net errors that it fixes in each text with the name."""
        holding, names = self._holding(name), {name.type: [self._examples[name][0]]}
        add, remove = self._tagger.add_names, self._tagger.remove_names
        change, undo = (add, remove) if action == ADD else (remove, add)
        change(names)
        after = zip(holding, self._recount(holding), strict=True)
        undo(names)
        return [self._counts[at].errors - counts.errors for at, counts in after]

    def _recount(self, positions: Sequence[int]) -> list[Counts]:
        tagged = self._tagger.tag_many([self._sentences[at] for at in positions])
        return [self._dev[at].counts(of) for at, of in zip(positions, tagged, strict=True)]


def by_type(advice: Iterable[Advice], action: str) -> dict[str, list[str]]:
    """Group one action's names by type, as `add_names` and `remove_names` take them."""
    names: dict[str, list[str]] = {}
    for row in advice:
        if row.action == action:
            names.setdefault(row.type, []).append(row.name)
    return names


def _can_be_listed(name: str) -> bool:
    return len(name) <= MAX_NAME_CHARACTERS and any(map(str.isalnum, name))

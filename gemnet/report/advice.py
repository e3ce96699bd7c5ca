"""Advice on the list: names to remove and names to add.

The report's `advice.csv` is made here, from dev's stored predictions alone, with the baseline
standing in for the model without a name. `gemnet advise` has the model itself, so it can try each
change: see `review/advice.py`.
"""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from gemnet.data.sentence import Sentence, Span, type_key
from gemnet.evaluation.entities import looked_up
from gemnet.evaluation.predictions import Predictions
from gemnet.gazetteer.codes import spelling
from gemnet.report.choosing import Choice
from gemnet.report.record import BASELINE, Record
from gemnet.report.summary import Summary, run_ids
from gemnet.tracking.profile import Profile
from gemnet.tracking.results import Result

REMOVE, ADD = "remove", "add"
MIN_TEXTS = 2
"""How often a name must cause an error before removing it is advised. A good name is often blamed
once, for lying within a longer or mislabelled entity."""
NAMES_OF_EACH = 15

Tagged = tuple[Sentence, Sequence[Span], Sequence[Span] | None]
"""A dev sentence, with the entities that the model and the baseline predicted in it."""


class Name(NamedTuple):
    spelt: str
    type: str


class Examples(dict[Name, tuple[str, str]]):
    """For each name, how it was first written and the text that held it."""

    def note(self, name: Name, words: Sequence[str], span: Span) -> None:
        self.setdefault(name, (" ".join(words[span.start : span.end]), " ".join(words)))


def advice_table(choices: Sequence[Choice]) -> pd.DataFrame:
    return pd.DataFrame(row for choice in choices for row in _advice(choice))


def advised_model(choice: Choice) -> Summary | None:
    """Return the best model that matches names, unless its gazetteer is an oracle.

    Return None if dev's texts are also the test texts: advice would put test names into the list.
    """
    if choice.best.entry.is_dev_tested:
        return None
    matching = (m for m in choice.ranked if m.entry.arm != BASELINE and not m.entry.oracle)
    return next((m for m in matching if "matcher.overlaps" in m.settings), None)


def _advice(choice: Choice) -> Iterator[dict[str, object]]:
    record, model = choice.record, advised_model(choice)
    if not (model and (profile := record.profile_of(model)) and profile.gazetteer):
        return
    baseline = record.baseline_of(model)
    results = [choice.chooser.best_seed(side) for side in (model, baseline) if side]
    ours, theirs = [*(_dev(record, result) for result in results), None][:2]
    if not ours:
        return
    at = looked_up(np.arange(len(ours.gold)))
    others = theirs.predicted.pick_spans(at) if theirs else [None] * len(at)
    dev = list(zip(ours.gold.pick(at), ours.predicted.pick_spans(at), others, strict=True))
    labels = {"data": model.entry.data, "arm": model.entry.arm, "encoder": model.entry.encoder}
    for row in suspects(dev, profile):
        yield labels | row | {"runs": run_ids(results)}


def suspects(dev: Sequence[Tagged], profile: Profile) -> Iterator[dict[str, object]]:
    """Yield the names to remove and to add, the most frequent first.

    A name to remove is listed, is no entity in train or dev, and was predicted more than once by
    the model where the baseline predicted nothing. A name to add is unlisted and was missed by the
    model, and the gazetteer has a type that could hold it.
    """
    listed, true = set(profile.listed), set(profile.seen)
    labels = {type_key(span.type) for gold, found, _ in dev for span in (*gold.spans, *found)}
    has_spare_type = not labels.issuperset(profile.types)
    counts, examples = {REMOVE: Counter[Name](), ADD: Counter[Name]()}, Examples()
    for (words, gold, _), found, without in dev:
        places = {span[:2] for span in without or ()}
        for span in sorted({*gold, *found}):
            name = Name(spelling(words[span.start : span.end], profile.rule), span.type)
            if span in gold:
                true.add(name.spelt)
                has_type = has_spare_type or type_key(span.type) in profile.types
                action = ADD if has_type and span not in found and name.spelt not in listed else ""
            else:
                is_from_the_list = without is not None and span[:2] not in places
                action = REMOVE if is_from_the_list and name.spelt in listed else ""
            if action:
                counts[action][name] += 1
                examples.note(name, words, span)
    for action, counted in counts.items():
        kept = [
            (name, count)
            for name, count in counted.most_common()
            if action == ADD or (count >= MIN_TEXTS and name.spelt not in true)
        ]
        for name, count in kept[:NAMES_OF_EACH]:
            written, sentence = examples[name]
            row = {"action": action, "name": written, "type": name.type, "dev_errors": count}
            yield row | {"sentence": sentence}


def _dev(record: Record, result: Result) -> Predictions | None:
    """Return a run's dev predictions, without reading those of test."""
    predictions, sets = next(record.predictions(result, None), (None, {}))
    return predictions if "dev" in sets else None

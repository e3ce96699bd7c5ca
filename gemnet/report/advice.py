"""`advice.csv`: names to remove and to add, as far as dev's stored predictions can tell.

`gemnet advise` tries each change on the model. Here the baseline stands for the model without it.
"""

from collections import Counter
from collections.abc import Iterator, Sequence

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

NAMES_OF_EACH = 15

Tagged = tuple[Sentence, Sequence[Span], Sequence[Span] | None]
"""A dev sentence, the model's entities, and the baseline's."""


def advice_table(choices: Sequence[Choice]) -> pd.DataFrame:
    return pd.DataFrame(row for choice in choices for row in _advice(choice))


def advised_model(choice: Choice) -> Summary | None:
    """Return the best model that matches names, unless those are an oracle's.

    Nor is there advice from dev texts that are also tested: it would put test names into the list.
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
    """The most frequent first.

    To remove: a listed name that is no entity in train or dev, and that only the model took for
    one, more than once. To add: an unlisted name that it missed, unless no type could hold it.
    """
    listed, true = set(profile.listed), set(profile.seen)
    labels = {type_key(span.type) for gold, found, _ in dev for span in (*gold.spans, *found)}
    has_spare_type = not labels.issuperset(profile.types)
    counts = {"remove": Counter[tuple[str, str]](), "add": Counter[tuple[str, str]]()}
    first: dict[tuple[str, str], tuple[str, str]] = {}
    for (words, gold, _), found, without in dev:
        places = {span[:2] for span in without or ()}
        for span in sorted({*gold, *found}):
            name = spelling(words[span.start : span.end], profile.rule)
            if span in gold:
                true.add(name)
                has_type = has_spare_type or type_key(span.type) in profile.types
                action = "add" if has_type and span not in found and name not in listed else ""
            else:
                is_doing = without is not None and span[:2] not in places
                action = "remove" if is_doing and name in listed else ""
            if action:
                counts[action][name, span.type] += 1
                written = " ".join(words[span.start : span.end])
                first.setdefault((name, span.type), (written, " ".join(words)))
    for action, counted in counts.items():
        kept = [
            (key, count)
            for key, count in counted.most_common()
            if action == "add" or (count > 1 and key[0] not in true)
        ]
        for key, count in kept[:NAMES_OF_EACH]:
            name, sentence = first[key]
            row = {"action": action, "name": name, "type": key[1], "dev_errors": count}
            yield row | {"sentence": sentence}


def _dev(record: Record, result: Result) -> Predictions | None:
    """Test's are never read."""
    predictions, sets = next(record.predictions(result, None), (None, {}))
    return predictions if "dev" in sets else None

"""Sentences that the gazetteer fixed and broke (the paper's Table 8), and the gate's weights."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
import pandas as pd

from gemnet.data.corpus import WITH_SHARED
from gemnet.data.sentence import Sentence
from gemnet.report.comparisons import Comparison
from gemnet.report.record import Record
from gemnet.report.summary import Summary, run_ids
from gemnet.tracking.results import Result
from gemnet.training.outcome import Insight

EXAMPLES_OF_EACH = 5


def best_for_each_encoder(models: Iterable[Summary]) -> list[Summary]:
    """Return the best model on dev for each corpus and encoder, preferring any to an oracle."""
    best: dict[tuple[str, str], Summary] = {}
    for model in sorted(models, key=lambda model: (model.entry.oracle, -model.dev_f1)):
        best.setdefault((model.entry.data, model.entry.encoder), model)
    return [best[key] for key in sorted(best)]


def examples_table(record: Record, comparisons: Sequence[Comparison]) -> pd.DataFrame:
    best = best_for_each_encoder(comparison.model for comparison in comparisons)
    chosen = [c for c in comparisons if c.model in best]
    return pd.DataFrame(row for comparison in chosen for row in _examples(record, comparison))


def _examples(record: Record, comparison: Comparison) -> Iterator[dict[str, object]]:
    """Sample sentences that the first seed fixed and broke, with the total number of each."""
    model = comparison.model
    pair = [min(s.finished, key=lambda r: r.entry.seed) for s in (model, comparison.baseline)]
    splits = (list(record.predictions(result, record.profile_of(model))) for result in pair)
    for (ours, sets), (theirs, _) in list(zip(*splits, strict=False))[-1:]:
        is_right, was_right = (np.ptp(side.counts(), axis=1) == 0 for side in (ours, theirs))
        effects = {"fixed": is_right & ~was_right, "broken": was_right & ~is_right}
        counted = {name: at for name, at in sets.items() if not name.endswith(WITH_SHARED)}
        parts = {name: at for name, at in counted.items() if name != "test" or len(counted) == 1}
        for test_set, members in parts.items():
            for effect, has_it in effects.items():
                positions = np.random.default_rng(0).permutation(members[has_it[members]])
                for at in positions[:EXAMPLES_OF_EACH].tolist():
                    yield model.labels | {
                        "test_set": test_set,
                        "effect": effect,
                        "such_sentences": len(positions),
                        "sentence": " ".join(ours.gold[at].words),
                        "gold": _entities(ours.gold[at]),
                        "baseline": _entities(theirs.predicted[at]),
                        "predicted": _entities(ours.predicted[at]),
                        "seed": pair[0].entry.seed,
                        "runs": run_ids(pair),
                    }


def _entities(sentence: Sentence) -> str:
    words = sentence.words
    return "; ".join(f"{' '.join(words[start:end])} ({of})" for start, end, of in sentence.spans)


def insights(record: Record, *, gated: bool) -> list[tuple[Summary, Result, Insight]]:
    """Return the stored insight of each encoder's best model that has a CGR, from its first seed.

    With `gated`, consider only models that also have a gate.
    """
    found = {
        model: (model, result, insight)
        for model in record.candidates
        for result in reversed(model.finished)
        if result.evaluation and (insight := result.evaluation.insight)
        if insight.gates or not gated
    }
    return [found[model] for model in best_for_each_encoder(found)]


def gate_table(record: Record) -> pd.DataFrame:
    return pd.DataFrame(
        model.labels
        | {
            "example": number,
            "word": word.word,
            "gold": word.gold,
            "matches": " ".join(word.matches),
            "word_expert_weight": word.weight,
            "seed": result.entry.seed,
            "runs": result.run_id,
        }
        for model, result, insight in insights(record, gated=True)
        for number, sentence in enumerate(insight.gates, start=1)
        for word in sentence
    )

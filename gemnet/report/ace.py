"""The ACE study's tables: that paper's Tables 1 and 2, the ablation, and the episodes."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import pandas as pd

from gemnet.config.variants import CHOICES, FULL, JOINED, TUNING, VARIANTS
from gemnet.report.ablation import summary_row
from gemnet.report.comparisons import Comparison, gains_over
from gemnet.report.record import Record
from gemnet.report.summary import Summary, run_ids, spread, summarise
from gemnet.tracking.manifest import ACE
from gemnet.training.outcome import episodes_of

Row = dict[str, object]


def ace_tables(record: Record, comparisons: Sequence[Comparison]) -> dict[str, pd.DataFrame]:
    order = [TUNING, *CHOICES]
    models = summarise(record.of_study(ACE))
    models.sort(key=lambda model: (model.entry.data, order.index(_variant(model))))
    axes = list(dict.fromkeys(name for model in models for name in model.entry.axes))
    finished = [model for model in models if model.finished]
    systems = [model for model in finished if _variant(model) == FULL]
    tables = {
        "ace": [summary_row(model, axes) for model in models],
        "ace_encoders": [row for model in systems for row in _encoders(model, finished)],
        "ace_types": [row for model in systems for row in _types(model)],
        "ace_ablation": [row for model in systems for row in _ablation(record, model, finished)],
        "ace_gazetteer": [row for own in comparisons for row in _gazetteer(own)],
        "ace_episodes": [row for model in models for row in _episodes(model)],
    }
    return {name: pd.DataFrame(rows).round(4) for name, rows in tables.items()}


def _variant(model: Summary) -> str:
    return str(model.entry.axes.get("variant"))


def _labels(model: Summary) -> Row:
    entry = model.entry
    return {"data": entry.data, "config": entry.config, "test_is": entry.axes.get("test_is")}


def _encoders(system: Summary, models: Sequence[Summary]) -> Iterator[Row]:
    """Table 1. Of the encoders that this system concatenates, dev chooses the best."""
    parents = {key for result in system.results for key in result.entry.parents}
    tuned = [
        model
        for model in models
        if _same_data(model, system) and any(r.entry.trial_key in parents for r in model.results)
    ]
    rows = [(f"{m.entry.short_encoder}, fine-tuned", m) for m in tuned]
    rows = [max(rows, key=lambda row: row[1].dev_f1)] if rows else []
    for name, model in [*rows, ("concatenation", system)]:
        row = _labels(system) | {"model": name}
        for test_set in model.shown_sets:
            if test_set.removesuffix(" alone") in ("dev", "test"):
                row |= spread(f"{test_set}_macro_f1", model.values(test_set, "macro_f1"))
        episodes = filter(None, (training.best_episode for training in model.trainings))
        chosen = (" + ".join(n for n, is_on in own.mask.items() if is_on) for own in episodes)
        yield row | {"selected": "; ".join(chosen)} | model.trace


def _types(system: Summary) -> Iterator[Row]:
    """Table 2. A type that is only ever predicted counts in macro-F1, and has no column."""
    for test_set in (name for name in system.test_sets if name != "dev"):
        seeds = [evaluation.sets[test_set] for evaluation in system.evaluations]
        row = _labels(system) | {"test_set": test_set}
        for type_ in (type_ for type_, count in seeds[0].gold_entities.items() if count):
            row[f"{type_}_ner_f1"] = fmean(own.per_type[type_]["ner_f1"] for own in seeds)
        yield row | spread("macro_f1", system.values(test_set, "macro_f1")) | system.trace


def _ablation(record: Record, system: Summary, models: Sequence[Summary]) -> Iterator[Row]:
    """Each variant, and on the pooled test set its difference from the full system."""
    variants = [
        model
        for model in models
        if _variant(model) in VARIANTS
        and _same_data(model, system)
        and model.entry.vectors == system.entry.vectors
        and _rest(model, _variant(model)) == _rest(system, _variant(model))
    ]
    for model in variants if len(variants) > 1 else ():
        row = _labels(system) | {"variant": _variant(model)}
        for test_set in (*model.test_sets, *model.shown_sets[len(model.test_sets) :][-1:]):
            row |= spread(f"{test_set}_ner_f1", model.values(test_set, "ner_f1"))
        gains = {} if model is system else gains_over(record, model, system, len(variants) - 1)
        if gain := gains.get("test"):
            row |= gain.columns
        yield row | model.trace | {"runs": run_ids([*model.results, *system.results])}


def _rest(model: Summary, variant: str) -> dict[str, str]:
    """Its settings and inputs, less those that the variant changes."""
    sections = {name.partition(".")[0] for name in VARIANTS[variant]}
    return {
        name: value
        for name, value in model.params.items()
        if name != "digest.embeddings" and name.partition(".")[0] not in sections
    }


def _same_data(one: Summary, other: Summary) -> bool:
    return (one.entry.data, one.entry.test_digest) == (other.entry.data, other.entry.test_digest)


def _gazetteer(comparison: Comparison) -> Iterator[Row]:
    """A set's gap is how far it scores below dev, which is from the training domain."""
    model, dev = comparison.model, comparison.gains.get("dev")
    if not dev or _variant(model) != JOINED:
        return
    for test_set, gain in comparison.gains.items():
        row = model.labels | _labels(model) | {"test_set": test_set}
        row |= {"without_f1": gain.baseline_f1, "with_f1": gain.ner_f1} | gain.columns
        row["gap_without_f1"] = dev.baseline_f1 - gain.baseline_f1
        row["gap_with_f1"] = dev.ner_f1 - gain.ner_f1
        yield row | model.trace | {"runs": comparison.runs}


def _episodes(model: Summary) -> Iterator[Row]:
    for result in model.finished:
        assert result.training
        for episode in episodes_of(result.training.epochs):
            yield (
                _labels(model)
                | {"variant": _variant(model), "seed": result.entry.seed}
                | {"episode": episode.number, "dev_f1": episode.score}
                | {"best": episode == result.training.best_episode}
                | {f"{name} on": int(is_on) for name, is_on in episode.mask.items()}
                | {f"{name} chance": chance for name, chance in episode.probabilities.items()}
                | {"runs": result.run_id}
            )

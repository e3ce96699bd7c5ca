"""The ACE study's tables: Tables 1 and 2 of its paper, the ablation, and the episodes."""

from collections.abc import Iterator, Sequence
from statistics import fmean

import pandas as pd

from gemnet.config.arms import SWITCHED_OFF
from gemnet.extensions.ace.settings import CHOICES, FULL, TUNING, VARIANTS, WITH_ARMS
from gemnet.report.ablation import summary_row
from gemnet.report.comparisons import Comparison, gains_over
from gemnet.report.record import Record
from gemnet.report.study import StudyView
from gemnet.report.summary import Summary, run_ids, spread, summarise
from gemnet.tracking.results import Result
from gemnet.training.events import Episode
from gemnet.training.outcome import Training, episodes_of

Row = dict[str, object]
_Identity = tuple[object, ...]


def best_episode(training: Training) -> Episode | None:
    """Return the best epoch's episode, or None if there was no search or stage 1 was the best."""
    ended = episodes_of(training.epochs[training.best.number - 1 :])
    return ended[0] if ended and training.best.stage == 2 else None


def ace_tables(view: StudyView) -> dict[str, pd.DataFrame]:
    """Build all the study's tables, by name."""
    models, record = _in_order(view.results), view.record
    axes = list(dict.fromkeys(name for model in models for name in model.entry.axes))
    finished = [model for model in models if model.finished]
    systems = [model for model in finished if _variant(model) == FULL]
    tables = {
        "ace": [summary_row(model, axes) for model in models],
        "ace_encoders": encoders_table(view.results),
        "ace_types": [row for model in systems for row in _types(model)],
        "ace_ablation": [row for model in systems for row in _ablation(record, model, finished)],
        "ace_gazetteer": [row for comparison in view.comparisons for row in _gazetteer(comparison)],
        "ace_episodes": [row for model in models for row in _episodes(model)],
    }
    return {name: pd.DataFrame(rows).round(4) for name, rows in tables.items()}


def encoders_table(results: Sequence[Result]) -> pd.DataFrame:
    """Build Table 1, which compares the best fine-tuned encoder with the concatenation."""
    finished = [model for model in _in_order(results) if model.finished]
    systems = [model for model in finished if _variant(model) == FULL]
    return pd.DataFrame([row for model in systems for row in _encoders(model, finished)]).round(4)


def _in_order(results: Sequence[Result]) -> list[Summary]:
    order = [TUNING, *CHOICES]
    return sorted(summarise(results), key=lambda m: (m.entry.data, order.index(_variant(m))))


def _variant(model: Summary) -> str:
    return str(model.entry.axes.get("variant"))


def _labels(model: Summary) -> Row:
    labels = {name: model.labels[name] for name in ("data", "vectors", "config")}
    return labels | {"test_is": model.entry.axes.get("test_is")}


def _encoders(system: Summary, models: Sequence[Summary]) -> Iterator[Row]:
    """Yield Table 1's rows for a system and for the best on dev of the encoders it concatenates."""
    rows = [(f"{m.entry.short_encoder}, fine-tuned", m) for m in _tunings(system, models)]
    rows = [max(rows, key=lambda row: row[1].dev_f1)] if rows else []
    for name, model in [*rows, ("concatenation", system)]:
        row = _labels(system) | {"model": name}
        for test_set in model.shown_sets:
            if test_set.removesuffix(" alone") in ("dev", "test"):
                row |= spread(f"{test_set}_macro_f1", model.values(test_set, "macro_f1"))
        episodes = filter(None, map(best_episode, model.trainings))
        chosen = (
            " + ".join(n for n, is_on in episode.mask.items() if is_on) for episode in episodes
        )
        yield row | {"selected": "; ".join(chosen)} | model.trace


def _types(system: Summary) -> Iterator[Row]:
    """Yield Table 2's rows. A type with no gold entity has no column, but counts in macro-F1."""
    for test_set in (name for name in system.test_sets if name != "dev"):
        seeds = [evaluation.sets[test_set] for evaluation in system.evaluations]
        row = _labels(system) | {"test_set": test_set}
        for type_ in (type_ for type_, count in seeds[0].gold_entities.items() if count):
            row[f"{type_}_ner_f1"] = fmean(scores.per_type[type_]["ner_f1"] for scores in seeds)
        yield row | spread("macro_f1", system.values(test_set, "macro_f1")) | system.trace


def _ablation(record: Record, system: Summary, models: Sequence[Summary]) -> Iterator[Row]:
    """Yield a row for each variant, with its gain over the full system on the pooled test set.

    A variant is identified by its settings, because one that two systems share has the label of
    only one.
    """
    known = {_identity(other, models, {}): other for other in models if _same_data(other, system)}
    names: dict[_Identity, str] = {}
    for name, changes in VARIANTS.items():
        if (identity := _identity(system, models, changes)) in known:
            names.setdefault(identity, name)
    for identity, name in names.items() if len(names) > 1 else ():
        model, row = known[identity], _labels(system) | {"variant": name}
        for test_set in model.test_sets:
            row |= spread(f"{test_set}_ner_f1", model.values(test_set, "ner_f1"))
        if system.has_context:
            row["test alone_ner_f1_mean"] = model.f1_alone("test")
        gains = {} if model is system else gains_over(record, model, system, len(names) - 1)
        if gain := gains.get("test"):
            row |= gain.columns
        yield row | model.trace | {"runs": run_ids([*model.results, *system.results])}


def _identity(model: Summary, models: Sequence[Summary], changes: dict[str, object]) -> _Identity:
    """Identify a model by its inputs, its settings and its fine-tunings', after `changes`."""

    def varied(summary: Summary, changes: dict[str, object]) -> frozenset[tuple[str, object]]:
        params = summary.settings | changes
        off = [name for name, value in SWITCHED_OFF.items() if params[name] == value]
        unused = ("digest.embeddings", *(name.partition(".")[0] + "." for name in off))
        return frozenset(item for item in params.items() if not item[0].startswith(unused))

    retuned = {name: value for name, value in changes.items() if not name.startswith("ace.")}
    tunings = frozenset(varied(tuning, retuned) for tuning in _tunings(model, models))
    return model.entry.vectors, varied(model, changes), tunings


def _tunings(system: Summary, models: Sequence[Summary]) -> list[Summary]:
    parents = {key for result in system.results for key in result.entry.parents}
    return [
        model
        for model in models
        if _same_data(model, system) and any(r.entry.trial_key in parents for r in model.results)
    ]


def _same_data(one: Summary, other: Summary) -> bool:
    return (one.entry.data, one.entry.test_digest) == (other.entry.data, other.entry.test_digest)


def _gazetteer(comparison: Comparison) -> Iterator[Row]:
    """Yield a row for each set, with and without the gazetteer.

    A set's gap is how far it scores below dev, which is from the training domain.
    """
    model, dev = comparison.model, comparison.gains.get("dev")
    if not dev or _variant(model) not in WITH_ARMS:
        return
    for test_set, gain in comparison.gains.items():
        row = model.labels | _labels(model) | {"variant": _variant(model), "test_set": test_set}
        row |= {"without_f1": gain.baseline_f1, "with_f1": gain.ner_f1} | gain.columns
        row["gap_without_f1"] = dev.baseline_f1 - gain.baseline_f1
        row["gap_with_f1"] = dev.ner_f1 - gain.ner_f1
        if model.has_context:
            row["without_alone_f1"] = comparison.baseline.f1_alone(test_set)
            row["with_alone_f1"] = model.f1_alone(test_set)
        yield row | model.trace | {"runs": comparison.runs}


def _episodes(model: Summary) -> Iterator[Row]:
    for result in model.finished:
        assert result.training
        for episode in episodes_of(result.training.epochs):
            yield (
                _labels(model)
                | {"variant": _variant(model), "seed": result.entry.seed}
                | {"episode": episode.number, "dev_f1": episode.score}
                | {"best": episode == best_episode(result.training)}
                | {f"{name} on": int(is_on) for name, is_on in episode.mask.items()}
                | {f"{name} chance": chance for name, chance in episode.probabilities.items()}
                | {"runs": result.run_id}
            )

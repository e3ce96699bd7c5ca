"""`load_results`: a store's scores, tables, predictions and comparisons, for a notebook."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from pathlib import Path

import pandas as pd

from gemnet.core.errors import InputError, unknown
from gemnet.data.sentence import to_tags
from gemnet.report.comparisons import gains_over, noise_beside
from gemnet.report.errors import COLUMNS, TaggedSplit
from gemnet.report.record import Record
from gemnet.report.summary import Summary
from gemnet.report.tables import Rebuilt, all_scores, read_record, tabulate
from gemnet.studies.kinds import REPORTS
from gemnet.studies.options import Place
from gemnet.tracking.store import Store

Selection = str | Mapping[str, object]
"""An arm's name, or a model's labels and settings, as in {"arm": "moe", "cgr.hidden": 32}."""

MAX_OPTIONS = 20
"""The most models that a message lists."""
_LABELS = ("arm", "data", "encoder", "gazetteer", "oracle", "vectors", "control_of")
_KEYS = ("config", "config_key", "test_digest")


def load_results(out: Place = "runs", *, tracking_uri: str | None = None) -> "Results":
    """Read the results of every sweep in a store, without loading Ray or torch.

    `out` and `tracking_uri` are those that the sweeps were given. No table is written.

    >>> results = load_results("runs")
    >>> results.compare("moe", "concat")
    """
    store = Store(Path(out), tracking_uri, create=False)
    return Results(read_record(store, Path(out), REPORTS), Path(out))


class Results:
    """The runs that a store held when `load_results` read it."""

    def __init__(self, record: Record, out: Path) -> None:
        self._record, self._out = record, out

    @cached_property
    def scores(self) -> pd.DataFrame:
        """The rows of `scores.csv`: one for each run, test set and metric."""
        return all_scores(self._record, REPORTS)

    def table(self, name: str) -> pd.DataFrame:
        """Return the table that `gemnet tables` would write as `NAME.csv`."""
        tables, errors = self._rebuilt.tables, self._rebuilt.errors
        if name == "errors" and errors:
            return pd.DataFrame(chain.from_iterable(one.rows() for one in errors), columns=COLUMNS)
        if name not in tables:
            raise InputError(unknown("table", name, [*tables, *(["errors"] if errors else [])]))
        return tables[name].copy()

    @cached_property
    def _rebuilt(self) -> Rebuilt:
        return tabulate(self._record, self._out, REPORTS, all_errors=True)

    def predictions(self, run_id: str, *, test_digest: str | None = None) -> pd.DataFrame:
        """Return a run's dev and test sentences, one in each row.

        The columns are `split`, `test_set`, `sentence_number`, `words`, and the IOB2 tags `gold`
        and `predicted`. If the run was scored on several test sets in different sweeps,
        `test_digest` chooses one, as in `scores`.
        """
        record = self._record
        scored = {
            result.entry.test_digest: result
            for result in record.results
            if result.run_id == run_id and result.evaluation
        }
        if not scored:
            raise InputError(f"no finished run has the id {run_id!r}. See scores['run_id'].")
        own = [digest for digest, result in scored.items() if not result.entry.is_foreign]
        chosen = own[0] if test_digest is None and len(own) == 1 else test_digest
        if chosen not in scored:
            raise InputError(f"run {run_id}: give test_digest= as one of: {', '.join(scored)}.")
        result, rows = scored[chosen], []
        profile = None if result.entry.is_foreign else record.profile_of(Summary([result]))
        for predictions, sets in record.predictions(result, profile):
            split = TaggedSplit(predictions, sets, profile)
            sentences = zip(split.set_names(), predictions.gold, predictions.predicted, strict=True)
            rows += [
                {
                    "split": split.name,
                    "test_set": test_set,
                    "sentence_number": number,
                    "words": list(gold.words),
                    "gold": to_tags(gold.spans, len(gold.words)),
                    "predicted": to_tags(predicted.spans, len(gold.words)),
                }
                for number, (test_set, gold, predicted) in enumerate(sentences, start=1)
            ]
        return pd.DataFrame(rows)

    def compare(self, a: Selection, b: Selection) -> pd.DataFrame:
        """Return the gain in F1 of `a` over `b` on each set, with its paired 95% interval.

        Each is an arm's name, or a dict of labels, axes and settings, such as
        `{"arm": "moe", "cgr.hidden": 32}`. It must fit exactly one model, and both models must have
        been scored on the same sentences. The interval is not widened for other comparisons.
        """
        model, baseline = self._model(a), self._model(b)
        if model.key == baseline.key:
            raise InputError(f"{a!r} and {b!r} are the same model. Choose two different ones.")
        if _scored_on(model) != _scored_on(baseline):
            raise InputError(
                f"{a!r} and {b!r} were scored on different dev or test sentences, so they cannot "
                "be paired. Choose two models of the same corpus."
            )
        noise = noise_beside(self._record, model, baseline)
        return pd.DataFrame(
            {"test_set": test_set, "baseline_f1": gain.baseline_f1, "ner_f1": gain.ner_f1}
            | gain.columns
            | {"seeds": min(len(model.finished), len(baseline.finished))}
            for test_set, gain in gains_over(self._record, model, baseline, 1, noise).items()
        )

    def _model(self, selection: Selection) -> Summary:
        """Find the one finished model that fits a selection, or raise with the options."""
        wanted = {"arm": selection} if isinstance(selection, str) else dict(selection)
        record = self._record
        # Where several studies ran a config, the first that fits counts: that of the tables.
        models = [m for m in chain(record.finished, *record.studies.values()) if m.finished]
        if not models:
            raise InputError(f"{record.store.name}: no model has finished. Run a sweep first.")
        keys = dict.fromkeys(key for model in models for key in _facts(model))
        for key, value in wanted.items():
            if key not in keys:
                raise InputError(f"{selection!r}: {unknown('key', str(key), keys)}")
            fitting = [model for model in models if _fits(model, key, value)]
            if not fitting:
                values = dict.fromkeys(repr(_facts(model).get(key)) for model in models)
                raise InputError(
                    f"{selection!r}: no finished model has {key}={value!r}. "
                    f"Choose from: {', '.join(values)}."
                )
            models = fitting
        distinct: dict[object, Summary] = {}
        for model in models:
            distinct.setdefault(model.key, model)
        if len(distinct) > 1:
            options = _options(wanted, list(distinct.values()))
            raise InputError(f"{selection!r} fits {len(distinct)} models. Give one of:{options}")
        return models[0]


def _scored_on(model: Summary) -> tuple[object, ...]:
    return model.entry.test_digest, model.settings.get("digest.dev")


def _facts(model: Summary) -> dict[str, object]:
    """Return all that a selection may name, with the most readable keys first."""
    entry = model.entry
    settings = {key: v for key, v in model.settings.items() if not key.startswith("digest.")}
    labels, keys = ({key: getattr(entry, key) for key in names} for names in (_LABELS, _KEYS))
    return labels | entry.axes | settings | keys | {"study": model.study}


def _fits(model: Summary, key: str, value: object) -> bool:
    if key == "encoder" and value == model.entry.short_encoder:
        return True
    return _facts(model).get(key) == (tuple(value) if isinstance(value, list) else value)


def _options(wanted: Mapping[str, object], models: Sequence[Summary]) -> str:
    """List a selection for each model, adding only the keys that tell the models apart."""
    facts, added, told_apart = list(map(_facts, models)), list[str](), 1
    for key in dict.fromkeys(chain(*facts)):
        groups = len({tuple(map(own.get, [*added, key])) for own in facts})
        if groups > told_apart:
            added, told_apart = [*added, key], groups
    lines = [f"\n  {dict(wanted) | {key: own.get(key) for key in added}}" for own in facts]
    more = f"\n  and {len(lines) - MAX_OPTIONS} more" if lines[MAX_OPTIONS:] else ""
    return "".join(lines[:MAX_OPTIONS]) + more

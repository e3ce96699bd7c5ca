"""What a person reads first in MLflow: headline scores, a trial's summary and a sweep's table."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean, stdev
from string import ascii_lowercase

from gemnet.core.formatting import CONTROLS, escape_markdown, markdown_row
from gemnet.core.keys import digest
from gemnet.tracking.manifest import Entry, Manifest
from gemnet.training.outcome import Evaluation, Training, evaluation_folder

SUMMARY, TABLE = "summary.txt", "table.md"
"""Files at the top of a run's artifacts, because MLflow's Compare page opens no folder."""
MAX_DESCRIPTION = 5_000
"""The number of characters that every MLflow server takes in a tag."""

F1s = Mapping[str, float]
"""NER F1 by the name of the dev or test set."""


def headline_name(test_set: str) -> str:
    """Name a set's F1 so that it comes first in MLflow, which lists metrics by name."""
    return f"0_{test_set}_f1" if test_set in ("dev", "test") else f"0_test_f1/{test_set}"


def run_name(entry: Entry, sweep: Sequence[Entry]) -> str:
    """Name a run, with what tells runs apart in the 12 characters that MLflow's list shows.

    In a sweep with several encoders or corpora, a letter after the seed stands for the pair.
    """
    pairs = list(dict.fromkeys((other.data, other.encoder) for other in (*sweep, entry)))
    letter = ascii_lowercase[pairs.index((entry.data, entry.encoder)) % 26] if pairs[1:] else ""
    values = [f"{v:g}" if isinstance(v, float) else str(v) for v in entry.axes.values()]
    data = entry.data if any(data != entry.data for data, _ in pairs) else ""
    parts = [f"s{entry.seed}{letter}", entry.note, *values, entry.model_name, data]
    return " ".join(filter(None, parts))


def data_sets(entry: Entry) -> Iterator[tuple[str, str, str, str]]:
    """Yield the name, digest, source and use of a trial's corpus and of each gazetteer file."""
    if splits := [*entry.files("train").items(), *entry.files("dev").items()]:
        version = digest([version for _, version in splits])
        yield entry.data[:250], version, json.dumps({"uri": str(splits[0][0])}), "training"
    for path, version in entry.files("gazetteer").items():
        yield path.name, version, json.dumps({"uri": str(path)}), "gazetteer"


def trial_summary(entry: Entry, training: Training, evaluation: Evaluation) -> str:
    """Summarise a trial as narrow plain text, which stays readable beside another run's."""
    lines = [entry.name, f"Best epoch: {training.best.number} of {len(training.epochs)}"]
    for name, scores in reversed(evaluation.shown.items()):
        lines += ["", f"{scores.overall['ner_f1']:5.1f}  F1 on {name}"]
        lines += [f"{of['ner_f1']:5.1f}    {type_}" for type_, of in scores.per_type.items()]
    lines += ["", f"Predictions: {evaluation_folder(entry.evaluation_key)}/"]
    return "".join(f"{CONTROLS.sub(' ', line)}\n" for line in lines)


def sweep_options(manifest: Manifest, given: Mapping[str, str]) -> dict[str, str]:
    """Return a sweep's options, read off its trials except for those that are `given`.

    Their names have a prefix, so that a search for a trial's parameter finds no sweep.
    """
    entries = manifest.entries
    options = {
        "study": manifest.study,
        "data": _listed(entry.data for entry in entries),
        "gazetteer": _listed(entry.gazetteer for entry in entries),
        "vectors": _listed(entry.vectors for entry in entries),
        "encoders": _listed(entry.encoder for entry in entries),
        "arms": _listed(entry.control_of or entry.arm for entry in entries),
        "configs": _listed(entry.config for entry in entries),
        "seeds": _listed(str(entry.seed) for entry in entries),
    }
    return {f"sweep.{name}": value for name, value in {**options, **given}.items() if value}


def finished_seeds(manifest: Manifest, scores: Mapping[str, F1s]) -> str:
    """Say how many seeds each config has finished: "3", or "2 to 5" where they differ."""
    counts = [sum(e.evaluation_key in scores for e in entries) for entries in _by_config(manifest)]
    fewest, most = min(counts, default=0), max(counts, default=0)
    return str(most) if fewest == most else f"{fewest} to {most}"


def sweep_table(manifest: Manifest, scores: Mapping[str, F1s]) -> list[str]:
    """Return a Markdown table with a row for each config. `scores` are by evaluation key."""
    configs = _by_config(manifest)
    labels = [_labels(entries[0]) for entries in configs]
    columns = list(dict.fromkeys(name for row in labels for name in row))
    columns = [c for c in columns if c == "arm" or len({row.get(c) for row in labels}) > 1]
    others = [column for column in columns if column != "config"]
    if len({tuple(row.get(column) for column in others) for row in labels}) == len(labels):
        columns = others  # It is long, and tells no two rows apart.
    sets = sorted({name for of in scores.values() for name in of}, key=headline_name)
    lines = [markdown_row([*columns, "seeds", *sets])]
    lines += [f"|{'---|' * len(columns)}{'--:|' * (1 + len(sets))}"]
    for row, entries in zip(labels, configs, strict=True):
        done = [scores[e.evaluation_key] for e in entries if e.evaluation_key in scores]
        seeds = str(len(done)) if len(done) == len(entries) else f"{len(done)} of {len(entries)}"
        cells = [_spread([of[name] for of in done if name in of]) for name in sets]
        lines.append(markdown_row([*(row.get(column, "") for column in columns), seeds, *cells]))
    return lines


def sweep_description(manifest: Manifest, table: Sequence[str], command: str) -> str:
    """Describe a sweep in Markdown, with as many of the table's rows as fit."""
    corpora = _listed(entry.data for entry in manifest.entries)
    about = f"The {manifest.study} study of {corpora}, in {len(manifest.entries):,} trials"[:300]
    lines = [
        f"{escape_markdown(about)}. NER F1 in percent, as the mean ± standard deviation over "
        "seeds. `gemnet report`, with this sweep's `--out` and `--tracking-uri`, says which "
        "differences are real.",
        "",
        f"    {CONTROLS.sub(' ', command)[:1_000]}",
        "",
    ]
    more = f"\nThe whole table is the artifact `{TABLE}`."
    room = MAX_DESCRIPTION - len("\n".join([*lines, more]))
    for row in table:
        line = row.replace(" | ", "&emsp; | ")  # MLflow's cells have no padding.
        if (room := room - len(line) - 1) < 0:
            return "\n".join([*lines, more])
        lines.append(line)
    return "\n".join(lines)


def _by_config(manifest: Manifest) -> list[list[Entry]]:
    configs: dict[tuple[str, ...], list[Entry]] = {}
    for entry in manifest.entries:
        configs.setdefault((entry.data, entry.config_key, entry.test_digest), []).append(entry)
    return list(configs.values())


def _labels(entry: Entry) -> dict[str, str]:
    marks = [mark for mark in ("oracle", "synthetic", "dropped") if getattr(entry, mark)]
    arm = f"{entry.arm} ({', '.join(marks)})" if marks else entry.arm
    labels = {"data": entry.data, "encoder": entry.short_encoder, "arm": arm}
    return labels | {"config": entry.config} | {k: str(v) for k, v in entry.axes.items()}


def _spread(values: Sequence[float]) -> str:
    if len(values) < 2:
        return f"{values[0]:.1f}" if values else ""
    return f"{fmean(values):.1f} ± {stdev(values):.1f}"


def _listed(values: Iterable[str]) -> str:
    return ", ".join(filter(None, dict.fromkeys(values)))

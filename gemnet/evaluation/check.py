"""The findings of `gemnet check`, in the structure of its JSON output."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import numpy as np

from gemnet.config.schema import TrialConfig
from gemnet.core.errors import InputError
from gemnet.data.columns import NO_COLUMNS, Columns
from gemnet.data.corpus import Corpus, Split
from gemnet.data.faults import WORDING, Found, warnings_of
from gemnet.data.files import Encodings
from gemnet.data.formats import read_packed
from gemnet.data.packed import Packed
from gemnet.data.queries import QueryLog
from gemnet.data.reading import (
    TooFewEntitiesError,
    check_domains_exist,
    check_types,
    read_corpus,
    without,
)
from gemnet.data.sentence import UNTYPED
from gemnet.evaluation.entities import Entities, count_empty
from gemnet.evaluation.lookup import Finder, Lookup
from gemnet.evaluation.survey import NO_COVERAGE, Survey, whole
from gemnet.evaluation.traffic import Traffic
from gemnet.gazetteer.coverage import Labels
from gemnet.gazetteer.entries import Gazetteer, check_columns, name_files
from gemnet.gazetteer.matcher import Matcher
from gemnet.gazetteer.names import Collector

COMMONEST = 5
FIRST_SENTENCES = 3

Findings = dict[str, Any]


def check(
    path: Path,
    gazetteers: Sequence[Path],
    config: TrialConfig,
    encodings: Encodings,
    logs: Sequence[Path] = (),
    columns: Columns = NO_COLUMNS,
    gazetteer_columns: Sequence[str] = (),
    log_column: str | None = None,
) -> Findings:
    """Describe a corpus, its gazetteers and its logs. `config` must have every section.

    A folder is read as a sweep reads it. So is one file beside a log, which is compared with dev.
    """
    check_columns(gazetteer_columns, gazetteers)
    log = QueryLog(logs, encodings.unlabelled, log_column) if logs else None
    assert config.scoring
    files: dict[Path, Packed] = {}
    excluded, corpus, refusal = config.data.exclude_domains, None, None

    def read(file: Path) -> Packed:
        if file not in files:
            files[file] = read_packed(file, encodings.data, columns, config.rule)
        return files[file]

    try:
        if path.is_dir():
            corpus = read_corpus(path, excluded, read, config.scoring.unmarked)
    except TooFewEntitiesError as error:  # A first sample is worth describing all the same.
        if len(files) > 1:
            raise
        path, refusal = next(iter(files)), error
    check_domains_exist(excluded, corpus.domains if corpus else read(path).domain_names)
    names, labels = Collector(), corpus.train.types if corpus else read(path).types
    for file in name_files(gazetteers, encodings.gazetteer, gazetteer_columns, labels):
        file.add_to(names)
    gazetteer = names.gazetteer if gazetteers else None
    if corpus:
        findings, warnings = _of_corpus(corpus, gazetteer, config, [*gazetteers, *logs])
    else:
        findings, warnings = _of_file(path, read(path), gazetteer, config)
    if refusal:
        findings["train"] = dict(findings)
        warnings.append(f"a sweep would stop here: {refusal}")
    warnings += names.column_warnings + names.warnings
    uses = {str(file): own.columns for file, own in files.items()} | names.columns
    if log:
        corpus = corpus or _with_dev_held_out(path, excluded, read)
        traffic = Traffic.of(corpus, log)
        findings["log"] = asdict(traffic)
        uses |= {str(file): own.columns for file, own in log.files.items()}
        warnings += traffic.warnings(corpus)
        for why, count in log.unusable.items():
            warnings.append(f"lines of the log are left out ({why}): {count:,}.")
    findings["columns"] = {n: [use._asdict() for use in own] for n, own in uses.items() if own}
    if gazetteer is not None:
        types = {type_: len(names) for type_, names in gazetteer.items()}
        findings["gazetteer"] = {"names": sum(types.values()), "types": types}
        if not types:
            warnings.append(f"{gazetteers[0]}: holds no names, so nothing will match.")
    return {"format": 1} | findings | {"warnings": warnings}


def _of_file(
    path: Path, read: Packed, gazetteer: Gazetteer | None, config: TrialConfig
) -> tuple[Findings, list[str]]:
    split = without(config.data.exclude_domains, Split(read))
    check_types(split, {path: split})
    findings = _sizes(split, whole(split)) | _faults([read.faults]) | _first(split)
    warnings = warnings_of(path, read.faults)
    if not split.types:
        warnings.append(f"{path}: has no entity. Check that its labels were exported.")
    if finder := _finder(gazetteer, [split], config):
        findings |= _matches(finder.look_up(split.sentences, {"": whole(split)})[""], finder)
        if finder.matcher.types and findings["entities"] and not findings["coverage"]["untyped"]:
            warnings.append(f"{path}: {NO_COVERAGE}")
    return findings, warnings


def _with_dev_held_out(
    path: Path, excluded: Sequence[str], read: Callable[[Path], Packed]
) -> Corpus:
    """Split one file as a sweep does. With too few entities for that, all of it stands for dev."""
    try:
        return read_corpus(path, excluded, read)
    except InputError:
        texts = without(excluded, Split(read(path)))
        return Corpus(path.name, path, texts, texts, Split([]), {}, frozenset(), {}, {}, [])


def _of_corpus(
    corpus: Corpus, gazetteer: Gazetteer | None, config: TrialConfig, other_inputs: Sequence[Path]
) -> tuple[Findings, list[str]]:
    # Count the texts that are also in train, but describe the test sets with those texts in them.
    corpus = replace(corpus.without_shared(), test_sets=corpus.test_sets)
    splits = {"train": corpus.train, "dev": corpus.dev, "test": corpus.test}
    finder = _finder(gazetteer, list(splits.values()), config)
    survey = Survey(corpus, config.rule, finder, with_train_matches=True)

    def described(split: Split, members: np.ndarray, name: str) -> Findings:
        if finder is None:
            return _sizes(split, members)
        lookup = survey.train if split is corpus.train else survey.sets[name]
        return _sizes(split, members) | _matches(lookup, finder)

    findings = {
        name: described(split, whole(split), name)
        | _faults(corpus.faults[name])
        | _first(split)
        | {"shared_with": survey.shared.get(name, {})}
        for name, split in splits.items()
        if split.sentences
    }
    findings["dev"]["held_out"] = not corpus.faults["dev"]
    findings["dev"]["sets"] = {n: _sizes(corpus.dev, at) for n, at in corpus.dev.sets.items()}
    if corpus.test_sets:
        sets = {name: at for name, at in corpus.test_sets.items() if name != "test"}
        findings["test"]["sets"] = {n: described(corpus.test, at, n) for n, at in sets.items()}
    is_oracle = bool(config.gazetteer and config.gazetteer.oracle)
    warnings = corpus.warnings + corpus.of_unused(other_inputs)
    return findings, warnings + survey.warnings(is_oracle or None)


def _finder(gazetteer: Gazetteer | None, splits: list[Split], config: TrialConfig) -> Finder | None:
    if gazetteer is None:
        return None
    assert config.coverage and config.matcher
    vocabulary = {word for split in splits for word in split.sentences.vocabulary}
    matcher = Matcher(gazetteer, config.rule, vocabulary)
    gold = {type_ for split in splits for type_ in split.types}
    labels = Labels(matcher.types, gold, config.coverage.labels)
    return Finder(matcher, labels, config.rule, config.matcher.overlaps)


def _sizes(split: Split, members: np.ndarray) -> Findings:
    text, entities = split.sentences, Entities.of(split.sentences)
    counts = np.bincount(text.tags[entities.begins[entities.are_in(members)]] // 2).tolist()
    return {
        "sentences": len(members),
        "tokens": int(np.diff(text.starts)[members].sum()),
        "entities": sum(counts),
        "empty_texts": count_empty(text, members),
        "types": {type_: n for type_, n in sorted(zip(text.types, counts, strict=False)) if n},
    }


def _first(split: Split) -> Findings:
    first = [
        {"words": words, "entities": [span._asdict() for span in spans]}
        for words, spans, _ in split.sentences[:FIRST_SENTENCES]
    ]
    return {"first_sentences": first}


def _faults(files: Sequence[Found]) -> Findings:
    return {kind: sum(found[kind][0] for found in files if kind in found) for kind in WORDING}


def _matches(lookup: Lookup, finder: Finder) -> Findings:
    kept, false, false_names = Counter[str](), Counter[str](), Counter[str]()
    for match, count in lookup.matches.items():
        if match.is_kept:
            kept[match.type] += count
            if match.is_false:
                false[match.type] += count
                false_names[match.name] = max(false_names[match.name], count)
    labels = sorted({mention.label for mention in lookup.mentions})
    return {
        "looked_up": lookup.sentences,
        "coverage": asdict(lookup.coverage()),
        "coverage_by_type": {label: asdict(lookup.coverage(label)) for label in labels},
        "unpaired_types": sorted(set(labels) & set(finder.labels.without_type) - {UNTYPED}),
        "matches": kept.total(),
        "false_matches": false.total(),
        "matches_by_type": {
            type_: {"matches": kept[type_], "false_matches": false[type_]} for type_ in sorted(kept)
        },
        "commonest_false_matches": dict(false_names.most_common(COMMONEST)),
    }

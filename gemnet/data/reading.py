"""Reading a folder or a file as a corpus, and checking that its splits can be trained on."""

import logging
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import replace
from functools import cache
from itertools import chain
from pathlib import Path

import numpy as np

from gemnet.core.errors import InputError, unknown
from gemnet.core.keys import digest
from gemnet.data.clusters import FEWEST_CLUSTERS
from gemnet.data.corpus import (
    EXTENSIONS,
    Corpus,
    Split,
    Target,
    dev_sets_of,
    name_of_corpus,
    test_sets_of,
)
from gemnet.data.faults import warnings_of
from gemnet.data.files import suffix_of
from gemnet.data.folds import held_out_dev
from gemnet.data.formats import read_packed
from gemnet.data.packed import Packed
from gemnet.data.sentence import UNTYPED, type_key
from gemnet.data.splits import PARTITIONS, brat_files, find_splits, unused_in

log = logging.getLogger(__name__)

MAX_LABEL_TYPES = 500
_CORPUS_SUFFIXES = (".conll", ".iob", ".bio", ".jsonl", ".ndjson", ".conllu", ".parquet", ".spacy")


class TooFewEntitiesError(InputError):
    """A corpus has no dev file, and is too small to hold a dev set out of."""


def read_corpus(
    path: Path,
    exclude_domains: Collection[str] = (),
    read_file: Callable[[Path], Packed] = read_packed,
    unmarked: Sequence[str] = (),
) -> Corpus:
    """Read a folder of splits, or one file to train on.

    `unmarked` lists the entity types that a file with untyped spans need not annotate.
    """
    if not path.exists():
        raise InputError(f"{path}: no such folder or file. Check the path.")
    read_file = cache(read_file)
    files, unused = {"train": [path], "dev": [], "test": []}, []
    if path.is_dir():
        files = _files_in(path, read_file)
        unused = unused_in(path, chain(*files.values()))
    groups = _groups_in(map(read_file, chain(*files.values())))
    files, read = _by_partition(files, read_file)
    warnings = _warnings_in(read)
    domains = frozenset(name for file in read.values() for name in file.sentences.domain_names)
    kept = {file: without(exclude_domains, sentences) for file, sentences in read.items()}
    has_own = any(UNTYPED in kept[file].types for file in files["train"])
    untyped = [file for file in kept if kept[file].types == [UNTYPED] and not has_own]
    splits = {
        name: _with_untyped({file: kept[file] for file in paths}, untyped, unmarked)
        for name, paths in files.items()
    }
    for name in filter(files.get, ("train", "dev")):
        where = ", ".join(map(str, files[name]))
        if not splits[name].sentences:
            raise InputError(f"{where}: data.exclude_domains leaves no sentence. Exclude less.")
        if not splits[name].types:
            raise InputError(f"{where}: every tag is O. The {name} split needs entities.")
        if len(files[name]) > 1:
            warnings.append(f"The {name} split joins several files: {where}.")
    warnings += check_types(splits["train"], {f: kept[f] for f in kept if f not in untyped})
    for file in untyped:
        log.info("%s: its spans have no type, so it is scored on their boundaries alone.", file)
    if unmarked and not untyped:
        warnings.append(f"{path}: scoring.unmarked is not used: every file's spans have types.")
    if not files["dev"]:
        if not (parts := held_out_dev(splits["train"].sentences, groups)):
            raise TooFewEntitiesError(
                f"{path}: no dev file, and too few sentences with entities to hold some out. Label "
                "more, or give a folder that also has a file with 'dev' in its name."
            )
        splits["train"], splits["dev"] = parts
        warnings.append(
            f"{path}: there is no dev file, so {len(splits['dev'].sentences):,} training sentences "
            "are held out as dev, the same ones for every seed. To choose them yourself, give a "
            "folder with a train and a dev file."
        )
    dev_files = {file: kept[file].sentences for file in files["dev"]}
    dev_sets = dev_sets_of(dev_files or {path: splits["dev"].sentences})
    place = path.resolve()
    return Corpus(
        name=name_of_corpus(path),
        folder=place,
        train=splits["train"],
        dev=Split(splits["dev"].sentences, dev_sets),
        test=splits["test"],
        test_sets=test_sets_of({p: kept[p].sentences for p in files["test"]}),
        domains=domains - {""},
        versions={
            f"{name} {place}": digest([read[file].digest for file in paths] + scoring)
            for name, paths in files.items()
            for scoring in [[] if splits[name].sentences.untyped is None else [UNTYPED, *unmarked]]
        },
        faults={name: [read[file].sentences.faults for file in files[name]] for name in files},
        warnings=warnings,
        unused=unused,
        has_dev_file=bool(files["dev"]),
        groups=groups,
    )


def _groups_in(files: Iterable[Packed]) -> dict[str, str]:
    """Merge the records' groups. A field with few values is something else, such as an intent."""
    groups = {text: group for file in files for text, group in file.groups.items() if group}
    return groups if len(set(groups.values())) >= FEWEST_CLUSTERS else {}


def _by_partition(
    files: dict[str, list[Path]], read_file: Callable[[Path], Packed]
) -> tuple[dict[str, list[Path]], dict[Path, Split]]:
    """Read each split's files. A lone file whose records name their splits is divided up."""
    read = {file: read_file(file) for file in chain(*files.values())}
    (path, whole), *others = read.items()
    if not others and {*PARTITIONS} >= {*whole.domain_names} >= {"partition=train"}:
        files, read = {split: [] for split in files}, {}
        for at, domain in enumerate(whole.domain_names):
            files[PARTITIONS[domain]].append(part := Path(f"{path} ({PARTITIONS[domain]})"))
            faults = {} if at else whole.faults
            read[part] = replace(whole.subset(np.flatnonzero(whole.domains == at)), faults=faults)
    for file, own in read.items():
        if len(own.domain_names) == 1 and own.domain_names[0] in PARTITIONS:
            read[file] = replace(own, domain_names=[""])
    return files, {file: Split(sentences) for file, sentences in read.items()}


def _files_in(folder: Path, read_file: Callable[[Path], Packed]) -> dict[str, list[Path]]:
    """List each split's files. Where no name says train, the only labelled file is train."""
    files = find_splits(folder)
    others = files.pop("")
    if files["train"]:
        return files
    if brat_files(folder) and not (files["dev"] or files["test"]):
        return files | {"train": [folder]}
    labelled, refusals = [], []
    for file in others:
        try:
            if read_file(file).types:
                labelled.append(file)
        except InputError as error:
            if suffix_of(file) in _CORPUS_SUFFIXES or len(others) == 1:
                refusals.append(error)
    if len(labelled) == 1:
        log.info("Reading %s as the train split.", labelled[0])
        return files | {"train": labelled}
    remedy = "Add one with 'train' in its name."
    if labelled:
        names = ", ".join(file.name for file in labelled[:5])
        remedy = f"Put 'train', 'dev' or 'test' in the name of each labelled file: {names}."
    elif refusals:
        remedy += f" As a corpus, this cannot be read: {refusals[0]}"
    raise InputError(f"{folder}: no train file. {remedy}")


def read_target(
    path: Path,
    exclude_domains: Collection[str] = (),
    read_file: Callable[[Path], Packed] = read_packed,
) -> Target:
    """Read other test data: a labelled file, or a folder's test files, or else its dev files."""
    if not path.exists():
        raise InputError(f"--target {path}: no such file or folder. Check the path.")
    files = find_splits(path) if path.is_dir() else {"test": [path]}
    split = "test" if files["test"] else "dev"
    if not files[split]:
        raise InputError(f"{path}: no test or dev file. Add one with 'test' in its name.")
    read = {file: Split(read_file(file)) for file in files[split]}
    for warning in _warnings_in(read):
        log.warning("%s", warning)
    kept = {file: without(exclude_domains, sentences) for file, sentences in read.items()}
    if not (test := _joined(list(kept.values()))).types:
        raise InputError(f"{path}: its {split} sentences hold no entity. Give labelled ones.")
    name = EXTENSIONS.sub("", path.resolve().name) + (" dev" if split == "dev" else "")
    sets = test_sets_of({file: kept[file].sentences for file in kept})
    named = {f"{name}/{set_}": at for set_, at in sets.items() if set_ != "test"}
    whole = f"{name} test" if name in ("dev", "test") else name  # Those two are the corpus's own.
    version = digest([sentences.digest for sentences in read.values()])
    return Target(name, test, named | {whole: sets["test"]}, {f"{split} {path.resolve()}": version})


def check_domains_exist(excluded: Collection[str], domains: Iterable[str]) -> None:
    """Refuse a misspelt domain, which would silently stay in the data."""
    known = sorted(set(domains) - {""})
    for domain in excluded:
        if not known:
            log.warning("data.exclude_domains names %r, but the data marks no domains.", domain)
        elif domain not in known:
            raise InputError(f"data.exclude_domains: {unknown('domain', domain, known)}")


def without(domains: Collection[str], file: Split) -> Split:
    """Leave out the sentences of these domains."""
    if set(domains).isdisjoint(file.sentences.domain_names):
        return file
    return Split(sentence for sentence in file.sentences if sentence.domain not in domains)


def _joined(files: Sequence[Split]) -> Split:
    return files[0] if len(files) == 1 else Split(chain(*(file.sentences for file in files)))


def _with_untyped(
    files: dict[Path, Split], untyped: Collection[Path], unmarked: Sequence[str]
) -> Split:
    """Join files, and mark the sentences of those whose spans have no type."""
    sizes = [len(split.sentences) for split in files.values()]
    marks = np.repeat(np.array([file in untyped for file in files], dtype=bool), sizes)
    joined = _joined(list(files.values()))
    return Split(joined.sentences.with_untyped(marks, unmarked)) if marks.any() else joined


def check_types(train: Split, files: dict[Path, Split]) -> list[str]:
    """Refuse too many types or two spellings of one. Return warnings of types that train lacks."""
    known, warnings = train.types, []
    spellings: dict[str, str] = {}
    for path, file in files.items():
        types = file.types
        if len(types) > MAX_LABEL_TYPES:
            raise InputError(
                f"{path}: {len(types):,} entity types pass the limit of {MAX_LABEL_TYPES}. "
                "Merge rare types."
            )
        for type_ in types:
            if (other := spellings.setdefault(type_key(type_), type_)) != type_:
                raise InputError(
                    f"{path}: the types {other!r} and {type_!r} differ only in letter case, "
                    "their form in Unicode or a final stop. Spell them alike in every split."
                )
        if unseen := [type_ for type_ in types if type_ not in known]:
            warnings.append(f"{path}: not in train, so counted as missed: {', '.join(unseen)}.")
    return warnings


def _warnings_in(files: dict[Path, Split]) -> list[str]:
    return [text for file in files for text in warnings_of(file, files[file].sentences.faults)]

"""A data folder: its train, dev and test splits, and the test sets within them."""

import hashlib
import logging
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from itertools import chain
from pathlib import Path
from typing import Literal

import numpy as np

from gemnet.core.errors import InputError, unknown
from gemnet.core.keys import digest
from gemnet.data.clusters import FEWEST_CLUSTERS, held_by
from gemnet.data.faults import Found, warnings_of
from gemnet.data.files import is_pipe, suffix_of
from gemnet.data.formats import read_packed
from gemnet.data.holdout import held_out
from gemnet.data.packed import Packed
from gemnet.data.sentence import UNTYPED, Sentence, type_key
from gemnet.data.splits import PARTITIONS, find_splits, unused_in
from gemnet.data.standoff import brat_files

log = logging.getLogger(__name__)

MAX_LABEL_TYPES = 500
WITH_SHARED = " with shared"
"""Ends the name of the one test set that keeps the texts which train also holds."""

TestSource = Literal["files", "held out", "folds"]
"""Where test texts are from: the user's test files, a part of train, or cross-validation."""

_EXTENSIONS = re.compile(
    r"(\.(gz|bz2|xz|zip|conll|txt|tsv|iob2?|bio|jsonl?|ndjson|parquet|arrow|spacy|ya?ml))+$",
    re.IGNORECASE,
)
_CORPUS_SUFFIXES = (".conll", ".iob", ".bio", ".jsonl", ".ndjson", ".conllu", ".parquet", ".spacy")


class TooFewEntitiesError(InputError):
    """A corpus has no dev file, and is too small to hold a dev set out of."""


class Split:
    """The sentences of train, dev or test."""

    def __init__(
        self, sentences: Iterable[Sentence], sets: dict[str, np.ndarray] | None = None
    ) -> None:
        self.sentences = sentences if isinstance(sentences, Packed) else Packed.of(sentences)
        self.sets = sets or {}
        """The sentence positions of each file and domain, for a dev split that has several."""

    @property
    def types(self) -> list[str]:
        return sorted(self.sentences.types)

    @cached_property
    def digest(self) -> str:
        """A hash of the sentences, so that compressing or moving a file repeats no work."""
        return self.sentences.digest()


@dataclass(frozen=True)
class Corpus:
    """A corpus as a sweep uses it: its splits, its test sets and what was noticed in reading it."""

    name: str
    folder: Path
    """The corpus's folder, or its file if it is a single file."""
    train: Split
    dev: Split
    test: Split
    """All test files, one after the other. It may be empty."""
    test_sets: dict[str, np.ndarray]
    """Each test set's sentences, as positions in `test`."""
    domains: frozenset[str]
    """Every domain in the files, excluded ones too."""
    versions: dict[str, str]
    """A digest of each split's files before any domain was excluded, keyed by `SPLIT PATH`."""
    faults: dict[str, list[Found]]
    """The faults found in reading each file, by the name of its split."""
    warnings: list[str]
    scored: tuple[str, ...] = ()
    """The labels that its scores count. Empty for all."""
    unused: Sequence[Path] = ()
    """The paths in its folder that belong to no split."""
    has_dev_file: bool = True
    test_source: TestSource = "files"
    groups: dict[str, str] = field(default_factory=dict)
    """The `group` of its records, by normalised text."""
    shared: int = 0
    """How many test texts train also holds, once `without_shared` has counted them."""
    dev_shared: int = 0
    """How many dev texts train also holds, likewise."""
    withheld: tuple[Split, ...] = ()
    """Other texts that its models will be scored on. They too are left out of a log."""

    def without_shared(self) -> "Corpus":
        """Take the texts that train also holds out of every test set.

        One more set keeps them all, for comparing with published scores. If no entity would be
        left to score, the sets stay as they are.
        """
        is_shared, in_dev = held_by(self.train.sentences, self.test.sentences, self.dev.sentences)
        counted = replace(self, shared=int(is_shared.sum()), dev_shared=int(in_dev.sum()))
        if not (counted.shared and any(self.test.sentences.pick_spans(np.flatnonzero(~is_shared)))):
            return counted
        whole = list(self.test_sets)[-1]
        kept = {name: at[~is_shared[at]] for name, at in self.test_sets.items()}
        sets = {name: at for name, at in kept.items() if len(at) and name != whole}
        sets |= {whole + WITH_SHARED: self.test_sets[whole], whole: kept[whole]}
        return replace(counted, test_sets=sets)

    def of_unused(self, read_otherwise: Iterable[Path]) -> list[str]:
        """Return a warning that names the files which are neither splits nor `read_otherwise`."""
        known = {path.resolve() for path in read_otherwise}
        names = ", ".join(path.name for path in self.unused if path.resolve() not in known)
        remedy = "A split is a file with 'train', 'dev' or 'test' in its name."
        return [f"{self.unused[0].parent}: not used: {names}. {remedy}"] if names else []

    @cached_property
    def test_digest(self) -> str:
        sets = {
            n: hashlib.sha256(np.array(at).data).hexdigest() for n, at in self.test_sets.items()
        }
        return digest(self.test.digest, sets, *self.scored)

    def tested_on(self, target: "Target | None") -> "Corpus":
        """Return the corpus with other test data in place of its own, or with none."""
        versions = {at: seen for at, seen in self.versions.items() if at != f"test {self.folder}"}
        target = target or Target("", Split([]), {}, {})
        plain = replace(self, versions=versions | target.versions, scored=(), test_source="files")
        plain = replace(plain, withheld=(*self.withheld, self.test))
        return replace(plain, test=target.test, test_sets=target.test_sets).without_shared()


@dataclass(frozen=True)
class Target:
    """Test data that is not a corpus's own. The fields are as in `Corpus`."""

    name: str
    test: Split
    test_sets: dict[str, np.ndarray]
    versions: dict[str, str]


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
    files = (
        _files_in(path, read_file) if path.is_dir() else {"train": [path], "dev": [], "test": []}
    )
    unused = unused_in(path, chain(*files.values())) if path.is_dir() else []
    groups = _groups_in(map(read_file, chain(*files.values())))
    files, read = _by_partition(files, read_file)
    warnings = [text for file in read for text in warnings_of(file, read[file].sentences.faults)]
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
        log.info("%s: its spans have no type, so it is scored on their places alone.", file)
    if unmarked and not untyped:
        warnings.append(f"{path}: scoring.unmarked is not used: every file's spans have types.")
    if not files["dev"]:
        splits["train"], splits["dev"] = _with_dev(splits["train"].sentences, groups, path)
        warnings.append(
            f"{path}: there is no dev file, so {len(splits['dev'].sentences):,} training sentences "
            "are held out as dev, the same ones for every seed. To choose them yourself, give a "
            "folder with a train and a dev file."
        )
    dev_files = {file: kept[file].sentences for file in files["dev"] if kept[file].sentences}
    dev_sets = dev_sets_of(dev_files or {path: splits["dev"].sentences})
    place = path.resolve()
    return Corpus(
        name=name_of_corpus(path),
        folder=place,
        train=splits["train"],
        dev=Split(splits["dev"].sentences, dev_sets),
        test=splits["test"],
        test_sets=test_sets_of({p: kept[p].sentences for p in files["test"] if kept[p].sentences}),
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


def name_of_corpus(path: Path) -> str:
    """Return the name of a folder, or of a file without its extensions."""
    name = path.name if is_pipe(path) else path.resolve().name
    return name if path.is_dir() else _EXTENSIONS.sub("", name)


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


def _with_dev(sentences: Packed, groups: dict[str, str], path: Path) -> tuple[Split, Split]:
    is_dev = held_out(sentences, groups)
    if not is_dev.any():
        raise TooFewEntitiesError(
            f"{path}: no dev file, and too few sentences with entities to hold some out. Label "
            "more, or give a folder that also has a file with 'dev' in its name."
        )
    train, dev = (Split(sentences.pick(np.flatnonzero(chosen))) for chosen in (~is_dev, is_dev))
    return train, dev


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
    for warning in (
        text for file in read for text in warnings_of(file, read[file].sentences.faults)
    ):
        log.warning("%s", warning)
    kept = {file: without(exclude_domains, sentences) for file, sentences in read.items()}
    if not (test := _joined(list(kept.values()))).types:
        raise InputError(f"{path}: its {split} sentences hold no entity. Give labelled ones.")
    name = _EXTENSIONS.sub("", path.resolve().name) + (" dev" if split == "dev" else "")
    sets = test_sets_of({file: kept[file].sentences for file in kept if kept[file].sentences})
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


def dev_sets_of(files: dict[Path, Packed]) -> dict[str, np.ndarray]:
    """Find dev's files and domains, named as test sets are. One that is all of dev is left out."""
    size = sum(map(len, files.values()))
    return {name: at for name, at in test_sets_of(files).items() if len(at) < size}


def test_sets_of(files: dict[Path, Packed]) -> dict[str, np.ndarray]:
    """Find the test sets: each domain, each of several files, and all pooled as `test`."""
    parts: dict[tuple[Path, str], np.ndarray] = {}
    size = 0
    for path, sentences in files.items():
        order = np.argsort(sentences.domains, kind="stable")
        groups = np.split(size + order, np.cumsum(np.bincount(sentences.domains))[:-1])
        for domain, members in zip(sentences.domain_names, groups, strict=True):
            if domain:
                parts[path, domain] = members
        if len(parts.get((path, "test"), ())) == len(sentences):
            del parts[path, "test"]  # `domain=test` throughout only repeats the file.
        if len(files) > 1:
            parts[path, ""] = np.arange(size, size + len(sentences))
        size += len(sentences)

    short = {(path, domain): domain or _EXTENSIONS.sub("", path.name) for path, domain in parts}
    uses = Counter([*short.values(), "dev", "test"])
    sets = {}
    for path, domain in sorted(parts):
        name = short[path, domain]
        if uses[name] > 1:
            name = f"{path.name}:{domain or 'all'}"
        sets[name] = parts[path, domain]
    return {**sets, "test": np.arange(size)} if size else {}

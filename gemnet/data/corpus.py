"""A corpus: its train, dev and test splits, and the test sets within them."""

import hashlib
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from gemnet.core.keys import digest
from gemnet.data.clusters import held_by
from gemnet.data.faults import Found
from gemnet.data.files import is_pipe
from gemnet.data.packed import Packed
from gemnet.data.sentence import Sentence

WITH_SHARED = " with shared"
"""Ends the name of the one test set that keeps the texts which train also holds."""

TestSource = Literal["files", "held out", "folds"]
"""Where test texts are from: the user's test files, a part of train, or cross-validation."""

EXTENSIONS = re.compile(
    r"(\.(gz|bz2|xz|zip|conll|txt|tsv|iob2?|bio|jsonl?|ndjson|parquet|arrow|spacy|ya?ml))+$",
    re.IGNORECASE,
)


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
    """How many dev texts train also holds, once `without_shared` has counted them."""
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


def name_of_corpus(path: Path) -> str:
    """Return the name of a folder, or of a file without its extensions."""
    name = path.name if is_pipe(path) else path.resolve().name
    return name if path.is_dir() else EXTENSIONS.sub("", name)


def dev_sets_of(files: dict[Path, Packed]) -> dict[str, np.ndarray]:
    """Find dev's files and domains, named as test sets are. One that is all of dev is left out."""
    size = sum(map(len, files.values()))
    return {name: at for name, at in test_sets_of(files).items() if len(at) < size}


def test_sets_of(files: dict[Path, Packed]) -> dict[str, np.ndarray]:
    """Find the test sets: each domain, each of several files, and all pooled as `test`."""
    parts: dict[tuple[Path, str], np.ndarray] = {}
    size, files = 0, {path: sentences for path, sentences in files.items() if sentences}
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

    short = {(path, domain): domain or EXTENSIONS.sub("", path.name) for path, domain in parts}
    uses = Counter([*short.values(), "dev", "test"])
    sets = {}
    for path, domain in sorted(parts):
        name = short[path, domain]
        if uses[name] > 1:
            name = f"{path.name}:{domain or 'all'}"
        sets[name] = parts[path, domain]
    return {**sets, "test": np.arange(size)} if size else {}

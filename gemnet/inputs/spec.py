"""The specification of one training, and the keys that hash everything its result depends on."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from pathlib import Path

from gemnet.config.schema import TrialConfig
from gemnet.core.keys import digest, file_digest
from gemnet.data.clusters import normalised, normalised_texts
from gemnet.data.corpus import Corpus, Split
from gemnet.data.files import UTF8, codec_name, require_file
from gemnet.data.queries import QueryLog
from gemnet.data.queries import Words as Query
from gemnet.data.text import TextRule
from gemnet.gazetteer.entries import Gazetteer, NameFile, collect_names, lists_in, name_files
from gemnet.inputs.encoders import Encoder

log = logging.getLogger(__name__)

RESULTS_VERSION = 1
"""A part of every key. Raising it would discard every stored run: see docs/development.md."""
START = "start"
"""The name, in `TrainingSpec.parents`, of the training that gives the initial weights."""


@dataclass(frozen=True)
class InputFile:
    """An input file, with a digest of its content and of its encoding if that is not UTF-8."""

    path: Path
    digest: str
    encoding: str = UTF8
    types_only: bool = False
    """Whether only a gazetteer's types are read, and none of its names, as in a control."""
    columns: tuple[str, ...] = ()
    """The values of `--gazetteer-columns` or `--log-column` that apply. The digest covers them."""
    labels: tuple[str, ...] = ()
    """The corpus's labels, used to find the column of types in a gazetteer with no header."""
    hub_name: str = ""
    """The Hugging Face model whose cached copy `path` is, if any."""

    @property
    def place(self) -> Path:
        """What a user gives to find it again from any folder: its hub name, or its full path."""
        return Path(self.hub_name) if self.hub_name else self.path.resolve()

    @property
    def key(self) -> str:
        """A digest that identifies what is read from the file."""
        return digest(self.digest, "types only") if self.types_only else self.digest

    @classmethod
    def at(cls, path: Path, encoding: str = UTF8) -> "InputFile":
        """Describe a file, or a gazetteer's folder of lists that are named after their types."""
        if path.is_dir():
            content = digest([(file.name, file_digest(file)) for file in lists_in(path)])
        else:
            content = file_digest(require_file(path))
        encoding = codec_name(encoding)
        return cls(path, content if encoding == UTF8 else digest(content, encoding), encoding)

    @classmethod
    def of_names(
        cls,
        path: Path,
        encoding: str = UTF8,
        columns: Sequence[str] = (),
        labels: Iterable[str] = (),
    ) -> "InputFile":
        """Describe a gazetteer. Its aliases, and any choice of its columns, change the digest."""
        file, labels = cls.at(path, encoding), tuple(sorted(set(labels)))
        opened = list(name_files([path], encoding, columns, labels))
        content = file.digest
        if any(own.has_aliases() for own in opened):
            content = digest(content, "aliases")
        if any(choices := [own.choices for own in opened]):
            content = digest(content, choices)
        given = [(own.source.path, own.option.text) for own in opened if own.option.text]
        applied = (f"{at.name}:{text}" if at and at != path else text for at, text in given)
        return replace(file, digest=content, columns=tuple(applied), labels=labels)

    @classmethod
    def of_log(cls, path: Path, encoding: str = UTF8, column: str | None = None) -> "InputFile":
        """Describe a log. The digest covers `column`, and how queries are taken from lines."""
        file, columns = cls.at(require_file(path), encoding), (column,) if column else ()
        choices = [*columns, *QueryLog([path], encoding, column).files[path].decoding]
        content = digest(file.digest, choices) if choices else file.digest
        return replace(file, digest=content, columns=columns)

    def name_files(self) -> list[NameFile]:
        """Open the gazetteer, or each list in its folder."""
        return list(name_files([self.path], self.encoding, self.columns, self.labels))


@lru_cache(2)
def read_names(files: tuple[InputFile, ...]) -> Gazetteer:
    """Read these gazetteers as one. For a control, return their types with no names."""
    if files and files[0].types_only:
        whole = tuple(replace(file, types_only=False) for file in files)
        return {type_: [] for type_ in read_names(whole)}
    names = collect_names(own for file in files for own in file.name_files())
    for warning in names.warnings:
        log.warning("%s", warning)
    return names.gazetteer


def open_log(files: Sequence[InputFile]) -> QueryLog:
    """Open query logs with the encoding and column that their digests were made with."""
    return QueryLog([file.path for file in files], files[0].encoding, *files[0].columns[:1])


@lru_cache(2)
def read_log(files: tuple[InputFile, ...], rule: TextRule) -> list[Query]:
    """Return the queries of these logs, or a sample if there are many."""
    return open_log(files).survey(rule).sample


@lru_cache(64)
def _scored_queries(
    files: tuple[InputFile, ...], rule: TextRule, *splits: Split
) -> frozenset[Query]:
    """Return the log's queries that are texts of these splits, or near copies of them."""
    scored = {text for split in splits for text in normalised_texts(split.sentences)}
    return frozenset(query for query in read_log(files, rule) if normalised(query) in scored)


def in_one_order(files: Iterable[InputFile]) -> tuple[InputFile, ...]:
    """Sort files by digest and drop duplicates, so that the order given does not matter."""
    return tuple(file for _, file in sorted({file.digest: file for file in files}.items()))


class Addition(ABC):
    """Inputs that an extension adds to a training, beside the corpus, gazetteer and vectors."""

    @property
    @abstractmethod
    def names(self) -> list[str]:
        """The names that the tables list in the column `vectors`."""

    @property
    @abstractmethod
    def places(self) -> dict[str, str]:
        """The version of each input, by its location."""

    @abstractmethod
    def digests(self, parents: Mapping[str, "TrainingSpec"]) -> dict[str, str]:
        """Return its part of the training's key. An empty value is left out."""


@dataclass(frozen=True)
class TrainingSpec:
    """Everything that decides the result of one training: config, seed, data and encoder."""

    config: TrialConfig
    seed: int
    corpus: Corpus
    encoder: Encoder
    gazetteers: tuple[InputFile, ...]
    """The gazetteer files. It is empty if the arm uses none."""
    vectors: InputFile | None
    additions: tuple[Addition, ...] = ()
    parents: Mapping[str, "TrainingSpec"] = field(default_factory=dict)
    """The trainings with the same seed whose weights this one needs, by purpose."""
    unlabelled: tuple[InputFile, ...] = ()
    folds: tuple["TrainingSpec", ...] = ()
    """The folds of a cross-validated trial, whose predictions give its scores."""
    pooled: Corpus | None = None
    """The corpus of all the texts that the folds are scored on."""

    @property
    def scored(self) -> Corpus:
        """The corpus on which the dev and test scores are computed."""
        return self.pooled or self.corpus

    @property
    def is_control(self) -> bool:
        return any(file.types_only for file in self.gazetteers)

    @property
    def digests(self) -> dict[str, str]:
        """The digests of everything that the training reads.

        Test data affects them only through the queries that it excludes from a log.
        """
        digests = {
            "train": self.corpus.train.digest,
            "dev": self.corpus.dev.digest,
            "gazetteer": "+".join(sorted({file.key for file in self.gazetteers})),
            "vectors": self.vectors.digest if self.vectors else "",
            "unlabelled": "+".join(file.digest for file in self.unlabelled),
            "lexicon": "no word of the log" if self.unlabelled and self.config.bilstm else "",
            "left_out": digest(sorted(self.left_out)) if self.left_out else "",
            START: self.parents[START].config_key if START in self.parents else "",
            "encoder": self.encoder.revision,
            **self.config.rule.digests,
        }
        for addition in self.additions:
            digests |= addition.digests(self.parents)
        return {name: value for name, value in digests.items() if value}

    @property
    def left_out(self) -> frozenset[Query]:
        """The log's queries that training must not read, because they are in dev or test."""
        if not self.unlabelled:
            return frozenset()
        scored = self.corpus.dev, self.corpus.test, *self.corpus.withheld
        return _scored_queries(self.unlabelled, self.config.rule.plain, *scored)

    @property
    def queries(self) -> list[Query]:
        """The log's queries that training may read."""
        logged, left_out = read_log(self.unlabelled, self.config.rule.plain), self.left_out
        return [query for query in logged if query not in left_out]

    @cached_property
    def config_key(self) -> str:
        """The key that is shared by trainings that differ only in their seed."""
        settings = self.config.model_dump(exclude_defaults=True, exclude={"data": {"text_rule"}})
        return digest(RESULTS_VERSION, settings, self.digests)

    @property
    def key(self) -> str:
        """The key of the trained weights. Changing only the test data does not change it."""
        return digest(self.config_key, self.seed)

    @property
    def evaluation_key(self) -> str:
        """The key of those weights' scores on this test data."""
        folds = [fold.evaluation_key for fold in self.folds]
        return digest(self.key, self.scored.test_digest, *folds)

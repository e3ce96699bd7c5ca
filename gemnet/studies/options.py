"""The options of a study, as a user gives them on the command line or in Python."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, field, replace
from os import PathLike
from pathlib import Path
from typing import Any, TypedDict

from gemnet.config.arms import GEMNET, LOG_ARMS
from gemnet.config.layers import Assignment
from gemnet.config.plugins import PLUGINS
from gemnet.config.schema import ScoringSettings
from gemnet.core.credentials import refuse_credentials
from gemnet.core.errors import InputError, unknown
from gemnet.data.columns import NO_COLUMNS, Columns
from gemnet.data.files import UTF8, Encodings
from gemnet.inputs.vector_sources import default_vectors

AUTO = "auto"
Place = str | PathLike[str]

DEMO_TRANSFORMER = "google/bert_uncased_L-2_H-128_A-2"
PRESET_TRANSFORMERS = {
    "quick": "sentence-transformers/all-MiniLM-L6-v2",
    "paper": "google-bert/bert-base-uncased",
}


class Keywords(TypedDict, total=False):
    """The keywords that `Study` and `trainable` share. Each is the sweep's option of that name."""

    data: Place | Iterable[Place]
    gazetteer: Place | Iterable[Place]
    encoder: Place | Iterable[Place]
    vectors: Place | None
    embedding: str | Iterable[str]
    unlabelled: Place | Iterable[Place]
    encoding: str | Iterable[str]
    columns: str | None
    gazetteer_columns: str | Iterable[str]
    log_column: str | int | None
    preset: str
    config: Place | None
    settings: Mapping[str, object] | None
    """Values by dotted key, such as "train.epochs". This is `--set`."""


@dataclass(frozen=True)
class Options:
    """The inputs and settings of a study, before any file is read."""

    data: Sequence[Path] = ()
    gazetteers: Sequence[Path] = ()
    encoders: Sequence[str] = ()
    arms: Sequence[str] = ()
    vectors: Path | None = None
    seeds: int | None = None
    preset: str = "quick"
    config: Path | None = None
    assignments: Sequence[str] = ()
    """Settings as `--set` spells them."""
    settings: Sequence[Assignment] = ()
    vary: Sequence[str] = ()
    """The grid, as `--vary` spells it."""
    encodings: Encodings = field(default_factory=Encodings)
    embeddings: Sequence[str] = ()
    """Embeddings as `--embedding` spells them."""
    unlabelled: Sequence[Path] = ()
    teacher: Path | None = None
    columns: Columns = NO_COLUMNS
    gazetteer_columns: Sequence[str] = ()
    log_column: str | None = None
    races: bool = False
    """Whether seeds are added round by round, as `--seeds auto` asks."""
    choose_on: str | None = None
    default_vectors: Path = field(default_factory=default_vectors)
    """The vectors of the trials that read them, if `vectors` is not given."""

    def __post_init__(self) -> None:
        places = [*self.data, *self.gazetteers, *self.encoders, *self.embeddings, *self.unlabelled]
        for place in (*places, self.vectors, self.default_vectors, self.config, self.teacher):
            refuse_credentials(str(place))

    @classmethod
    def of(cls, given: Mapping[str, Any], source: str = "") -> "Options":
        """Convert a command's parsed options, or the keywords of `Study`, which have their names.

        `source` says in messages where the keyword `settings` was given.
        """
        seeds, log_column = given.get("seeds"), given.get("log_column")
        settings = given.get("settings") or {}
        races = str(seeds).strip().lower() == AUTO
        if given.get("choose_on") and not races:
            raise InputError(
                "--choose-on is for --seeds auto, 'gemnet report' and 'gemnet export'. "
                "Add --seeds auto, or leave it out."
            )
        if not (seeds is None or races or (str(seeds).strip().isdecimal() and int(seeds))):
            raise InputError(f"--seeds {seeds}: give the number of seeds, 1 or more, or {AUTO}.")

        def several(name: str, kind: type) -> list[Any]:
            if (value := given.get(name)) is None:
                return []
            return list(map(kind, [value] if isinstance(value, str | PathLike) else value))

        def path(name: str) -> Path | None:
            return Path(given[name]) if given.get(name) else None

        return cls(
            data=several("data", Path),
            gazetteers=several("gazetteer", Path),
            encoders=several("encoder", str),
            arms=several("arm", str),
            vectors=path("vectors"),
            seeds=None if seeds is None or races else int(seeds),
            preset=given.get("preset", "quick"),
            config=path("config"),
            assignments=several("assignments", str),
            settings=[Assignment.of(name, value, source) for name, value in settings.items()],
            vary=several("vary", str),
            encodings=Encodings.parse(several("encoding", str)),
            embeddings=several("embedding", str),
            unlabelled=several("unlabelled", Path),
            teacher=path("teacher"),
            columns=Columns.parse(given.get("columns")),
            gazetteer_columns=several("gazetteer_columns", str),
            log_column=None if log_column is None else str(log_column),
            races=races,
            choose_on=given.get("choose_on"),
        )

    @property
    def has_names(self) -> bool:
        """Whether there is a gazetteer: the user's, or else the demo's own."""
        return bool(self.gazetteers or not self.data)

    @property
    def single_arm(self) -> str:
        """The default arm where only one model is trained."""
        if len(PLUGINS) == 1:
            return next(iter(PLUGINS))
        if self.unlabelled and LOG_ARMS and not self.teacher:
            return LOG_ARMS[-1]
        return GEMNET if self.has_names else "none"

    @property
    def single_arm_and_fallback(self) -> list[str]:
        """The `single_arm`, and then the one that it would be with no log, if that differs."""
        return list(dict.fromkeys([self.single_arm, replace(self, unlabelled=()).single_arm]))

    def reading(self, scoring: ScoringSettings) -> dict[str, list[str]]:
        """Return the options that say how to read and score the files, where any was given."""
        encodings, columns = asdict(self.encodings).items(), self.columns
        word = "text" if columns.has_texts else "word"
        roles = {word: columns.word, "tag": columns.tag, "sentence": columns.sentence}
        options = {
            "encoding": [f"{kind}={name}" for kind, name in encodings if name != UTF8],
            "columns": [f"{role}={column}" for role, column in roles.items() if column],
            "gazetteer_columns": list(self.gazetteer_columns),
            "log_column": [self.log_column] if self.log_column else [],
            **{f"scoring.{key}": list(labels) for key, labels in scoring},
        }
        return {name: values for name, values in options.items() if values}

    def default_arms(self, *arms: str) -> list[str]:
        """Return a study's default arms, and those that a log or a plugin asks for."""
        return [*arms, *(LOG_ARMS if self.unlabelled else []), *PLUGINS]

    def with_transformer(self) -> "Options":
        """Default to one transformer, for the studies that the paper ran with BERT alone."""
        default = PRESET_TRANSFORMERS.get(self.preset.lower()) if self.data else DEMO_TRANSFORMER
        return replace(self, encoders=self.encoders or ([default] if default else []))


def require_keywords(given: Iterable[str]) -> None:
    """Raise for a name that is not among the `Keywords`, as Python does for a plain signature."""
    for name in given:
        if name not in Keywords.__annotations__:
            raise TypeError(unknown("keyword", name, Keywords.__annotations__))

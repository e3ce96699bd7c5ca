"""The trials that a sweep expects. Tables follow this list, not MLflow's nesting."""

from pathlib import Path

from pydantic import BaseModel

from gemnet.config.arms import reads_word_vectors
from gemnet.core.documents import Versioned
from gemnet.data.corpus import TestSource

MANIFEST = "manifest"
TARGET = "target"
"""The axis that names another corpus to score on."""

Axis = bool | int | float | str


class Entry(BaseModel, frozen=True):
    """One expected trial: its labels in the tables, its keys, and the inputs that it reads."""

    data: str
    gazetteer: str
    oracle: bool
    vectors: str
    encoder: str
    arm: str
    config: str
    seed: int
    trial_key: str
    config_key: str
    evaluation_key: str
    test_digest: str
    inputs: dict[str, str]
    """The digest of each input, under its kind and location, as in `gazetteer /data/names.tsv`."""
    note: str = ""
    axes: dict[str, Axis] = {}
    """The values that its study varies. Each is a column of the tables."""
    profile: str = ""
    """The key of its corpus's and gazetteer's profile."""
    parents: list[str] = []
    """The keys of the trials whose weights it builds on."""
    text_rule: int = 1
    """The version of the text rule in its keys."""
    dropped: bool = False
    """`--seeds auto` gave its config fewer seeds than the others."""
    control_of: str = ""
    """In a control, the arm that it trains with no names."""
    control_for: str = ""
    """In a control, the `config_key` of the model that it was trained for."""
    test_source: TestSource = "files"
    is_dev_tested: bool = False
    """In cross-validation with no dev file, each fold's dev texts are another's test texts."""
    shared: int = 0
    """How many test texts train also holds."""
    synthetic: list[str] = []
    """The scored sets that hold filled templates."""
    dev_shared: int = 0
    """How many dev texts train also holds."""
    train_digest: str = ""
    """The digest of its training split."""
    reading: dict[str, list[str]] = {}
    """The options that said how to read and score its files, for `gemnet rerun`."""
    presets: int = 1
    """The version of the presets, from which `config` lists its departures."""

    def files(self, kind: str) -> dict[Path, str]:
        """Return the path and the digest of each input of one kind, such as `gazetteer`."""
        inputs = ((*name.partition(" ")[::2], version) for name, version in self.inputs.items())
        return {Path(place): version for its_kind, place, version in inputs if its_kind == kind}

    @property
    def is_foreign(self) -> bool:
        """Whether it is scored on a corpus that it was not trained on, whose labels may differ."""
        return TARGET in self.axes

    @property
    def varied(self) -> dict[str, Axis]:
        """The axes that `--vary` gave it, which are named by their settings' dotted keys."""
        return {name: value for name, value in self.axes.items() if "." in name}

    @property
    def fixed_config(self) -> str:
        """Its `config` without the varied settings, which all the points of its grid share."""
        words = self.config.split(" ")
        return " ".join(word for word in words if word.partition("=")[0] not in self.varied)

    @property
    def reads_word_vectors(self) -> bool:
        return reads_word_vectors(self.encoder, self.control_of or self.arm)

    @property
    def short_encoder(self) -> str:
        return self.encoder.rpartition("/")[2]

    @property
    def model_name(self) -> str:
        """The name that it shares with the same model's other seeds."""
        axes = [f"{name}={value}" for name, value in self.axes.items()]
        arm = f"{self.arm} of {self.control_of}" if self.control_of else self.arm
        return " ".join([arm, *(["oracle"] if self.oracle else []), self.short_encoder, *axes])

    @property
    def name(self) -> str:
        """A short name for messages. Unlike the key, it need not be unique."""
        return f"{self.model_name} seed {self.seed} {self.note}".rstrip()


class BudgetStop(BaseModel, frozen=True):
    """A sweep ran out of time before its last trial."""

    trials_left: int
    seconds_needed: float | None
    """The time needed for the remaining trials. None if there was no estimate yet."""


class Manifest(Versioned, frozen=True):
    """The list of trials that is stored with a sweep's run."""

    study: str
    entries: list[Entry]
    stop: BudgetStop | None = None

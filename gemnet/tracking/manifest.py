"""The trials that a sweep expects. Tables follow this list, not MLflow's nesting."""

from pydantic import BaseModel

from gemnet.core.documents import Versioned

MANIFEST = "manifest"
TARGET = "target"
"""The axis that names another corpus to score on."""

Axis = bool | int | float | str


class Entry(BaseModel, frozen=True):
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
    """Each input's place, and the version of it that was there."""
    note: str = ""
    axes: dict[str, Axis] = {}
    """Its place in its study. Each is a column of the tables."""
    profile: str = ""
    """The key of its corpus's and gazetteer's profile."""
    parents: list[str] = []
    """The keys of the trials whose weights it builds on."""
    text_rule: int = 1
    """The version in its keys, which is 1 where a later one changes none of its inputs."""
    dropped: bool = False
    """`--seeds auto` gave its config fewer seeds than the others."""

    @property
    def is_foreign(self) -> bool:
        """It is scored on a corpus that it was not trained on, whose labels may differ."""
        return TARGET in self.axes

    @property
    def short_encoder(self) -> str:
        return self.encoder.rpartition("/")[2]

    @property
    def model_name(self) -> str:
        """Its name, less what tells it from the other seeds."""
        axes = [f"{name}={value}" for name, value in self.axes.items()]
        return " ".join([self.arm, *(["oracle"] if self.oracle else []), self.short_encoder, *axes])

    @property
    def name(self) -> str:
        """Short and readable, but the key is what tells two trials apart."""
        return f"{self.model_name} seed {self.seed} {self.note}".rstrip()


class Manifest(Versioned, frozen=True):
    study: str
    entries: list[Entry]

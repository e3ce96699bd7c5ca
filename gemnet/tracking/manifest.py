"""The trials that a sweep expects. Tables follow this list, not MLflow's nesting."""

from pydantic import BaseModel

from gemnet.training.outcome import Versioned

MANIFEST = "manifest"

ABLATION, COVERAGE, LOW_RESOURCE = "ablation", "coverage", "low-resource"
BENCHMARKS, TRANSFER, SEARCH, CONFIRM = "benchmarks", "transfer", "search", "confirm"
ACE = "ACE"
"""In capitals, which no name of a user's own study has."""
BUILT_IN_STUDIES = (ABLATION, COVERAGE, LOW_RESOURCE, BENCHMARKS, TRANSFER, SEARCH, CONFIRM, ACE)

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

    @property
    def short_encoder(self) -> str:
        return self.encoder.rpartition("/")[2]

    @property
    def name(self) -> str:
        """Short and readable, but the key is what tells two trials apart."""
        oracle = "oracle" * self.oracle
        axes = [f"{name}={value}" for name, value in self.axes.items()]
        words = [self.arm, oracle, self.short_encoder, *axes, f"seed {self.seed}", self.note]
        return " ".join(filter(None, words))


class Manifest(Versioned, frozen=True):
    study: str
    entries: list[Entry]

"""Statistics of a corpus and its gazetteer, stored so that the tables need neither file."""

import numpy as np
from pydantic import BaseModel, Field

from gemnet.core.documents import Versioned
from gemnet.data.text import TextRule, Version
from gemnet.evaluation.entities import Statistics
from gemnet.gazetteer.coverage import Coverage

PROFILE_PREFIX = "profile-"


class TypeSummary(BaseModel, frozen=True):
    """One type of a gazetteer."""

    entries: int
    examples: list[str]


class Profile(Versioned, frozen=True):
    """The statistics of a corpus's sets, and how well its gazetteer covers them."""

    key: str
    data: str
    inputs: dict[str, str]
    """Each input's place, and the version of it that was there."""
    lowercase: bool
    text_rule: Version = 1
    settings: str = ""
    """The settings that the figures depend on, where they are not the usual ones."""
    oracle: bool = False
    suspicion: str = ""
    """Why the gazetteer looks like an oracle, although the user says that it is not one."""
    train: Statistics
    sets: dict[str, Statistics]
    """`dev`, then each test set."""
    members: dict[str, list[tuple[int, int]]]
    """Each test set's sentences, as ranges of the test split."""
    dev_members: dict[str, list[tuple[int, int]]] = Field(default_factory=dict)
    """The same for dev's files and domains, where it has several."""
    clusters: dict[str, list[int]] = Field(default_factory=dict)
    """Where the records have a `group`: for dev and for test, each sentence's cluster."""
    seen: list[str]
    """The `spelling` of each entity in train."""
    gazetteer: str = ""
    types: dict[str, TypeSummary] = Field(default_factory=dict)
    train_coverage: Coverage | None = None
    coverage: dict[str, Coverage] = Field(default_factory=dict)
    is_typed: bool = True
    """False if none of the gazetteer's types corresponds to a label of the corpus."""
    listed: list[str] = Field(default_factory=list)
    """The `spelling` of each of the gazetteer's names that occurs in the `looked_up` sentences."""

    @property
    def doubt(self) -> str:
        """The suspicion, as the report and a model card state it."""
        vouched = " The scores stand only if it was not, as gazetteer.oracle=false declared."
        return self.suspicion and f"T{self.suspicion[1:]}{vouched}"

    @property
    def rule(self) -> TextRule:
        """The text rule that `seen` and `listed` are spelt by."""
        return TextRule(self.lowercase, self.text_rule)

    def positions(self, test_set: str) -> np.ndarray:
        return _positions(self.members[test_set])

    def dev_sets(self) -> dict[str, np.ndarray]:
        return {name: _positions(ranges) for name, ranges in self.dev_members.items()}

    def real_coverage(self, test_set: str) -> float | None:
        """Return the gazetteer's coverage of a set: by type if its types stand for labels."""
        if (found := self.coverage.get(test_set)) is None:
            return None
        return found.typed if self.is_typed else found.untyped


def _positions(ranges: list[tuple[int, int]]) -> np.ndarray:
    return np.concatenate([np.arange(*ends) for ends in ranges])

"""The settings of the search, the roles of the study's trials, and the study's variants."""

from pathlib import Path
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from gemnet.config.fields import Chance, Count, Positive, Section, Share


class AceSettings(Section):
    """The search for the BiLSTM's inputs. `random` and `all` are controls, at the same budget."""

    needs: ClassVar[str] = "bilstm"

    search: Literal["controller", "random", "all"] | None
    episodes: Annotated[Count, Field(le=1_000)]
    metric: Literal["ner_f1", "macro_f1"]
    rate: Positive
    momentum: Share
    discount: Chance

    def planned_epochs(self, epochs: int) -> int:
        return epochs * self.episodes


SECTIONS = {"ace": AceSettings}
SWITCHED_OFF = {"ace.search": None}
PRESETS = Path(__file__).parent
ROLES = ACE_ROLE, EPISODES, BRIEF_ROLE = "ace", "episodes", "brief"
"""The roles of all the study's trials, of its searches, and of the variant `brief`'s taggers."""


FULL, TUNING, JOINED, BRIEF = "ace", "fine-tuned", "joined", "brief"

VARIANTS: dict[str, dict[str, object]] = {
    FULL: {},
    "no-context": {"context.sentences": 1},
    "no-augmentation": {"augment.times": 1},
    "neither": {"context.sentences": 1, "augment.times": 1},
    "shuffled-neighbours": {"context.shuffled": True},
    "all-embeddings": {"ace.search": "all"},
    "random-masks": {"ace.search": "random"},
}
"""The variants that run a search, each as the settings that it changes in the full system."""
WITH_ARMS = JOINED, BRIEF
"""The variants that train `none` and each arm, and have no search of their own."""
CHOICES = [*VARIANTS, *WITH_ARMS]

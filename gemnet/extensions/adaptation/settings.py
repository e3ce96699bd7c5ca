"""The two arms and their settings. docs/robust.md explains each key."""

from pathlib import Path
from typing import Annotated, ClassVar

from pydantic import Field

from gemnet.config.arm import MATCHES, Arm
from gemnet.config.fields import Chance, Count, Number, Pairs, Positive, Section, Share, Whole


class RobustSettings(Section):
    """Settings for made-up queries, partial matches and hidden names, for poorly covered text."""

    partial: bool
    glance: Annotated[Whole, Field(le=4_096)]
    queries: Annotated[Whole, Field(le=1_000_000)]
    listed: Chance
    cropped: Number
    random: Number
    hidden: Chance
    blackout: Share
    word_loss: Number
    labels: Pairs = ()

    @property
    def reads_log(self) -> bool:
        return self.queries > 0

    @property
    def needs_partials(self) -> bool:
        return self.partial


class AdaptSettings(Section):
    """Settings for a last stage on a self-labelled log. The thresholds are on name-likeness."""

    passes: ClassVar[dict[str, float]] = {"labelling": 1 / 6}

    epochs: Count
    batch_size: Count
    rate: Positive
    queries: Whole
    empty: bool
    listed_word: Chance
    listed_phrase: Chance
    unlisted: Chance
    outside: Chance
    hidden: Chance
    confidence: Chance

    @property
    def reads_log(self) -> bool:
        return True

    def planned_epochs(self, epochs: int) -> int:
        return self.epochs


SECTIONS = {"robust": RobustSettings, "adapt": AdaptSettings}
COPIES = {"robust.labels": "coverage.labels"}
PRESETS = Path(__file__).parent

ROBUST, ADAPT = "moe-robust", "moe-adapt"
_ROBUST = Arm(
    "moe",
    (*MATCHES, "cgr", "gate", "robust"),
    "moe, also trained on synthetic queries",
    is_for_log=True,
    refuses={
        "coverage": "trains with your real gazetteer, so it takes no coverage.percent. "
        "Use moe-2stage for that."
    },
)
ARMS = {
    ROBUST: _ROBUST,
    ADAPT: _ROBUST._replace(
        sections=(*_ROBUST.sections, "adapt"),
        summary=f"{ROBUST}, then trained on your query log",
        starts_from=ROBUST,
        needs_log=True,
        refuses={"ace": f"takes no ace.search. Use --arm {ROBUST}.", **_ROBUST.refuses},
    ),
}

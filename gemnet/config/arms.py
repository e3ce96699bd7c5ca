"""An arm is a fusion and the sections that it switches on."""

from typing import NamedTuple


class Arm(NamedTuple):
    fusion: str
    sections: tuple[str, ...]
    starts_from: str = ""
    """The arm whose trained weights it goes on from."""


MATCHES = ("gazetteer", "matcher")

PAPER_ARMS = {
    "none": Arm("none", ()),
    "subtagger": Arm("none", ("gazetteer", "subtagger", "words")),
    "binary": Arm("binary", MATCHES),
    "concat": Arm("concat", (*MATCHES, "cgr")),
    "concat-2stage": Arm("concat", (*MATCHES, "cgr", "stage1")),
    "moe": Arm("moe", (*MATCHES, "cgr", "gate")),
    "moe-2stage": Arm("moe", (*MATCHES, "cgr", "gate", "stage1")),
}
"""The rows of its Table 5."""
GEMNET, ROBUST, ADAPT = "moe-2stage", "moe-robust", "moe-adapt"
CONTROL = "control"
"""What the tables call an arm that is trained and scored with no names."""
_ROBUST = (*MATCHES, "cgr", "gate", "robust")
BUILT_IN_ARMS = PAPER_ARMS | {
    ROBUST: Arm("moe", _ROBUST),
    ADAPT: Arm("moe", (*_ROBUST, "adapt"), starts_from=ROBUST),
}
FROM_SCRATCH = [name for name, arm in BUILT_IN_ARMS.items() if not arm.starts_from]
ARMS = dict(BUILT_IN_ARMS)
"""With those that the user has registered."""

ENCODER_SECTIONS = {"bilstm": ("bilstm", "words"), "transformer": ("transformer",)}
COMMON_SECTIONS = ("data", "feedforward", "train")
SWITCHED_OFF = {
    "augment.times": 1,
    "context.sentences": 1,
    "ace.search": None,
    "decoder.transitions": True,
}
"""At these values a section is left out of a trial, and of its key."""

ROLES = ACE_ROLE, FINE_TUNE, EPISODES, BRIEF_ROLE = "ace", "fine-tune", "episodes", "brief"
"""Conditions beside encoders and arms: any trial of the ACE study, the fine-tuning of an
embedding, that study's searches, and the taggers of its variant `brief`."""

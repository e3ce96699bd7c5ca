"""An arm is a fusion and the sections that it switches on."""

from typing import NamedTuple

from gemnet.config.schema import Fusion


class Arm(NamedTuple):
    fusion: Fusion
    sections: tuple[str, ...]


_MATCHES = ("gazetteer", "matcher")

PAPER_ARMS = {
    "none": Arm("none", ()),
    "subtagger": Arm("none", ("gazetteer", "subtagger", "words")),
    "binary": Arm("binary", _MATCHES),
    "concat": Arm("concat", (*_MATCHES, "cgr")),
    "concat-2stage": Arm("concat", (*_MATCHES, "cgr", "stage1")),
    "moe": Arm("moe", (*_MATCHES, "cgr", "gate")),
    "moe-2stage": Arm("moe", (*_MATCHES, "cgr", "gate", "stage1")),
}
"""The rows of its Table 5."""
ROBUST = "moe-robust"
ARMS = PAPER_ARMS | {ROBUST: Arm("moe", (*_MATCHES, "cgr", "gate", "robust"))}

ENCODER_SECTIONS = {"bilstm": ("bilstm", "words"), "transformer": ("transformer",)}
COMMON_SECTIONS = ("data", "feedforward", "train")
SWITCHED_OFF = {
    "augment.times": 1,
    "context.sentences": 1,
    "ace.search": None,
    "decoder.transitions": True,
}
"""At these values a section is left out of a trial, and of its key."""

ROLES = ACE, FINE_TUNE, EPISODES = "ace", "fine-tune", "episodes"
"""Conditions beside encoders and arms: any trial of the ACE study, the fine-tuning of an
embedding, and that study's searches."""

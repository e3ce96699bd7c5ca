"""The `Arm` type. It is apart from `arms.py` so that extensions can import it with no cycle."""

from collections.abc import Mapping
from typing import NamedTuple

MATCHES = ("gazetteer", "matcher")
"""The sections of every arm that reads matches."""


class Arm(NamedTuple):
    """One way to use the gazetteer: a fusion, and the config sections that it turns on."""

    fusion: str
    sections: tuple[str, ...]
    summary: str = ""
    """The arm's description in the report."""
    starts_from: str = ""
    """The arm whose trained weights are this one's initial weights, if any."""
    is_for_log: bool = False
    """Whether giving `--unlabelled` adds this arm to a study."""
    needs_log: bool = False
    refuses: Mapping[str, str] = {}
    """The sections that it cannot be used with, each with the reason to give."""

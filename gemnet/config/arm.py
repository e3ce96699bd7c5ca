"""An arm is one way to use the gazetteer: a fusion, and the sections that it switches on."""

from collections.abc import Mapping
from typing import NamedTuple

MATCHES = ("gazetteer", "matcher")
"""The sections of every arm that reads matches."""


class Arm(NamedTuple):
    fusion: str
    sections: tuple[str, ...]
    summary: str = ""
    """How the report describes it."""
    starts_from: str = ""
    """The arm whose trained weights it starts with."""
    is_for_log: bool = False
    """Giving `--unlabelled` adds it to a study's arms."""
    needs_log: bool = False
    refuses: Mapping[str, str] = {}
    """The sections that it cannot be used with, each with the reason to give."""

"""The warnings that arise in reading a corpus file: what was repaired or left out."""

from collections.abc import Mapping
from pathlib import Path

from gemnet.data.columns import ColumnUse

Found = Mapping[str, tuple[int, str]]
"""For each kind in `WORDING`, how many there were and where the first was.

Any other key is a note on how the whole file was read.
"""

WORDING = {
    "ill_formed_tags": "I- or E- tags that continue no entity are read as opening one",
    "widened_spans": "spans that start or end inside a word are widened to the whole word",
    "overlapping_spans": "spans that overlap a longer or earlier one are left out",
    "blank_spans": "spans that hold no word are left out",
    "unsure_offsets": "records whose offsets could count in two ways are read as characters",
    "unlabelled_records": "records that were not labelled, or not accepted, are left out",
}


class Faults:
    """Collects what a file's reader repaired or left out, and what else it learned of the file."""

    def __init__(self) -> None:
        self._found: dict[str, tuple[int, str]] = {}
        self.marks_beginnings = False
        """False for an IOB1 file, where `I-` is the right way to open an entity."""
        self.has_nested_tags = False
        self.columns: list[ColumnUse] = []
        self.groups: dict[str, str] = {}
        """The records' field `group`, by their normalised text."""
        self.unlabelled: set[int] = set()
        """The positions of the records that have a text but no labels."""

    def add(self, kind: str, place: str, count: int = 1) -> None:
        """Count faults of a kind in `WORDING`, and remember the place of the first."""
        before, first = self._found.get(kind, (0, place))
        self._found[kind] = before + count, first

    def note(self, text: str) -> None:
        """Record a remark on how the whole file was read."""
        self._found[text] = 0, ""

    @property
    def found(self) -> Found:
        usual = () if self.marks_beginnings else ("ill_formed_tags",)
        return {kind: found for kind, found in self._found.items() if kind not in usual}


def warnings_of(path: Path, found: Found) -> list[str]:
    """Turn what was found in a file into warnings."""
    return [
        f"{path}: {WORDING[kind]}: {count:,}, the first at {place}."
        if kind in WORDING
        else f"{path}: {kind}."
        for kind, (count, place) in found.items()
    ]

"""A saved model's names: in its folder, and matched in a caller's texts."""

import gzip
import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from gemnet.data.packed import Packed
from gemnet.gazetteer.entries import Gazetteer
from gemnet.gazetteer.live import NamesByType
from gemnet.gazetteer.names import NameList
from gemnet.gazetteer.partial import Matched, Partials
from gemnet.inputs.base import Names
from gemnet.tagger.saved import GAZETTEER


@dataclass(frozen=True)
class FoundNames(Names):
    """Sentences with their matches, which the tagger needs for its entities as well."""

    matched: Sequence[Matched]
    counts: Partials | None

    @property
    def key(self) -> object:
        raise NotImplementedError("a tagger's names change, so its inputs are not cached")

    def find(self, sentences: Packed) -> Iterable[Matched]:
        return self.matched

    def partials(self) -> Partials:
        assert self.counts
        return self.counts


def write_names(folder: Path, names: NamesByType) -> dict[str, int]:
    """Returns their number for each type."""
    listed = {type_: list(of_type) for type_, of_type in names.items()}
    text = json.dumps(listed, ensure_ascii=False, indent=0)
    (folder / GAZETTEER).write_bytes(gzip.compress(text.encode(), compresslevel=4, mtime=0))
    return {type_: len(of_type) for type_, of_type in listed.items()}


def read_names(folder: Path) -> Gazetteer:
    listed = json.loads(gzip.decompress((folder / GAZETTEER).read_bytes()))
    gazetteer = {type_: NameList() for type_ in listed}
    for type_, names in gazetteer.items():
        names.extend(listed.pop(type_))
    return gazetteer

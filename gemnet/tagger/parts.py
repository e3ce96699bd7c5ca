"""Writing and reading a saved model's names."""

import gzip
import json
from pathlib import Path

from gemnet.gazetteer.entries import Gazetteer, Names
from gemnet.gazetteer.live import NamesByType
from gemnet.tagger.saved import GAZETTEER


def write_names(folder: Path, names: NamesByType) -> dict[str, int]:
    """Returns their number for each type."""
    listed = {type_: list(own) for type_, own in names.items()}
    text = json.dumps(listed, ensure_ascii=False, indent=0)
    (folder / GAZETTEER).write_bytes(gzip.compress(text.encode(), compresslevel=4, mtime=0))
    return {type_: len(own) for type_, own in listed.items()}


def read_names(folder: Path) -> Gazetteer:
    listed = json.loads(gzip.decompress((folder / GAZETTEER).read_bytes()))
    gazetteer = {type_: Names() for type_ in listed}
    for type_, names in gazetteer.items():
        names.extend(listed.pop(type_))
    return gazetteer

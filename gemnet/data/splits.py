"""Which of a data folder's files belong to which split."""

import logging
import re
from collections.abc import Iterable
from pathlib import Path

from gemnet.core.errors import InputError
from gemnet.data.files import is_litter
from gemnet.data.source import ARROW_SUFFIXES

log = logging.getLogger(__name__)

PARTITIONS = {f"partition={split}": split for split in ("train", "dev", "test")}
"""The domains that stand for MASSIVE's splits, which it publishes in one file."""

_SPLIT_WORDS = {"train": "train", "dev": "dev(?:el)?|valid(?:ation)?|testa", "test": "testb?"}
_ANY_SPLIT = "|".join([*_SPLIT_WORDS.values(), "val"])
_WHOLE_WORD = "(?<![a-z])(?:{})(?:ing|elopment|set|data)?(?![a-z])"
_WORD_END = "(?:{})(?![a-z])"
_ONTONOTES = re.compile(r".*gold_(conll|skel)(\.(gz|bz2|xz))?", re.IGNORECASE)


def find_splits(folder: Path) -> dict[str, list[Path]]:
    """List each split's files. Those that name no split are under the empty name."""
    paths = [
        path
        for path in _entries(folder)
        if path.is_file()
        or (path.is_dir() and (shards_in(path) or ontonotes_files(path) or brat_files(path)))
    ]
    # A name such as `engtrain` counts only where no whole word names that split: `latest` is one.
    whole = {path: _split_of(path, _WHOLE_WORD) for path in paths}
    files = {
        name: [path for path in paths if whole[path] == name]
        or [path for path in paths if not whole[path] and _split_of(path, _WORD_END) == name]
        for name in _SPLIT_WORDS
    }
    for name in files:
        if files[name] and not whole[files[name][0]]:
            log.info("Reading %s as the %s split.", ", ".join(map(str, files[name])), name)
    others = [path for path in paths if not any(path in of_split for of_split in files.values())]
    # Only as a last resort, so that `train_val.txt` is train, and a lone `val.txt` too.
    short = [path for path in others if re.search(_WHOLE_WORD.format("val"), path.name.lower())]
    if not files["dev"] and (files["train"] or short != others):
        files["dev"] = short
    return files | {"": [path for path in others if path not in files["dev"]]}


def shards_in(folder: Path) -> list[Path]:
    """List a folder's Parquet and Arrow files, without the caches that `datasets` leaves."""
    files = (path for path in sorted(folder.iterdir()) if path.suffix.lower() in ARROW_SUFFIXES)
    return [path for path in files if not path.name.startswith(("cache-", "."))]


def brat_files(path: Path) -> list[Path]:
    """List the `.ann` files of a folder, or the one beside a `.txt` file."""
    if path.is_dir():
        found = sorted(file for file in path.glob("*.ann") if not is_litter(file))
    else:
        found = [path.with_suffix(".ann")] if path.suffix in (".txt", ".ann") else []
    return [file for file in found if file.is_file()]


def ontonotes_files(folder: Path) -> list[Path]:
    """List the OntoNotes documents below a folder: only the English ones, if it has others too."""
    files = sorted(file for file in folder.rglob("*") if _ONTONOTES.fullmatch(file.name))
    files = [file for file in files if "english" in file.relative_to(folder).parts] or files
    return [file for file in files if "gold_conll" in file.name.lower()] or files


def is_named_as_test(path: Path) -> bool:
    return _split_of(path, _WHOLE_WORD) == "test"


def unused_in(folder: Path, used: Iterable[Path]) -> list[Path]:
    """List what a folder holds besides its splits and the notes that `gemnet corpus` writes."""
    used = {*used, folder / "templates.txt", folder / "counts.json"}
    return [] if folder in used else sorted(set(_entries(folder)) - used)


def _entries(folder: Path) -> list[Path]:
    """List a folder's files, and its folders that are named as splits are."""
    return [
        path
        for path in sorted(folder.iterdir())
        if not is_litter(path) and (not path.is_dir() or re.search(_ANY_SPLIT, path.name.lower()))
        if path.suffix != ".ann" or not path.with_suffix(".txt").is_file()  # Read with its text.
    ]


def _split_of(path: Path, template: str) -> str | None:
    found = sorted(
        split
        for split, words in _SPLIT_WORDS.items()
        if re.search(template.format(words), path.name.lower())
    )
    if len(found) > 1:
        raise InputError(f"{path}: could be {' or '.join(found)}. Rename the file.")
    return next(iter(found), None)

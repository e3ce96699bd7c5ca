"""Folders that can be made again, and are when one of their files is cut or gone."""

import json
import logging
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock

from gemnet.core.files import build_once
from gemnet.core.keys import digest

log = logging.getLogger(__name__)

SIZES = ".sizes.json"


def cached(folder: Path, build: Callable[[Path], object], *, is_costly: bool = False) -> Path:
    """As `build_once`, with a list of the files' sizes that each later call checks."""

    def build_and_list(aside: Path) -> None:
        build(aside)
        sizes = {path.name: path.stat().st_size for path in aside.iterdir() if path.name != SIZES}
        (aside / SIZES).write_text(json.dumps(sizes))

    return folder if is_cached(folder, is_costly=is_costly) else build_once(folder, build_and_list)


def is_cached(folder: Path, *, is_costly: bool = False) -> bool:
    """Discards a damaged folder. The first release listed no sizes: its costly ones are trusted."""

    def is_stale() -> bool:
        if not (folder / SIZES).exists():
            return folder.exists() and not is_costly
        return bool(_damaged(folder))

    if is_stale():
        with FileLock(f"{folder}.lock"):
            if is_stale():
                if (folder / SIZES).exists():
                    say_discarded(folder / _damaged(folder))
                shutil.rmtree(folder)
    return folder.exists()


def say_discarded(path: Path) -> None:
    log.warning("%s was damaged, so it is discarded and made again.", path)


def _damaged(folder: Path) -> str:
    """The name of a file that is not as it was written. Empty when there is none."""
    name = SIZES
    try:
        for name, size in json.loads((folder / SIZES).read_bytes()).items():
            if (folder / name).stat().st_size != size:
                return name
    except (FileNotFoundError, ValueError):
        return name
    return ""


@dataclass(frozen=True)
class Cache:
    """Folders named by a kind and a key. A key holds all that the content depends on."""

    root: Path
    common: tuple[object, ...]
    """A part of every key."""

    def place(self, kind: str, key: object) -> Path:
        return self.root / f"{kind}-{digest(*self.common, key)}"

    def folder(self, kind: str, key: object, write: Callable[[Path], object]) -> Path:
        return cached(self.place(kind, key), write)

    def json(self, kind: str, key: object, build: Callable[[], object]) -> Any:
        def write(folder: Path) -> None:
            (folder / "value.json").write_text(json.dumps(build()))

        return json.loads((self.folder(kind, key, write) / "value.json").read_bytes())

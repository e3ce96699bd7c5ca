"""The cache: folders that are built once, and built again if a file is truncated or missing."""

import json
import logging
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from gemnet.core import migrations
from gemnet.core.files import filling
from gemnet.core.keys import digest

log = logging.getLogger(__name__)

SIZES = ".sizes.json"


def cached(folder: Path, build: Callable[[Path], object]) -> Path:
    """Return `folder`, calling `build` to fill it if it is absent or damaged.

    The sizes of its files are recorded, and each later call checks them.
    """
    if is_cached(folder):
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():  # Another process may have built it in the meantime.
            with filling(folder, folder.with_name(f"{folder.name}.partial")) as aside:
                build(aside)
                files = (path for path in aside.iterdir() if path.name != SIZES)
                (aside / SIZES).write_text(json.dumps({f.name: f.stat().st_size for f in files}))
    return folder


def is_cached(folder: Path) -> bool:
    """Return whether an intact folder exists. A damaged one is deleted, with a warning."""
    if folder.exists() and _damaged(folder):
        with FileLock(f"{folder}.lock"):
            if folder.exists() and (name := _damaged(folder)):
                if (folder / SIZES).exists():
                    say_discarded(folder / name)
                shutil.rmtree(folder)
    return folder.exists()


def say_discarded(path: Path) -> None:
    log.warning("%s was damaged, so it is discarded and made again.", path)


def _damaged(folder: Path) -> str:
    """Return the name of a file that is missing or has the wrong size, or "" if there is none."""
    name = SIZES
    try:
        for name, size in json.loads((folder / SIZES).read_bytes()).items():
            if (folder / name).stat().st_size != size:
                return name
    except (FileNotFoundError, ValueError):
        is_unlisted = not (folder / SIZES).exists()
        return "" if is_unlisted and migrations.is_unlisted_model(folder) else name
    return ""


@contextmanager
def scratch_folder(root: Path) -> Iterator[Path]:
    """Provide a temporary folder in `root`, after removing any that killed processes left there."""
    root.mkdir(parents=True, exist_ok=True)
    for lock in root.glob("scratch-*.lock"):
        with suppress(Timeout), FileLock(lock, timeout=0):
            shutil.rmtree(lock.with_suffix(""), ignore_errors=True)
            lock.unlink(missing_ok=True)
    folder = root / f"scratch-{uuid.uuid4().hex}"
    with FileLock(lock := folder.with_suffix(".lock")):
        folder.mkdir()
        try:
            yield folder
        finally:
            shutil.rmtree(folder, ignore_errors=True)
            lock.unlink(missing_ok=True)


@dataclass(frozen=True)
class Cache:
    """Folders named by a kind and a key. The key must cover all that the content depends on."""

    root: Path
    common: tuple[object, ...]
    """Values that are part of every key."""

    def place(self, kind: str, key: object) -> Path:
        return self.root / f"{kind}-{digest(*self.common, key)}"

    def folder(self, kind: str, key: object, write: Callable[[Path], object]) -> Path:
        return cached(self.place(kind, key), write)

    def json(self, kind: str, key: object, build: Callable[[], object]) -> Any:
        def write(folder: Path) -> None:
            (folder / "value.json").write_text(json.dumps(build()))

        return json.loads((self.folder(kind, key, write) / "value.json").read_bytes())

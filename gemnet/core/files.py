"""Writing files and folders atomically, so that each is either complete or absent."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from gemnet.core.errors import InputError


@contextmanager
def filling(folder: Path, aside: Path) -> Iterator[Path]:
    """Provide the temporary folder `aside` to fill, and rename it to `folder` on success."""
    shutil.rmtree(aside, ignore_errors=True)  # A killed process may have left it.
    aside.mkdir(parents=True)
    try:
        yield aside
        for file in filter(Path.is_file, aside.rglob("*")):
            _flush(file)
        aside.rename(folder)
    finally:
        shutil.rmtree(aside, ignore_errors=True)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Provide a temporary path to write to, and move it over `path` on success."""
    aside = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        yield aside
        _flush(aside)
        aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


def require_new_folder(path: Path) -> None:
    """Fail early if the folder exists and is not empty, or cannot be created."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path}: exists already, and is not overwritten. Give a new folder.")
    above = next(parent for parent in path.resolve().parents if parent.exists())
    if not (above.is_dir() and os.access(above, os.W_OK | os.X_OK)):
        raise InputError(f"{path}: cannot be made in {above}. Give another folder.")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """Provide a temporary folder to fill, which on success becomes the user's new folder `path`."""
    require_new_folder(path)
    path = path.resolve()
    with filling(path, path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")) as aside:
        yield aside
        require_new_folder(path)


def _flush(path: Path) -> None:
    """Force a file to disk. Otherwise a power loss may keep its new name but lose its content."""
    with path.open("ab") as file:
        os.fsync(file.fileno())


def save_arrays(folder: Path, **arrays: np.ndarray) -> None:
    for name, array in arrays.items():
        np.save(folder / f"{name}.npy", array)


def load_array(folder: Path, name: str) -> np.ndarray:
    """Map an array read-only, so that parallel trials share one copy in memory."""
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))


def size_in_words(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"

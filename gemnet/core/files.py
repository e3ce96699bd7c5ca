"""Files and folders that are either whole or absent."""

import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
from filelock import FileLock
from numpy.typing import DTypeLike

from gemnet.core.errors import InputError, disk_error_code


@contextmanager
def writing(path: Path) -> Iterator[None]:
    """Raise a full disk as an `OSError` that names `path`, however a library reported it."""
    try:
        yield
    except Exception as error:
        if code := disk_error_code(error):
            raise OSError(code, os.strerror(code), str(path)) from error
        raise


@contextmanager
def filling(folder: Path, aside: Path) -> Iterator[Path]:
    """Give `aside` to fill, which becomes `folder` once it is whole."""
    shutil.rmtree(aside, ignore_errors=True)  # Of a process that was killed.
    try:
        with writing(folder):
            aside.mkdir(parents=True)
            yield aside
            for file in filter(Path.is_file, aside.rglob("*")):
                _flush(file)
            aside.rename(folder)
    finally:
        shutil.rmtree(aside, ignore_errors=True)


def build_once(folder: Path, build: Callable[[Path], object]) -> Path:
    """Return `folder`, which `build` fills the first time that any process asks for it.

    It is built aside and renamed, so a folder that exists is whole.
    """
    if folder.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not folder.exists():
            with filling(folder, folder.with_name(f"{folder.name}.partial")) as aside:
                build(aside)
    return folder


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Give a path to write to, which takes the place of `path` once it is whole."""
    aside = path.with_name(f".{path.name}.{os.getpid()}.partial")
    try:
        with writing(path):
            yield aside
            _flush(aside)
            aside.replace(path)
    finally:
        aside.unlink(missing_ok=True)


@contextmanager
def replacing_files(folder: Path) -> Iterator[Path]:
    """Give a folder to write to, whose files replace those of `folder` once all are whole."""
    with writing(folder):
        folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".", suffix=".partial", dir=folder) as aside:
            yield Path(aside)
            files = list(Path(aside).iterdir())
            for file in files:
                _flush(file)
            for file in files:
                file.replace(folder / file.name)


def require_new_folder(path: Path) -> None:
    """Before the work, not after it."""
    if path.exists() and (not path.is_dir() or any(path.iterdir())):
        raise InputError(f"{path}: exists already, and is not overwritten. Give a new folder.")
    above = next(parent for parent in path.resolve().parents if parent.exists())
    if not (above.is_dir() and os.access(above, os.W_OK | os.X_OK)):
        raise InputError(f"{path}: cannot be made in {above}. Give another folder.")


@contextmanager
def new_folder(path: Path) -> Iterator[Path]:
    """As `filling`, for a folder that the user named."""
    require_new_folder(path)
    path = path.resolve()
    with filling(path, path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}.partial")) as aside:
        yield aside
        require_new_folder(path)


def _flush(path: Path) -> None:
    """Or a machine that loses power may keep the new name and not the content."""
    with path.open("ab") as file:
        os.fsync(file.fileno())


def save_arrays(folder: Path, **arrays: np.ndarray) -> None:
    """Write through Python's file: given a path, numpy may ignore that the disk is full."""
    for name, array in arrays.items():
        with (folder / f"{name}.npy").open("wb") as file:
            np.save(SimpleNamespace(write=file.write), array)


def new_mapped_array(path: Path, dtype: DTypeLike, shape: tuple[int, ...]) -> np.ndarray:
    """Map a new array file, and claim its space now. A full disk would later be a SIGBUS."""
    array = np.lib.format.open_memmap(path, "w+", dtype, shape)
    if hasattr(os, "posix_fallocate"):
        with path.open("r+b") as file:
            os.posix_fallocate(file.fileno(), 0, path.stat().st_size)
    return array


def load_array(folder: Path, name: str) -> np.ndarray:
    """Map an array read-only, so that parallel trials share one copy in memory."""
    return np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))


def size_in_words(size: int) -> str:
    return f"{size / 1e9:,.1f} GB" if size >= 1e9 else f"{size / 1e6:,.1f} MB"

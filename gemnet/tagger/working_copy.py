"""The copy of a model's files that a tagger runs from.

Names, vectors and a package's weights are mapped into memory. If the user's folder were mapped,
writing over it would change a running tagger's answers, or kill its process with SIGBUS. So the
files are copied to the temporary folder, once for all processes that load the same model, and
these share the copy's pages. Each holds a shared lock on the copy, and the last one removes it.
"""

import os
import shutil
import socket
import sys
import tempfile
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from gemnet.core.errors import InputError, first_line
from gemnet.core.keys import digest
from gemnet.tagger.saved import SavedModel, require_saved_file

if sys.platform != "win32":
    from fcntl import LOCK_EX, LOCK_NB, LOCK_SH, LOCK_UN, flock


def working_copy(source: Path, model: SavedModel, owner: object) -> Path:
    """Return a folder with exactly the files of `model`, which lasts as long as `owner`."""
    if sys.platform == "win32":  # Windows itself refuses to write over a mapped file.
        return source
    try:
        root = _private_root()
        with _locked(root, LOCK_EX):
            _remove_unused(root)
            (copy := root / digest(model.files)).mkdir(exist_ok=True)
            try:
                _fill(copy, source, model)
                flock(handle := os.open(copy, os.O_RDONLY), LOCK_SH)
            finally:
                _remove_unused(root)  # This one too, if it could not be filled.
    except OSError as error:
        raise InputError(
            f"{source}: the model cannot be copied to the temporary folder, where it runs from "
            f"({first_line(error)}). Set TMPDIR to a writable folder with room for it."
        ) from error
    weakref.finalize(owner, _release, root, handle)
    return copy


def _private_root() -> Path:
    """Return this user's folder of copies on this host, as locks may not reach other hosts."""
    root = Path(tempfile.gettempdir(), f"gemnet-models-{os.geteuid()}-{socket.gethostname()}")
    root.mkdir(mode=0o700, exist_ok=True)
    if root.lstat().st_uid != os.geteuid():
        raise PermissionError(f"{root} belongs to another user")
    return root


def _fill(copy: Path, source: Path, model: SavedModel) -> None:
    """Copy the missing files, and check each copy, since the source may change meanwhile."""
    for name in model.files:
        if not (target := copy / name).exists():
            target.parent.mkdir(parents=True, exist_ok=True)
            partial = copy / ".partial"
            partial.unlink(missing_ok=True)
            with suppress(FileNotFoundError):  # The check reports it.
                shutil.copyfile(source / name, partial)
            require_saved_file(source, model, name, partial)
            partial.rename(target)


def _release(root: Path, handle: int) -> None:
    """Give up a copy. This must not wait, as the garbage collector may call it under the lock."""
    os.close(handle)
    with suppress(OSError), _locked(root, LOCK_EX | LOCK_NB):
        _remove_unused(root)


def _remove_unused(root: Path) -> None:
    """Remove the copies that no process holds, including those of processes that were killed."""
    for copy in root.iterdir():
        with suppress(OSError), _locked(copy, LOCK_EX | LOCK_NB):
            shutil.rmtree(copy)


@contextmanager
def _locked(folder: Path, mode: int) -> Iterator[None]:
    handle = os.open(folder, os.O_RDONLY)
    try:
        flock(handle, mode)
        try:
            yield
        finally:
            flock(handle, LOCK_UN)  # Closing would leave it locked by a child forked meanwhile.
    finally:
        os.close(handle)

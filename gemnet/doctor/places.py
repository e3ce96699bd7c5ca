"""Checking the output folder, the storage and the MLflow store, without creating any of them."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from gemnet.core.credentials import without_credentials
from gemnet.core.errors import InputError, ServiceError
from gemnet.core.storage import FolderStorage, Storage
from gemnet.doctor.findings import Finding
from gemnet.tracking.schema import outdated_error
from gemnet.tracking.store import NoRunsError, Store, store_file

LOW_DISK_BYTES = 5e9
"""About the disk space that a BERT-base trial needs while one checkpoint replaces another."""


def check_folder(subject: str, folder: Path, option: str) -> Finding:
    try:
        existing = _nearest(folder)
        tempfile.TemporaryFile(dir=existing).close()
    except OSError as error:
        text = f"{folder} cannot be written ({error.strerror}). Give {option} another folder."
        return Finding(subject, text, "fault")
    free = shutil.disk_usage(existing).free
    text = f"{folder}, {free / 1e9:.1f} GB free"
    if free < LOW_DISK_BYTES:
        remedy = f"Free some space, or give {option} another folder."
        return Finding(subject, f"{text}: too little for a transformer. {remedy}", "warning")
    return Finding(subject, text)


def check_storage(storage: Storage, marker: Path | None = None) -> Finding:
    """Check that the storage can be written, and holds another machine's `marker`."""
    if isinstance(storage, FolderStorage):
        finding = check_folder("storage", storage.root, "--storage")
        if marker and finding.status != "fault" and not marker.exists():
            text = f"{storage} is not the folder that the command sees. Mount that at this path "
            return Finding("storage", f"{text}on every node, or give s3://BUCKET/PREFIX.", "fault")
        return finding
    try:
        storage.check()
    except ServiceError as error:
        return Finding("storage", str(error), "fault")
    return Finding("storage", str(storage))


@contextmanager
def marking(storage: Storage | None) -> Iterator[Path | None]:
    """Create a temporary marker in a storage folder, so nodes can check that they share it."""
    with ExitStack() as stack:
        marker = None
        if isinstance(storage, FolderStorage):
            with suppress(OSError):  # `check_storage` says so.
                made = tempfile.TemporaryDirectory(prefix="probe-", dir=_nearest(storage.root))
                marker = Path(stack.enter_context(made))
        yield marker


def check_store(out: Path, uri: str | None) -> Finding:
    if file := store_file(out, uri):
        folder = check_folder("store", file.parent, "--tracking-uri" if uri else "--out")
        if folder.status == "fault":
            return folder
    try:
        store = Store(out, uri, create=False)
        sweeps = len(store.runs("sweep"))
    except NoRunsError:
        return Finding("store", f"{file or without_credentials(str(uri))}, no sweep yet")
    except (InputError, ServiceError, OSError) as error:
        return Finding("store", str(error), "fault")
    if store.file and store.copy:
        return Finding("store", str(outdated_error(store.file)), "fault")
    return Finding("store", f"{store.name}, {sweeps} sweep{'' if sweeps == 1 else 's'}")


def _nearest(folder: Path) -> Path:
    """Return the folder, or its nearest parent that exists."""
    return next(path for path in (folder, *folder.parents) if path.exists())

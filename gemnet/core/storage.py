"""`--storage`: the folder or bucket that all workers share.

Workers read their inputs from it, and leave checkpoints and results in it until MLflow has them. An
item is a file or a flat folder, and is stored atomically.
"""

import shutil
import tarfile
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from gemnet.core.cache import cached, is_cached, scratch_folder
from gemnet.core.errors import InputError, ServiceError, excerpt, first_line
from gemnet.core.files import replacing
from gemnet.core.s3 import explaining_s3, list_folder, open_bucket, own_endpoint, read_object


class Storage(ABC):
    @abstractmethod
    def check(self) -> None:
        """Raise if the storage cannot be written, before any work starts."""

    @abstractmethod
    def has(self, name: str) -> bool: ...

    @abstractmethod
    def put(self, source: Path, name: str) -> None: ...

    @abstractmethod
    def get(self, name: str, target: Path) -> None:
        """Copy an item to `target`. Do nothing if there is no such item."""

    @abstractmethod
    def remove(self, name: str) -> None:
        """Delete the item, or all items below this name."""

    @abstractmethod
    def workspace(self, name: str, scratch: Path) -> AbstractContextManager[Path]:
        """Provide a local folder for working on the items below `name`."""


def open_storage(location: str) -> Storage:
    if not location.startswith("s3://"):
        if "://" in location:
            raise InputError(f"--storage {location}: give a folder, or s3://BUCKET/PREFIX.")
        return FolderStorage(Path(location).resolve())
    bucket, _, prefix = location.removeprefix("s3://").partition("/")
    return BucketStorage(bucket, f"{prefix.strip('/')}/".lstrip("/"))


@dataclass(frozen=True)
class FolderStorage(Storage):
    """Storage in a shared folder. Trials work in it directly, so only inputs are copied."""

    root: Path

    def __str__(self) -> str:
        return str(self.root)

    def check(self) -> None:
        try:
            self.root.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=self.root).close()
        except OSError as error:
            raise InputError(
                f"{self.root}: cannot be written ({error.strerror}). Give another folder."
            ) from None

    def has(self, name: str) -> bool:
        path = self.root / name
        return is_cached(path) if path.is_dir() else path.exists()

    def put(self, source: Path, name: str) -> None:
        _copy(source, self.root / name)

    def get(self, name: str, target: Path) -> None:
        if self.has(name):
            _copy(self.root / name, target)

    def remove(self, name: str) -> None:
        shutil.rmtree(self.root / name, ignore_errors=True)

    def workspace(self, name: str, scratch: Path) -> AbstractContextManager[Path]:
        return nullcontext(self.root / name)


def _copy(source: Path, target: Path) -> None:
    if source != target:
        cached(
            target,
            lambda aside: [shutil.copyfile(file, aside / file.name) for file in _files(source)],
        )


@dataclass(frozen=True)
class BucketStorage(Storage):
    """Storage in S3. A folder is stored as one tar file, since only single objects are atomic."""

    bucket: str
    prefix: str

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.prefix}"

    def check(self) -> None:
        with self._opened() as bucket:
            bucket.open_output_stream(self._path("probe")).close()
        self.remove("probe")

    def has(self, name: str) -> bool:
        return self._object_of(name) is not None

    def put(self, source: Path, name: str) -> None:
        if source.is_file():
            self._upload(source, name)
            return
        with tempfile.NamedTemporaryFile() as packed:
            with tarfile.open(packed.name, mode="w", dereference=True) as archive:
                for file in _files(source):
                    archive.add(file, file.name)
            self._upload(Path(packed.name), f"{name}.tar")

    def get(self, name: str, target: Path) -> None:
        if is_cached(target) or (path := self._object_of(name)) is None:
            return

        def unpack(aside: Path) -> None:
            with tempfile.TemporaryFile(dir=aside) as packed:
                packed.writelines(read_object(bucket, path))
                packed.seek(0)
                try:
                    unpack_flat(packed, aside)
                except tarfile.TarError as error:
                    raise ServiceError(
                        f"s3://{path} is damaged ({first_line(error)}). Delete it."
                    ) from error

        target.parent.mkdir(parents=True, exist_ok=True)
        with self._opened() as bucket:
            if path.endswith(".tar"):
                cached(target, unpack)
            else:
                with replacing(target) as aside, aside.open("wb") as file:
                    file.writelines(read_object(bucket, path))

    def remove(self, name: str) -> None:
        with self._opened() as bucket:
            if path := self._object_of(name):
                bucket.delete_file(path)
            elif list_folder(bucket, self._path(name)):
                bucket.delete_dir(self._path(name))

    def workspace(self, name: str, scratch: Path) -> AbstractContextManager[Path]:
        return scratch_folder(scratch)

    def _upload(self, file: Path, name: str) -> None:
        """Copy in one call. Closing a stream after an interruption would publish half a file."""
        from pyarrow.fs import copy_files

        with self._opened() as bucket:
            copy_files(str(file.absolute()), self._path(name), destination_filesystem=bucket)

    def _path(self, name: str) -> str:
        return f"{self.bucket}/{self.prefix}{name}"

    def _object_of(self, name: str) -> str | None:
        with self._opened() as bucket:
            found = bucket.get_file_info([self._path(name), self._path(f"{name}.tar")])
        return next((entry.path for entry in found if entry.is_file), None)

    @contextmanager
    def _opened(self) -> Iterator[Any]:
        remedy = "Check the bucket's name and this machine's AWS credentials."
        with explaining_s3(f"the storage {self} cannot be used", remedy):
            yield open_bucket(self.bucket, own_endpoint(), attempts=5)


def unpack_flat(packed: IO[bytes], folder: Path) -> None:
    """Unpack a tar of plain files, and refuse any other member.

    Before Python 3.11.4, `extractall` has no filter and may write outside the folder.
    """
    with tarfile.open(fileobj=packed) as archive:
        for member in archive:
            if not member.isfile() or "/" in member.name or member.name in ("", ".", ".."):
                raise tarfile.TarError(f"{excerpt(member.name)} is not a file of a flat folder")
            with (folder / member.name).open("wb") as file:
                content = archive.extractfile(member)
                assert content
                shutil.copyfileobj(content, file)


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_file())

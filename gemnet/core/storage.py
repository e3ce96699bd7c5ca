"""`--storage`: where workers find inputs, and leave checkpoints and results until MLflow has them.

An item is a file or a flat folder. It is there whole or not at all.
"""

import shutil
import tarfile
import tempfile
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO, Any

from gemnet.core.cache import cached, is_cached, scratch_folder
from gemnet.core.errors import InputError, ServiceError, excerpt, first_line
from gemnet.core.s3 import explaining_s3, s3_client


class Storage(ABC):
    @abstractmethod
    def check(self) -> None:
        """Fail now, before any work, if it cannot be used."""

    @abstractmethod
    def has(self, name: str) -> bool: ...

    @abstractmethod
    def put(self, source: Path, name: str) -> None: ...

    @abstractmethod
    def get(self, name: str, target: Path) -> None:
        """Does nothing when there is no such item."""

    @abstractmethod
    def remove(self, name: str) -> None:
        """The item, or all that are below this name."""

    @abstractmethod
    def workspace(self, name: str, scratch: Path) -> AbstractContextManager[Path]:
        """A local folder to `get` the items below `name` into, and to `put` them from."""


def open_storage(location: str) -> Storage:
    if not location.startswith("s3://"):
        if "://" in location:
            raise InputError(f"--storage {location}: give a folder, or s3://BUCKET/PREFIX.")
        return FolderStorage(Path(location).resolve())
    bucket, _, prefix = location.removeprefix("s3://").partition("/")
    return BucketStorage(bucket, f"{prefix.strip('/')}/".lstrip("/"))


@dataclass(frozen=True)
class FolderStorage(Storage):
    """Trials work in place, so only inputs are ever copied."""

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
    """An item is one object, since S3 makes nothing larger appear at once. A folder is a tar."""

    bucket: str
    prefix: str

    def __str__(self) -> str:
        return f"s3://{self.bucket}/{self.prefix}"

    def check(self) -> None:
        with self._client() as client:
            client.put_object(Bucket=self.bucket, Key=f"{self.prefix}probe", Body=b"")
        self.remove("probe")

    def has(self, name: str) -> bool:
        return self._key_of(name) is not None

    def put(self, source: Path, name: str) -> None:
        with self._client() as client:
            if source.is_file():
                client.upload_file(str(source), self.bucket, self.prefix + name)
                return
            with tempfile.TemporaryFile() as packed:
                with tarfile.open(fileobj=packed, mode="w", dereference=True) as archive:
                    for file in _files(source):
                        archive.add(file, file.name)
                packed.seek(0)
                client.upload_fileobj(packed, self.bucket, f"{self.prefix}{name}.tar")

    def get(self, name: str, target: Path) -> None:
        if is_cached(target) or (key := self._key_of(name)) is None:
            return

        def unpack(aside: Path) -> None:
            with tempfile.TemporaryFile(dir=aside) as packed:
                client.download_fileobj(self.bucket, key, packed)
                packed.seek(0)
                try:
                    unpack_flat(packed, aside)
                except tarfile.TarError as error:
                    raise ServiceError(
                        f"s3://{self.bucket}/{key} is damaged ({first_line(error)}). Delete it."
                    ) from error

        target.parent.mkdir(parents=True, exist_ok=True)
        with self._client() as client:
            if key.endswith(".tar"):
                cached(target, unpack)
            else:
                client.download_file(self.bucket, key, str(target))

    def remove(self, name: str) -> None:
        for key in self._keys(name):
            if key.removeprefix(self.prefix + name)[:1] in ("", ".", "/"):
                with self._client() as client:
                    client.delete_object(Bucket=self.bucket, Key=key)

    def workspace(self, name: str, scratch: Path) -> AbstractContextManager[Path]:
        return scratch_folder(scratch)

    def _key_of(self, name: str) -> str | None:
        wanted = {self.prefix + name, f"{self.prefix}{name}.tar"}
        return next((key for key in self._keys(name) if key in wanted), None)

    def _keys(self, name: str) -> list[str]:
        with self._client() as client:
            found = client.list_objects_v2(Bucket=self.bucket, Prefix=self.prefix + name)
        return [item["Key"] for item in found.get("Contents", ())]

    @contextmanager
    def _client(self) -> Iterator[Any]:
        remedy = "Check the bucket's name and this machine's AWS credentials."
        with explaining_s3(f"the storage {self} cannot be used", remedy):
            yield _shared_client()


_shared_client = cache(s3_client)


def unpack_flat(packed: IO[bytes], folder: Path) -> None:
    """`extractall` has no filter before Python 3.11.4, and without one it writes anywhere."""
    with tarfile.open(fileobj=packed) as archive:
        for member in archive:
            if not member.isfile() or "/" in member.name or member.name in ("", ".", ".."):
                raise tarfile.TarError(f"{excerpt(member.name)} is no file of a flat folder")
            with (folder / member.name).open("wb") as file:
                content = archive.extractfile(member)
                assert content
                shutil.copyfileobj(content, file)


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.iterdir() if path.is_file())

"""Keeping a local copy of a user's own S3 objects, and refreshing it when they change."""

import json
import logging
import re
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from gemnet.core.errors import InputError, ServiceError
from gemnet.core.keys import digest
from gemnet.core.s3 import (
    explaining_s3,
    is_unreachable,
    list_folder,
    open_bucket,
    own_endpoint,
    read_object,
)
from gemnet.data.published.cache import DownloadError, cache_folder, keep, save

log = logging.getLogger(__name__)

FORMAT = 1
"""The version of a copy's layout. It is part of the cache key."""

_SPLIT = re.compile(r"train|dev|valid|(?<![a-z])val|test|^dataset_info\.json$", re.IGNORECASE)
_IN_A_SPLIT = re.compile(
    r"gold_conll[^/]*$|^/(?!cache-)[^/]+\.(parquet|pq|arrow|ann)$|^/dataset_info\.json$"
)
"""The files to copy from a split's folder: OntoNotes's, Hugging Face's and brat's."""
_STAMP = "objects.json"


class _Object(NamedTuple):
    key: str
    """The object's path, starting with its bucket."""
    size: int
    version: str


def copy_of(place: str, is_corpus: bool) -> Path:
    """Return an up-to-date local copy of `s3://place`, with the same last part in its name."""
    place = place.rstrip("/")
    uri, name = f"s3://{place}", place.rpartition("/")[2]
    if not _is_plain(place):
        raise InputError(f"{uri}: give s3://BUCKET/PATH, with no empty part, '.' or '..'.")
    home = cache_folder() / "s3" / digest(FORMAT, own_endpoint(), place, is_corpus)
    copy = home / "copy" / name
    try:
        with _explaining(place):
            s3 = open_bucket(place.partition("/")[0], own_endpoint())
            objects = _list(s3, place, is_corpus)
    except ServiceError as error:
        if not is_unreachable(error.__cause__):
            raise
        problem = f"{uri}: its server cannot be reached"
        if not copy.exists():
            raise ServiceError(
                f"{problem}. Try again, or copy the files to this machine and give their path."
            ) from error
        log.warning("%s, so its last copy is used, which may be out of date.", problem)
        return copy
    stamp = json.dumps(objects)

    def is_current() -> bool:
        with suppress(OSError):
            return (home / _STAMP).read_text(encoding="utf-8") == stamp and copy.exists()
        return False

    def fill(aside: Path) -> None:
        for key, size, _ in objects:
            path = aside / "copy" / (name + key.removeprefix(place))
            path.parent.mkdir(parents=True, exist_ok=True)
            save(read_object(s3, key), path, size, f"s3://{key}")
        if _list(s3, place, is_corpus) != objects:
            raise DownloadError("its objects changed during the download")
        (aside / _STAMP).write_text(stamp, encoding="utf-8")

    try:
        with _explaining(place):
            keep(home, is_current, fill)
    except DownloadError as error:
        raise ServiceError(f"{uri}: {error}. Run the command again.") from error
    return copy


def _is_plain(key: str) -> bool:
    """Return whether a key is safe to use as a path, because it cannot leave its folder."""
    return not {"", ".", ".."} & set(re.split(r"[/\\]", key))


def _list(s3: Any, place: str, is_corpus: bool) -> list[_Object]:
    """List the objects to copy, each with its ETag, which changes whenever its content does."""

    def describe(path: str) -> _Object:
        with s3.open_input_file(path) as file:
            return _Object(path, file.size(), file.metadata()["ETag"].decode())

    try:  # One object may be readable without the right to list its folder.
        return [describe(place)]
    except OSError as error:
        if is_unreachable(error):
            raise
    with ThreadPoolExecutor(16) as pool:
        return sorted(pool.map(describe, _files_in(s3, place, is_corpus)))


def _files_in(s3: Any, place: str, is_corpus: bool) -> list[str]:
    """List a folder's files. For a corpus, keep only those that can be part of a split."""
    if not (entries := list_folder(s3, place)):
        raise InputError(f"s3://{place}: no such bucket, folder or object. Check the URI.")
    paths = []
    for entry in entries:
        if is_corpus and not _SPLIT.search(entry.base_name):
            continue
        if entry.is_file:
            paths.append(entry.path)
        elif is_corpus:
            below = {own.path for own in list_folder(s3, entry.path, recursive=True) if own.is_file}
            found = {path for path in below if _IN_A_SPLIT.search(path.removeprefix(entry.path))}
            paths += [path for path in below if {path, re.sub("txt$", "ann", path)} & found]
    if not (paths := list(filter(_is_plain, paths))):
        named = " with train, dev or test in its name" if is_corpus else ""
        raise InputError(f"s3://{place}: no file{named} is directly in it. Give another folder.")
    return paths


def _explaining(place: str) -> AbstractContextManager[None]:
    remedy = "Check the URI, the network and this machine's AWS credentials."
    return explaining_s3(f"s3://{place} cannot be read", remedy)

"""A copy of a user's own objects in S3, renewed when they change."""

import json
import logging
import os
import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from botocore import exceptions

from gemnet.core.errors import InputError, ServiceError
from gemnet.core.keys import digest
from gemnet.core.s3 import explaining_s3, s3_client
from gemnet.data.published.cache import CHUNK_BYTES, DownloadError, cache_folder, keep, save
from gemnet.data.published.web import CONNECT_SECONDS, SILENT_SECONDS

log = logging.getLogger(__name__)

FORMAT = 1

_SPLIT = re.compile("train|dev|valid|test", re.IGNORECASE)
_STAMP = "objects.json"


class _Object(NamedTuple):
    key: str
    """With its bucket."""
    size: int
    version: str


def copy_of(place: str, is_corpus: bool) -> Path:
    """`place` is a URI without its `s3://`. The copy is named as its last part is."""
    place = place.rstrip("/")
    uri, name = f"s3://{place}", place.rpartition("/")[2]
    if not _is_plain(place):
        raise InputError(f"{uri}: give s3://BUCKET/PATH, with no empty part, '.' or '..'.")
    endpoint = os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")
    home = cache_folder() / "s3" / digest(FORMAT, endpoint, place, is_corpus)
    copy = home / "copy" / name
    try:
        with _explaining(place):
            s3 = s3_client(
                connect_timeout=CONNECT_SECONDS,
                read_timeout=SILENT_SECONDS,
                retries={"total_max_attempts": 2},
            )
        objects = _list(s3, place, is_corpus)
    except ServiceError as error:
        if not isinstance(error.__cause__, exceptions.ConnectionError):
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
            save(_chunks(s3, key), path, size, f"s3://{key}")
        if _list(s3, place, is_corpus) != objects:
            raise DownloadError("its objects changed during the download")
        (aside / _STAMP).write_text(stamp, encoding="utf-8")

    try:
        keep(home, is_current, fill)
    except DownloadError as error:
        raise ServiceError(f"{uri}: {error}. Run the command again.") from error
    return copy


def _is_plain(key: str) -> bool:
    """Whether it can be a path that stays below its folder."""
    return not {"", ".", ".."} & set(re.split(r"[/\\]", key))


def _list(s3: Any, place: str, is_corpus: bool) -> list[_Object]:
    """Of a corpus's folder, only what can be a split: it may hold much else."""
    bucket, _, key = place.partition("/")

    def listing(prefix: str, **options: str) -> tuple[list[_Object], list[str]]:
        pages = [
            *s3.get_paginator("list_objects_v2").paginate(Bucket=bucket, Prefix=prefix, **options)
        ]
        files = [
            _Object(f"{bucket}/{item['Key']}", item["Size"], item["ETag"])
            for page in pages
            for item in page.get("Contents", ())
        ]
        return files, [item["Prefix"] for page in pages for item in page.get("CommonPrefixes", ())]

    def is_wanted(path: str) -> bool:
        return not is_corpus or bool(_SPLIT.search(path.rstrip("/").rpartition("/")[2]))

    with _explaining(place):
        with suppress(exceptions.ClientError):  # One object may be read with no right to list.
            head = s3.head_object(Bucket=bucket, Key=key or "/")
            return [_Object(place, head["ContentLength"], head["ETag"])]
        try:
            files, folders = listing(f"{key}/" if key else "", Delimiter="/")
        except s3.exceptions.NoSuchBucket:
            files, folders = [], []
        if not (files or folders):
            raise InputError(f"s3://{place}: no such bucket, folder or object. Check the URI.")
        objects = [file for file in files if is_wanted(file.key)]
        for folder in filter(is_wanted, folders) if is_corpus else ():  # As OntoNotes has them.
            objects += [f for f in listing(folder)[0] if "gold_conll" in f.key.rpartition("/")[2]]
    if not (objects := [found for found in objects if _is_plain(found.key)]):
        named = " with train, dev or test in its name" if is_corpus else ""
        raise InputError(f"s3://{place}: no file{named} is directly in it. Give another folder.")
    return sorted(objects)


def _chunks(s3: Any, place: str) -> Iterator[bytes]:
    bucket, _, key = place.partition("/")
    with _explaining(place), closing(s3.get_object(Bucket=bucket, Key=key)["Body"]) as body:
        yield from body.iter_chunks(CHUNK_BYTES)


def _explaining(place: str) -> AbstractContextManager[None]:
    remedy = "Check the URI, the network and this machine's AWS credentials."
    return explaining_s3(f"s3://{place} cannot be read", remedy)

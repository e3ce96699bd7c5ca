"""Downloading a published data set into the cache, where a user may also put it by hand."""

import logging
import re
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO

from gemnet.core.errors import InputError, ServiceError, first_line
from gemnet.data.published.cache import DownloadError, cache_folder, keep
from gemnet.data.published.catalogue import ARCHIVE, Published, PublishedFile, candidates
from gemnet.data.published.web import download_file, download_object, list_bucket
from gemnet.data.splits import find_splits

log = logging.getLogger(__name__)

KEYS_SHOWN = 12


def corpus_folder(published: Published) -> Path:
    folder = _fetched(published)
    splits = find_splits(folder)
    if missing := [name for name in ("train", "dev") if not splits[name]]:
        raise InputError(f"{folder}: no {' or '.join(missing)} file. {_remedy(published)}")
    if (have := len(splits["test"])) < (whole := len(published.files) - 2):
        log.warning("%s has %d of %d test files. %s", folder, have, whole, _remedy(published))
    return folder


def gazetteer_file(published: Published) -> Path:
    folder = _fetched(published)
    found = candidates(published.files[0], _names_in(folder))
    if len(found) != 1:
        problem = "several files could be the gazetteer" if found else "no gazetteer"
        raise InputError(f"{folder}: {problem}. {_remedy(published)}")
    return folder / found[0]


def _fetched(published: Published) -> Path:
    """Return the data's folder. It is downloaded only if empty, as the user may have filled it."""
    folder = cache_folder() / published.name
    log.info("%s is by %s, under the licence %s.", *published[:3])
    try:
        keep(folder, lambda: bool(_names_in(folder)), lambda aside: _fill(published, aside))
    except DownloadError as error:
        with suppress(OSError):
            folder.mkdir()
        raise ServiceError(
            f"{published.name} could not be downloaded: {error}. Try again, or put these files "
            f"from {published.origin} into {folder}:{_by_hand(published)}"
        ) from error
    return folder


def _names_in(folder: Path) -> list[str]:
    with suppress(FileNotFoundError, NotADirectoryError):
        return sorted(path.name for path in folder.iterdir() if not path.name.startswith("."))
    return []


def _remedy(published: Published) -> str:
    return (
        "Delete the folder to download it afresh, or make it hold these files "
        f"from {published.origin}:{_by_hand(published)}"
    )


def _by_hand(published: Published) -> str:
    return "".join(
        f"\n  {file.saved_as}" + (f" ({file.what})" if file.what else "")
        for file in published.files
    )


def _fill(published: Published, folder: Path) -> None:
    """Download into `folder` under our own file names, so that no remote name becomes a path."""
    source = published.source
    if not source.region:
        for file in published.files:
            download_file(source, source.prefix + file.key, folder / file.saved_as)
        return
    sizes = {key: size for key, size in list_bucket(source).items() if size}
    unpacked: dict[str, Path] = {}
    scratch = folder / "archives"
    scratch.mkdir()
    for key in filter(ARCHIVE.search, sizes):
        keys = [*sizes, *unpacked]
        if not (missing := [file for file in published.files if not candidates(file, keys)]):
            break
        download_object(source, key, sizes[key], scratch / "archive")
        try:
            for name, member in _members(scratch / "archive"):
                name = f"{ARCHIVE.sub('', key)}/{name}"
                if any(candidates(file, [name]) for file in missing):
                    unpacked[name] = scratch / str(len(unpacked))
                    with unpacked[name].open("wb") as copy:
                        shutil.copyfileobj(member, copy)
        except (zipfile.BadZipFile, tarfile.TarError, EOFError, zlib.error) as error:
            raise DownloadError(f"{key} cannot be unpacked ({first_line(error)})") from error
    for file, key in _choose(published, [*sizes, *unpacked]).items():
        compression = re.search(r"(\.(gz|bz2|xz))?$", key.lower())
        path = folder / (file.saved_as + (compression[0] if compression else ""))
        if key in unpacked:
            unpacked[key].rename(path)
        else:
            download_object(source, key, sizes[key], path)
    shutil.rmtree(scratch)


def _members(archive: Path) -> Iterator[tuple[str, IO[bytes]]]:
    if zipfile.is_zipfile(archive):
        with zipfile.ZipFile(archive) as zipped:
            yield from ((name, zipped.open(name)) for name in zipped.namelist())
    else:
        with tarfile.open(archive) as tar:
            for member in tar:
                if member.isfile() and (file := tar.extractfile(member)):
                    yield member.name, file


def _choose(published: Published, keys: list[str]) -> dict[PublishedFile, str]:
    chosen: dict[PublishedFile, str] = {}
    for file in published.files:
        found, what = candidates(file, keys), file.what or file.saved_as
        if len(found) > 1:
            raise DownloadError(f"several files could be {what}: {_some(found)}")
        if found and found[0] in chosen.values():
            raise DownloadError(f"{found[0]} could be {what}, or another part")
        if found:
            chosen[file] = found[0]
        elif file.is_needed:
            raise DownloadError(f"no file looks like {what}, among: {_some(keys) or 'none'}")
    return chosen


def _some(keys: Collection[str]) -> str:
    more = f" and {len(keys) - KEYS_SHOWN:,} more" if len(keys) > KEYS_SHOWN else ""
    return ", ".join(sorted(keys)[:KEYS_SHOWN]) + more

"""Downloading from a publisher's bucket or web site, or from a mirror, with no credentials."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import requests

from gemnet.core import s3
from gemnet.core.credentials import refuse_credentials
from gemnet.core.errors import InputError, ServiceError, first_line
from gemnet.data.published.cache import DownloadError, save
from gemnet.data.published.catalogue import Publisher

CHUNK_BYTES = 2**20


def list_bucket(source: Publisher) -> dict[str, int]:
    """Return the size of each object below the publisher's prefix, by key."""
    with _opened(source) as bucket:
        found = s3.list_folder(bucket, f"{source.host}/{source.prefix}", recursive=True)
    return {file.path.partition("/")[2]: file.size for file in found if file.is_file}


def download_object(source: Publisher, key: str, size: int, path: Path) -> None:
    with _opened(source) as bucket:
        save(s3.read_object(bucket, f"{source.host}/{key}"), path, size, key)


def download_file(source: Publisher, key: str, path: Path) -> None:
    """Download a file from a web site. Raise `DownloadError` unless it arrives whole."""
    with _get(f"{_mirror() or 'https:/'}/{source.host}/{quote(key)}") as response:
        url, headers = response.url.partition("?")[0], response.headers
        if response.status_code != 200:
            raise DownloadError(f"{url} answered {response.status_code} {response.reason}")
        if headers.get("Content-Type", "").startswith("text/html"):
            raise DownloadError(f"{url} answered with a web page, not the file")
        is_chunked = "chunked" in headers.get("Transfer-Encoding", "")
        if not is_chunked and not headers.get("Content-Length", "").isdigit():
            raise DownloadError(f"{url} states no length, so truncation could not be detected")
        is_size_known = not is_chunked and "Content-Encoding" not in headers
        size = int(headers["Content-Length"]) if is_size_known else None
        save(response.iter_content(CHUNK_BYTES), path, size, key)
    if not path.stat().st_size:
        raise DownloadError(f"{key} is empty")


def _mirror() -> str | None:
    if not (mirror := os.environ.get("GEMNET_MIRROR")):
        return None
    refuse_credentials(mirror)
    if not mirror.lower().startswith(("http://", "https://")):
        raise InputError(f"GEMNET_MIRROR={mirror}: give an address such as https://HOST/PATH.")
    return mirror.rstrip("/")


@contextmanager
def _opened(source: Publisher) -> Iterator[Any]:
    endpoint = _mirror() or f"https://s3.{source.region}.amazonaws.com"
    try:
        with s3.explaining_s3("", ""):
            yield s3.open_bucket(source.host, endpoint, public_in=source.region)
    except ServiceError as error:
        problem = "cannot be reached" if s3.is_unreachable(error) else "cannot be read"
        cause = first_line(error.__cause__ or error)
        raise DownloadError(f"{urlsplit(endpoint).netloc} {problem} ({cause})") from error


@contextmanager
def _get(url: str) -> Iterator[requests.Response]:
    host, problem = urlsplit(url).netloc, "cannot be reached"
    try:
        with requests.get(
            url,
            headers={"Accept-Encoding": "identity"},
            auth=lambda request: request,  # Otherwise a default login in ~/.netrc would be sent.
            timeout=(s3.CONNECT_SECONDS, s3.SILENT_SECONDS),
            stream=True,
        ) as response:
            problem = "broke off before the end"
            yield response
    except requests.exceptions.SSLError as error:
        raise DownloadError(f"{host} gave no secure connection that can be trusted") from error
    except requests.RequestException as error:
        raise DownloadError(f"{host} {problem}") from error

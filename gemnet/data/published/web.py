"""Reading a public bucket or web site, with no credentials."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, urlsplit
from xml.etree import ElementTree

import requests

from gemnet.core.credentials import refuse_credentials
from gemnet.core.errors import InputError
from gemnet.data.published.cache import CHUNK_BYTES, DownloadError, save
from gemnet.data.published.catalogue import Publisher

CONNECT_SECONDS = 3
SILENT_SECONDS = 30


def address_of(source: Publisher) -> str:
    if not (mirror := os.environ.get("GEMNET_MIRROR")):
        return source.address
    refuse_credentials(mirror)
    if not mirror.lower().startswith(("http://", "https://")):
        raise InputError(f"GEMNET_MIRROR={mirror}: give an address such as https://HOST/PATH.")
    return f"{mirror.rstrip('/')}/{source.mirrored_as}"


def list_bucket(source: Publisher) -> dict[str, int]:
    """The size of each object below the source's prefix."""
    sizes: dict[str, int] = {}
    address, query = address_of(source), {"list-type": "2", "prefix": source.prefix}
    while True:
        with answer("GET", f"{address}/", query) as response:
            _require_success(response)
            try:
                page = ElementTree.fromstring(response.content)
            except ElementTree.ParseError:
                page = ElementTree.Element("")
        if not page.tag.endswith("ListBucketResult"):
            raise DownloadError(f"{address} did not answer with a bucket's list of files")
        for item in page.iterfind("{*}Contents"):
            sizes[item.findtext("{*}Key", "")] = int(item.findtext("{*}Size", "0"))
        if not (token := page.findtext("{*}NextContinuationToken")):
            return sizes
        query["continuation-token"] = token


def download(source: Publisher, key: str, size: int | None, path: Path) -> None:
    with answer("GET", f"{address_of(source)}/{quote(key)}") as response:
        _require_success(response)
        headers = response.headers
        is_chunked = "chunked" in headers.get("Transfer-Encoding", "")
        if size is None and headers.get("Content-Type", "").startswith("text/html"):
            raise DownloadError(f"{response.url} answered with a web page, not the file")
        if size is None and not is_chunked and not headers.get("Content-Length", "").isdigit():
            raise DownloadError(f"{response.url} states no length, so a cut could not be noticed")
        if "Content-Encoding" in headers:
            size = None  # Stated sizes are of the packed bytes.
        elif size is None and not is_chunked:
            size = int(headers["Content-Length"])
        save(response.iter_content(CHUNK_BYTES), path, size, key)
    if not path.stat().st_size:
        raise DownloadError(f"{key} came empty")


@contextmanager
def answer(
    method: str, url: str, query: dict[str, str] | None = None
) -> Iterator[requests.Response]:
    host, problem = urlsplit(url).netloc.rpartition("@")[2], "cannot be reached"
    try:
        with requests.request(
            method,
            url,
            params=query,
            headers={"Accept-Encoding": "identity"},
            auth=lambda request: request,  # Or a default login in ~/.netrc would be sent.
            timeout=(CONNECT_SECONDS, SILENT_SECONDS),
            allow_redirects=method == "GET",
            stream=True,
        ) as response:
            problem = "broke off before the end"
            yield response
    except requests.exceptions.SSLError as error:
        raise DownloadError(f"{host} gave no secure connection that can be trusted") from error
    except requests.RequestException as error:
        raise DownloadError(f"{host} {problem}") from error


def _require_success(response: requests.Response) -> None:
    if response.status_code != 200:
        url = response.url.partition("?")[0]
        raise DownloadError(f"{url} answered {response.status_code} {response.reason}")

"""Opening S3 buckets with `pyarrow.fs`, for `--storage`, s3:// inputs and published data."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any
from urllib.parse import urlsplit

from gemnet.core.errors import ServiceError, first_line

CONNECT_SECONDS = 3
SILENT_SECONDS = 30
REQUEST_BYTES = 2**24
"""How much of an object one request reads."""


def own_endpoint() -> str | None:
    """Return the address of the S3 service that the user has set in place of AWS, if any."""
    return os.environ.get("AWS_ENDPOINT_URL_S3") or os.environ.get("AWS_ENDPOINT_URL")


@cache
def open_bucket(bucket: str, endpoint: str | None, attempts: int = 2, public_in: str = "") -> Any:
    """Return a file system in which the bucket's objects are at `BUCKET/KEY`.

    It uses this machine's AWS credentials, if there are any. For a public bucket, give its region
    as `public_in`, and no credentials are looked for.
    """
    from urllib.request import getproxies, proxy_bypass

    from pyarrow import fs

    region = public_in or None
    if not (region or endpoint):
        with suppress(OSError):  # The first request then says what is wrong.
            region = fs.resolve_s3_region(bucket)
    address = urlsplit(endpoint or "https://s3.amazonaws.com")
    proxy = None if proxy_bypass(address.netloc) else getproxies().get(address.scheme)
    return fs.S3FileSystem(
        anonymous=bool(public_in),
        region=region,
        endpoint_override=endpoint,
        proxy_options=proxy and (proxy if "://" in proxy else f"http://{proxy}"),
        connect_timeout=CONNECT_SECONDS,
        request_timeout=SILENT_SECONDS,
        retry_strategy=fs.AwsStandardS3RetryStrategy(max_attempts=attempts),
        background_writes=False,  # Otherwise a whole checkpoint may wait in memory.
    )


def list_folder(bucket: Any, path: str, recursive: bool = False) -> list[Any]:
    """Return a `FileInfo` for each entry of a folder. A folder that does not exist has none."""
    from pyarrow import fs

    return bucket.get_file_info(fs.FileSelector(path, allow_not_found=True, recursive=recursive))


def read_object(bucket: Any, path: str) -> Iterator[bytes]:
    """Stream an object's bytes as they are stored, without decompressing them."""
    with bucket.open_input_file(path) as file:
        while chunk := file.read(REQUEST_BYTES):
            yield chunk


def is_unreachable(error: BaseException | None) -> bool:
    """Tell a network failure from a refusal. pyarrow raises `OSError` for both."""
    return "NETWORK_CONNECTION" in str(error)


@contextmanager
def explaining_s3(problem: str, remedy: str) -> Iterator[None]:
    """Turn pyarrow's S3 errors into a `ServiceError`. Errors of the local disk pass unchanged."""
    from pyarrow import ArrowInvalid

    try:
        yield
    except (OSError, ArrowInvalid) as error:
        if isinstance(error, OSError) and error.errno and not isinstance(error, FileNotFoundError):
            raise
        raise ServiceError(f"{problem} ({first_line(error)}). {remedy}") from error

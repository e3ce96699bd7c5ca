"""The one client for a user's buckets: `--storage`, and files that are given by s3:// URI."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from gemnet.core.errors import ServiceError, first_line


def s3_client(**settings: Any) -> Any:
    """With this machine's AWS credentials. Without any, it can read public buckets."""
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config

    session = boto3.Session()
    if session.get_credentials() is None:
        settings["signature_version"] = UNSIGNED
    return session.client("s3", config=Config(**settings))


@contextmanager
def explaining_s3(problem: str, remedy: str) -> Iterator[None]:
    from boto3.exceptions import Boto3Error
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except (Boto3Error, BotoCoreError, ClientError) as error:
        raise ServiceError(f"{problem} ({first_line(error)}). {remedy}") from error

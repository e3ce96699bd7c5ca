"""Digests of values and files. They name work, so that the same work is done only once."""

import hashlib
import json
from pathlib import Path

DIGEST_LENGTH = 16


def digest(*parts: object) -> str:
    """Return a stable hash of any values that JSON can hold."""
    text = json.dumps(parts, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:DIGEST_LENGTH]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]

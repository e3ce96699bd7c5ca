"""Content digests, by which work is done once."""

import hashlib
import json
from pathlib import Path

DIGEST_LENGTH = 16


def digest(*parts: object) -> str:
    """A stable hash of anything that JSON can hold."""
    text = json.dumps(parts, sort_keys=True)
    return hashlib.sha256(text.encode()).hexdigest()[:DIGEST_LENGTH]


def file_digest(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:DIGEST_LENGTH]

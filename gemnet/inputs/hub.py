"""Finding a model's files on the Hugging Face hub, or in its local cache.

The hub's errors share no base class, so callers catch `Exception` and explain it.
"""

from pathlib import Path


def cached_file(model: str, file: str) -> Path | None:
    """Return a file's path in the cache, or None. The hub is not asked."""
    from huggingface_hub import try_to_load_from_cache

    found = try_to_load_from_cache(model, file)
    return Path(found).absolute() if isinstance(found, str) else None


def file_tag(model: str, file: str, revision: str | None = None) -> str:
    """Ask the hub for a file's ETag, with no retries. That of a large file is its SHA-256."""
    from huggingface_hub import get_hf_file_metadata, hf_hub_url

    return get_hf_file_metadata(hf_hub_url(model, file, revision=revision)).etag or ""


def download(model: str, file: str, revision: str | None = None) -> Path:
    """Return a file's path in the cache, after downloading it if it is missing or outdated."""
    from huggingface_hub import hf_hub_download

    if not cached_file(model, file):
        file_tag(model, file, revision)  # Fail now if the hub is unreachable, not after minutes.
    return Path(str(hf_hub_download(model, file, revision=revision))).absolute()

"""Clearing up after `kill -9`, which gives a process no chance to do so itself."""

import os
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def if_killed(*command: str, variables: dict[str, str] | None = None) -> Iterator[None]:
    """A shell waits on a pipe, and runs `command` if that closes before the block has ended."""
    watcher = subprocess.Popen(
        ["sh", "-c", 'read -r _ || exec "$@"', "sh", *command],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        env=os.environ | (variables or {}),
        start_new_session=True,
    )
    try:
        yield
    finally:
        watcher.communicate(b"\n")

"""Which code and command made a run."""

import shlex
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

import gemnet
from gemnet.core.credentials import without_credentials
from gemnet.core.keys import digest, file_digest


@cache
def code_tags() -> dict[str, str]:
    """Return a run's tags for gemnet's version, source and command line.

    The source's digest covers what a commit id misses: local edits, and installs without git.
    """
    package = Path(gemnet.__file__).parent
    sources = sorted(path for path in package.rglob("*") if path.suffix in (".py", ".yaml"))
    words = [Path(sys.argv[0]).name, *map(without_credentials, sys.argv[1:])]
    tags = {
        "code.version": gemnet.__version__,
        "code.digest": digest([file_digest(path) for path in sources]),
        "command": shlex.join(words)[:5_000],
    }
    if (package.parent / ".git").exists():
        with suppress(OSError, subprocess.CalledProcessError):
            git = ["git", "-C", str(package), "rev-parse", "HEAD"]
            commit = subprocess.run(git, capture_output=True, check=True, text=True).stdout
            tags["mlflow.source.git.commit"] = commit.strip()
    return tags

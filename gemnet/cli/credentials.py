"""Credentials on the command line, which any user of the machine can read."""

import os
import sys
from itertools import pairwise

from gemnet.core.credentials import refuse_credentials, without_credentials

_OPTION, _VARIABLE = "--tracking-uri", "GEMNET_TRACKING_URI"


def protect_credentials() -> None:
    """Refuse credentials in any URI but the MLflow server's, and hide the server's.

    Those are moved to the environment by starting the command again. Otherwise `ps` would show them
    for as long as it runs, and Ray would record them as the job's entry point.
    """
    variables = [value for name, value in os.environ.items() if _is_other_variable(name)]
    for word in (*_split(sys.argv[1:])[0], *variables):
        refuse_credentials(word)
    words, uris = _split(sys.orig_argv[1:])
    if any(without_credentials(uri) != uri for uri in uris):
        os.execve(sys.executable, [sys.executable, *words], os.environ | {_VARIABLE: uris[-1]})


def _is_other_variable(name: str) -> bool:
    return name.startswith("GEMNET_") and name != _VARIABLE


def _split(words: list[str]) -> tuple[list[str], list[str]]:
    """Return the words that are no part of `--tracking-uri`, and that option's values."""
    others, uris = [], []
    for before, word in pairwise(["", *words]):
        if before == _OPTION or word.startswith(f"{_OPTION}="):
            uris.append(word.removeprefix(f"{_OPTION}="))
        elif word != _OPTION:
            others.append(word)
    return others, uris

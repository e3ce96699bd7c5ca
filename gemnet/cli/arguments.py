"""Checks of the raw command line, before typer parses it: credentials, and repeated options."""

import os
import sys
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import Any

from gemnet.core.credentials import refuse_credentials, without_credentials
from gemnet.core.errors import InputError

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


def refuse_repeated_options(root: Any, words: Sequence[str]) -> None:
    """Refuse two different values for an option that takes one. typer would keep the last."""
    first: dict[str, str] = {}
    for flag, value, _ in single_valued_options(root, words):
        if first.setdefault(flag, value) != value:
            both = " and ".join(without_credentials(given) for given in (first[flag], value))
            raise InputError(f"{flag} is given twice, as {both}. It takes one value: remove one.")


def single_valued_options(command: Any, words: Sequence[str]) -> Iterator[tuple[str, str, range]]:
    """Yield each option in `words` that takes one value, with that value and its positions."""
    at = 0
    while at < len(words) and words[at] in getattr(command, "commands", ()):
        command, at = command.commands[words[at]], at + 1
    options = [p for p in command.params if p.param_type_name == "option" and not p.is_flag]
    is_repeatable = {flag: option.multiple for option in options for flag in option.opts}
    while at < len(words) and words[at] != "--":
        start, (flag, equals, value) = at, words[at].partition("=")
        if flag in is_repeatable and not equals and at + 1 < len(words):
            value = words[at := at + 1]
        at += 1
        if flag in is_repeatable and not is_repeatable[flag]:
            yield flag, value, range(start, at)

"""Keeping the passwords and tokens in URIs out of everything that is shown or stored."""

import re

from gemnet.core.errors import InputError

# A URI may follow `--option=` or `NAME=`, and a `Path` drops the second slash of its scheme.
_URI = re.compile(r"((?:[^=/]*=)*?[a-z][a-z0-9+.-]+://?)(.*)", re.IGNORECASE | re.DOTALL)
# An `@` before the path, or anywhere after `user:`, since a password may hold `/` and `@`.
_LOGIN = re.compile(r"(?:[^/]*:.*|[^/]*)@", re.DOTALL)
_QUERY = re.compile(r"[?#][^?#=]*=")


def login_of(uri: str) -> str:
    """Return a URI's `user:password@`, or an empty string."""
    login = (parts := _URI.fullmatch(uri)) and _LOGIN.match(parts[2])
    return login[0] if login else ""


def without_credentials(word: str) -> str:
    """Remove the login and the query string from a URI. Return any other word as it is."""
    if not (parts := _URI.fullmatch(word)):
        return word
    start, rest = parts.groups()
    query = _QUERY.search(rest)
    # If the two overlap, either could hold the secret, and this leaves nothing of them.
    return start + rest[len(login_of(word)) : query.start() if query else None]


def refuse_credentials(place: str) -> None:
    """Refuse a URI with a login or a query string, before a message or a file can repeat it."""
    if (shown := without_credentials(place)) != place:
        raise InputError(
            f"{shown}: this URI was given with a login or a query string, which is not used. "
            "Leave that out. A bucket is read with this machine's AWS credentials."
        )

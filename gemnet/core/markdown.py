"""Writing users' text into Markdown so that it stays text."""

import re
from collections.abc import Iterable

CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029]")

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#!]|:(?=//|\w+:)|(?<=www)\.")


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", CONTROLS.sub(" ", text))


def row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(escaped, cells))} |"

"""Formatting for people: durations, and users' text escaped for Markdown."""

import re
from collections.abc import Iterable


def roughly(seconds: float) -> str:
    if seconds < 90:
        return f"{max(1, round(seconds))} s"
    return f"{seconds / 60:.0f} min" if seconds < 90 * 60 else f"{seconds / 3600:.1f} h"


CONTROLS = re.compile("[\0-\x1f\x7f-\x9f\u2028\u2029]")

_MARKUP = re.compile(r"[\\`*_\[\]<>|&~$#!]|:(?=//|\w+:)|(?<=www)\.")


def escape_markdown(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", CONTROLS.sub(" ", text))


def markdown_row(cells: Iterable[str]) -> str:
    return f"| {' | '.join(map(escape_markdown, cells))} |"

"""Resolving a path, a published name or an s3:// URI to files on this machine."""

import os
import re
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path

from gemnet.core.errors import InputError
from gemnet.data.files import STANDARD_INPUT
from gemnet.data.published.catalogue import CORPORA, GAZETTEERS, Published

__all__ = ["locate_corpus", "locate_gazetteer"]

_S3 = re.compile(r"s3:/+(.*)", re.IGNORECASE | re.DOTALL)  # A `Path` drops the second slash.


def locate_corpus(given: str | Path) -> Path:
    """Return the local path of a corpus, downloading it if needed. Its last part is its name."""
    if str(given) == "-":
        return STANDARD_INPUT
    if os.path.lexists(given):
        return Path(given)
    if uri := _S3.fullmatch(str(given)):
        from gemnet.data.published.bucket import copy_of

        return copy_of(uri[1], is_corpus=True)
    if published := _known(str(given), CORPORA, "folder"):
        from gemnet.data.published.named import corpus_folder

        return corpus_folder(published)
    return Path(given)


def locate_gazetteer(given: str | Path) -> Path:
    """Return the local path of a gazetteer, downloading it if needed."""
    if os.path.lexists(given):
        return Path(given)
    if uri := _S3.fullmatch(str(given)):
        from gemnet.data.published.bucket import copy_of

        return copy_of(uri[1], is_corpus=False)
    if published := _known(str(given), GAZETTEERS, "file"):
        from gemnet.data.published.named import gazetteer_file

        return gazetteer_file(published)
    return Path(given)


def _known(given: str, choices: Mapping[str, Published], kind: str) -> Published | None:
    name = given.lower().replace("_", "-")
    if name in choices:
        return choices[name]
    if not re.fullmatch(r"[\w -]{1,40}", name):
        return None
    if name in CORPORA | GAZETTEERS:
        option = "--data" if name in CORPORA else "--gazetteer"
        raise InputError(f"{given}: no such {kind}. That name is one for {option}.")
    if kind == "folder" and re.fullmatch("(msq|orcas)(-ner)?", name):
        raise InputError(f"{given}: no such folder. That test set comes with --data lowner.")
    close = get_close_matches(name, choices, n=len(choices), cutoff=0.7)
    if close:
        guess = f" Did you mean {close[0]!r}?" if len(close) == 1 else ""
        raise InputError(
            f"{given}: no such {kind}, and no published data has this name.{guess} "
            f"The names are: {', '.join(choices)}."
        )
    return None

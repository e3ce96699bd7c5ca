"""Resolving a path, a published name or an s3:// URI to files on this machine."""

import os
import re
from difflib import get_close_matches
from pathlib import Path

from gemnet.core.errors import InputError
from gemnet.data.files import STANDARD_INPUT
from gemnet.data.published.catalogue import CORPORA, GAZETTEERS, Published

_S3 = re.compile(r"s3:/+(.*)", re.IGNORECASE | re.DOTALL)  # A `Path` drops the second slash.


def locate_corpus(given: str | Path) -> Path:
    """Return the local path of a corpus, downloading it if needed. Its last part is its name."""
    return STANDARD_INPUT if str(given) == "-" else _locate(str(given), is_corpus=True)


def locate_gazetteer(given: str | Path) -> Path:
    """Return the local path of a gazetteer, downloading it if needed."""
    return _locate(str(given), is_corpus=False)


def _locate(given: str, is_corpus: bool) -> Path:
    if os.path.lexists(given):
        return Path(given)
    if uri := _S3.fullmatch(given):
        from gemnet.data.published.bucket import copy_of

        return copy_of(uri[1], is_corpus)
    if published := _known(given, is_corpus):
        from gemnet.data.published.named import corpus_folder, gazetteer_file

        return corpus_folder(published) if is_corpus else gazetteer_file(published)
    return Path(given)


def _known(given: str, is_corpus: bool) -> Published | None:
    """Return the published data of this name. Raise for a name that is nearly right."""
    choices, kind = (CORPORA, "folder") if is_corpus else (GAZETTEERS, "file")
    name = given.lower().replace("_", "-")
    if name in choices:
        return choices[name]
    if not re.fullmatch(r"[\w -]{1,40}", name):
        return None
    if name in CORPORA | GAZETTEERS:
        option = "--data" if name in CORPORA else "--gazetteer"
        raise InputError(f"{given}: no such {kind}. That name is one for {option}.")
    if is_corpus and re.fullmatch("(msq|orcas)(-ner)?", name):
        raise InputError(f"{given}: no such folder. That test set comes with --data lowner.")
    close = get_close_matches(name, choices, n=len(choices), cutoff=0.7)
    if close:
        guess = f" Did you mean {close[0]!r}?" if len(close) == 1 else ""
        raise InputError(
            f"{given}: no such {kind}, and no published data has this name.{guess} "
            f"The names are: {', '.join(choices)}."
        )
    return None

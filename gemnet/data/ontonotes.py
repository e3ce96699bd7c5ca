"""OntoNotes 5 in the CoNLL-2012 format: the word in column 4, entities in brackets in column 11."""

import logging
import re
import sys
from collections.abc import Iterable, Iterator
from itertools import groupby, islice
from pathlib import Path

from gemnet.core.errors import InputError, excerpt
from gemnet.data.sentence import MAX_SENTENCE_WORDS, Sentence, Span
from gemnet.data.source import Source

log = logging.getLogger(__name__)

_WORD, _ENTITY = 3, 10
_MARKERS = ("#begin document", "#end document")
_NEW_TESTAMENT = "pt/nt/"
"""Its names are not marked, so it would teach that they are none."""

_CELL = re.compile(r"[^ \t]+")
_BRACKETS = re.compile(r"(?:\(([^()*]+))?\*?(\))?")
_DOCUMENT = re.compile(r".*gold_(conll|skel)(\.(gz|bz2|xz))?", re.IGNORECASE)


def holds_ontonotes(folder: Path) -> bool:
    return any(_DOCUMENT.fullmatch(file.name) for file in folder.rglob("*"))


def starts_as_ontonotes(start: str) -> bool:
    return start.lstrip().startswith(f"{_MARKERS[0]} (")


def stream_ontonotes(source: Source) -> Iterator[Sentence]:
    skipped, path, files = 0, source.path, [source]
    if path and path.is_dir():
        files = [Source(file, source.encoding) for file in _documents(path)]
    for file in files:
        for _, sentence in read_documents(file.lines(), file.name):
            skipped += sentence is None
            yield from filter(None, [sentence])
    if skipped:
        log.info("%s: %d New Testament sentences have no labels, and are left out.", path, skipped)


def read_documents(
    lines: Iterable[tuple[int, str]], name: Path | str
) -> Iterator[tuple[int, Sentence | None]]:
    """Yield each sentence after the number of its first line, or None if it is left out."""
    for is_text, group in groupby(lines, lambda row: _is_text(row[1])):
        if is_text:
            rows = list(islice(group, MAX_SENTENCE_WORDS + 1))
            number, line = rows[0]
            yield number, None if line.startswith(_NEW_TESTAMENT) else _sentence(rows, name)


def _documents(folder: Path) -> list[Path]:
    """List a folder's documents: only the English ones, if it has several languages."""
    files = sorted(file for file in folder.rglob("*") if _DOCUMENT.fullmatch(file.name))
    files = [file for file in files if "english" in file.relative_to(folder).parts] or files
    return [file for file in files if "gold_conll" in file.name.lower()] or files


def _is_text(line: str) -> bool:
    return bool(line.strip()) and not line.startswith(_MARKERS)


def _sentence(rows: list[tuple[int, str]], path: Path | str) -> Sentence:
    words: list[str] = []
    spans, opened = [], None

    def fault(problem: str) -> InputError:
        return InputError(f"{path}, line {number}: {excerpt(' '.join(cells))}: {problem}.")

    for number, line in rows:  # noqa: B007
        cells = _CELL.findall(line)
        found = _BRACKETS.fullmatch(cells[_ENTITY]) if len(cells) > _ENTITY else None
        if found is None:
            raise fault("a CoNLL-2012 row needs *, (TYPE*, *) or (TYPE) in its 11th column")
        if cells[_WORD] == "[WORD]":
            raise fault("this is a skeleton, with no words. Run skeleton2conll.sh on it first")
        if len(words) == MAX_SENTENCE_WORDS:
            raise fault(f"the sentence passes the limit of {MAX_SENTENCE_WORDS:,} words. Split it")
        if found[1]:
            if opened:
                raise fault(f"an entity opens inside a {opened[1]}. Close that one with *) first")
            opened = len(words), sys.intern(found[1])
        words.append(sys.intern(cells[_WORD]))
        if found[2]:
            if not opened:
                raise fault("this closes an entity that was not opened. Open it with (TYPE*")
            spans.append(Span(opened[0], len(words), opened[1]))
            opened = None
    if opened:
        raise fault(f"the sentence ends inside a {opened[1]}. Close it with *)")
    return Sentence(tuple(words), tuple(spans))

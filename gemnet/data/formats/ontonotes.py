"""OntoNotes 5 in the CoNLL-2012 format: the word in column 4, entities in brackets in column 11."""

import logging
import re
from collections.abc import Iterator
from itertools import groupby, islice

from gemnet.core.errors import InputError, excerpt
from gemnet.data.formats.fields import as_word, record_from_words
from gemnet.data.records import Fields, Record, errors_at
from gemnet.data.sentence import MAX_SENTENCE_WORDS
from gemnet.data.source import Source
from gemnet.data.splits import ontonotes_files

log = logging.getLogger(__name__)

_WORD, _ENTITY = 3, 10
_MARKERS = ("#begin document", "#end document")
_NEW_TESTAMENT = "pt/nt/"
"""Its entities are not labelled, so it would teach a model that they are ordinary words."""

_CELL = re.compile(r"[^ \t]+")
_BRACKETS = re.compile(r"(?:\(([^()*]+))?\*?(\))?")


def read_ontonotes(source: Source) -> Iterator[Record]:
    """Yield the sentences of a file of documents, or of all the documents below a folder."""
    skipped, files = 0, [source]
    if source.folder:
        files = [Source(file, source.encoding) for file in ontonotes_files(source.folder)]
    for file in files:
        for is_text, group in groupby(file.lines(), lambda row: _is_text(row[1])):
            rows = list(islice(group, MAX_SENTENCE_WORDS + 1))
            number, line = rows[0]
            if line.startswith(_NEW_TESTAMENT):
                skipped += 1
            elif is_text:
                place = f"line {number}" + (f" of {file.name}" if source.folder else "")
                with errors_at(source.name, place):
                    yield Record(_sentence(rows, file.name), number, place)
    if skipped:
        log.info("%s: left out %d unlabelled New Testament sentences.", source.name, skipped)


def _is_text(line: str) -> bool:
    return bool(line.strip()) and not line.startswith(_MARKERS)


def _sentence(rows: list[tuple[int, str]], path: str) -> Fields:
    words: list[str] = []
    entities, opened = [], None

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
            opened = len(words), found[1]
        if found[2]:
            if not opened:
                raise fault("this closes an entity that was not opened. Open it with (TYPE*")
            entities.append((opened[0], len(words), opened[1]))
            opened = None
        words.append(as_word(cells[_WORD]))
    if opened:
        raise fault(f"the sentence ends inside a {opened[1]}. Close it with *)")
    return record_from_words(words, entities)

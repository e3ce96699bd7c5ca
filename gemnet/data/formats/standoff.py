"""The files of two annotation tools: brat's `.ann`, and WebAnno TSV 3 as INCEpTION exports it."""

import re
from collections.abc import Iterator
from itertools import groupby
from pathlib import Path

from gemnet.core.errors import InputError, excerpt
from gemnet.data.files import read_lines, read_whole
from gemnet.data.formats.fields import Mark, as_word, exact_mark, record_from_words
from gemnet.data.records import Record, RecordError, errors_at
from gemnet.data.source import Source
from gemnet.data.splits import brat_files

_BRAT_ENTITY = re.compile(r"T\S*\t(\S+) (\d{1,9} \d{1,9}(?:;\d{1,9} \d{1,9})*)\t(.*)")
_WEBANNO_LAYER = re.compile(r"#T_(SP|CH|RL)=(.*)")
_WEBANNO_TOKEN = re.compile(r"(\d+)-\d+(\.\d+)?\t")
_WEBANNO_VALUE = re.compile(r"((?:\\.|[^\\|\[])+)(\[\d+\])?")
_WEBANNO_FIRST_FEATURE = 3


def read_brat(source: Source) -> Iterator[Record]:
    """Read brat's pairs of files. Each line of `NAME.txt` is a sentence, and `NAME.ann` has::

        T1<TAB>LOC 11 19<TAB>new york

    Offsets count from the start of the file. Relations, events and notes are not read.
    """
    assert source.path
    for annotations in brat_files(source.path):
        text = read_whole(annotations.with_suffix(".txt"), source.encoding)
        marks = sorted(_brat_marks(annotations, source.encoding, text), reverse=True)
        start = end = 0
        own: list[Mark] = []
        for number, line in enumerate(text.split("\n"), start=1):
            end += len(line) + 1
            while marks and marks[-1].start < end:
                mark = marks.pop()
                own.append(mark._replace(start=mark.start - start, end=mark.end - start))
            if all(start + mark.end < end for mark in own):  # Else an entity goes on below.
                place = f"line {number} of {annotations.with_suffix('.txt').name}"
                yield Record({"text": text[start : end - 1], "spans": own}, number, place)
                start, own = end, []


def _brat_marks(path: Path, encoding: str, text: str) -> Iterator[Mark]:
    """Yield the entities of a `.ann` file, checked against the words that it quotes."""
    with_crlf = text.replace("\n", "\r\n")  # brat counts a CRLF as two, and `text` has lost them.
    for number, line in read_lines(path, encoding):
        if not line.startswith("T"):
            continue
        with errors_at(str(path), f"line {number}"):
            if not (found := _BRAT_ENTITY.fullmatch(line)):
                raise RecordError(
                    f"{excerpt(line)} is not an entity. Write T1<TAB>TYPE START END<TAB>TEXT"
                )
            parts = [[*map(int, part.split())] for part in found[2].split(";")]
            for counted in (text, with_crlf):
                if " ".join(counted[a:b] for a, b in parts).split() == found[3].split():
                    break
            else:
                raise RecordError(
                    f"the text file does not have {excerpt(found[3])} at {found[2]}. "
                    "Give the version of it that was annotated"
                )
            if counted is not text:
                parts = [[at - counted.count("\r", 0, at) for at in part] for part in parts]
            for start, end in _joined_at_spaces(parts, text):
                yield exact_mark(start, end, found[1])


def _joined_at_spaces(parts: list[list[int]], text: str) -> list[list[int]]:
    """Join the fragments of an entity that only white space divides, such as a line break."""
    joined = [parts[0]]
    for start, end in parts[1:]:
        if start >= joined[-1][1] and not text[joined[-1][1] : start].strip():
            joined[-1][1] = end
        else:
            joined.append([start, end])
    return joined


def read_webanno(source: Source) -> Iterator[Record]:
    """Read WebAnno TSV 3. An entity of several words has the same `[N]` on each::

    #FORMAT=WebAnno TSV 3.3
    #T_SP=de.tudarmstadt.ukp.dkpro.core.api.ner.type.NamedEntity|identifier|value

    #Text=to new york
    1-1<TAB>0-2<TAB>to<TAB>_<TAB>_
    1-2<TAB>3-6<TAB>new<TAB>*[1]<TAB>LOC[1]
    1-3<TAB>7-11<TAB>york<TAB>*[1]<TAB>LOC[1]
    """
    column = _webanno_column(source)
    rows = (row for row in source.lines() if row[1].strip() and not row[1].startswith("#"))
    for _, sentence in groupby(rows, lambda row: row[1].partition("-")[0]):
        words: list[str] = []
        entities: dict[tuple[str, object], list[int]] = {}
        for number, line in sentence:
            cells, token = line.split("\t"), _WEBANNO_TOKEN.match(line)
            if not token or len(cells) <= column or (token[2] and not words):
                raise InputError(
                    f"{source.name}, line {number}: {excerpt(line)} is not a row of WebAnno TSV "
                    f"with {column + 1} columns or more. Export the file again."
                )
            if not token[2]:  # A row such as `1-2.1` labels a part of the word above it.
                words.append(as_word(_unescaped(cells[2])))
            for value, id_ in _WEBANNO_VALUE.findall(cells[column]):
                if value not in ("_", "*"):
                    entities.setdefault((value, id_ or number), []).append(len(words) - 1)
        spans = ((own[0], own[-1], _unescaped(value)) for (value, _), own in entities.items())
        with errors_at(source.name, place := f"line {number}"):
            yield Record(record_from_words(words, spans), number, place)


def _unescaped(text: str) -> str:
    return re.sub(r"\\(.)", r"\1", text)


def _webanno_column(source: Source) -> int:
    """Find the column of entity types: the user's, NamedEntity's `value`, or the only one."""
    names: list[str] = []
    spans: list[str] = []
    for found in filter(None, map(_WEBANNO_LAYER.match, source.first_lines)):
        layer, *features = found[2].strip().lower().split("|")
        names += [f"{layer.rpartition('.')[2]}.{feature}" for feature in features or [""]]
        spans = names[:] if found[1] == "SP" else spans
    if isinstance(wanted := source.columns.tag, int) and wanted > _WEBANNO_FIRST_FEATURE:
        return wanted - 1
    chosen = [name for name in spans if (wanted or "namedentity.value") in (name, *name.split("."))]
    if len(chosen := chosen or ([] if wanted else spans)) != 1:
        raise InputError(
            f"{source.name}: which layer holds the entities? It has {', '.join(spans) or 'none'}. "
            f"Name one, as in --columns tag={(spans or ['LAYER.FEATURE'])[-1]}."
        )
    return _WEBANNO_FIRST_FEATURE + names.index(chosen[0])

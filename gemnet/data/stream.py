"""What there is to tag in a file or on standard input, read in constant memory."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from gemnet.core.errors import InputError
from gemnet.data.columns import NO_COLUMNS, Columns
from gemnet.data.conll import is_conll, read_rows
from gemnet.data.exports import read_json
from gemnet.data.files import lines_in
from gemnet.data.formats import Records, records_in
from gemnet.data.ontonotes import read_documents, starts_as_ontonotes
from gemnet.data.records import RecordError, content_of
from gemnet.data.source import CorpusFile
from gemnet.data.text import MAX_TEXT_CHARACTERS

Kind = Literal["auto", "text", "conll", "jsonl", "corpus"]

CHUNK_INPUTS = 16_384
CHUNK_CHARACTERS = 2_000_000


class Line(NamedTuple):
    content: str | tuple[str, ...]
    """Raw text, or a sentence's words."""
    line: int
    id: str | int | None = None


def read_inputs(
    path: Path | None, encoding: str, kind: Kind, block: int = 1, columns: Columns = NO_COLUMNS
) -> Iterator[list[Line]]:
    """One input for each line of a text, or each sentence or record of a corpus.

    A file's chunks are always the same. Those of a pipe also end where it pauses. Each but the
    last holds whole blocks. A fault is raised once all the inputs before it were given.
    """
    chunk: list[Line] = []
    size = 0
    kind = "corpus" if kind == "auto" and columns != NO_COLUMNS else kind
    source = CorpusFile(path, encoding, columns, is_live=True, may_be_text=kind == "auto")
    try:
        for item in _inputs(source, kind):
            if item:
                chunk.append(item)
                content = item.content
                size += len(content) if isinstance(content, str) else sum(map(len, content))
            is_due = not item or len(chunk) >= CHUNK_INPUTS or size >= CHUNK_CHARACTERS
            if is_due and chunk and not len(chunk) % block:
                yield chunk
                chunk, size = [], 0
    except InputError:
        if chunk:
            yield chunk
        raise
    if chunk:
        yield chunk


def is_plain_text(path: Path, encoding: str, kind: Kind, columns: Columns) -> bool:
    """Whether `read_inputs` takes each line for a text."""
    if kind != "auto" or columns != NO_COLUMNS:
        return kind == "text"
    source = CorpusFile(path, encoding, columns, is_live=True, may_be_text=True)
    return not records_in(source) and not _has_columns(source)


def _inputs(source: CorpusFile, kind: Kind) -> Iterator[Line | None]:
    records = records_in(source) if kind in ("auto", "corpus") else None
    if kind == "text" or (kind == "auto" and not records and not _has_columns(source)):
        yield from _lines(source.pieces, source.name)
        return
    try:
        if records or kind == "jsonl":
            yield from _records(records or read_json(source), source.name)
        elif starts_as_ontonotes(source.start):
            sentences = read_documents(source.lines(), source.name)
            yield from (Line(own.words, line) for line, own in sentences if own)
        else:
            yield from (Line(rows.words, rows.line) if rows else None for rows in read_rows(source))
    except InputError as error:
        if kind != "auto" or "--encoding" in str(error):
            raise
        raise InputError(f"{error} If it is plain text, add --input text.") from None


def _has_columns(source: CorpusFile) -> bool:
    is_named = source.suffix in (".conll", ".conllu")
    return is_named or starts_as_ontonotes(source.start) or is_conll(source.start.split("\n"))


def _lines(pieces: Iterable[str], name: str) -> Iterator[Line | None]:
    count = 0
    for batch in lines_in(pieces, name, MAX_TEXT_CHARACTERS):
        for number, line in enumerate(batch, start=count + 1):
            yield Line(line, number)
        count += len(batch)
        if not batch:
            yield None


def _records(records: Records, name: str) -> Iterator[Line | None]:
    for record in records:
        if record is None:
            yield None
            continue
        try:
            content = content_of(record.fields)
        except RecordError as error:
            raise InputError(f"{name}, {record.place}: {error}.") from None
        id_ = record.fields.get("id")
        yield Line(content, record.line, id_ if isinstance(id_, str | int) else None)

"""What there is to tag in a file or on standard input, read in constant memory."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from gemnet.core.errors import InputError
from gemnet.data.conll import is_conll, read_rows
from gemnet.data.files import lines_in, name_of, read_pieces, suffix_of
from gemnet.data.ontonotes import read_documents, starts_as_ontonotes
from gemnet.data.records import JSON_SUFFIXES, RecordError, content_of, is_json, read_records
from gemnet.data.text import MAX_TEXT_CHARACTERS

Kind = Literal["auto", "text", "conll", "jsonl"]

CHUNK_INPUTS = 16_384
CHUNK_CHARACTERS = 2_000_000
KIND_WITHIN_CHARACTERS = 16_384


class Line(NamedTuple):
    content: str | tuple[str, ...]
    """Raw text, or a sentence's words."""
    line: int
    id: str | int | None = None


def read_inputs(
    path: Path | None, encoding: str, kind: Kind, block: int = 1
) -> Iterator[list[Line]]:
    """One input for each line of a text, or each sentence or record of a corpus.

    A file's chunks are always the same. Those of a pipe also end where it pauses. Each but the
    last holds whole blocks. A fault is raised once all the inputs before it were given.
    """
    chunk: list[Line] = []
    size = 0
    try:
        for item in _inputs(path, encoding, kind):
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


def _inputs(path: Path | None, encoding: str, kind: Kind) -> Iterator[Line | None]:
    name = name_of(path)
    start, pieces = _look_ahead(read_pieces(path, encoding))
    is_guess = kind == "auto"
    kind = _kind_of(start, path) if is_guess else kind
    if kind == "text":
        yield from _lines(pieces, name)
        return
    try:
        if kind == "jsonl":
            yield from _records(pieces, name)
        elif starts_as_ontonotes(start):
            lines = enumerate(chain.from_iterable(lines_in(pieces, name)), start=1)
            yield from (Line(s.words, line) for line, s in read_documents(lines, name) if s)
        else:
            for rows in read_rows(lines_in(pieces, name), name, need_tags=False):
                yield Line(rows.words, rows.line) if rows else None
    except InputError as error:
        if not is_guess or "--encoding" in str(error):
            raise
        raise InputError(f"{error} If it is plain text, add --input text.") from None


def _look_ahead(pieces: Iterator[str]) -> tuple[str, Iterator[str]]:
    """The start of the text, as far as it has come, and all the pieces again."""
    seen: list[str] = []
    start = ""
    try:
        for piece in pieces:
            seen.append(piece)
            start += piece
            if len(start) >= KIND_WITHIN_CHARACTERS or (not piece and "\n" in start):
                break
    except InputError as error:
        return start, _failing(seen, error)
    return start[:KIND_WITHIN_CHARACTERS], chain(seen, pieces)


def _failing(pieces: list[str], error: InputError) -> Iterator[str]:
    yield from pieces
    yield ""  # As a pause, it brings out the sentences that are held back to find a layout.
    raise error


def _kind_of(start: str, path: Path | None) -> Kind:
    suffix = suffix_of(path) if path else ""
    if suffix in JSON_SUFFIXES or is_json(start):
        return "jsonl"
    if suffix == ".conll" or starts_as_ontonotes(start) or is_conll(start.split("\n")):
        return "conll"
    return "text"


def _lines(pieces: Iterable[str], name: str) -> Iterator[Line | None]:
    count = 0
    for batch in lines_in(pieces, name, MAX_TEXT_CHARACTERS):
        for number, line in enumerate(batch, start=count + 1):
            yield Line(line, number)
        count += len(batch)
        if not batch:
            yield None


def _records(pieces: Iterable[str], name: str) -> Iterator[Line | None]:
    for record in read_records(pieces, name):
        if record is None:
            yield None
            continue
        try:
            content = content_of(record.fields)
        except RecordError as error:
            raise InputError(f"{name}, {record.place}: {error}.") from None
        id_ = record.fields.get("id")
        yield Line(content, record.line, id_ if isinstance(id_, str | int) else None)

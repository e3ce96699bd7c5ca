"""Reading the texts to tag from a file or standard input, in constant memory."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Literal, NamedTuple

from gemnet.core.errors import InputError
from gemnet.data.columns import NO_COLUMNS, Columns
from gemnet.data.conll import has_word_rows, is_conll, read_rows
from gemnet.data.exports import MARKED_KEYS, read_json
from gemnet.data.files import lines_in, require_file
from gemnet.data.formats import Records, records_in
from gemnet.data.ontonotes import read_documents, starts_as_ontonotes
from gemnet.data.parquet import parquet_columns
from gemnet.data.queries import Words, has_text_column, open_texts, text_cells, words_of
from gemnet.data.records import TEXT_KEYS, TOKEN_KEYS, RecordError, content_of
from gemnet.data.source import Source
from gemnet.data.splits import find_splits
from gemnet.data.table import Table
from gemnet.data.text import MAX_TEXT_CHARACTERS

Kind = Literal["auto", "text", "conll", "jsonl", "corpus"]

CHUNK_INPUTS = 16_384
CHUNK_CHARACTERS = 2_000_000


class Line(NamedTuple):
    """One input to tag, with the number of its line and any id that its record has."""

    content: str | tuple[str, ...]
    """Raw text, or a sentence's words."""
    line: int
    id: str | int | None = None


def read_inputs(
    path: Path | None, encoding: str, kind: Kind, block: int = 1, columns: Columns = NO_COLUMNS
) -> Iterator[list[Line]]:
    """Yield chunks of inputs: one for each line, table row, sentence or record.

    A file's chunks are always the same. Those of a pipe also end where it pauses. Each but the
    last holds whole blocks. A fault is raised once all the inputs before it were given.
    """
    chunk: list[Line] = []
    size = 0
    source = Source(path, encoding, columns, is_live=True, may_be_text=_may_be_text(kind, columns))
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
    """Whether `read_inputs` finds texts without labels: lines, or one column of a table."""
    source = Source(path, encoding, columns, is_live=True, may_be_text=_may_be_text(kind, columns))
    return kind == "text" or (kind == "auto" and _corpus(source, kind) is None)


def _may_be_text(kind: Kind, columns: Columns) -> bool:
    return kind == "auto" and columns == NO_COLUMNS


def texts_in(path: Path, encoding: str) -> Iterator[Words]:
    """Yield the words of each text in a file that `gemnet tag` reads, or in a folder's splits."""
    if not path.is_dir():
        files = [require_file(path)]
    else:
        splits = find_splits(path)
        others = splits.pop("")
        files = [*chain(*splits.values()), *([] if splits["train"] else others)]
        if not (files := [file for file in files if file.is_file()]):
            raise InputError(f"{path}: holds no corpus file. Give the files themselves.")
    for file in files:
        for line in chain.from_iterable(read_inputs(file, encoding, "auto")):
            content = line.content
            yield words_of(content if isinstance(content, str) else " ".join(content))


def _inputs(source: Source, kind: Kind) -> Iterator[Line | None]:
    try:
        if kind != "text" and (corpus := _corpus(source, kind)):
            yield from corpus
            return
        if table := _table_of_texts(source, kind):
            yield from _column(*table)
            return
    except InputError as error:
        if kind != "auto" or "--encoding" in str(error) or source.is_arrow:
            raise
        raise InputError(f"{error} If it is plain text, add --input text.") from None
    yield from _lines(source.pieces, source.name)


def _corpus(source: Source, kind: Kind) -> Iterator[Line | None] | None:
    """Return the texts of a file in one of the corpus formats. None if it is in none."""
    given = source.columns
    if kind == "jsonl":
        return _records(read_json(source), source.name)
    if kind == "auto" and source.is_arrow and not has_word_rows(source):
        names = set(map(str.lower, parquet_columns(source.path)))  # type: ignore[arg-type]
        if not given.word and names.isdisjoint([*TEXT_KEYS, *TOKEN_KEYS, *MARKED_KEYS]):
            return None
    if kind != "conll" and (records := records_in(source)):
        return _records(records, source.name)
    if not source.is_arrow and starts_as_ontonotes(source.start):
        sentences = read_documents(source.lines(), source.name)
        return (Line(own.words, line) for line, own in sentences if own)
    is_named = source.is_arrow or source.suffix in (".conll", ".conllu") or any(given[:3])
    if given.has_texts and not given.tag:
        return None
    if kind != "auto" or is_named or is_conll(source.start.split("\n")):
        return (Line(rows.words, rows.line) if rows else None for rows in read_rows(source))
    return None


def _table_of_texts(source: Source, kind: Kind) -> tuple[Table, int] | None:
    """Open the input as a log's table, if an option, its name or a header says that it is one."""
    column = source.columns.word
    if not column and kind == "text":
        return None
    if not (column or source.is_spreadsheet or has_text_column(source)):
        return None
    return open_texts(source, column, "--columns text=")


def _column(table: Table, at: int) -> Iterator[Line | None]:
    """Yield one column's texts, with the ids of any column called `id`."""
    names = [name.lower() for name in table.header]
    id_at = names.index("id") if "id" in names else None
    cells, is_one_column = text_cells(table, at), table.width == 1
    for first, rows in table.batches({at, id_at or 0}):
        for number, row in enumerate(rows, first):
            if row or is_one_column:  # The further lines of a row are empty ones.
                text = table.dialect.separator.join(row[cells])
                if len(text) > MAX_TEXT_CHARACTERS:
                    raise InputError(
                        f"{table.place(number)}: passes the limit of {MAX_TEXT_CHARACTERS:,} "
                        "characters. Split it."
                    )
                yield Line(text, number, None if id_at is None else "".join(row[id_at:][:1]))
        if not rows:
            yield None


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

"""Reading the texts to tag from a file or standard input, in constant memory."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from gemnet.core.errors import InputError
from gemnet.data.columns import NO_COLUMNS, Columns
from gemnet.data.files import lines_in, require_file
from gemnet.data.formats import Records, is_ontonotes, records_in
from gemnet.data.formats.exports import read_json
from gemnet.data.formats.fields import MARKED_KEYS, TOKEN_KEYS, content_of
from gemnet.data.formats.layouts import has_word_rows
from gemnet.data.formats.logs import has_text_column, open_texts, text_cells
from gemnet.data.formats.word_rows import is_conll, read_rows
from gemnet.data.parquet import parquet_columns
from gemnet.data.queries import Words, words_of
from gemnet.data.records import TEXT_KEYS, Line, errors_at
from gemnet.data.source import Kind, Source
from gemnet.data.splits import find_splits
from gemnet.data.table import Table
from gemnet.data.text import MAX_TEXT_CHARACTERS

CHUNK_INPUTS = 16_384
CHUNK_CHARACTERS = 2_000_000


def read_inputs(
    path: Path | None, encoding: str, kind: Kind, block: int = 1, columns: Columns = NO_COLUMNS
) -> Iterator[list[Line]]:
    """Yield chunks of inputs: one for each line, table row, sentence or record.

    A file's chunks are always the same. Those of a pipe also end where it pauses. Each but the
    last holds whole blocks. An error is raised only after all the inputs before it.
    """
    chunk: list[Line] = []
    size = 0
    try:
        for item in _inputs(_source(path, encoding, kind, columns), kind):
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
    source = _source(path, encoding, kind, columns)
    return kind == "text" or (kind == "auto" and _corpus(source, kind) is None)


def _source(path: Path | None, encoding: str, kind: Kind, columns: Columns) -> Source:
    may_be_text = kind == "auto" and columns == NO_COLUMNS
    return Source(path, encoding, columns, is_live=True, may_be_text=may_be_text)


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
        column = source.columns.word
        if column or (kind != "text" and (source.is_spreadsheet or has_text_column(source))):
            yield from _column(*open_texts(source, column, "--columns text="))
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
    if (kind != "conll" or is_ontonotes(source)) and (records := records_in(source)):
        return _records(records, source.name)
    is_named = source.is_arrow or source.suffix in (".conll", ".conllu") or any(given[:3])
    if given.has_texts and not given.tag:
        return None
    if kind != "auto" or is_named or is_conll(source):
        return (Line(rows.words, rows.line) if rows else None for rows in read_rows(source))
    return None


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
        with errors_at(name, record.place):
            content = content_of(record.fields)
        id_ = record.fields.get("id")
        yield Line(content, record.line, id_ if isinstance(id_, str | int) else None)

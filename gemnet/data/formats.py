"""Reading a labelled file, whichever format it has."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from pathlib import Path

from gemnet.data import docbin, exports, markup, sheets
from gemnet.data.columns import NO_COLUMNS, Columns
from gemnet.data.conll import stream_conll
from gemnet.data.faults import Faults
from gemnet.data.files import UTF8, is_pipe, require_file
from gemnet.data.jsonl import sentences_of
from gemnet.data.ontonotes import holds_ontonotes, starts_as_ontonotes, stream_ontonotes
from gemnet.data.packed import Packed
from gemnet.data.parquet import ARROW_SUFFIXES, shards_in
from gemnet.data.records import JsonRecord
from gemnet.data.sentence import Sentence
from gemnet.data.source import CorpusFile
from gemnet.data.text import LATEST, Version

READER_VERSION = 4
"""Raise it when a file is read differently, since sweeps keep what was read in their cache."""

Records = Iterator[JsonRecord | None]

FORMATS: list[tuple[Callable[[CorpusFile], bool], Callable[[CorpusFile], Records]]] = [
    (lambda source: source.suffix in ARROW_SUFFIXES, exports.read_arrow),
    (lambda source: source.suffix == ".spacy", docbin.read_docbin),
    (exports.holds_json, exports.read_json),
    (lambda source: source.suffix in (".yml", ".yaml"), markup.read_rasa),
    (exports.holds_python, exports.read_python),
    (sheets.holds_sheet, sheets.read_sheet),
    (markup.has_tagged_words, markup.read_tagged_words),
    (markup.has_markup, markup.read_marked_lines),
]
"""Those with a record for each sentence. The first that knows a file reads it."""


def records_in(source: CorpusFile) -> Records | None:
    """None for a file with a word on each line, or of no known format."""
    return next((read(source) for knows, read in FORMATS if knows(source)), None)


def read_packed(
    path: Path, encoding: str = UTF8, columns: Columns = NO_COLUMNS, version: Version = LATEST
) -> Packed:
    faults, groups = Faults(), dict[str, str]()
    stream = stream_sentences(path, encoding, faults, columns, version, groups)
    return replace(Packed.of(filter(None, stream)), faults=faults.found, groups=groups)


def stream_sentences(
    path: Path,
    encoding: str,
    faults: Faults,
    columns: Columns = NO_COLUMNS,
    version: Version = LATEST,
    groups: dict[str, str] | None = None,
) -> Iterator[Sentence | None]:
    """None stands for a record that `gemnet tag` answers, but that has no labels."""
    source = CorpusFile(path, encoding, columns)
    if path.is_dir() and shards_in(path):
        return sentences_of(exports.read_arrow(source), source.name, faults, version, groups)
    if path.is_dir() and holds_ontonotes(path):
        return stream_ontonotes(source)
    if not is_pipe(path):
        require_file(path)
    if records := records_in(source):
        return sentences_of(records, source.name, faults, version, groups)
    if starts_as_ontonotes(source.start):
        return stream_ontonotes(source)
    if not any(columns[:3]):
        sheets.refuse_unnamed(source)
    return stream_conll(source, faults)

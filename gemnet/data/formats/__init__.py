"""Reading a labelled file in any format. A format's reader is imported only when it is needed."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from importlib import import_module
from pathlib import Path

from gemnet.core.errors import InputError
from gemnet.core.keys import file_digest
from gemnet.data.columns import NAME_THE_COLUMNS, NO_COLUMNS, Columns
from gemnet.data.faults import Faults
from gemnet.data.files import UTF8
from gemnet.data.packed import Packed
from gemnet.data.records import JSON_SUFFIXES, Record, is_json
from gemnet.data.sentence import BLANK_WORD, Sentence, Span
from gemnet.data.source import Source
from gemnet.data.splits import brat_files, ontonotes_files, shards_in
from gemnet.data.text import LATEST, TextRule

READER_VERSION = 7
"""Raise it when a file is read differently, since sweeps keep what was read in their cache."""

Records = Iterator[Record | None]
"""A file's records. None stands for a pause in a pipe."""

_JSON_PAIRS = re.compile(r'\s*+(?:\[\s*+){1,2}"(?:[^"\\]|\\.)*+"\s*+,\s*+\{')
_PYTHON_PAIRS = re.compile(r"""\s*+(?:\w++ *+= *+)?\[\s*+\(\s*+["']""")
_TAG = re.compile("[BIESLU]-.", re.IGNORECASE)


def is_ontonotes(source: Source) -> bool:
    return source.start.lstrip().startswith("#begin document (")


FORMATS: list[tuple[str, Callable[[Source], object]]] = [
    ("exports.read_shards", lambda s: s.folder and shards_in(s.folder)),
    ("ontonotes.read_ontonotes", lambda s: s.folder and ontonotes_files(s.folder)),
    ("exports.read_arrow", lambda s: s.is_arrow),
    ("docbin.read_docbin", lambda s: s.suffix == ".spacy"),
    ("standoff.read_brat", lambda s: s.path and not s.may_be_text and brat_files(s.path)),
    ("standoff.read_webanno", lambda s: s.start.lstrip().startswith("#FORMAT=WebAnno TSV 3")),
    ("ontonotes.read_ontonotes", is_ontonotes),
    ("exports.read_json", lambda s: s.suffix in JSON_SUFFIXES),
    ("exports.read_json", lambda s: is_json(s.start) or _JSON_PAIRS.match(s.start)),
    ("markup.read_rasa", lambda s: s.suffix in (".yml", ".yaml")),
    ("exports.read_python", lambda s: s.suffix == ".py" or _PYTHON_PAIRS.match(s.start)),
    ("sheets.read_sheet", lambda s: re.search(r"(?i)\[| o\b| [BIESLU]-", s.start)),
    ("markup.read_tagged_words", lambda s: re.search("[|/](O|[BIESLUM]-)", s.start)),
    ("markup.read_marked_lines", lambda s: "[" in s.start),
]
"""The formats with a record for each sentence: a reader, and a quick test of whether to try it.

A reader returns None if, on a closer look, the file is not in its format. The first to accept the
file reads it. A file that none accepts has a word in each row: see `word_rows.py`.
"""


def records_in(source: Source) -> Records | None:
    """Return a file's records, or None if it is in none of the `FORMATS`."""
    for name, may_fit in FORMATS:
        module, reader = name.split(".")
        if may_fit(source):
            records = getattr(import_module(f"{__name__}.{module}"), reader)(source)
            if records is not None:
                return records
    return None


def read_packed(
    path: Path, encoding: str = UTF8, columns: Columns = NO_COLUMNS, rule: TextRule = LATEST
) -> Packed:
    """Read a labelled file into arrays. `rule` splits raw text into words."""
    packed = _read(Source(path, encoding, columns, faults=(faults := Faults())), rule)
    return replace(packed, faults=faults.found, groups=faults.groups, columns=faults.columns)


def stream_sentences(
    path: Path,
    encoding: str,
    faults: Faults,
    columns: Columns = NO_COLUMNS,
    rule: TextRule = LATEST,
) -> Iterator[Sentence | None]:
    """Yield a file's sentences, and None for a record that has a text but no labels."""
    packed = _read(Source(path, encoding, columns, faults=faults), rule)
    sentences = iter(packed)
    for at in range(len(packed) + len(faults.unlabelled)):
        yield None if at in faults.unlabelled else next(sentences)


def read_beside(path: Path) -> list[str]:
    """Return the digests of the other files that a file's reader may use, for a cache's key."""
    files = [path.parent / "dataset_info.json"]
    files += [file.with_suffix(own) for file in brat_files(path) for own in (".ann", ".txt")]
    return [file_digest(file) for file in files if file.is_file()]


def _read(source: Source, rule: TextRule) -> Packed:
    if records := records_in(source):
        from gemnet.data.formats.convert import sentences_of

        packed = Packed.of(sentences_of(records, source, rule))
    else:
        from gemnet.data.formats.word_rows import read_sentences

        packed = Packed.of(read_sentences(source))
    if packed.vocabulary == [BLANK_WORD]:
        raise InputError(
            f"{source.name}: every word is empty. Fill them in, or {NAME_THE_COLUMNS}."
        )
    return _with_plain_types(packed, source)


def _with_plain_types(packed: Packed, source: Source) -> Packed:
    """Repair a file whose types are all tags, such as `B-LOC`. Refuse a mix of tags and types."""
    types = set(packed.types)
    has_tags = any(
        own[:2] in ("B-", "I-") or {f"b{own[1:]}", f"i{own[1:]}"} <= types for own in types
    )
    if has_tags and all(map(_TAG.match, types)):
        source.faults.note(
            "its types are tags such as B-LOC and I-LOC, so they are joined into entities"
        )
        return Packed.of(own._replace(spans=_joined(own.spans)) for own in packed)
    for type_ in sorted(types):
        if type_[:2] in ("B-", "I-") and (other := {type_[2:], f"I-{type_[2:]}"} & types - {type_}):
            raise InputError(
                f"{source.name}: has the types {type_!r} and {min(other)!r}, so some are tags and "
                "some are not. Label each entity as one span, with no B- or I- before its type."
            )
    return packed


def _joined(spans: Iterable[Span]) -> tuple[Span, ...]:
    """Join neighbouring spans such as `B-LOC` and `I-LOC` into one of the type `LOC`."""
    joined: list[Span] = []
    is_open = False
    for start, end, tag in spans:
        if is_open and tag[0] in "IELiel" and joined[-1][1:] == (start, tag[2:]):
            start = joined.pop().start
        joined.append(Span(start, end, tag[2:]))
        is_open = tag[0] in "BIbi"
    return tuple(joined)

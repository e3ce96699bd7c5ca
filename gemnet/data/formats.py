"""Reading a labelled file, whichever format it has, and checking what came out of it."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from gemnet.core.errors import InputError
from gemnet.core.keys import file_digest
from gemnet.data import docbin, exports, markup, sheets, standoff
from gemnet.data.columns import NAME_THE_COLUMNS, NO_COLUMNS, Columns
from gemnet.data.conll import has_word_rows, stream_conll
from gemnet.data.convert import sentences_of
from gemnet.data.faults import Faults
from gemnet.data.files import UTF8, is_pipe, require_file
from gemnet.data.ontonotes import holds_ontonotes, starts_as_ontonotes, stream_ontonotes
from gemnet.data.packed import Packed
from gemnet.data.parquet import features_beside, shards_in
from gemnet.data.records import Record
from gemnet.data.sentence import BLANK_WORD, Sentence, Span
from gemnet.data.source import Source
from gemnet.data.text import LATEST, TextRule

READER_VERSION = 6
"""Raise it when a file is read differently, since sweeps keep what was read in their cache."""

Records = Iterator[Record | None]

FORMATS: list[tuple[Callable[[Source], bool], Callable[[Source], Records]]] = [
    (lambda source: source.is_arrow, exports.read_arrow),
    (lambda source: source.suffix == ".spacy", docbin.read_docbin),
    (standoff.holds_brat, standoff.read_brat),
    (standoff.holds_webanno, standoff.read_webanno),
    (exports.holds_json, exports.read_json),
    (lambda source: source.suffix in (".yml", ".yaml"), markup.read_rasa),
    (exports.holds_python, exports.read_python),
    (sheets.holds_sheet, sheets.read_sheet),
    (markup.has_tagged_words, markup.read_tagged_words),
    (markup.has_markup, markup.read_marked_lines),
]
"""The formats with a record for each sentence, each as a test and a reader. The first wins."""

_TAG = re.compile("[BIESLU]-.", re.IGNORECASE)


def records_in(source: Source) -> Records | None:
    """Return a file's records. None if it has a word in each row, or no known format."""
    if source.is_arrow and has_word_rows(source):
        return None
    return next((read(source) for knows, read in FORMATS if knows(source)), None)


def read_packed(
    path: Path, encoding: str = UTF8, columns: Columns = NO_COLUMNS, rule: TextRule = LATEST
) -> Packed:
    """Read a labelled file into arrays. `rule` splits raw text into words."""
    faults, groups = Faults(), dict[str, str]()
    packed = Packed.of(
        filter(None, stream_sentences(path, encoding, faults, columns, rule, groups))
    )
    return replace(packed, faults=faults.found, groups=groups, columns=faults.columns)


def read_beside(path: Path) -> object:
    """Return what a file's reader takes from the files beside it, for the key of a cache."""
    pairs = [[file, file.with_suffix(".txt")] for file in standoff.brat_files(path)]
    return features_beside(path), [list(map(file_digest, pair)) for pair in pairs]


def stream_sentences(
    path: Path,
    encoding: str,
    faults: Faults,
    columns: Columns = NO_COLUMNS,
    rule: TextRule = LATEST,
    groups: dict[str, str] | None = None,
) -> Iterator[Sentence | None]:
    """Yield a file's sentences, and None for a record that has a text but no labels."""
    source = Source(path, encoding, columns)
    records: Records | None
    if path.is_dir() and shards_in(path):
        records = exports.read_arrow(source)
    elif path.is_dir() and holds_ontonotes(path):
        return stream_ontonotes(source)
    elif standoff.holds_brat(source):
        records = standoff.read_brat(source)
    else:
        if not is_pipe(path):
            require_file(path)
        records = records_in(source)
    sentences: Iterator[Sentence | None]
    if records:
        sentences = sentences_of(records, source.name, faults, rule, groups)
    elif not source.is_arrow and starts_as_ontonotes(source.start):
        sentences = stream_ontonotes(source)
    else:
        sentences = stream_conll(source, faults)
    return _checked(sentences, source.name, faults)


def _checked(
    sentences: Iterator[Sentence | None], name: str, faults: Faults
) -> Iterator[Sentence | None]:
    """Refuse a file without words, and mend one whose types are all tags, such as `B-LOC`.

    Sentences are held back only until a word and an ordinary type have been seen.
    """
    held: list[Sentence | None] = []
    types: set[str] = set()
    has_word = has_plain_type = False
    for sentence in sentences:
        held.append(sentence)
        if sentence:
            has_word = has_word or any(word != BLANK_WORD for word in sentence.words)
            types.update(span.type for span in sentence.spans)
            has_plain_type = not all(map(_TAG.match, types))
        if has_word and has_plain_type:
            break
    if any(held) and not has_word:
        raise InputError(f"{name}: every word is empty. Fill them in, or {NAME_THE_COLUMNS}.")
    are_tags = any(
        own[:2] in ("B-", "I-") or {f"b{own[1:]}", f"i{own[1:]}"} <= types for own in types
    )
    if are_tags and not has_plain_type:
        faults.note("its types are tags such as B-LOC and I-LOC, so they are joined into entities")
        held = [own and own._replace(spans=_joined(own.spans)) for own in held]
    yield from held
    for sentence in sentences:
        for span in sentence.spans if sentence else ():
            types.add(span.type)
        yield sentence
    for type_ in sorted(types) if has_plain_type else ():
        if type_[:2] in ("B-", "I-") and (other := {type_[2:], f"I-{type_[2:]}"} & types - {type_}):
            raise InputError(
                f"{name}: has the types {type_!r} and {min(other)!r}, so some are tags and some "
                "are not. Label each entity as one span, with no B- or I- before its type."
            )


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

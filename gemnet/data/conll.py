"""CoNLL-style files: a word per line, its tag in the last column, blank lines between sentences."""

import re
import sys
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from gemnet.data.files import read_lines
from gemnet.data.sentence import Sentence, Span, to_tags
from gemnet.errors import InputError, excerpt

MAX_SENTENCE_WORDS = 5_000

# `#`, `#tag` and `# _ _ O` are words. Only these, above a sentence, are comments.
_HEADER = re.compile(r"#[ \t]+(?:id\b|newdoc\b|newpar\b|\w[\w.-]* ?[=:])", re.IGNORECASE)
_DOMAIN = re.compile(r"\bdomain ?= ?([^\t]*?) *(?:\t|$| [\w.-]+ ?=)", re.IGNORECASE)
_TAG = re.compile(r"([BIESLU])-(.+)", re.IGNORECASE)
_BILOU_AS_BIOES = {"L": "E", "U": "S"}


class _Row(NamedTuple):
    number: int
    line: str
    columns: list[str]


def read_conll(path: Path) -> list[Sentence]:
    """Read IOB1, IOB2, BIOES or BILOU. As in conlleval, a stray `I-` opens an entity."""
    # Takes a second, which a worker that only writes predictions need not pay.
    from seqeval.metrics.sequence_labeling import get_entities

    sentences = []
    first: _Row | None = None
    for domain, rows in _blocks(path):
        first = first or rows[0]
        tags = [_tag_of(row, first, path) for row in rows]
        spans = (Span(start, last + 1, type_) for type_, start, last in get_entities(tags))
        words = tuple(sys.intern(row.columns[0]) for row in rows)
        sentences.append(Sentence(words, tuple(spans), domain))
    if not sentences:
        raise InputError(f"{path}: holds no sentence. Write a word and its tag on each line.")
    return sentences


def write_conll(
    path: Path, sentences: Sequence[Sentence], predicted: Sequence[Iterable[Span]] | None = None
) -> None:
    """Write words and IOB2 tags. Predictions, when given, follow the gold tags as a last column."""
    with path.open("w", encoding="utf-8") as file:
        for index, (words, spans, domain) in enumerate(sentences):
            columns = [words, to_tags(spans, len(words))]
            if predicted is not None:
                columns.append(to_tags(predicted[index], len(words)))
            if domain:
                file.write(f"# id {index + 1}\tdomain={domain}\n")
            file.writelines("\t".join(row) + "\n" for row in zip(*columns, strict=True))
            file.write("\n")


def _blocks(path: Path) -> Iterator[tuple[str, list[_Row]]]:
    """Each sentence's domain and rows."""
    domain = ""
    rows: list[_Row] = []
    for number, line in read_lines(path):
        if not line.strip() or line.startswith("-DOCSTART-"):
            if rows:
                yield domain, rows
                domain, rows = "", []
        elif not rows and _HEADER.match(line):
            if found := _DOMAIN.search(line):
                domain = sys.intern(found[1])
        elif len(rows) == MAX_SENTENCE_WORDS:
            raise InputError(
                f"{path}, line {rows[0].number}: this sentence passes the limit of "
                f"{MAX_SENTENCE_WORDS:,} words. Put a blank line between sentences."
            )
        else:
            rows.append(_Row(number, line, _columns(line)))
    if rows:
        yield domain, rows


def _columns(line: str) -> list[str]:
    # Not str.split(): a no-break space is part of its word. Beside tabs, so is a plain space.
    line = line.rstrip(" \t")
    cells = (cell.strip(" ") for cell in line.split("\t" if "\t" in line else " "))
    return [cell for cell in cells if cell]


def _tag_of(row: _Row, first: _Row, path: Path) -> str:
    tag = _parse_tag(row.columns[-1])
    if len(row.columns) < 2:
        problem = "a row needs a word and a tag, separated by a tab or a space"
    elif tag is None:
        problem = (
            f"the last column, {excerpt(row.columns[-1])}, is not a tag. "
            "Put the word first and O, B-TYPE or I-TYPE last"
        )
    elif len(row.columns) != len(first.columns):
        problem = (
            f"{len(row.columns)} columns, but line {first.number} has {len(first.columns)}. "
            "Give every row the same columns"
        )
    else:
        return tag
    raise InputError(f"{path}, line {row.number}: {excerpt(row.line)}: {problem}.")


@cache
def _parse_tag(text: str) -> str | None:
    text = text.strip()
    if text in ("O", "o"):
        return "O"
    if found := _TAG.fullmatch(text):
        prefix = found[1].upper()
        return f"{_BILOU_AS_BIOES.get(prefix, prefix)}-{found[2]}"
    return None

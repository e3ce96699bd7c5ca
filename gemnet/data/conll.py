"""CoNLL-style files: a word and its tag on each line, and blank lines between sentences."""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

from gemnet.data.columns import Layout, find_layout, parse_tag
from gemnet.data.files import read_lines
from gemnet.data.sentence import Sentence, Span, to_tags
from gemnet.errors import InputError, excerpt

MAX_SENTENCE_WORDS = 5_000
REMEMBERED = 2**17
"""Rows, and runs of tags. Most of a corpus repeats one of either."""

# `#`, `#tag` and `# _ _ O` are words. Only these, above a sentence, are comments.
_HEADER = re.compile(r"#[ \t]+(?:id\b|newdoc\b|newpar\b|\w[\w.-]* ?[=:])", re.IGNORECASE)
_DOMAIN = re.compile(r"\bdomain ?= ?([^\t]*?) *(?:\t|$| [\w.-]+ ?=)", re.IGNORECASE)
_COLUMN_NAME = re.compile(r"(ner[ _]?)?(tag|label)s?|ner", re.IGNORECASE)
_LAYOUT_WITHIN_SENTENCES = 20


class _Block(NamedTuple):
    domain: str
    number: int
    """Of its first line."""
    lines: list[str]


def read_conll(path: Path) -> list[Sentence]:
    return list(stream_conll(path))


def stream_conll(path: Path) -> Iterator[Sentence]:
    """Read IOB1, IOB2, BIOES or BILOU. As in conlleval, a stray `I-` opens an entity."""
    # Takes a second, which a worker that only writes predictions need not pay.
    from seqeval.metrics.sequence_labeling import get_entities

    blocks = _blocks(path)
    start = list(islice(blocks, _LAYOUT_WITHIN_SENTENCES))
    layout = find_layout([block.lines for block in start])
    if not (start := _below_column_names(start, layout)):
        raise InputError(f"{path}: holds no sentence. Write a word and its tag on each line.")
    width = len(layout.split(start[0].lines[0]))

    @lru_cache(REMEMBERED)
    def word_and_tag(line: str) -> tuple[str, str | None]:
        row = layout.split(line)
        if len(row) == width > 1:
            return sys.intern(row[layout.word_at]), parse_tag(row[layout.tag_at])
        return "", None

    @lru_cache(REMEMBERED)
    def spans_of(tags: tuple[str, ...]) -> tuple[Span, ...]:
        found = get_entities(list(tags))
        return tuple(Span(first, last + 1, sys.intern(of)) for of, first, last in found)

    for block in chain(start, blocks):
        words, tags = zip(*map(word_and_tag, block.lines), strict=True)
        if None in tags:
            line = block.lines[at := tags.index(None)]
            problem = _problem(layout.split(line), layout, f"line {start[0].number} has {width}")
            raise InputError(f"{path}, line {block.number + at}: {excerpt(line)}: {problem}.")
        yield Sentence(words, spans_of(tags), block.domain)


def write_conll(
    path: Path, sentences: Iterable[Sentence], predicted: Iterable[Iterable[Span]] | None = None
) -> None:
    """Write words and IOB2 tags. Predictions, when given, follow the gold tags as a last column."""
    guesses = None if predicted is None else iter(predicted)
    with path.open("w", encoding="utf-8") as file:
        for number, (words, spans, domain) in enumerate(sentences, start=1):
            columns = [words, to_tags(spans, len(words))]
            if guesses is not None:
                columns.append(to_tags(next(guesses), len(words)))
            header = f"# id {number}\tdomain={domain}\n" if domain else ""
            rows = "\n".join(map("\t".join, zip(*columns, strict=True)))
            file.write(f"{header}{rows}\n\n")


def _blocks(path: Path) -> Iterator[_Block]:
    domain, first = "", 0
    lines: list[str] = []
    for number, line in read_lines(path):
        if 0 < len(lines) < MAX_SENTENCE_WORDS and line[:1].isalnum():  # Most lines, at once.
            lines.append(line)
        elif not line.strip() or line.startswith("-DOCSTART-") or _is_empty_row(line, lines):
            if lines:
                yield _Block(domain, first, lines)
                domain, lines = "", []
        elif not lines and _HEADER.match(line):
            if found := _DOMAIN.search(line):
                domain = sys.intern(found[1])
        elif len(lines) == MAX_SENTENCE_WORDS:
            raise InputError(
                f"{path}, line {first}: this sentence passes the limit of "
                f"{MAX_SENTENCE_WORDS:,} words. Put a blank line between sentences."
            )
        else:
            first = first if lines else number
            lines.append(line)
    if lines:
        yield _Block(domain, first, lines)


def _is_empty_row(line: str, above: list[str]) -> bool:
    """As a spreadsheet saves one. In a file that commas do not separate, it is a lone word."""
    mark = line[0]
    return mark in ",;|" and not line.strip(mark) and (not above or mark in above[-1][1:])


def _below_column_names(blocks: list[_Block], layout: Layout) -> list[_Block]:
    """Without a row such as `word, tag` at the top, and the title above that."""
    rows = ((at, row) for at, block in enumerate(blocks) for row in range(len(block.lines)))
    for at, row in rows:
        domain, number, lines = blocks[at]
        if layout.fits(lines[row]):
            break
        if len(cells := layout.split(lines[row])) > 1 and _COLUMN_NAME.fullmatch(
            cells[layout.tag_at]
        ):
            rest = _Block(domain, number + row + 1, lines[row + 1 :])
            return [block for block in (rest, *blocks[at + 1 :]) if block.lines]
    return blocks


def _problem(cells: list[str], layout: Layout, expected: str) -> str:
    if len(cells) < 2:
        return "a row needs a word and a tag, separated by a tab or a space"
    if parse_tag(cells[layout.tag_at]) is None:
        place = "last" if layout.tag_at else "first"
        return (
            f"the {place} column, {excerpt(cells[layout.tag_at])}, is not a tag. "
            "Write O, B-TYPE or I-TYPE there"
        )
    return f"{len(cells)} columns, but {expected}. Give every row the same columns"

"""CoNLL-style files: a word and its tag on each line, and blank lines between sentences."""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from gemnet.core.errors import InputError, excerpt
from gemnet.data.columns import TAG_COLUMN, Layout, find_layout, parse_tag
from gemnet.data.faults import Faults
from gemnet.data.files import UTF8, lines_in, read_pieces
from gemnet.data.sentence import Sentence, Span, to_tags
from gemnet.data.tags import REMEMBERED, read_tags

MAX_SENTENCE_WORDS = 5_000

# `#`, `#tag` and `# _ _ O` are words. Only these, above a sentence, are comments.
_HEADER = re.compile(r"#[ \t]+(?:id\b|newdoc\b|newpar\b|\w[\w.-]* ?[=:])", re.IGNORECASE)
_DOMAIN = re.compile(r"\bdomain ?= ?([^\t]*?)(?:\t|$| [\w.-]+ ?=)", re.IGNORECASE)
_PLAIN_ENTITY = re.compile(r"[BIS]-[^\W\d]\w.*", re.IGNORECASE)
_LAYOUT_WITHIN_SENTENCES = 20
_KIND_WITHIN_LINES = 200


class TaggedRows(NamedTuple):
    words: tuple[str, ...]
    tags: tuple[str, ...]
    domain: str
    line: int


class _Block(NamedTuple):
    domain: str
    number: int
    """Of its first line."""
    lines: list[str]


def read_conll(path: Path, encoding: str = UTF8) -> list[Sentence]:
    return list(stream_conll(path, encoding, Faults()))


def stream_conll(path: Path, encoding: str, faults: Faults) -> Iterator[Sentence]:
    is_empty = True
    for rows in filter(None, read_rows(lines_in(read_pieces(path, encoding), str(path)), path)):
        spans, strays, marks_beginnings = read_tags(rows.tags)
        faults.marks_beginnings |= marks_beginnings
        if strays:
            faults.add("ill_formed_tags", f"line {rows.line + strays[0]}", len(strays))
        is_empty = False
        yield Sentence(rows.words, spans, rows.domain)
    if is_empty:
        raise InputError(f"{path}: holds no sentence. Write a word and its tag on each line.")


def read_rows(
    batches: Iterable[list[str]], name: Path | str, need_tags: bool = True
) -> Iterator[TaggedRows | None]:
    """Each sentence as soon as it is whole. None is a pause in the input."""
    blocks = _blocks(batches, name)
    start: list[_Block] = []
    for block in blocks:
        start += [block] if block else []
        if start and (not block or len(start) == _LAYOUT_WITHIN_SENTENCES):
            break
    layout = find_layout([block.lines for block in start])
    start = _below_column_names(start, layout)
    is_tagged = need_tags or any(layout.fits(line) for block in start for line in block.lines)
    first = width = 0

    @lru_cache(REMEMBERED)
    def word_and_tag(line: str) -> tuple[str, str | None]:
        row = layout.split(line)
        if not is_tagged:
            return row[0], "O"
        # Past the word and the tag, a column may be empty in some rows.
        if (
            len(row) == width > max(1, layout.word_at, layout.tag_at)
            or len(row) > layout.tag_at > layout.word_at
        ):
            return sys.intern(row[layout.word_at]), parse_tag(row[layout.tag_at])
        return "", None

    for block in chain(start, [None] if len(start) < _LAYOUT_WITHIN_SENTENCES else [], blocks):
        if block is None:
            yield None
            continue
        if not first:
            first, width = block.number, len(layout.split(block.lines[0]))
        if layout.sentence_at is not None:
            _check_is_one_sentence(block, layout, name)
        words, tags = zip(*map(word_and_tag, block.lines), strict=True)
        if None in tags:
            line = block.lines[at := tags.index(None)]
            problem = _problem(layout.split(line), layout, f"line {first} has {width}")
            raise InputError(f"{name}, line {block.number + at}: {excerpt(line)}: {problem}.")
        yield TaggedRows(words, tags, block.domain, block.number)


def _check_is_one_sentence(block: _Block, layout: Layout, name: Path | str) -> None:
    ids = [layout.split(line)[layout.sentence_at :][:1] for line in block.lines]
    if at := next((at for at, id_ in enumerate(ids) if id_ != ids[0]), 0):
        raise InputError(
            f"{name}, line {block.number + at}: {excerpt(block.lines[at])}: the sentence's id "
            "changes. Put a blank line between sentences, and remove the column of ids."
        )


def is_conll(lines: list[str]) -> bool:
    """From the first lines of what may be queries, some of which end like a row: `jackie o`."""
    blocks = list(filter(None, _blocks([lines[:_KIND_WITHIN_LINES]], "")))
    layout = find_layout([block.lines for block in blocks])
    rows = [line for block in _below_column_names(blocks, layout) for line in block.lines]
    tags = [layout.split(line)[layout.tag_at] for line in rows if layout.fits(line)]
    if 2 * len(tags) <= len(rows):
        return False
    if any(line.startswith("-DOCSTART-") or _HEADER.match(line) for line in lines[:2]):
        return True
    entities = [tag for tag in tags if _PLAIN_ENTITY.fullmatch(tag)]
    has_blank_line = any(not line.strip() for line in lines[:-1])
    is_sequence = _is_sequence([tag.strip().upper() for tag in tags])
    if all("\t" in line or " _ _ " in line for line in rows):
        return is_sequence or has_blank_line or any(tag[0].isupper() for tag in entities)
    if any(tag.isupper() for tag in entities):
        return (is_sequence and len(tags) > 1) or has_blank_line
    if entities and {"O", "o"} & {*tags} and len(tags) == len(rows) > 3:
        return has_blank_line or any(tag[0] in "BI" for tag in entities)
    return "O" in tags and len(set(rows)) >= 10


def _is_sequence(tags: list[str]) -> bool:
    """Unlike `S-CLASS` above `E-MOUNT`."""
    return "O" in tags or any(
        a[0] + b[0] in ("BI", "BE", "BL") and a[1:] == b[1:] for a, b in pairwise(tags)
    )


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


def _blocks(batches: Iterable[list[str]], name: Path | str) -> Iterator[_Block | None]:
    domain, first, count = "", 0, 0
    lines: list[str] = []
    for batch in batches:
        for number, line in enumerate(batch, start=count + 1):
            if 0 < len(lines) < MAX_SENTENCE_WORDS and line[:1].isalnum():  # Most lines, at once.
                lines.append(line)
            elif not line.strip() or line.startswith("-DOCSTART-") or _is_empty_row(line, lines):
                if lines:
                    yield _Block(domain, first, lines)
                    domain, lines = "", []
            elif not lines and _HEADER.match(line):
                if found := _DOMAIN.search(line):
                    domain = sys.intern(found[1].rstrip(" "))
            elif len(lines) == MAX_SENTENCE_WORDS:
                raise InputError(
                    f"{name}, line {first}: this sentence passes the limit of "
                    f"{MAX_SENTENCE_WORDS:,} words. Put a blank line between sentences."
                )
            else:
                first = first if lines else number
                lines.append(line)
        count += len(batch)
        if not batch:
            yield None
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
        if len(cells := layout.split(lines[row])) > 1 and any(map(TAG_COLUMN.fullmatch, cells)):
            rest = _Block(domain, number + row + 1, lines[row + 1 :])
            return [block for block in (rest, *blocks[at + 1 :]) if block.lines]
    return blocks


def _problem(cells: list[str], layout: Layout, expected: str) -> str:
    if len(cells) <= max(1, layout.word_at, layout.tag_at):
        return "a row needs a word and a tag, separated by a tab or a space"
    if parse_tag(cells[layout.tag_at]) is None:
        place = {-1: "last", 0: "first"}.get(layout.tag_at, "tag")
        return (
            f"the {place} column, {excerpt(cells[layout.tag_at])}, is not a tag. "
            "Write O, B-TYPE or I-TYPE there, or name the columns 'word' and 'tag' in a first row"
        )
    return f"{len(cells)} columns, but {expected}. Give every row the same columns"

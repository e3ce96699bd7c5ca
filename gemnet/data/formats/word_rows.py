"""Reading CoNLL-style files, which have a word and its tag in each row."""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import chain, pairwise
from typing import NamedTuple

from gemnet.core.errors import InputError, excerpt
from gemnet.data.columns import NAME_THE_COLUMNS
from gemnet.data.faults import Faults
from gemnet.data.files import lines_in
from gemnet.data.formats.layouts import LayoutFinder, is_named_in_full, open_word_table
from gemnet.data.formats.rows import COMMENT, METADATA, NO_WORD_NUMBER, Block, Layout, blocks_in
from gemnet.data.sentence import BLANK_WORD, MAX_SENTENCE_WORDS, Sentence
from gemnet.data.source import Source
from gemnet.data.table import SAMPLE_LINES, Table
from gemnet.data.tags import REMEMBERED, Scheme, parse_any_tag, read_tags

STREAM_LAYOUT_LINES = 50_000
"""The lines that are examined where a header names the columns, or `gemnet tag` needs only the
words. Otherwise the whole file is held and examined."""

_PLAIN_ENTITY = re.compile(r"[BIS]-[^\W\d]\w.*", re.IGNORECASE)


class TaggedRows(NamedTuple):
    """A sentence's words and tags, and the number of its first line."""

    words: tuple[str, ...]
    tags: tuple[str, ...]
    domain: str
    line: int


def read_sentences(source: Source) -> Iterator[Sentence]:
    """Yield a file's sentences, and record in its `faults` what the user should know."""
    is_empty, faults = True, source.faults
    for rows in filter(None, read_rows(source)):
        spans, strays, marks_beginnings = read_tags(rows.tags)
        faults.marks_beginnings |= marks_beginnings
        if strays:
            faults.add("ill_formed_tags", f"line {rows.line + strays[0]}", len(strays))
        is_empty = False
        yield Sentence(rows.words, spans, rows.domain)
    if is_empty:
        raise InputError(
            f"{source.name}: holds no sentence. Write a word and its tag on each line."
        )


def read_rows(source: Source) -> Iterator[TaggedRows | None]:
    """Yield each sentence's words and tags, and None when the input pauses.

    A source that is being tagged need not have tags.
    """
    table = open_word_table(source)
    longest = STREAM_LAYOUT_LINES if source.is_live or is_named_in_full(table) else sys.maxsize
    lines = _arrow_lines(table) if source.is_arrow else lines_in(source.pieces, source.name)
    blocks = blocks_in(lines, table.first_line, longest)
    start = _start_of(blocks, longest)
    finder = LayoutFinder(table, list(filter(None, start)))
    finder.report()
    is_tagged = not source.is_live or any(map(finder.layout.plain_tag, finder.lines()))
    parser = _RowParser(source.name, finder.layout, is_tagged)
    for rows in parser.sentences(chain(start, blocks)):
        if rows and len(rows.words) > MAX_SENTENCE_WORDS:
            raise InputError(
                f"{source.name}, line {rows.line}: this sentence passes the limit of "
                f"{MAX_SENTENCE_WORDS:,} words. Put a blank line between sentences, or name a "
                "column of their ids, as in --columns sentence=1,word=2,tag=3."
            )
        yield rows
    if not source.is_live:
        parser.finish(source.faults)


def _arrow_lines(table: Table) -> Iterator[list[str]]:
    """Write the rows of a Parquet or Arrow table as lines of quoted TSV."""
    for _, rows in table.batches():
        cells = ([" ".join(cell.replace('"', '""').splitlines()) for cell in row] for row in rows)
        yield ['"' + '"\t"'.join(row) + '"' if any(row) else "" for row in cells]


def _start_of(blocks: Iterator[Block | None], lines: int) -> list[Block | None]:
    """Take the blocks up to the first pause, or until they hold so many lines."""
    start: list[Block | None] = []
    size = 0
    for block in blocks:
        start.append(block)
        size += len(block.lines) if block else 0
        if size >= lines or (size and not block):
            break
    return start


class _RowParser:
    """Turns one file's lines into sentences, and refuses any line that does not fit its layout."""

    def __init__(self, name: str, layout: Layout, is_tagged: bool) -> None:
        self._name, self._layout, self._is_tagged = name, layout, is_tagged
        self._scheme = Scheme(layout.may_be_bare)
        self._parse = lru_cache(REMEMBERED)(self._parse_line)
        is_special = layout.ids or layout.restart or layout.misc_key or layout.has_language_codes
        is_plain = is_tagged and not is_special and layout.is_whole([""] * layout.width)
        # Most lines need no repair, and are parsed here all at once.
        self._words, self._tags = dict[str, str](), dict[str, str | None]()
        if is_plain:
            rows, parse = layout.regular_rows, cache(self._scheme.parse)
            self._words = {line: row[layout.word] or BLANK_WORD for line, row in rows.items()}
            self._tags = {line: parse(row[layout.tag]) for line, row in rows.items()}
        self._first_bare_line = 0
        self._spaced_word = ""
        self._first_line, self._first_number, self._lone_tag = "", 0, ""

    def sentences(self, blocks: Iterable[Block | None]) -> Iterator[TaggedRows | None]:
        layout = self._layout
        if layout.ids or layout.restart:
            yield from self._by_ids(blocks)
            return
        for block in blocks:
            if block is None:
                yield None
            elif parsed := self._parse_block(block):
                number, (words, tags, _) = parsed
                yield TaggedRows(words, tags, block.domain, number)

    def finish(self, faults: Faults) -> None:
        """Raise or warn of the problems that show only at the end of the file."""
        self._words, self._tags = {}, {}  # Free these now: `_parse` keeps the parser alive.
        self._layout.regular_rows.clear()
        if problem := self._scheme.lacks_outside:
            raise InputError(
                f"{self._name}, line {self._first_bare_line}: {problem}. Write O, B-TYPE or "
                f"I-TYPE, or {NAME_THE_COLUMNS}."
            )
        if self._scheme.bare_types and self._lone_tag:
            faults.note(
                f"line {self._first_number}, {excerpt(self._first_line)}, is read as an entity, "
                "of a type that no other line has. If it is a title or a header, delete it"
            )
        if self._spaced_word:
            faults.note(
                f"rows with more cells than the others are read as words with a space, such as "
                f"{excerpt(self._spaced_word)}. To be sure, put tabs between the columns"
            )

    def _parse_line(self, line: str) -> tuple[str, str | None, tuple[str, ...]]:
        """Return the word, the tag and the ids. The tag is None if the line is broken."""
        layout = self._layout
        if layout.is_numbered and NO_WORD_NUMBER.match(line):
            return "", "", ()
        row = layout.cells(line)
        ids: tuple[str, ...] = ()
        if layout.ids or layout.restart:
            places = [*layout.ids, *(layout.restart or ())[:1]]
            ids = tuple([row[at] if at < len(row) else "" for at in places])
        if not self._is_tagged:
            return (row[layout.word :] or row or [line])[0] or BLANK_WORD, "O", ids
        if not layout.is_whole(row):
            return "", None, ids
        word = layout.word_of(row)
        if " " in word and layout.split.is_at_spaces(line):
            self._spaced_word = self._spaced_word or word
        return sys.intern(word or BLANK_WORD), self._scheme.parse(layout.tag_of(row)), ids

    def _parse_block(self, block: Block) -> tuple[int, list[tuple]] | None:
        """Return the number of the first row, and the words, tags and ids of all rows."""
        number, lines = block.number, block.lines
        while lines and self._is_comment(lines[0]):
            number, lines = number + 1, lines[1:]
        columns: list[tuple]
        try:
            word_of, tag_of = self._words.__getitem__, self._tags.__getitem__
            columns = [tuple(map(word_of, lines)), tuple(map(tag_of, lines)), ()]
        except KeyError:
            rows = [row for row in map(self._parse, lines) if row[1] != ""]
            columns = list(zip(*rows, strict=True))
        if not (columns and columns[0]):
            return None
        if None in (tags := columns[1]):
            at = next(at for at, line in enumerate(lines) if self._parse(line)[1] is None)
            place = f"{self._name}, line {number + at}: {excerpt(lines[at])}"
            raise InputError(f"{place}: {self._problem(lines[at])}.")
        if self._scheme.bare_types and not self._first_bare_line:
            self._first_bare_line = number
        if not self._first_number:
            self._first_line, self._first_number = lines[0], number
            self._lone_tag, tags = "" if tags[0] == "O" else tags[0], tags[1:]
        if self._lone_tag and self._lone_tag in tags:
            self._lone_tag = ""
        return number, columns

    def _by_ids(self, blocks: Iterable[Block | None]) -> Iterator[TaggedRows | None]:
        """End a sentence where its id changes, or where its words' numbers start again."""
        layout, current = self._layout, None
        words: list[str] = []
        tags: list[str] = []
        domain, first, count = "", 0, len(layout.ids)

        def ended() -> Iterator[TaggedRows]:
            if words:
                yield TaggedRows(tuple(words), tuple(tags), domain, first)
            words.clear()
            tags.clear()

        for block in blocks:
            if block is None:
                yield None
                continue
            start, columns = self._parse_block(block) or (0, [])
            for number, (word, tag, ids) in enumerate(zip(*columns, strict=True), start):
                is_new = ids[:count] != current and any(ids[:count])
                if is_new or (layout.restart and ids[-1] == layout.restart[1]):
                    yield from ended()
                    current = ids[:count] if is_new else current
                if not words:
                    domain, first = block.domain, number
                words.append(word)
                tags.append(tag)
            if not (block.goes_on or layout.ignores_blank_lines) or len(words) > MAX_SENTENCE_WORDS:
                yield from ended()
        yield from ended()

    def _is_comment(self, line: str) -> bool:
        """Tell a comment above a sentence from a row of the word `#`, even with a mistyped tag."""
        layout = self._layout
        if not COMMENT.match(line):
            return False
        row = layout.split(line)
        if 0 < layout.word < layout.tag or not layout.is_whole(row):
            return True
        tag = layout.tag_of(row)
        is_tag = parse_any_tag(tag) or tag in self._scheme.bare_types
        return not is_tag and (layout.width == 2 or len(row) != layout.width)

    def _problem(self, line: str) -> str:
        layout, scheme = self._layout, self._scheme
        cells = layout.cells(line)
        if len(cells) < 2:
            return "a row needs a word and a tag, separated by a tab or a space"
        if layout.is_whole(cells):
            place = {layout.width - 1: "the last column", 0: "the first column"}
            return (
                f"in {place.get(layout.tag, f'column {layout.tag + 1}')}, "
                f"{scheme.problem(layout.tag_of(cells))}. Write O, B-TYPE or I-TYPE there, or "
                f"{NAME_THE_COLUMNS}"
            )
        if len(cells) == layout.width:
            return f"--columns counts more than its {len(cells)} columns. Count them from 1"
        remedy = "Give every row the same"
        if len(cells) > layout.width and layout.split.is_at_spaces(line):
            remedy = "If a word or a type has a space, put tabs between the columns"
        return f"{len(cells)} columns, but other rows have {layout.width}. {remedy}"


def _first_rows(source: Source) -> tuple[Table, LayoutFinder]:
    """Find the layout that a file's first lines would have as CoNLL, without using them up."""
    table = open_word_table(source)
    blocks = blocks_in([source.start_lines[:SAMPLE_LINES]], table.first_line, SAMPLE_LINES)
    return table, LayoutFinder(table, list(filter(None, blocks)))


def has_tagged_rows(source: Source) -> bool:
    """Whether most of a file's first lines are rows with a tag."""
    layout, lines = _first_rows(source)[1].layout, source.first_lines[:SAMPLE_LINES]
    return 2 * sum(bool(layout.plain_tag(line)) for line in lines) > len(lines)


def is_conll(source: Source) -> bool:
    """Tell a CoNLL file's first lines from queries, some of which end like a row: `jackie o`."""
    table, finder = _first_rows(source)
    lines, rows = source.start_lines, list(finder.lines())
    tags = list(filter(None, map(finder.layout.plain_tag, rows)))
    has_bare_tags = finder.layout.may_be_bare and 5 * tags.count("O") > len(rows)
    if has_bare_tags and (table.header or all("\t" in line for line in rows)):
        return True  # IO, in which most tags may be bare types.
    if 2 * len(tags) <= len(rows):
        return False
    if any(line.startswith("-DOCSTART-") or METADATA.match(line) for line in lines[:2]):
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
    """Whether tags follow each other as a corpus's do, unlike `S-CLASS` above `E-MOUNT`."""
    return "O" in tags or any(
        a[0] + b[0] in ("BI", "BE", "BL") and a[1:] == b[1:] for a, b in pairwise(tags)
    )

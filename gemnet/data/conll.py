"""CoNLL-style files: a word and its tag on each line, and blank lines between sentences."""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import cache, lru_cache
from itertools import chain, islice, pairwise
from pathlib import Path
from typing import NamedTuple

from gemnet.core.errors import InputError, excerpt
from gemnet.data.columns import NAME_THE_COLUMNS, column_uses
from gemnet.data.faults import Faults
from gemnet.data.files import UTF8, lines_in
from gemnet.data.layouts import (
    COMMENT,
    NO_WORD_NUMBER,
    Layout,
    find_layout,
    is_named_in_full,
    names_words_and_tags,
)
from gemnet.data.sentence import BLANK_WORD, MAX_SENTENCE_WORDS, Sentence, Span, to_tags
from gemnet.data.source import Source
from gemnet.data.table import SAMPLE_LINES, Table, open_table, refusal
from gemnet.data.tags import REMEMBERED, Scheme, parse_any_tag, read_tags

PREDICTION_COLUMNS = "# columns = word gold predicted\n"
STREAM_LAYOUT_LINES = 50_000
"""The lines that are examined where a header names the columns, or `gemnet tag` needs only the
words. Otherwise the whole file is held and examined."""

# `#`, `#tag` and `# _ _ O` are words. These, above a sentence, never are.
_METADATA = re.compile(r"#[ \t]+(?:id\b|newdoc\b|newpar\b|\w[\w.-]* ?[=:])", re.IGNORECASE)
_DOMAIN = re.compile(r"\bdomain ?= ?([^\t]*?)(?:\t|$| [\w.-]+ ?=)", re.IGNORECASE)
_PLAIN_ENTITY = re.compile(r"[BIS]-[^\W\d]\w.*", re.IGNORECASE)
_NOT_SURELY_A_ROW = {"", *'-,;|"', *filter(str.isspace, map(chr, range(0x3001)))}
"""The first characters of the lines that may end a sentence."""


class TaggedRows(NamedTuple):
    """A sentence's words and tags, and the number of its first line."""

    words: tuple[str, ...]
    tags: tuple[str, ...]
    domain: str
    line: int


class _Block(NamedTuple):
    """The lines between two blank ones, and the number of the first."""

    domain: str
    number: int
    lines: list[str]
    goes_on: bool = False
    """Whether it was cut at the limit of a sentence. A column of ids may yet divide it."""


def read_conll(path: Path, encoding: str = UTF8) -> list[Sentence]:
    return list(stream_conll(Source(path, encoding), Faults()))


def stream_conll(source: Source, faults: Faults) -> Iterator[Sentence]:
    """Yield a file's sentences, and record in `faults` what its user should know."""
    is_empty = True
    for rows in filter(None, read_rows(source, faults)):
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


def read_rows(source: Source, faults: Faults | None = None) -> Iterator[TaggedRows | None]:
    """Yield each sentence's words and tags, and None when the input pauses.

    Without `faults`, only the words are wanted, and the file need not have tags.
    """
    blocks = _blocks(
        _arrow_lines(source) if source.is_arrow else lines_in(source.pieces, source.name)
    )
    start = _start_of(blocks)
    if not (source.is_live or is_named_in_full(_sentences(start[:SAMPLE_LINES]), source)):
        start += blocks
    layout = find_layout(_sentences(start), source)
    start = _below(start, layout.top_lines)
    lines = (line for block in start if block for line in block.lines)
    parser = _RowParser(source.name, layout, bool(faults) or any(map(layout.plain_tag, lines)))
    if faults:
        _report(layout, start, source.name, faults)
    for rows in parser.sentences(chain(start, blocks)):
        if rows and len(rows.words) > MAX_SENTENCE_WORDS:
            raise _too_long(source.name, rows.line)
        yield rows
    layout.regular_rows.clear()  # The parser's cache refers to it, and is freed only much later.
    if faults:
        parser.finish(faults)


def has_word_rows(source: Source) -> bool:
    """Whether a Parquet or Arrow file has a word and its tag in each row."""
    table = _arrow_table(source)
    for at in names_words_and_tags(table.header, source.columns):
        cells = table.cells(at) if at >= 0 else []
        if any(map(parse_any_tag, cells)) and not any(" O" in cell for cell in cells):
            return not source.columns.has_texts
    return False


def _arrow_table(source: Source) -> Table:
    return open_table(source, lambda row, below: 0)


def _arrow_lines(source: Source) -> Iterator[list[str]]:
    """Write a Parquet or Arrow table as lines of quoted TSV."""
    table = _arrow_table(source)
    for rows in chain([[table.header]], (rows for _, rows in table.batches())):
        cells = ([" ".join(cell.replace('"', '""').splitlines()) for cell in row] for row in rows)
        yield ['"' + '"\t"'.join(row) + '"' if any(row) else "" for row in cells]


def _start_of(blocks: Iterator[_Block | None]) -> list[_Block | None]:
    """Take the blocks up to the first pause, or to `STREAM_LAYOUT_LINES`."""
    start: list[_Block | None] = []
    size = 0
    for block in blocks:
        start.append(block)
        size += len(block.lines) if block else 0
        if size >= STREAM_LAYOUT_LINES or (size and not block):
            break
    return start


def _sentences(blocks: list[_Block | None]) -> list[list[str]]:
    """Return the lines between blank ones, joining the blocks that were cut at the limit."""
    sentences: list[list[str]] = []
    goes_on = False
    for block in filter(None, blocks):
        if goes_on:
            sentences[-1] += block.lines
        else:
            sentences.append(block.lines[:] if block.goes_on else block.lines)
        goes_on = block.goes_on
    return sentences


def _below(blocks: list[_Block | None], count: int) -> list[_Block | None]:
    """Drop the first `count` lines."""
    for at, block in enumerate(blocks):
        if block and count < len(block.lines):
            rest = block._replace(number=block.number + count, lines=block.lines[count:])
            return [rest, *blocks[at + 1 :]]
        count -= len(block.lines) if block else 0
    return []


def _report(layout: Layout, blocks: list[_Block | None], name: str, faults: Faults) -> None:
    """Record which column became what, warn of the less obvious choices, or refuse the layout."""
    lines = (line for block in blocks if block for line in block.lines)
    lines = (line for line in lines if layout.plain_tag(line) or not COMMENT.match(line))
    rows = list(map(layout.cells, islice(lines, 20)))
    roles = dict.fromkeys(layout.ids, "sentence") | {layout.tag: "tag", layout.word: "word"}
    roles |= {layout.restart[0]: "word number"} if layout.restart else {}
    faults.columns = column_uses(layout.header, rows, roles)
    if layout.words_are_ids:
        problem = f"column {layout.word + 1} would give the words, but it holds only ids"
        remedy = f"Add the words, or if these are words, give --columns word={layout.word + 1}"
        raise refusal(name, problem, rows, remedy)
    if layout.tag_columns[1:]:
        several = f"columns {' and '.join(str(at + 1) for at in layout.tag_columns)} hold tags"
        faults.has_nested_tags = layout.is_nested
        if layout.is_nested and layout.tag == layout.tag_columns[0]:
            read = (
                f"The outer entities, in column {layout.tag + 1}, are read, and not the nested ones"
            )
        elif layout.tag == layout.width - 1:
            read = "The last is read"
        else:
            remedy = f"Say which to read, as in --columns tag={layout.tag + 1}"
            raise refusal(name, several, rows, remedy)
        faults.note(f"{several}. {read}. To choose, give --columns tag=N")
    if layout.word_prefix:
        faults.note("every word starts with a language's code, as WikiANN's en:, which is dropped")
    for note in layout.notes:
        faults.note(note)


def _too_long(name: str, line: int) -> InputError:
    return InputError(
        f"{name}, line {line}: this sentence passes the limit of {MAX_SENTENCE_WORDS:,} "
        "words. Put a blank line between sentences, or name a column of their ids, as in "
        "--columns sentence=1,word=2,tag=3."
    )


class _RowParser:
    """Turns one file's lines into sentences, and refuses any line that does not fit its layout."""

    def __init__(self, name: str, layout: Layout, is_tagged: bool) -> None:
        self._name, self._layout, self._is_tagged = name, layout, is_tagged
        self._scheme = Scheme(layout.may_be_bare)
        self._parse = lru_cache(REMEMBERED)(self._parse_line)
        is_special = layout.ids or layout.restart or layout.misc_key or layout.word_prefix
        is_plain = is_tagged and not is_special and layout.is_whole([""] * layout.width)
        # Most lines need no mending, and are parsed here all at once.
        self._words, self._tags = dict[str, str](), dict[str, str | None]()
        if is_plain:
            rows, parse = layout.regular_rows, cache(self._scheme.parse)
            self._words = {line: row[layout.word] or BLANK_WORD for line, row in rows.items()}
            self._tags = {line: parse(row[layout.tag]) for line, row in rows.items()}
        self._first_bare_line = 0
        self._spaced_word = ""
        self._first_line, self._first_number, self._lone_tag = "", 0, ""

    def sentences(self, blocks: Iterable[_Block | None]) -> Iterator[TaggedRows | None]:
        layout = self._layout
        if layout.ids or layout.restart:
            yield from self._by_ids(blocks)
            return
        for block in blocks:
            if block is None:
                yield None
            elif block.goes_on:
                raise _too_long(self._name, block.number)
            elif parsed := self._parse_block(block):
                number, (words, tags, _) = parsed
                yield TaggedRows(words, tags, block.domain, number)

    def finish(self, faults: Faults) -> None:
        """Raise or warn of what shows only at the end of the file."""
        self._words, self._tags = {}, {}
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

    def _parse_block(self, block: _Block) -> tuple[int, list[tuple]] | None:
        """Return the number of the first row, and the words, tags and ids of all rows."""
        _, number, lines, _ = block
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

    def _by_ids(self, blocks: Iterable[_Block | None]) -> Iterator[TaggedRows | None]:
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
        """Tell a remark above a sentence from a row of the word `#`, even with a mistyped tag."""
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


def fits_columns(lines: list[str]) -> bool:
    """Whether most of a file's first lines are rows with a tag."""
    layout = find_layout([lines := lines[:SAMPLE_LINES]], Source(None))
    return 2 * sum(bool(layout.plain_tag(line)) for line in lines) > len(lines)


def is_conll(lines: list[str]) -> bool:
    """Tell a CoNLL file's first lines from queries, some of which end like a row: `jackie o`."""
    blocks = list(_blocks([lines[:SAMPLE_LINES]]))
    layout = find_layout(_sentences(blocks), Source(None))
    rows = [line for block in _below(blocks, layout.top_lines) if block for line in block.lines]
    tags = list(filter(None, map(layout.plain_tag, rows)))
    has_bare_tags = layout.may_be_bare and 5 * tags.count("O") > len(rows)
    if has_bare_tags and (layout.header or all("\t" in line for line in rows)):
        return True  # IO, in which most tags may be bare types.
    if 2 * len(tags) <= len(rows):
        return False
    if any(line.startswith("-DOCSTART-") or _METADATA.match(line) for line in lines[:2]):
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


def write_conll(
    path: Path, sentences: Iterable[Sentence], predicted: Iterable[Iterable[Span]] | None = None
) -> None:
    """Write words and IOB2 tags. Predictions, when given, follow the gold tags as a last column."""
    guesses = None if predicted is None else iter(predicted)
    with path.open("w", encoding="utf-8") as file:
        if guesses is not None:
            file.write(PREDICTION_COLUMNS)
        for number, (words, spans, domain) in enumerate(sentences, start=1):
            columns = [words, to_tags(spans, len(words))]
            if guesses is not None:
                columns.append(to_tags(next(guesses), len(words)))
            header = f"# id {number}\tdomain={domain}\n" if domain else ""
            rows = "\n".join(map("\t".join, zip(*columns, strict=True)))
            file.write(f"{header}{rows}\n\n")


def _blocks(batches: Iterable[list[str]]) -> Iterator[_Block | None]:
    """Group lines into blocks, and yield None for an empty batch, which is a pause."""
    domain, first, end, count = "", 0, 0, 0
    lines: list[str] = []
    seen: dict[str, str] = {}
    for batch in batches:
        if len(seen) > REMEMBERED:
            seen.clear()
        shared = map(seen.setdefault, batch, batch)  # A repeated line is held only once.
        for number, line in enumerate(shared, start=count + 1):
            if number < end and line[:1] not in _NOT_SURELY_A_ROW:  # Most lines.
                lines.append(line)
            elif not line.strip() or line.startswith("-DOCSTART-") or _is_empty_row(line, lines):
                if lines:
                    yield _Block(domain, first, lines)
                    domain, lines, end = "", [], 0
            elif not lines and _METADATA.match(line):
                if found := _DOMAIN.search(line):
                    domain = sys.intern(found[1].rstrip(" "))
            elif len(lines) == MAX_SENTENCE_WORDS:
                yield _Block(domain, first, lines, goes_on=True)
                first, lines, end = number, [line], number + MAX_SENTENCE_WORDS
            else:
                first = first if lines else number
                end = first + MAX_SENTENCE_WORDS
                lines.append(line)
        count += len(batch)
        if not batch:
            yield None
    if lines:
        yield _Block(domain, first, lines)


def _is_empty_row(line: str, above: list[str]) -> bool:
    """Whether a line is a spreadsheet's blank row, such as `,,`, and not a lone comma as a word."""
    if line.startswith('""') and line.strip('"') != "":
        return not line.replace('""', "").strip(",;|\t")
    mark = line[0]
    return mark in ",;|" and not line.strip(mark) and (not above or mark in above[-1][1:])

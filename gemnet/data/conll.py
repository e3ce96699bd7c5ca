"""CoNLL-style files: a word and its tag on each line, and blank lines between sentences."""

import re
import sys
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, pairwise
from pathlib import Path
from typing import NamedTuple

from gemnet.core.errors import InputError, excerpt
from gemnet.data.columns import BLANK_WORD, NAME_THE_COLUMNS, Layout
from gemnet.data.faults import Faults
from gemnet.data.files import UTF8, lines_in
from gemnet.data.layouts import COMMENT, NO_WORD_NUMBER, find_layout
from gemnet.data.sentence import Sentence, Span, to_tags
from gemnet.data.source import CorpusFile
from gemnet.data.tags import REMEMBERED, Scheme, parse_any_tag, read_tags

MAX_SENTENCE_WORDS = 5_000
PREDICTION_COLUMNS = "# columns = word gold predicted\n"

# `#`, `#tag` and `# _ _ O` are words. These, above a sentence, never are.
_HEADER = re.compile(r"#[ \t]+(?:id\b|newdoc\b|newpar\b|\w[\w.-]* ?[=:])", re.IGNORECASE)
_DOMAIN = re.compile(r"\bdomain ?= ?([^\t]*?)(?:\t|$| [\w.-]+ ?=)", re.IGNORECASE)
_PLAIN_ENTITY = re.compile(r"[BIS]-[^\W\d]\w.*", re.IGNORECASE)
_LAYOUT_WITHIN_SENTENCES = 20
_RIVALS_WITHIN_SENTENCES = 500
"""Where several columns hold tags, it takes more to tell how they are related."""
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
    goes_on: bool = False
    """It was cut at the limit of a sentence. A column of ids may yet part it."""


class _Title:
    """In IO any two words are a row. A title shows only by a type that never comes again."""

    def __init__(self) -> None:
        self.line, self.number, self._tag, self.is_likely = "", 0, "O", False

    def see(self, line: str, number: int, tags: tuple[str, ...]) -> None:
        if not self.number:
            self.line, self.number, self._tag, tags = line, number, tags[0], tags[1:]
            self.is_likely = self._tag != "O"
        self.is_likely = self.is_likely and self._tag not in tags


def read_conll(path: Path, encoding: str = UTF8) -> list[Sentence]:
    return list(stream_conll(CorpusFile(path, encoding), Faults()))


def stream_conll(source: CorpusFile, faults: Faults) -> Iterator[Sentence]:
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


def read_rows(source: CorpusFile, faults: Faults | None = None) -> Iterator[TaggedRows | None]:
    """Each sentence as soon as it is whole. None is a pause in the input.

    With no `faults` to fill, only the words are wanted, and the file need not have tags.
    """
    name, blocks = source.name, _blocks(lines_in(source.pieces, source.name))
    start, layout, has_paused = _start_and_layout(blocks, source)
    if faults:
        _tell(layout, name, faults)
    is_tagged = faults or any(layout.fits(line) for block in start for line in block.lines)
    scheme, bare_at, title = Scheme(layout.may_be_bare), 0, _Title()

    @lru_cache(REMEMBERED)
    def word_and_tag(line: str) -> tuple[str, str | None]:
        if layout.is_numbered and NO_WORD_NUMBER.match(line):
            return "", ""
        row = layout.cells(line)
        if not is_tagged:
            return (row[layout.word_at :] or row or [line])[0] or BLANK_WORD, "O"
        if layout.is_whole(row):
            return sys.intern(layout.word_of(row)), scheme.parse(layout.tag_of(row))
        return "", None

    rest = chain(start, [None] if has_paused else [], blocks)
    for block in _by_ids(rest, layout) if layout.sentence_at or layout.restart else rest:
        if block is None:
            yield None
            continue
        domain, number, lines, goes_on = block
        if goes_on or len(lines) > MAX_SENTENCE_WORDS:
            raise InputError(
                f"{name}, line {number}: this sentence passes the limit of {MAX_SENTENCE_WORDS:,} "
                "words. Put a blank line between sentences, or name a column of their ids, as in "
                "--columns sentence=1,word=2,tag=3."
            )
        while lines and _is_comment(lines[0], layout, scheme):
            number, lines = number + 1, lines[1:]
        pairs = list(map(word_and_tag, lines))
        if layout.is_numbered:
            pairs = [pair for pair in pairs if pair[1] != ""]
        if not pairs:
            continue
        words, tags = zip(*pairs, strict=True)
        if None in tags:
            at = next(at for at, line in enumerate(lines) if word_and_tag(line)[1] is None)
            problem = _problem(layout.cells(lines[at]), layout, scheme)
            raise InputError(f"{name}, line {number + at}: {excerpt(lines[at])}: {problem}.")
        bare_at = bare_at or (number if scheme.bare_types else 0)
        title.see(lines[0], number, tags)
        yield TaggedRows(words, tags, domain, number)
    if faults and scheme.lacks_outside:
        raise InputError(
            f"{name}, line {bare_at}: {scheme.lacks_outside}. Write O, B-TYPE or I-TYPE, or "
            f"{NAME_THE_COLUMNS}."
        )
    if faults and scheme.bare_types and title.is_likely:
        faults.note(
            f"line {title.number}, {excerpt(title.line)}, is read as an entity, of a type that no "
            "other line has. If it is a title or a header, delete it"
        )


def _start_and_layout(
    blocks: Iterator[_Block | None], source: CorpusFile
) -> tuple[list[_Block], Layout, bool]:
    """The first sentences below any header, their layout, and whether the input then paused."""
    start: list[_Block] = []
    for size in (_LAYOUT_WITHIN_SENTENCES, _RIVALS_WITHIN_SENTENCES):
        for block in blocks:
            start += [block] if block else []
            if start and (not block or block.goes_on or len(start) == size):
                break
        layout = find_layout([block.lines for block in start], source.name, source.columns)
        if len(start) < size or source.is_live or not layout.tag_columns[1:]:
            break
    return _below(start, layout.header_lines), layout, len(start) < size


def _below(blocks: list[_Block], count: int) -> list[_Block]:
    kept = []
    for block in blocks:
        if lines := block.lines[count:]:
            kept.append(block._replace(number=block.number + count, lines=lines))
        count = max(0, count - len(block.lines))
    return kept


def _tell(layout: Layout, name: str, faults: Faults) -> None:
    """Of the choices that its user may not expect."""
    several = f"columns {' and '.join(str(at + 1) for at in layout.tag_columns)} hold tags"
    at = layout.tag_at % max(1, layout.width)
    if layout.tag_columns[1:]:
        faults.has_nested_tags = layout.is_nested
        if layout.is_nested and at == layout.tag_columns[0]:
            read = f"The outer entities, in column {at + 1}, are read, and not the nested ones"
        elif at == layout.width - 1:
            read = "The last is read"
        else:
            raise InputError(f"{name}: {several}. Say which to read, as in --columns tag={at + 1}.")
        faults.note(f"{several}. {read}. To choose, give --columns tag=N")
    if layout.reads_numbers:
        faults.note(f"most of its first words are numbers. If they are ids, {NAME_THE_COLUMNS}")
    if layout.word_prefix:
        faults.note("every word starts with a language's code, as WikiANN's en:, which is dropped")


def _is_comment(line: str, layout: Layout, scheme: Scheme) -> bool:
    """Such as a sentence's source. What has the form of a row with a mistyped tag is not."""
    if not COMMENT.match(line):
        return False
    if (layout.word_at > 0 and layout.tag_at) or not layout.is_whole(row := layout.split(line)):
        return True
    tag = layout.tag_of(row)
    return layout.width == 2 and not (parse_any_tag(tag) or tag in scheme.bare_types)


def _by_ids(blocks: Iterable[_Block | None], layout: Layout) -> Iterator[_Block | None]:
    """Parted further, where a sentence's id changes or its words' numbers start again."""
    lines: list[str] = []
    first, current = 0, [""]
    for block in blocks:
        if block is None:
            yield None
            continue
        for number, line in enumerate(block.lines, start=block.number):
            cells = dict(enumerate(layout.cells(line)))
            ids = [cells.get(at, "") for at in layout.sentence_at]
            restarts = layout.restart and cells.get(layout.restart[0]) == layout.restart[1]
            if lines and (restarts or (any(ids) and ids != current)):
                yield _Block(block.domain, first, lines)
                lines = []
            first, current = first if lines else number, ids if any(ids) else current
            lines.append(line)
        if not block.goes_on or len(lines) > MAX_SENTENCE_WORDS:
            yield _Block(block.domain, first, lines)
            lines = []


def fits_columns(lines: list[str]) -> bool:
    layout = find_layout([lines := lines[:_KIND_WITHIN_LINES]])
    return 2 * sum(map(layout.fits, lines)) > len(lines)


def is_conll(lines: list[str]) -> bool:
    """From the first lines of what may be queries, some of which end like a row: `jackie o`."""
    blocks = list(filter(None, _blocks([lines[:_KIND_WITHIN_LINES]])))
    layout = find_layout([block.lines for block in blocks])
    rows = [line for block in _below(blocks, layout.header_lines) for line in block.lines]
    tags = [layout.tag_of(layout.split(line)) for line in rows if layout.fits(line)]
    if "\t" in lines[0] and 5 * tags.count("O") > len(rows) and layout.may_be_bare:
        return True  # IO, in which most tags may be bare types.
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
                yield _Block(domain, first, lines, goes_on=True)
                first, lines = number, [line]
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


def _problem(cells: list[str], layout: Layout, scheme: Scheme) -> str:
    if len(cells) < 2:
        return "a row needs a word and a tag, separated by a tab or a space"
    if len(cells) > max(layout.word_at, layout.tag_at) and not scheme.parse(layout.tag_of(cells)):
        place = {-1: "the last column", 0: "the first column"}
        return (
            f"in {place.get(layout.tag_at, f'column {layout.tag_at + 1}')}, "
            f"{scheme.problem(layout.tag_of(cells))}. Write O, B-TYPE or I-TYPE there, or "
            f"{NAME_THE_COLUMNS}"
        )
    if len(cells) == layout.width:
        return f"--columns counts more than its {len(cells)} columns. Count them from 1"
    return f"{len(cells)} columns, but other rows have {layout.width}. Give every row the same"

"""The lines of a CoNLL-style file: grouping them at blank lines, and splitting them into cells."""

import re
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace

from gemnet.data.table import Dialect, Row
from gemnet.data.tags import REMEMBERED, parse_any_tag, parse_tag

NO_WORD_NUMBER = re.compile(r"\d+[-.]\d+\t")
"""CoNLL-U numbers a row that is not a word as `1-2` or `1.1`."""
COMMENT = re.compile(r'"?#"?[\s#,;]|<[A-Z]+>[\s,;]*$')
"""The start of a comment, unless the line is a whole row. The second is FiNER's `<HEADLINE>`."""
# `#`, `#tag` and `# _ _ O` are words. These, above a sentence, never are.
METADATA = re.compile(r"#[ \t]+(?:id\b|newdoc\b|newpar\b|\w[\w.-]* ?[=:])", re.IGNORECASE)
_DOMAIN = re.compile(r"\bdomain ?= ?([^\t]*?)(?:\t|$| [\w.-]+ ?=)", re.IGNORECASE)
_NOT_SURELY_A_ROW = {"", *'-,;|"', *filter(str.isspace, map(chr, range(0x3001)))}
"""The first characters of the lines that may end a sentence."""
LANGUAGE = re.compile(r"(?:[a-z]{2,3}(?:-[a-z]+)*|simple):(?=.)")
_LINK = re.compile(r"[_:]|^(Q\d+|--.*|/.*)$")
DIGIT = re.compile(r"\d")


@dataclass(slots=True)
class Block:
    """The lines between two blank ones, and the number of the first."""

    domain: str
    number: int
    lines: list[str]
    goes_on: bool = False
    """Whether it was cut off to save memory, and not ended by a blank line."""


def blocks_in(
    batches: Iterable[list[str]], first_line: int, longest: int
) -> Iterator[Block | None]:
    """Group lines into blocks, and yield None for an empty batch, which is a pause.

    A title or header above `first_line` is left out. A block is cut off once it has more than
    `longest` lines.
    """
    domain, first, count = "", 0, 1
    lines: list[str] = []
    seen: dict[str, str] = {}
    for batch in batches:
        if len(seen) > REMEMBERED:
            seen.clear()
        shared = map(seen.setdefault, batch, batch)  # A repeated line is held only once.
        for number, line in enumerate(shared, start=count):
            if lines and line[:1] not in _NOT_SURELY_A_ROW:  # Most lines.
                lines.append(line)
            elif is_break(line, lines):
                if lines:
                    yield Block(domain, first, lines)
                    domain, lines = "", []
            elif not lines and (number < first_line or METADATA.match(line)):
                if found := _DOMAIN.search(line):
                    domain = sys.intern(found[1].rstrip(" "))
            else:
                first = first if lines else number
                lines.append(line)
        count += len(batch)
        if len(lines) > longest:
            yield Block(domain, first, lines[:-1], goes_on=True)
            first, lines = count - 1, lines[-1:]
        if not batch:
            yield None
    if lines:
        yield Block(domain, first, lines)


def is_break(line: str, above: list[str]) -> bool:
    """Whether a line ends a sentence. A spreadsheet's `,,` does, but not a lone comma as a word."""
    if not line.strip() or line.startswith("-DOCSTART-"):
        return True
    if line.startswith('""') and line.strip('"') != "":
        return not line.replace('""', "").strip(",;|\t")
    mark = line[0]
    return mark in ",;|" and not line.strip(mark) and (not above or mark in above[-1][1:])


@dataclass(frozen=True)
class Splitter:
    """Splits a line into stripped cells, without the empty ones at its end.

    Where the separator is a tab, a line that has none is split at spaces.
    """

    dialect: Dialect
    always_at_spaces: bool = False
    keeps_empty: bool = True
    """False where several tabs only line the columns up."""
    labels_have_spaces: bool = False

    def is_at_spaces(self, line: str) -> bool:
        is_tab = self.dialect.separator == "\t"
        return is_tab and ("\t" not in line.rstrip(" \t") or self.always_at_spaces)

    def __call__(self, line: str) -> Row:
        if self.is_at_spaces(line):
            cells = line.replace("\t", " ").split(" ")  # A no-break space is part of its word.
            cells = list(filter(None, cells)) if "" in cells else cells
            if self.labels_have_spaces and (at := _start_of_label(cells)):
                cells[at:] = [" ".join(cells[at:])]
            return cells
        cells = self.dialect.split(line)
        cells = [cell.strip(" ") for cell in cells] if " " in line else cells
        while cells and not cells[-1]:
            cells.pop()
        return cells if self.keeps_empty else list(filter(None, cells))


def _start_of_label(cells: Row) -> int:
    """Find the last tag in a row, such as the first half of `B-Product Name`. 0 for none."""
    return next((at for at in range(len(cells) - 1, 0, -1) if parse_tag(cells[at])), 0)


def best_split(lines: Iterable[str], dialect: Dialect) -> tuple[Splitter, dict[str, Row]]:
    """Split the lines that are not comments, in the way that gives the fewest different widths."""
    split = Splitter(dialect)
    rows = {line: split(line) for line in lines}
    for line in [line for line in rows if line[0] in '#"<' and COMMENT.match(line)]:
        if not any(map(parse_tag, rows[line])):
            del rows[line]
    # As in `new NN<TAB>B-LOC`, but not `Sentence: 1<TAB>new<TAB>B-LOC`.
    is_mixed = all("\t" in line and row and " " in row[0] for line, row in rows.items())
    if is_mixed and len(rows) > 1 and not all(DIGIT.search(row[0]) for row in rows.values()):
        split = replace(split, always_at_spaces=True)
        rows = {line: split(line) for line in rows}
    if len(set(map(len, rows.values()))) < 2 and any("O" in row for row in rows.values()):
        return split, rows
    first = split
    if any("" in row for row in rows.values()):
        ways = [split, replace(split, keeps_empty=False)]
        split = min(ways, key=lambda way: len({len(way(line)) for line in rows}))
    spaced = [row for line, row in rows.items() if split.is_at_spaces(line)]
    tails = [row[at:] for row in spaced if 0 < (at := _start_of_label(row)) < len(row) - 1]
    are_links = all(any(map(_LINK.search, tail[1:])) for tail in tails)
    # Where no row ends at its tag, the rest could also be a column, such as parts of speech.
    is_clear = len(tails) < len(spaced) or all(tail[-1].istitle() for tail in tails)
    if is_clear and not are_links and not any(tail[0] in "Oo" for tail in tails):
        split = replace(split, labels_have_spaces=True)
    return split, rows if split == first else {line: split(line) for line in rows}


@dataclass
class Layout:
    """Where the parts of a row are. Columns count from 0."""

    split: Splitter
    width: int
    regular_rows: dict[str, Row] = field(repr=False)
    """The lines that were found to have `width` cells, so that none is split twice."""
    word: int = 0
    tag: int = 1
    may_be_bare: bool = True
    """Whether tags may be types with no prefix, as in IO."""
    misc_key: re.Pattern[str] | None = None
    """The key under which CoNLL-U's last column holds the tag."""
    is_numbered: bool = False
    """Whether the first column numbers the words, so that `NO_WORD_NUMBER` applies."""
    has_language_codes: bool = False
    """Whether every word starts with a code such as `en:`, as in WikiANN."""
    ids: list[int] = field(default_factory=list)
    """The columns at whose change a sentence ends."""
    ignores_blank_lines: bool = False
    restart: tuple[int, str] | None = None
    """The column of the words' numbers and the first number, where that starts a sentence."""

    def cells(self, line: str) -> Row:
        """Split a line, and repair a word that is blank, has a space, or is the separator."""
        if cells := self.regular_rows.get(line):
            return cells
        cells, at, mark = self.split(line), self.word, self.split.dialect.separator
        extra = len(cells) - self.width
        if not extra:
            return cells
        if mark != "\t" and extra == 1 and cells[at : at + 2] == ["", ""]:
            return [*cells[:at], mark, *cells[at + 2 :]]
        if extra == -1 and re.split("[ \t]", line, maxsplit=at + 1)[at : at + 1] == [""]:
            return [*cells[:at], "", *cells[at:]] if "" not in cells else cells
        if extra > 0 and self.split.is_at_spaces(line):
            parts, rest = cells[at : at + extra + 1], cells[at + extra + 1 :]
            joined = [*cells[:at], " ".join(parts), *rest]
            if not any(map(parse_tag, parts[1:])) and parse_any_tag(joined[: self.tag + 1][-1]):
                return joined
        return cells

    def is_whole(self, cells: Row) -> bool:
        """Whether a row has its word and its tag. After those, it may be shorter or longer."""
        if len(cells) <= max(1, self.word, self.tag):
            return False
        if len(cells) <= self.width:
            return True
        is_tag = self.tag > self.word and parse_any_tag(cells[self.tag])
        return bool(is_tag) and not any(map(parse_tag, cells[self.width :]))

    def tag_of(self, cells: Row) -> str:
        if self.misc_key is None:
            return cells[self.tag]
        for key, equals, value in (item.rpartition("=") for item in cells[self.tag].split("|")):
            if self.misc_key.fullmatch(key) if equals else value != "_":
                return value
        return "O"

    def word_of(self, cells: Row) -> str:
        word = cells[self.word]
        found = self.has_language_codes and LANGUAGE.match(word)
        return word[found.end() :] if found else word

    def plain_tag(self, line: str) -> str | None:
        """Return a line's tag if it is O or has a prefix such as `B-`."""
        cells = self.cells(line)
        is_tagged = len(cells) > max(1, self.tag) and parse_tag(self.tag_of(cells))
        return self.tag_of(cells) if is_tagged else None

"""Which columns of a CoNLL-style file hold the words, the tags and the sentences' ids.

This is the rule of `table.py`, which finds the header and the separator, for files with a word in
each row. A column that neither `--columns` nor a header names is judged by all of its cells.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, groupby, islice, pairwise

from gemnet.core.errors import excerpt
from gemnet.data.columns import NO_COLUMNS, Column, Columns
from gemnet.data.sentence import Span
from gemnet.data.source import Source
from gemnet.data.table import (
    MAX_TITLE_ROWS,
    SAMPLE_LINES,
    SEPARATORS,
    Dialect,
    Row,
    find_header,
    headerless_tables,
    refusal,
)
from gemnet.data.tags import BARE_TYPE, Scheme, parse_any_tag, parse_tag, read_tags

NO_WORD_NUMBER = re.compile(r"\d+[-.]\d+\t")
"""CoNLL-U numbers a row that is no word as `1-2` or `1.1`."""
COMMENT = re.compile(r'"?#"?[\s#,;]|<[A-Z]+>[\s,;]*$')
"""The start of a comment, unless the line is a whole row. The second is FiNER's `<HEADLINE>`."""

_TAG_NAMES = r"(ner[ _]?)?(tag|label)s?|ner", r"(entity|ne|bio|iob2?)([ _]?(type|tag|label)s?)?"
_WORD_NAMES = (r"(word|token|form)s?|text",)
_SENTENCE_NAMES = (r"(sent|sentence|query|doc|document)[ _]?(id|idx|no|number|#)?",)
_HAS_TAG = re.compile(r'[\s,;|]"?(B-|O"?([\s,;|]|$))')
_DOCUMENT = re.compile("doc", re.IGNORECASE)
_MISC_KEY = "name|ner?|entity|namedentity|(ner?_?)?tag"
_LANGUAGE = re.compile(r"(?:[a-z]{2,3}(?:-[a-z]+)*|simple):(?=.)")
_LINK = re.compile(r"[_:]|^(Q\d+|--.*|/.*)$")
_DIGIT, _LETTER = re.compile(r"\d"), re.compile(r"[^\W\d_]")
_PHRASES = {"NP", "NC"}  # The chunks in CoNLL's English and German files.
_OTHER_PHRASES = {"VP", "PP", "ADVP", "ADJP", "SBAR", "PRT", "INTJ", "VC", "PC"}
_MAX_COLUMNS = 50
_CONLLU_COLUMNS = 10

_Sentences = Sequence[Sequence[str]]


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


@dataclass(frozen=True)
class Layout:
    """Where the parts of a row are. Columns count from 0."""

    split: Splitter
    width: int
    header: Row
    top_lines: int
    """The lines of any title and header, not counting blank ones."""
    regular_rows: dict[str, Row] = field(repr=False)
    """The lines that were found to have `width` cells, so that none is split twice."""
    word: int = 0
    tag: int = 1
    may_be_bare: bool = False
    """Whether tags may be types with no prefix, as in IO."""
    tag_columns: tuple[int, ...] = ()
    """All that hold entities' tags, where the file does not say which to read."""
    is_nested: bool = False
    """Whether the entities of the other tag columns lie within those of the first."""
    misc_key: re.Pattern[str] | None = None
    """The key under which CoNLL-U's last column holds the tag."""
    is_numbered: bool = False
    """Whether the first column numbers the words, so that `NO_WORD_NUMBER` applies."""
    word_prefix: re.Pattern[str] | None = None
    ids: tuple[int, ...] = ()
    """The columns at whose change a sentence ends."""
    ignores_blank_lines: bool = False
    restart: tuple[int, str] | None = None
    """The column of the words' numbers and the first number, where that starts a sentence."""
    words_are_ids: bool = False
    notes: list[str] = field(default_factory=list)

    def cells(self, line: str) -> Row:
        """Split a line, and mend a word that is blank, has a space, or is the separator."""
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
        found = self.word_prefix and self.word_prefix.match(word)
        return word[found.end() :] if found else word

    def plain_tag(self, line: str) -> str | None:
        """Return a line's tag if it is O or has a prefix such as `B-`."""
        cells = self.cells(line)
        is_tagged = len(cells) > max(1, self.tag) and parse_tag(self.tag_of(cells))
        return self.tag_of(cells) if is_tagged else None


class _Cells:
    """A file's cells by column. Each distinct line is split once."""

    def __init__(self, sentences: _Sentences, dialect: Dialect, header: Row) -> None:
        self.sentences = sentences
        self.split, rows = _best_split(dict.fromkeys(chain.from_iterable(sentences)), dialect)
        self.width = len(header) or _usual_width(rows.values())
        ranges = list(filter(NO_WORD_NUMBER.match, rows)) if self.width > 2 else []
        self.is_numbered = self.width > 2 and len(ranges) < len(rows)
        for line in ranges if self.is_numbered else ():
            del rows[line]
        others = {line: row for line, row in rows.items() if len(row) != self.width}
        for line in others:
            del rows[line]
        self.regular_rows = rows
        padded = {
            line: (row + [""] * self.width)[: self.width]
            for line, row in others.items()
            if header or not self.split.is_at_spaces(line)  # Else no cell's column is known.
        }
        self.rows = rows = rows | padded if padded else rows
        columns = islice(zip(*rows.values(), strict=True), _MAX_COLUMNS)
        self.values = [Counter(column) for column in columns]
        self.is_numbered &= bool(rows) and all(map(str.isdecimal, self.values[0]))

    def by_sentence(self, at: int) -> Iterator[list[str]]:
        rows = self.rows
        columns = ([rows[line][at] for line in own if line in rows] for own in self.sentences)
        return filter(None, columns)

    def has_prefixed_tags(self, at: int) -> bool:
        """Whether a column holds tags. A few mistyped ones count, to be refused by their lines."""
        values = self.values[at]
        if all(map(parse_any_tag, values)):
            return any(map(parse_tag, values))
        tags = [cell for cell in values if cell.startswith(("B-", "I-"))]
        is_most = 2 * sum(values[tag] for tag in ["O", *tags]) > values.total()
        return is_most and (bool(tags) or not self.has_bare_tags(at))

    def has_bare_tags(self, at: int) -> bool:
        values = self.values[at]
        return "O" in values and all(map(BARE_TYPE.fullmatch, filter(None, values)))

    def has_ids(self, at: int) -> bool:
        """Whether every cell has a digit, or the column changes only between sentences."""
        if all(map(_DIGIT.search, filter(None, self.values[at]))):
            return True
        is_one_block = len(self.sentences) == 1
        if not is_one_block and any(len(set(own)) > 1 for own in self.by_sentence(at)):
            return False
        cells = list(chain.from_iterable(self.by_sentence(at)))
        return _are_runs(cells) and len(cells) >= 2 * len(self.values[at])

    def first_number(self, at: int) -> str:
        """Return "0" or "1" if the column numbers each sentence's words from that, else ""."""
        if not all(map(str.isdecimal, self.values[at])) or len(max(self.values[at], key=len)) > 9:
            return ""
        column = list(self.by_sentence(at))
        first, cells = column[0][0], list(chain(*column))
        counts_up = first in ("0", "1") and all(
            own[0] == first and all(b in (first, str(int(a) + 1)) for a, b in pairwise(own))
            for own in set(map(tuple, column))
        )
        is_clear = cells.count(first) == len(column) or not _are_runs(cells)
        return first if counts_up and is_clear and len(self.values[at]) > 1 else ""


def find_layout(sentences: _Sentences, source: Source) -> Layout:
    """Find the layout of a file, given as the lines between its blank lines."""
    given = source.columns
    top = _top(sentences)
    top_lines, header, dialect = _header(top, source) or (0, [], _dialect(top, source))

    def below(lines: int) -> tuple[Layout, _Cells]:
        cells = _Cells(_below(sentences, lines), dialect, header)
        blank = Layout(cells.split, cells.width, header, lines, cells.regular_rows)
        return _with_roles(blank, cells, given), cells

    layout, cells = below(top_lines)
    if not header and (titles := _titles(layout, cells)):
        layout, _ = below(len(titles))
        is_set_apart = any(own[-1] == titles[-1] for own in sentences[: len(titles)])
        if not is_set_apart or any(len(layout.split(line)) == layout.width for line in titles):
            layout.notes.append(f"{excerpt(titles[-1])} is read as a title or a header")
    lost = [column for column in given[:3] if isinstance(column, str)]
    if lost and not (header or layout.misc_key):
        problem = f"--columns names {excerpt(lost[0])}, but no header has all of its names"
        remedy = "Give the columns' numbers, as in --columns word=1,tag=2"
        raise refusal(source.name, problem, map(layout.split, filter(None, top)), remedy)
    return layout


def _below(sentences: _Sentences, lines: int) -> _Sentences:
    for at, sentence in enumerate(sentences):
        if lines < len(sentence):
            return [sentence[lines:], *sentences[at + 1 :]]
        lines -= len(sentence)
    return []


def _named(header: Row, given: Column | None, usual: Sequence[str]) -> list[int]:
    """List the columns that the user gave for a role, or else those with its usual names."""
    if isinstance(given, int):
        return [given - 1]
    patterns = usual if given is None else [re.escape(given)]
    places = list(enumerate(header[:_MAX_COLUMNS]))
    return [at for own in patterns for at, name in places if re.fullmatch(own, name, re.I)]


def names_words_and_tags(header: Row, given: Columns) -> list[int]:
    """List a header's columns of tags, if it also has one of words."""
    has_words = _named(header, given.word, _WORD_NAMES)
    return _named(header, given.tag, _TAG_NAMES) if has_words else []


def is_named_in_full(sentences: _Sentences, source: Source) -> bool:
    """Whether a header settles the word, the tag and the sentence, so that no cell need be seen."""
    _, header, _ = _header(_top(sentences), source) or (0, [], None)
    roles = zip(source.columns, (_WORD_NAMES, _TAG_NAMES, _SENTENCE_NAMES), strict=False)
    named = [_named(header, column, usual) for column, usual in roles]
    return all(len(own) == 1 for own in named) and not any(map(_DOCUMENT.match, header))


def _top(sentences: _Sentences) -> list[str]:
    return list(islice((line for own in sentences for line in chain(own, [""])), SAMPLE_LINES))


def _header(lines: list[str], source: Source) -> tuple[int, Row, Dialect] | None:
    """Find a row above all tagged ones that names the words and tags, or the user's columns."""
    wanted = {column for column in source.columns[:3] if isinstance(column, str)}

    def known_names(row: Row, _: Sequence[Row]) -> int:
        is_usual = names_words_and_tags(row, NO_COLUMNS) and not any(map(parse_tag, row))
        is_named = wanted.issubset(map(str.lower, row)) if wanted else is_usual
        return 2 if is_named and not COMMENT.match(f"{row[0]} ") else -1

    end = next((at for at, line in enumerate(lines, 1) if _HAS_TAG.search(line)), len(lines))
    if not (table := find_header(source, lines[:end], f"{SEPARATORS} ", known_names)):
        return None
    dialect = Dialect("\t", False) if table.dialect.separator == " " else table.dialect
    above = list(filter(None, lines[: table.first_line - 1]))
    return len(above), Splitter(dialect)(above[-1]), dialect


def _dialect(lines: list[str], source: Source) -> Dialect:
    """Take the separator that sets every tag apart, or else tabs and spaces."""
    lines = [line for line in lines if not COMMENT.match(line)]
    for table in headerless_tables(source, lines, SEPARATORS):
        has_tags = any(row[0] and row[1:] and any(map(parse_tag, row)) for row in table.sample)
        if has_tags and not any(_HAS_TAG.search(row[0]) for row in table.sample if not row[1:]):
            return table.dialect
    return Dialect.of("\t", lines)


def _best_split(lines: Iterable[str], dialect: Dialect) -> tuple[Splitter, dict[str, Row]]:
    """Split the lines that are no comments, in the way that gives the fewest different widths."""
    split = Splitter(dialect)
    rows = {line: split(line) for line in lines}
    for line in [line for line in rows if line[0] in '#"<' and COMMENT.match(line)]:
        if not any(map(parse_tag, rows[line])):
            del rows[line]
    # As in `new NN<TAB>B-LOC`, but not `Sentence: 1<TAB>new<TAB>B-LOC`.
    is_mixed = all("\t" in line and row and " " in row[0] for line, row in rows.items())
    if is_mixed and len(rows) > 1 and not all(_DIGIT.search(row[0]) for row in rows.values()):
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


def _usual_width(rows: Iterable[Row]) -> int:
    """Return the commonest number of cells, among the rows with a tag if any has one."""
    rows = list(rows)
    widths = Counter(map(len, rows))
    if len(widths) > 1:
        tagged = (row for row in rows if "O" in row or parse_tag(row[-1] if row else ""))
        widths = Counter(map(len, tagged)) or widths
    return max(widths, key=widths.__getitem__, default=2)


def _with_roles(layout: Layout, cells: _Cells, given: Columns) -> Layout:
    """Give the columns their roles: by the option, else by the header, else by their cells."""
    columns, header = range(len(cells.values)), layout.header
    prefixed = [at for at in columns if cells.has_prefixed_tags(at)]
    found = [at for at in columns if at in prefixed or cells.has_bare_tags(at)]
    named = _named(header, given.tag, _TAG_NAMES)
    named = [at for at in named if at in found] or named
    words = [at for at in _named(header, given.word, _WORD_NAMES) if at not in named[:1]]
    if words[1:] and words[0] in columns and any(" " in own for own in cells.values[words[0]]):
        del words[0]  # A column `text` may repeat the whole sentence.
    word = words[0] if words else _word_column(cells, named[:1] or prefixed, named[:1] or found)
    layout = replace(layout, word=word, is_numbered=cells.is_numbered and word > 0)
    if named := [at for at in named if at != word]:
        layout = replace(layout, tag=named[0], may_be_bare=True)
    else:
        found = [at for at in found if at > word] or [at for at in found if at < word]
        layout = _with_tags(layout, cells, found, prefixed, given)
    if word not in columns:
        return layout
    is_wikiann = len(cells.rows) > 1 and all(map(_LANGUAGE.match, cells.values[word]))
    is_id = not given.word and all(map(_DIGIT.search, cells.values[word]))
    return replace(
        _with_sentences(layout, cells, given),
        word_prefix=_LANGUAGE if is_wikiann else None,
        words_are_ids=is_id and bool(cells.first_number(word) or _has_sentence_ids(cells, word)),
    )


def _word_column(cells: _Cells, not_words: list[int], tags: list[int]) -> int:
    """Find the first column that holds neither tags nor ids."""
    free = [at for at in range(len(cells.values)) if tags != [at]]
    for at in free:
        if at not in not_words and (at == free[-1] or not cells.has_ids(at)):
            values = cells.values[at]
            is_varied = len(values) > 1 or len(cells.rows) == 1
            if at == free[0] or (is_varied and any(map(_LETTER.search, values))):
                return at
    return next((at for at in free if any(cells.values[at])), 0)


def _with_tags(
    layout: Layout, cells: _Cells, found: list[int], prefixed: list[int], given: Columns
) -> Layout:
    """Choose among columns of tags: entities before chunks, and outer before nested ones."""
    last = layout.width - 1
    found = [at for at in found if not _are_chunks(cells.values[at])] or found
    found = [at for at in found if at in prefixed] or found
    is_conllu = layout.is_numbered and layout.width == _CONLLU_COLUMNS
    if is_conllu and (found in ([], [last]) or isinstance(given.tag, str)):
        key = re.escape(given.tag) if isinstance(given.tag, str) else _misc_key(cells.values[last])
        return replace(layout, tag=last, misc_key=re.compile(key, re.I), may_be_bare=True)
    if not found:
        return replace(layout, tag=max(1, last), may_be_bare="O" in [{}, *cells.values][-1])
    filled = [at for at in found if set(cells.values[at]) != {"O"}]
    is_nested = bool(found[1:]) and filled[:1] == found[:1]
    if is_nested and filled[1:]:
        outer, *inners = (_spans(cells.by_sentence(at)) for at in filled)
        is_nested = all(_is_nested(inner, outer) for inner in inners)
    at = found[0] if is_nested and given.may_nest else found[-1]
    several = tuple(found) if given.may_nest or is_nested or at != last else ()
    return replace(layout, tag=at, may_be_bare=True, tag_columns=several, is_nested=is_nested)


def _are_chunks(values: Iterable[str]) -> bool:
    types = {tag[2:] for cell in values if (tag := parse_tag(cell)) and tag != "O"}
    return bool(types & _PHRASES) or set() < types <= _OTHER_PHRASES


def _misc_key(values: Iterable[str]) -> str:
    """Find CoNLL-U's key for entities: a usual one, or the one with `B-` tags and no chunks."""
    items = [item.partition("=") for cell in values for item in cell.split("|")]
    if any(re.fullmatch(_MISC_KEY, key, re.IGNORECASE) for key, _, _ in items):
        return _MISC_KEY
    keys = {key for key, _, value in items if value.startswith("B-")}
    keys -= {key for key, _, value in items if not parse_any_tag(value) or value[2:] in _PHRASES}
    return re.escape(keys.pop()) if len(keys) == 1 else _MISC_KEY


def _spans(column: Iterable[list[str]]) -> list[tuple[Span, ...]]:
    parse = cache(Scheme().parse)
    return [read_tags(tuple([parse(cell) or "O" for cell in cells])).spans for cells in column]


def _is_nested(inner: list[tuple[Span, ...]], outer: list[tuple[Span, ...]]) -> bool:
    """Tell nested entities from predictions and finer types, which repeat the outer ones' places.

    Published corpora break the nesting in a few places, so a tenth may do so.
    """
    strays = alike = 0
    for within, around in zip(inner, outer, strict=True):
        for span in within:
            owner = next((own for own in around if own.start <= span.start < own.end), None)
            strays += owner is None or owner.end < span.end or owner == span
            alike += owner is not None and owner[:2] == span[:2]
    outers = sum(map(len, outer))
    return outers > 0 and 10 * strays <= sum(map(len, inner)) and 2 * alike <= outers


def _with_sentences(layout: Layout, cells: _Cells, given: Columns) -> Layout:
    """Find what ends a sentence besides a blank line: a new id, or word numbers that restart."""
    named = _named(layout.header, given.sentence, _SENTENCE_NAMES)
    ids, restart = [at for at in named if at != layout.word], None
    names = [layout.header[at].lower() for at in ids if at < len(layout.header)]
    if not given.sentence and all(map(_DOCUMENT.match, names)):
        end = len(cells.values) if len(cells.sentences) == 1 else layout.word
        for at in sorted(set(range(min(end, len(cells.values)))) - {layout.word, layout.tag, *ids}):
            if at < layout.word and (first := cells.first_number(at)):
                if any(first in own[1:] for own in cells.by_sentence(at)):
                    restart = at, first
                if restart or len(cells.sentences) > 1:  # Else it numbers the whole file's rows.
                    break
            if _has_sentence_ids(cells, at) and (at < layout.word or _is_rising(cells, at)):
                ids.append(at)
    varied = [at for at in ids if at < len(cells.values) and len(cells.values[at]) > 1]
    is_said = any(re.match("(sent|query).*(id|idx|no|number|#)$", name) for name in names)
    # Ids that change only at blank lines may be those of documents.
    ignores_blank_lines = bool(varied) and (
        is_said or any(len(set(own) - {""}) > 1 for own in cells.by_sentence(varied[-1]))
    )
    return replace(layout, ids=tuple(ids), restart=restart, ignores_blank_lines=ignores_blank_lines)


def _has_sentence_ids(cells: _Cells, at: int) -> bool:
    """Whether a column has an id for several rows, or one in only the first of them."""
    if len(cells.values[at]) < 2 or not cells.has_ids(at):
        return False
    column = list(chain.from_iterable(cells.by_sentence(at)))
    if "" in cells.values[at]:
        return bool(column[0]) and len(set(column)) == 1 + len(column) - column.count("")
    # Numbers may start again in each document.
    return _are_runs(column) or 3 * len(list(groupby(column))) <= 2 * len(column)


def _are_runs(cells: list[str]) -> bool:
    """Whether equal cells always stand together, and some do."""
    return len(set(cells)) == sum(1 for _ in groupby(cells)) < len(cells)


def _is_rising(cells: _Cells, at: int) -> bool:
    """After the words a column may hold anything, so there an id must be a rising number."""
    runs = [(len(cell), cell) for cell, _ in groupby(chain.from_iterable(cells.by_sentence(at)))]
    return runs == sorted(runs) and all(re.fullmatch(r"\D*\d+", cell) for _, cell in runs)


def _titles(layout: Layout, cells: _Cells) -> list[str]:
    """List the lines above the first row, such as a title or a header with unknown names.

    A word that lacks its tag, or has a mistyped one, is no title: it is refused later.
    """
    if layout.tag >= len(cells.values) or layout.misc_key:
        return []
    tags = cells.values[layout.tag]
    is_bare = not any(tag != "O" and parse_any_tag(tag) for tag in tags)
    lines = ((line, own) for own in cells.sentences for line in own)
    titles: list[str] = []
    for line, sentence in islice(lines, MAX_TITLE_ROWS + 1):
        row = layout.split(line)
        tag = row[layout.tag] if len(row) == layout.width > 1 else ""
        if layout.split.is_at_spaces(line) and "\t" in cells.sentences[-1][-1].strip():
            tag = ""  # The rows have tabs, and this line has none.
        is_named = tags[tag] == 1 and _named([tag], None, _TAG_NAMES)  # As in `surface,TAG`.
        if is_named or (COMMENT.match(line) and not layout.plain_tag(line)):
            is_title = True
        elif not tag:
            is_lone_word = len(line.split()) == len(row) == 1 and line != sentence[-1]
            is_title = not is_lone_word and not any(map(parse_tag, row[1:] or [""]))
            is_title = is_title and not layout.plain_tag(line)
        elif is_bare:  # In IO any two words are a row. A title's "type" is unlike all others.
            others = set(tags) - {tag, "O", ""}
            is_title = tags[tag] == 1 and bool(others) and all(map(str.isupper, others))
            is_title = is_title and not tag.isupper() and not parse_tag(tag)
        else:
            is_title = not parse_any_tag(tag) and not tag.isupper() and tag[1:2] != "-"
            is_title = is_title and (len(tag) > 1 or line == sentence[-1])
        if not is_title:
            while titles and COMMENT.match(titles[-1]):  # Those are passed over later.
                titles.pop()
            return titles
        titles.append(line)
    return []

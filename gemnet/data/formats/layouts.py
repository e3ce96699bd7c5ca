"""Which columns of a CoNLL-style file hold the words, the tags and the sentences' ids.

This is the rule of `data/table.py` for files with a word in each row: `--columns`, else the header,
else what all of a column's cells show.
"""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, groupby, islice, pairwise

from gemnet.core.errors import excerpt
from gemnet.data.columns import NO_COLUMNS, Column, Columns, column_uses
from gemnet.data.formats.rows import (
    COMMENT,
    DIGIT,
    LANGUAGE,
    METADATA,
    NO_WORD_NUMBER,
    Block,
    Layout,
    Splitter,
    best_split,
    is_break,
)
from gemnet.data.sentence import Span
from gemnet.data.source import Source
from gemnet.data.table import (
    MAX_TITLE_ROWS,
    SAMPLE_LINES,
    SEPARATORS,
    Dialect,
    Row,
    Table,
    find_header,
    headerless_tables,
    open_table,
    refusal,
)
from gemnet.data.tags import BARE_TYPE, Scheme, parse_any_tag, parse_tag, read_tags

_TAG_NAMES = r"(ner[ _]?)?(tag|label)s?|ner", r"(entity|ne|bio|iob2?)([ _]?(type|tag|label)s?)?"
_WORD_NAMES = (r"(word|token|form)s?|text",)
_SENTENCE_NAMES = (r"(sent|sentence|query|doc|document)[ _]?(id|idx|no|number|#)?",)
_HAS_TAG = re.compile(r'[\s,;|]"?(B-|O"?([\s,;|]|$))')
_DOCUMENT = re.compile("doc", re.IGNORECASE)
_MISC_KEY = "name|ner?|entity|namedentity|(ner?_?)?tag"
_LETTER = re.compile(r"[^\W\d_]")
_PHRASES = {"NP", "NC"}  # The chunks in CoNLL's English and German files.
_OTHER_PHRASES = {"VP", "PP", "ADVP", "ADJP", "SBAR", "PRT", "INTJ", "VC", "PC"}
_MAX_COLUMNS = 50
_CONLLU_COLUMNS = 10


def open_word_table(source: Source) -> Table:
    """Find the separator, and any header that names the words and tags or the user's columns."""
    if source.is_arrow:
        return open_table(source, lambda row, below: 0)
    wanted = {column for column in source.columns[:3] if isinstance(column, str)}

    def known_names(row: Row, _: Sequence[Row]) -> int:
        is_usual = _tag_columns(row, NO_COLUMNS) and not any(map(parse_tag, row))
        is_named = wanted.issubset(map(str.lower, row)) if wanted else is_usual
        return 2 if is_named and not COMMENT.match(f"{row[0]} ") else -1

    top = source.start_lines[:SAMPLE_LINES]
    lines = ["" if is_break(line, []) or METADATA.match(line) else line for line in top]
    end = next((at for at, line in enumerate(lines, 1) if _HAS_TAG.search(line)), len(lines))
    if table := find_header(source, lines[:end], f"{SEPARATORS} ", known_names):
        dialect = Dialect("\t", False) if table.dialect.separator == " " else table.dialect
        number = max(n for n, line in enumerate(lines[: table.first_line - 1], 1) if line)
        return Table(source, dialect, Splitter(dialect)(lines[number - 1]), number + 1)
    lines = [line for line in lines if not COMMENT.match(line)]
    for table in headerless_tables(source, lines, SEPARATORS):  # Which sets every tag apart?
        has_tags = any(row[0] and row[1:] and any(map(parse_tag, row)) for row in table.sample)
        if has_tags and not any(_HAS_TAG.search(row[0]) for row in table.sample if not row[1:]):
            return Table(source, table.dialect)
    return Table(source, Dialect.of("\t", lines))


def has_word_rows(source: Source) -> bool:
    """Whether a Parquet or Arrow file has a word and its tag in each row."""
    table = open_word_table(source)
    for cells in map(table.cells, _tag_columns(table.header, source.columns)):
        if any(map(parse_any_tag, cells)) and not any(" O" in cell for cell in cells):
            return not source.columns.has_texts
    return False


def is_named_in_full(table: Table) -> bool:
    """Whether a header settles the word, the tag and the sentence, so that no cell need be seen."""
    roles = zip(table.source.columns, (_WORD_NAMES, _TAG_NAMES, _SENTENCE_NAMES), strict=False)
    named = [_named(table.header, column, usual) for column, usual in roles]
    return all(len(own) == 1 for own in named) and not any(map(_DOCUMENT.match, table.header))


def _named(header: Row, given: Column | None, usual: Sequence[str]) -> list[int]:
    """List the columns that the user gave for a role, or else those with its usual names."""
    if isinstance(given, int):
        return [given - 1]
    patterns = usual if given is None else [re.escape(given)]
    places = list(enumerate(header[:_MAX_COLUMNS]))
    return [at for own in patterns for at, name in places if re.fullmatch(own, name, re.I)]


def _tag_columns(header: Row, given: Columns) -> list[int]:
    """List a header's columns of tags, if it also has one of words."""
    has_words = _named(header, given.word, _WORD_NAMES)
    return _named(header, given.tag, _TAG_NAMES) if has_words else []


class _Cells:
    """A file's cells by column. Each distinct line is split once."""

    def __init__(self, blocks: list[Block], table: Table) -> None:
        self.sentences, header = [block.lines for block in blocks if block.lines], table.header
        self.split, rows = best_split(dict.fromkeys(chain(*self.sentences)), table.dialect)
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

    def column(self, at: int) -> list[str]:
        return list(chain.from_iterable(self.by_sentence(at)))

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
        if all(map(DIGIT.search, filter(None, self.values[at]))):
            return True
        is_one_block = len(self.sentences) == 1
        if not is_one_block and any(len(set(own)) > 1 for own in self.by_sentence(at)):
            return False
        cells = self.column(at)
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

    def has_sentence_ids(self, at: int) -> bool:
        """Whether a column has an id for several rows, or one in only the first of them."""
        if len(self.values[at]) < 2 or not self.has_ids(at):
            return False
        column = self.column(at)
        if "" in self.values[at]:
            return bool(column[0]) and len(set(column)) == 1 + len(column) - column.count("")
        # Numbers may start again in each document.
        return _are_runs(column) or 3 * len(list(groupby(column))) <= 2 * len(column)

    def is_rising(self, at: int) -> bool:
        """Whether a column holds rising numbers, as an id that follows the words must."""
        runs = [(len(cell), cell) for cell, _ in groupby(self.column(at))]
        return runs == sorted(runs) and all(re.fullmatch(r"\D*\d+", cell) for _, cell in runs)


class LayoutFinder:
    """Gives a table's columns their roles, and removes any title from its `blocks` of lines."""

    def __init__(self, table: Table, blocks: list[Block]) -> None:
        self._table, self._given, self._blocks = table, table.source.columns, blocks
        self._find_roles()
        if not table.header and (titles := self._titles()):
            is_set_apart = any(
                own[-1] == titles[-1] for own in self._cells.sentences[: len(titles)]
            )
            for _ in titles:
                block = next(block for block in blocks if block.lines)
                block.number, block.lines = block.number + 1, block.lines[1:]
            self._find_roles()
            widths = {len(self.layout.split(line)) for line in titles}
            if not is_set_apart or self.layout.width in widths:
                self._notes.append(f"{excerpt(titles[-1])} is read as a title or a header")

    def lines(self) -> Iterator[str]:
        return (line for block in self._blocks for line in block.lines)

    def report(self) -> None:
        """Record which column became what and warn of the less obvious choices, or raise.

        Input that is being tagged needs only its words, so it is refused only for a missing column.
        """
        layout, source, header = self.layout, self._table.source, self._table.header
        lines = (line for line in self.lines() if layout.plain_tag(line) or not COMMENT.match(line))
        rows = list(map(layout.cells, islice(lines, 20)))
        for name in self._given[:3] if not layout.misc_key else ():
            if isinstance(name, str) and not _named(header, name, ()):
                problem = f"--columns names {excerpt(name)}, but no header has all of its names"
                remedy = "Give the columns' numbers, as in --columns word=1,tag=2"
                top = [header] if source.is_arrow else map(layout.split, source.first_lines)
                raise refusal(source.name, problem, top, remedy)
        if self._doubt and not source.is_live:
            raise refusal(source.name, self._doubt[0], rows, self._doubt[1])
        roles = dict.fromkeys(layout.ids, "sentence") | {layout.tag: "tag", layout.word: "word"}
        roles |= {layout.restart[0]: "word number"} if layout.restart else {}
        source.faults.columns = column_uses(header, rows, roles)
        source.faults.has_nested_tags = self._is_nested
        for note in self._notes:
            source.faults.note(note)

    def _find_roles(self) -> None:
        given, header = self._given, self._table.header
        self._cells = cells = _Cells(self._blocks, self._table)
        self.layout = layout = Layout(cells.split, cells.width, cells.regular_rows)
        self._notes: list[str] = []
        self._doubt: tuple[str, str] | None = None  # A problem and its remedy.
        self._is_nested = False
        columns = range(len(cells.values))
        prefixed = [at for at in columns if cells.has_prefixed_tags(at)]
        found = [at for at in columns if at in prefixed or cells.has_bare_tags(at)]
        named = _named(header, given.tag, _TAG_NAMES)
        named = [at for at in named if at in found] or named
        layout.word = word = self._word_column(named[:1], prefixed, found)
        layout.is_numbered = cells.is_numbered and word > 0
        if named := [at for at in named if at != word]:
            layout.tag = named[0]
        else:
            found = [at for at in found if at > word] or [at for at in found if at < word]
            found = [at for at in found if not _are_chunks(cells.values[at])] or found
            self._find_tags([at for at in found if at in prefixed] or found)
        if word not in columns:
            return
        self._find_sentence_ends()
        if len(cells.rows) > 1 and all(map(LANGUAGE.match, cells.values[word])):
            layout.has_language_codes = True
            self._notes.append(
                "every word starts with a language code such as en:, which is dropped"
            )
        has_digits = not given.word and all(map(DIGIT.search, cells.values[word]))
        if has_digits and (cells.first_number(word) or cells.has_sentence_ids(word)):
            self._doubt = (
                f"column {word + 1} would give the words, but it holds only ids",
                f"Add the words, or if these are words, give --columns word={word + 1}",
            )

    def _word_column(self, named: list[int], prefixed: list[int], tags: list[int]) -> int:
        """Find the column that is named for the words, or else the first without tags or ids."""
        cells, columns = self._cells, range(len(self._cells.values))
        words = _named(self._table.header, self._given.word, _WORD_NAMES)
        if words := [at for at in words if at not in named]:
            # Beside a column `token`, one called `text` may repeat the whole sentence.
            has_spaces = words[0] in columns and any(" " in own for own in cells.values[words[0]])
            return words[1] if words[1:] and has_spaces else words[0]
        free = [at for at in columns if (named or tags) != [at]]
        for at in free:
            if at not in (named or prefixed) and (at == free[-1] or not cells.has_ids(at)):
                is_varied = len(cells.values[at]) > 1 or len(cells.rows) == 1
                if at == free[0] or (is_varied and any(map(_LETTER.search, cells.values[at]))):
                    return at
        return next((at for at in free if any(cells.values[at])), 0)

    def _find_tags(self, found: list[int]) -> None:
        """Choose among the columns that hold entity tags, or look in CoNLL-U's last column."""
        layout, cells, key = self.layout, self._cells, self._given.tag
        layout.tag = last = max(1, layout.width - 1)
        is_conllu = layout.is_numbered and layout.width == _CONLLU_COLUMNS
        if is_conllu and (found in ([], [last]) or isinstance(key, str)):
            key = re.escape(key) if isinstance(key, str) else _misc_key(cells.values[last])
            layout.misc_key = re.compile(key, re.IGNORECASE)
        elif not found:
            layout.may_be_bare = bool(cells.values) and "O" in cells.values[-1]
        else:
            layout.tag = found[-1]
            if found[1:]:
                self._choose_tags(found)

    def _choose_tags(self, found: list[int]) -> None:
        """Of several columns of tags, read the outer entities if they nest, or else the last."""
        layout, cells, may_nest = self.layout, self._cells, self._given.may_nest
        filled = [at for at in found if set(cells.values[at]) != {"O"}]
        self._is_nested = filled[:1] == found[:1]
        if self._is_nested and filled[1:]:
            outer, *inners = (_spans(cells.by_sentence(at)) for at in filled)
            self._is_nested = all(_is_nested(inner, outer) for inner in inners)
        several = f"columns {' and '.join(str(at + 1) for at in found)} hold tags"
        if self._is_nested and may_nest:
            layout.tag = found[0]
            self._notes.append(
                f"{several}. The outer entities, in column {found[0] + 1}, are read, and not the "
                "nested ones. To choose, give --columns tag=N"
            )
        elif layout.tag != layout.width - 1:
            self._doubt = several, f"Say which to read, as in --columns tag={layout.tag + 1}"
        elif may_nest or self._is_nested:
            self._notes.append(f"{several}. The last is read. To choose, give --columns tag=N")

    def _find_sentence_ends(self) -> None:
        """Find what ends a sentence besides a blank line: a new id, or restarting word numbers."""
        layout, cells, header = self.layout, self._cells, self._table.header
        named = _named(header, self._given.sentence, _SENTENCE_NAMES)
        layout.ids = ids = [at for at in named if at != layout.word]
        names = [header[at].lower() for at in ids if at < len(header)]
        if not self._given.sentence and all(map(_DOCUMENT.match, names)):
            end = len(cells.values) if len(cells.sentences) == 1 else layout.word
            for at in sorted(set(range(end)) - {layout.word, layout.tag, *ids}):
                if at < layout.word and (first := cells.first_number(at)):
                    if any(first in own[1:] for own in cells.by_sentence(at)):
                        layout.restart = at, first
                    if layout.restart or len(cells.sentences) > 1:  # Else it numbers all rows.
                        break
                if cells.has_sentence_ids(at) and (at < layout.word or cells.is_rising(at)):
                    ids.append(at)
        varied = [at for at in ids if at < len(cells.values) and len(cells.values[at]) > 1]
        is_said = any(re.match("(sent|query).*(id|idx|no|number|#)$", name) for name in names)
        # Ids that change only at blank lines may be those of documents.
        layout.ignores_blank_lines = bool(varied) and (
            is_said or any(len(set(own) - {""}) > 1 for own in cells.by_sentence(varied[-1]))
        )

    def _titles(self) -> list[str]:
        """List the lines above the first row, such as a title or a header with unknown names."""
        if self.layout.tag >= len(self._cells.values) or self.layout.misc_key:
            return []
        lines = ((line, line == own[-1]) for own in self._cells.sentences for line in own)
        titles: list[str] = []
        for line, ends_block in islice(lines, MAX_TITLE_ROWS + 1):
            if not self._is_title(line, ends_block):
                while titles and COMMENT.match(titles[-1]):  # Those are skipped later.
                    titles.pop()
                return titles
            titles.append(line)
        return []

    def _is_title(self, line: str, ends_block: bool) -> bool:
        """Tell a title from a row. A row with a missing or mistyped tag is refused later."""
        layout, tags = self.layout, self._cells.values[self.layout.tag]
        row = layout.split(line)
        tag = row[layout.tag] if len(row) == layout.width > 1 else ""
        if layout.split.is_at_spaces(line) and "\t" in self._cells.sentences[-1][-1].strip():
            tag = ""  # The rows have tabs, and this line has none.
        is_heading = tags[tag] == 1 and _named([tag], None, _TAG_NAMES)  # As in `surface,TAG`.
        if is_heading or (COMMENT.match(line) and not layout.plain_tag(line)):
            return True
        if not tag:
            is_lone_word = len(line.split()) == len(row) == 1 and not ends_block
            return not (is_lone_word or any(map(parse_tag, row[1:])) or layout.plain_tag(line))
        if any(own != "O" and parse_any_tag(own) for own in tags):
            is_like_a_tag = parse_any_tag(tag) or tag.isupper() or tag[1:2] == "-"
            return not is_like_a_tag and (len(tag) > 1 or ends_block)
        # In IO any two words are a row, but a title's "type" is unlike all the others.
        others = set(tags) - {tag, "O", ""}
        is_unlike = bool(others) and all(map(str.isupper, others)) and not tag.isupper()
        return tags[tag] == 1 and is_unlike and not parse_tag(tag)


def _usual_width(rows: Iterable[Row]) -> int:
    """Return the commonest number of cells, among the rows with a tag if any has one."""
    rows = list(rows)
    widths = Counter(map(len, rows))
    if len(widths) > 1:
        tagged = (row for row in rows if "O" in row or parse_tag(row[-1] if row else ""))
        widths = Counter(map(len, tagged)) or widths
    return max(widths, key=widths.__getitem__, default=2)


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


def _are_runs(cells: list[str]) -> bool:
    """Whether equal cells always stand together, and some do."""
    return len(set(cells)) == sum(1 for _ in groupby(cells)) < len(cells)

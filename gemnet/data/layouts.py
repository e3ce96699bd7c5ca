"""Finding a CoNLL-style file's layout, from the lines of its first sentences."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, groupby, pairwise, product

from gemnet.core.errors import InputError, excerpt
from gemnet.data.columns import NO_COLUMNS, Columns, Layout, Separator
from gemnet.data.sentence import Span
from gemnet.data.tags import Scheme, parse_any_tag, parse_tag, read_tags

NO_WORD_NUMBER = re.compile(r"\d+[-.]\d+\t")
COMMENT = re.compile(r'"?#"?[\s#,;]|<[A-Z]+>[\s,;]*$')
"""Above a sentence, unless it is a whole row. The second is FiNER's `<HEADLINE>`."""

_TAG_COLUMN = re.compile(r"(ner[ _]?)?(tag|label)s?|ner", re.IGNORECASE)
_RARER_TAG_COLUMN = re.compile(r"(entity|ne|bio|iob2?)([ _]?(type|tag|label)s?)?", re.IGNORECASE)
_WORD_COLUMN = re.compile(r"(word|token|form)s?|text", re.IGNORECASE)
_SENTENCE_COLUMN = re.compile(
    r"(sent|sentence|query|doc|document)[ _]?(id|idx|no|number|#)?", re.IGNORECASE
)
_MISC_KEY = "name|ner?|entity|namedentity|(ner?_?)?tag"
_LANGUAGE = re.compile(r"(?:[a-z]{2,3}(?:-[a-z]+)*|simple):(?=.)")
_NUMERAL = re.compile(r"(?=.*\d)[\d\W_]+")
_WORD_ID = re.compile(r"[a-z][\w.:-]*\d", re.ASCII | re.IGNORECASE)
_DIGIT, _LETTER = re.compile(r"\d"), re.compile(r"[^\W\d_]")
_PHRASES = {"NP", "NC"}  # Of the chunks in CoNLL's English and German files.
_OTHER_PHRASES = {"VP", "PP", "ADVP", "ADJP", "SBAR", "PRT", "INTJ", "VC", "PC"}
_NAMES_WITHIN_LINES = 20
_WITHIN_COLUMNS = 50
_CONLLU_COLUMNS = 10
_SEPARATORS = [Separator(mark) for mark in ("", "\t", ",", ";", "|")]

_Sentences = Sequence[Sequence[str]]
_Column = list[list[str]]
"""Its cells in each sentence."""


def find_layout(sentences: _Sentences, name: str = "", given: Columns = NO_COLUMNS) -> Layout:
    lines = list(chain(*sentences))
    if named := _by_column_names(lines, given):
        layout = _measured(named, sentences)
        names = layout.split(lines[layout.header_lines - 1])
        of_documents = all(names[at].lower().startswith("doc") for at in layout.sentence_at)
        if len(sentences) == 1 and of_documents and not given.sentence:
            found = _with_borders(layout, _columns(layout, sentences))
            layout = replace(found, sentence_at=tuple({*layout.sentence_at, *found.sentence_at}))
    else:
        layout = _guessed(sentences, lines, given)
    if not (named or layout.misc_key) and (lost := [n for n in given if isinstance(n, str)]):
        raise InputError(
            f"{name}: --columns names {excerpt(lost[0])}, but no row at the top names both the "
            "words' and the tags' column so. Give their numbers, as in --columns word=1,tag=2."
        )
    rows = list(chain(*_rows(layout, sentences)))
    if len(rows) < 2 or not all(map(layout.is_whole, rows)):
        return layout
    is_wikiann = all(_LANGUAGE.match(row[layout.word_at]) for row in rows)
    numbers = sum(bool(_NUMERAL.fullmatch(row[layout.word_at])) for row in rows)
    return replace(
        layout,
        word_prefix=_LANGUAGE if is_wikiann else None,
        reads_numbers=not (named or given.word) and 4 * numbers > 3 * max(len(rows), 8),
    )


def _by_column_names(lines: Sequence[str], given: Columns) -> Layout | None:
    if isinstance(given.word, int) and isinstance(given.tag, int):
        return None
    for at, separator in product(range(min(len(lines), _NAMES_WITHIN_LINES)), _SEPARATORS):
        fitting: dict[Layout, int] = {}
        for split in (replace(separator, keeps_empty=True), separator):
            for layout in _named(split, lines[at], lines[at + 1 :], given):
                rows = (split(line) for line in lines[at + 1 :])
                fitting[layout] = sum(
                    layout.is_whole(row) and _has_tag(layout, row) for row in rows
                )
        if any(fitting.values()) or (fitting and isinstance(given.tag, str)):
            best = max(fitting, key=fitting.__getitem__)
            if not any(map(best.fits, lines[:at])):
                return replace(best, header_lines=at + 1)
    return None


def _named(split: Separator, header: str, below: Sequence[str], given: Columns) -> Iterator[Layout]:
    """One for each column that is called as those of tags are."""
    names = split(header)[:_WITHIN_COLUMNS]

    def places(wanted: int | str | None, *usual: re.Pattern[str]) -> list[int]:
        if wanted is not None:
            return [at for at, name in enumerate(names) if wanted in (at + 1, name.lower())]
        return [at for pattern in usual for at, name in enumerate(names) if pattern.fullmatch(name)]

    tags = places(given.tag, _TAG_COLUMN, _RARER_TAG_COLUMN)
    words = [at for at in places(given.word, _WORD_COLUMN) if at not in tags]
    if words[1:] and names[words[0]].lower() == "text":  # It may repeat the whole sentence.
        texts = (cell for line in below for cell in split(line)[words[0] :][:1])
        words = words[1:] if any(" " in text for text in texts) else words
    ids = tuple(at for at in places(given.sentence, _SENTENCE_COLUMN) if at not in words[:1])
    if words and (ids or not given.sentence) and not any(map(parse_tag, names)):
        for at in tags:
            tag_at = -1 if at == len(names) - 1 else at
            yield Layout(split, words[0], tag_at, len(names), sentence_at=ids, may_be_bare=True)


def _has_tag(layout: Layout, row: list[str]) -> bool:
    return len(row) > max(1, layout.tag_at) and parse_tag(row[layout.tag_at]) is not None


def _guessed(sentences: _Sentences, lines: list[str], given: Columns) -> Layout:
    """The usual layout, unless another fits more lines."""
    rows = {split: list(map(split, lines)) for split in _SEPARATORS}
    widest = min(max(map(len, chain(*rows.values())), default=0), _WITHIN_COLUMNS)
    places = [(0, -1), (1, 0), *((0, at) for at in range(1, widest - 1))]
    layouts = (Layout(split, *at) for at, split in product(places, _SEPARATORS))
    layout = max(layouts, key=lambda own: sum(_has_tag(own, row) for row in rows[own.split]))
    for mark in ",;|":  # With a space after each, they would end the words.
        cells = [cell for row in rows[layout.split] for cell in row[:-1]]
        if len(set(cells)) > 2 and all(cell.endswith(mark) for cell in cells):
            layout = replace(layout, split=Separator(mark))
    layout = replace(layout, header_lines=_header_lines(layout, lines))
    by_place = replace(layout.split, keeps_empty=True)
    firsts = [any(by_place(line)[:1]) for line in lines[layout.header_lines :]]
    has_first_ids = any(firsts[:1]) and 4 * firsts.count(False) >= len(firsts) and widest > 2
    if any(given[:3]) or has_first_ids:
        layout = replace(layout, split=by_place)
    found = _with_columns(layout, sentences, given)
    is_mixed = all("\t" in line and " " in line.partition("\t")[0].strip() for line in lines)
    if is_mixed and len(lines) > 1 and not (found.word_at and found.tag_at) and not any(given[:3]):
        return _with_columns(replace(layout, split=Separator(" ")), sentences, given)
    return found


def _header_lines(layout: Layout, lines: list[str]) -> int:
    """Of a row such as `surface, tag`, in which the words' column has no usual name."""
    for at, line in enumerate(lines):
        if layout.fits(line):
            break
        if len(cells := layout.split(line)) > 1 and any(map(_TAG_COLUMN.fullmatch, cells)):
            return at + 1
    return 0


def _with_columns(layout: Layout, sentences: _Sentences, given: Columns) -> Layout:
    layout = _measured(layout, sentences)
    columns = _columns(layout, sentences)
    if isinstance(given.word, int):
        layout = replace(layout, word_at=given.word - 1, tag_at=layout.tag_at or -1)
    elif layout.tag_at:
        layout = replace(layout, word_at=_place_of_words(columns))
    layout = replace(
        layout, is_numbered=layout.word_at > 0 and any(map(_first_number, columns[:1]))
    )
    if isinstance(given.tag, int):
        layout = replace(layout, tag_at=given.tag - 1, may_be_bare=True)
    elif layout.tag_at:
        layout = _with_tags(layout, columns, given)
    elif columns:
        layout = replace(layout, may_be_bare=_are_tags(columns[0]))
    if isinstance(given.sentence, int):
        return replace(layout, sentence_at=(given.sentence - 1,))
    return _with_borders(layout, columns if len(sentences) == 1 else columns[: layout.word_at])


def _measured(layout: Layout, sentences: _Sentences) -> Layout:
    """With the width that most rows have."""
    rows = list(map(layout.split, chain(*_lines(layout, sentences))))
    widths = Counter(len(row) for row in rows if _has_tag(layout, row)) or Counter(map(len, rows))
    return replace(layout, width=max(widths, key=widths.__getitem__, default=layout.width))


def _lines(layout: Layout, sentences: _Sentences) -> Iterator[list[str]]:
    """Less the header, comments, and what CoNLL-U numbers as no word."""
    skipped = layout.header_lines
    for sentence in sentences:
        lines, skipped = sentence[skipped:], max(0, skipped - len(sentence))
        lines = [line for line in lines if not COMMENT.match(line) or layout.fits(line)]
        yield [line for line in lines if not NO_WORD_NUMBER.match(line)] or lines


def _rows(layout: Layout, sentences: _Sentences) -> list[list[list[str]]]:
    """Those of the usual width, which one with a blank word has only by place."""
    by_place, width = replace(layout.split, keeps_empty=True), layout.width

    def cells(line: str) -> list[str]:
        row = layout.split(line)
        return row if len(row) == width else by_place(line)

    every = (map(cells, lines) for lines in _lines(layout, sentences))
    return list(filter(None, ([row for row in rows if len(row) == width] for rows in every)))


def _columns(layout: Layout, sentences: _Sentences) -> list[_Column]:
    rows = _rows(layout, sentences) if layout.width <= _WITHIN_COLUMNS else []
    return [[[row[at] for row in own] for own in rows] for at in range(layout.width) if rows]


def _place_of_words(columns: list[_Column]) -> int:
    """The first column that holds neither numbers nor ids, where a later one could hold words."""
    cells = [list(chain(*column)) for column in columns[:-1]]
    for at, own in enumerate(cells[:-1]):
        if _numbers_words(columns[at]):
            is_filler = set(cells[at + 1]) == {"_"}
            if is_filler or len(own) < 10 or not all(map(_NUMERAL.fullmatch, cells[at + 1])):
                return at if is_filler else at + 1
        elif not any(map(_could_be_words, cells[at + 1 :])) or not (
            _are_ids(own)
            or (len(own) > 2 and all(map(_NUMERAL.fullmatch, own)))
            or (len(set(own)) > 5 and all(map(_WORD_ID.fullmatch, own)))
        ):
            return at
    return max(0, len(cells) - 1)


def _could_be_words(cells: list[str]) -> bool:
    return len(set(cells)) > 1 and any(_LETTER.search(own) and not parse_tag(own) for own in cells)


def _are_ids(cells: list[str]) -> bool:
    """Of sentences: the same for several rows, or filled in only the first of them."""
    if not all(cells):
        return bool(cells[0]) and len(set(cells)) == 1 + sum(map(bool, cells))
    runs = [cell for cell, _ in groupby(cells)]
    are_apart = len(set(runs)) == len(runs)
    if all(map(_DIGIT.search, runs)):
        return len(runs) < len(cells) if are_apart else 3 * len(runs) <= 2 * len(cells)
    return are_apart and len(cells) >= max(6, 3 * len(runs)) and all(map(_LETTER.search, runs))


def _numbers_words(column: _Column) -> bool:
    """From 0 or 1, and again from there after a blank line, or in place of one."""
    cells = list(chain(*column))
    if not (first := _first_number(column)) or len(set(cells)) < 2:
        return False
    return cells.count(first) == len(column) or not _are_ids(cells)


def _first_number(column: _Column) -> str:
    for first in (0, 1):
        if all(own[0] == str(first) and all(_counts_on(own, first)) for own in column):
            return str(first)
    return ""


def _counts_on(cells: list[str], first: int) -> Iterator[bool]:
    return (after in (str(first), str(int(before) + 1)) for before, after in pairwise(cells))


def _with_borders(layout: Layout, columns: list[_Column]) -> Layout:
    """Past the words, a column that repeats may be anything. There it must hold rising numbers."""
    ids, restart = [], None
    for at, column in enumerate(columns):
        cells = list(chain(*column))
        runs = [cell for cell, _ in groupby(cells)]
        if at < layout.word_at and _numbers_words(column):
            first = _first_number(column)
            restart = (at, first) if cells.count(first) > len(column) else None
            break
        if at < layout.word_at:
            is_id = all(map(_DIGIT.search, filter(None, runs))) or (not at and len(runs) > 1)
        else:
            is_rising = all((len(a), a) < (len(b), b) for a, b in pairwise(runs))
            is_id = is_rising and all(map(str.isdecimal, runs)) and len(cells) >= 2 * len(runs) > 2
        if is_id and at not in (layout.word_at, layout.tag_at) and _are_ids(cells):
            ids.append(at)
    return replace(layout, sentence_at=tuple(ids), restart=restart)


def _with_tags(layout: Layout, columns: list[_Column], given: Columns) -> Layout:
    """Of several columns of tags, chunks give way to entities, and nested ones to outer ones."""
    last = len(columns) - 1
    found = [at for at in range(layout.word_at + 1, last + 1) if _are_tags(columns[at])]
    found = [at for at in found if not _are_chunks(columns[at])] or found
    found = [at for at in found if all(map(parse_any_tag, chain(*columns[at])))] or found
    is_conllu = layout.is_numbered and layout.width == _CONLLU_COLUMNS
    if is_conllu and (found in ([], [last]) or isinstance(given.tag, str)):
        key = re.escape(given.tag) if isinstance(given.tag, str) else _misc_key(columns[last])
        return replace(layout, tag_at=-1, misc_key=re.compile(key, re.I), may_be_bare=True)
    if not found:
        return replace(layout, tag_at=-1)
    outer, *inners = (_spans(columns[at]) for at in found) if found[1:] else [[]]
    is_nested = bool(inners) and all(_is_nested(inner, outer) for inner in inners)
    at = found[0] if is_nested and given.may_nest else found[-1]
    return replace(
        layout,
        tag_at=-1 if at == last != layout.tag_at else at,  # Some rows may go on past their tag.
        may_be_bare=True,
        tag_columns=tuple(found) if given.may_nest or is_nested or at != last else (),
        is_nested=is_nested,
    )


def _are_tags(column: _Column) -> bool:
    """Most have prefixes, or a fifth are O, as among IO's bare types."""
    cells = list(chain(*column))
    marked = [cell for cell in cells if parse_any_tag(cell)]
    return 5 * cells.count("O") >= len(cells) or (
        2 * len(marked) > len(cells) and any(map(parse_tag, marked))
    )


def _are_chunks(column: _Column) -> bool:
    types = {tag[2:] for cell in chain(*column) if (tag := parse_tag(cell)) and tag != "O"}
    return bool(types & _PHRASES) or set() < types <= _OTHER_PHRASES


def _misc_key(column: _Column) -> str:
    """A usual one, or else the one that has `B-` tags and is not for chunks."""
    items = [item.partition("=") for cell in chain(*column) for item in cell.split("|")]
    if any(re.fullmatch(_MISC_KEY, key, re.IGNORECASE) for key, _, _ in items):
        return _MISC_KEY
    keys = {key for key, _, value in items if value.startswith("B-")}
    keys -= {key for key, _, value in items if not parse_any_tag(value) or value[2:] in _PHRASES}
    return re.escape(keys.pop()) if len(keys) == 1 else _MISC_KEY


def _spans(column: _Column) -> list[tuple[Span, ...]]:
    parse = Scheme().parse
    return [read_tags(tuple(parse(cell) or "O" for cell in cells)).spans for cells in column]


def _is_nested(inner: list[tuple[Span, ...]], outer: list[tuple[Span, ...]]) -> bool:
    """Unlike predictions, which repeat outer entities, and finer types, in the same places."""
    strays = alike = 0
    for within, around in zip(inner, outer, strict=True):
        owner = {at: span for span in around for at in range(span.start, span.end)}
        for span in within:
            first, last = owner.get(span.start), owner.get(span.end - 1)
            strays += first is None or first != last or first == span
            alike += first is not None and first[:2] == span[:2]
    outers = sum(map(len, outer))
    return outers > 0 and 10 * strays <= sum(map(len, inner)) and 2 * alike <= outers

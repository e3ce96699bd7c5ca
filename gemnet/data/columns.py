"""How a CoNLL-style file lays out its rows, and `--columns`, with which a user says so."""

import csv
import re
from dataclasses import dataclass
from typing import NamedTuple

from gemnet.core.errors import InputError, excerpt
from gemnet.data.tags import parse_tag

BLANK_WORD = "\u200b"
"""It keeps the place of a word that is empty or white space."""
NAME_THE_COLUMNS = "name the columns, as in --columns word=2,tag=3"

_ROLES = {"word": "word", "text": "word", "tag": "tag", "sentence": "sentence"}


class Columns(NamedTuple):
    """Each is a column's number, from 1, or its name in lower case. None is left to the reader."""

    word: int | str | None = None
    tag: int | str | None = None
    sentence: int | str | None = None
    may_nest: bool = True
    """False for predictions: beside gold tags, a poor tagger's look like nested entities."""

    @classmethod
    def parse(cls, option: str | None, flag: str = "--columns") -> "Columns":
        given: dict[str, int | str] = {}
        for part in option.lower().split(",") if option else ():
            name, _, place = map(str.strip, part.partition("="))
            column = int(place) if re.fullmatch("-?[0-9]{1,9}", place) else place
            role, is_below_one = _ROLES.get(name), isinstance(column, int) and column < 1
            if not role or role in given or not place or is_below_one or column in given.values():
                raise InputError(
                    f"{flag}: {excerpt(part)} does not say where word, tag or sentence is. Give "
                    "each a column of its own, by its number from 1 or by its name, as in "
                    f"{flag} word=2,tag=ner."
                )
            given[role] = column
        return cls(given.get("word"), given.get("tag"), given.get("sentence"))


NO_COLUMNS = Columns()


@dataclass(frozen=True)
class Separator:
    mark: str = ""
    """Of CSV. Empty for tabs, or in a line with none for spaces. A space is for both at once."""
    keeps_empty: bool = False
    """Otherwise a run of marks is one. Empty cells at a row's end always go."""

    def __call__(self, line: str) -> list[str]:
        if self.mark.strip(" "):
            cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=self.mark), [])
        # Not str.split(): a no-break space is part of its word. Beside tabs, so is a plain space.
        elif self.mark or "\t" not in (line := line.rstrip(" \t")):
            return [cell for cell in line.replace("\t", " ").split(" ") if cell]
        else:
            cells = list(map(_unquoted, line.split("\t"))) if '""' in line else line.split("\t")
        if not self.keeps_empty:
            return [bare for cell in cells if (bare := cell.strip(" "))]
        cells = [cell.strip(" ") for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        return cells


def _unquoted(cell: str) -> str:
    """A spreadsheet doubles a cell's quotes, and puts two more around it."""
    bare = cell.strip(" ")
    inner = bare[1:-1]
    is_quoted = bare == f'"{inner}"' and '""' in inner and '"' not in inner.replace('""', "")
    return inner.replace('""', '"') if is_quoted else cell


@dataclass(frozen=True)
class Layout:
    split: Separator
    word_at: int = 0
    tag_at: int = -1
    width: int = 2
    header_lines: int = 0
    """The row of the columns' names, and any title above it."""
    sentence_at: tuple[int, ...] = ()
    """The columns of ids, at whose change a sentence ends."""
    restart: tuple[int, str] | None = None
    """The column of the words' numbers and its first, where nothing else parts sentences."""
    is_numbered: bool = False
    """By the first column, in which CoNLL-U marks what is no word as `1-2` or `1.1`."""
    misc_key: re.Pattern[str] | None = None
    """Under which CoNLL-U's last column holds the tag."""
    word_prefix: re.Pattern[str] | None = None
    reads_numbers: bool = False
    """Whether most of what was taken for words is numbers."""
    may_be_bare: bool = False
    """Whether the tags could be IO."""
    tag_columns: tuple[int, ...] = ()
    """All that hold entities' tags, where the file does not say which to read."""
    is_nested: bool = False
    """Whether the entities of the others lie within those of the first."""

    def fits(self, line: str) -> bool:
        cells = self.split(line)
        return len(cells) > max(1, self.tag_at) and parse_tag(self.tag_of(cells)) is not None

    def tag_of(self, cells: list[str]) -> str:
        if self.misc_key is None:
            return cells[self.tag_at]
        for key, equals, value in (item.rpartition("=") for item in cells[self.tag_at].split("|")):
            if self.misc_key.fullmatch(key) if equals else value != "_":
                return value
        return "O"

    def word_of(self, cells: list[str]) -> str:
        word = cells[self.word_at]
        if self.word_prefix and (found := self.word_prefix.match(word)):
            word = word[found.end() :]
        return word or BLANK_WORD

    def cells(self, line: str) -> list[str]:
        """With a cell for the word even where it is blank, or the separator without quotes."""
        cells, at = self.split(line), self.word_at
        if len(cells) == self.width:
            return cells
        mark = self.split.mark.strip(" ") or ("\t" if "\t" in line else " ")
        raw = [cell.strip(" ") for cell in line.split(mark)]
        if mark in ",;|" and len(raw) == self.width + 1 and raw[at : at + 2] == ["", ""]:
            return [*raw[:at], mark, *raw[at + 2 :]]
        if len(cells) == self.width - 1 and raw[at : at + 1] == [""] and "" not in cells[at:]:
            return [*cells[:at], "", *cells[at:]]
        return cells

    def is_whole(self, cells: list[str]) -> bool:
        """Past the word and the tag, a column may be empty in some rows."""
        return (
            len(cells) == self.width > max(1, self.word_at, self.tag_at)
            or len(cells) > self.tag_at > self.word_at
            or 0 <= self.tag_at < self.word_at < len(cells) <= max((0, *self.sentence_at)) + 1
        )

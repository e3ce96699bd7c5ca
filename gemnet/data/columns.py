"""The `--columns` option, and the report of which column was read as what."""

import re
from collections.abc import Mapping, Sequence
from itertools import zip_longest
from typing import NamedTuple

from gemnet.core.errors import InputError, excerpt

NAME_THE_COLUMNS = "name the columns, as in --columns word=2,tag=3"

Column = int | str
"""A column as a user gives it: its number, counted from 1, or its name in lower case."""

_ROLES = {"word": "word", "text": "word", "tag": "tag", "sentence": "sentence"}


def parse_column(text: str) -> Column:
    """Read an option's value as a column's number or name."""
    text = text.strip().lower()
    return int(text) if re.fullmatch("-?[0-9]{1,9}", text) else text


class Columns(NamedTuple):
    """Where a corpus has its words, tags and sentence ids. None leaves one to the reader."""

    word: Column | None = None
    tag: Column | None = None
    sentence: Column | None = None
    may_nest: bool = True
    """False for predictions: beside gold tags, a poor tagger's look like nested entities."""
    has_texts: bool = False
    """Whether `word` was given as `text=`, which says that a row holds a whole text."""

    @classmethod
    def parse(cls, option: str | None, flag: str = "--columns") -> "Columns":
        """Parse a value such as `word=2,tag=ner`. `flag` is the option's name, for messages."""
        given: dict[str, Column] = {}
        has_texts = False
        for part in option.lower().split(",") if option else ():
            name, _, place = map(str.strip, part.partition("="))
            role, column = _ROLES.get(name), parse_column(place)
            is_below_one = isinstance(column, int) and column < 1
            if not role or role in given or not place or is_below_one or column in given.values():
                raise InputError(
                    f"{flag}: {excerpt(part)} does not say where word, tag or sentence is. Give "
                    "each a column of its own, by its number from 1 or by its name, as in "
                    f"{flag} word=2,tag=ner."
                )
            given[role] = column
            has_texts |= name == "text"
        return cls(given.get("word"), given.get("tag"), given.get("sentence"), True, has_texts)


NO_COLUMNS = Columns()


class ColumnUse(NamedTuple):
    """How one column of a file was read, for `gemnet check` to show."""

    number: int
    name: str
    """Empty in a file with no header."""
    example: str
    read_as: str | None
    """None for a column that was not read."""

    def __str__(self) -> str:
        if self.name:
            return f"column {self.number} ({excerpt(self.name)})"
        return f"column {self.number} (such as {excerpt(self.example)})"


def column_uses(
    header: Sequence[str], rows: Sequence[Sequence[str]], roles: Mapping[int, str | None]
) -> list[ColumnUse]:
    """Describe each column that has a name or a value. `roles` counts columns from 0."""
    examples = [next(filter(None, cells), "") for cells in zip_longest(*rows, fillvalue="")]
    return [
        ColumnUse(at + 1, name, example[:80], roles.get(at))
        for at, (name, example) in enumerate(zip_longest(header, examples, fillvalue=""))
        if name or example
    ]

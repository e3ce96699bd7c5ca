"""A user's file, pipe or standard input, whose start can be examined before it is read."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import Literal

from gemnet.core.errors import InputError
from gemnet.data.columns import NO_COLUMNS, Columns
from gemnet.data.faults import Faults
from gemnet.data.files import UTF8, lines_in, name_of, read_pieces, suffix_of

START_CHARACTERS = 16_384
ARROW_SUFFIXES = (".parquet", ".pq", ".arrow")

Kind = Literal["auto", "text", "conll", "jsonl", "corpus"]
"""What a user says that a file of texts to tag holds, with `--input`."""


@dataclass(frozen=True)
class Source:
    """An input and the options for reading it. A `path` of None is standard input.

    Nothing is read until it is asked for, so the file may be binary. Looking at `start` does not
    use up any text, so it may be a pipe.
    """

    path: Path | None
    encoding: str = UTF8
    columns: Columns = NO_COLUMNS
    is_live: bool = False
    """Whether it is being tagged. Then its labels are not needed, and a pause in a pipe is passed
    on as an empty piece, so that the texts so far can be answered."""
    may_be_text: bool = False
    """Whether it could be plain texts to tag, and not a corpus."""
    faults: Faults = field(default_factory=Faults, compare=False)
    """Where its reader records what the user should know."""

    @property
    def name(self) -> str:
        return name_of(self.path)

    @cached_property
    def suffix(self) -> str:
        return suffix_of(self.path) if self.path else ""

    @property
    def folder(self) -> Path | None:
        """The path, if it is a folder."""
        return self.path if self.path and self.path.is_dir() else None

    @property
    def is_arrow(self) -> bool:
        """Whether it is a Parquet or Arrow file."""
        return self.suffix in ARROW_SUFFIXES

    @property
    def is_spreadsheet(self) -> bool:
        """Whether its name says that it is a table."""
        return self.suffix in (".csv", ".tsv") or self.is_arrow

    @property
    def start(self) -> str:
        """The first few pages of text, or as much as a live pipe has sent. Parquet has none."""
        return "" if self.is_arrow else self._opened[0][:START_CHARACTERS]

    @cached_property
    def start_lines(self) -> list[str]:
        """The lines of `start`, without a last one that was cut short."""
        lines = self.start.split("\n")
        return lines[:-1] if len(self.start) == START_CHARACTERS and len(lines) > 1 else lines

    @cached_property
    def first_lines(self) -> list[str]:
        """The `start_lines` that are not blank."""
        return [line for line in self.start_lines if line.strip()]

    @property
    def pieces(self) -> Iterator[str]:
        """The whole text, in pieces. A file can be read again, but a pipe only once."""
        unread = self._opened[1]
        return unread.pop() if unread else read_pieces(self.path, self.encoding)

    def lines(self) -> Iterator[tuple[int, str]]:
        """Yield each line with its number."""
        return enumerate(chain.from_iterable(lines_in(self.pieces, self.name)), start=1)

    @cached_property
    def _opened(self) -> tuple[str, list[Iterator[str]]]:
        """Read the start. Return it, and an iterator over the whole text for `pieces` to take."""
        pieces = read_pieces(self.path, self.encoding)
        pieces = pieces if self.is_live else filter(None, pieces)
        seen: list[str] = []
        start = ""
        try:
            for piece in pieces:
                seen.append(piece)
                start += piece
                if len(start) >= START_CHARACTERS or (not piece and "\n" in start):
                    break
        except InputError as error:
            if not self.is_live:
                raise
            return start, [_then_raise(seen, error)]
        return start, [chain(seen, pieces)]


def _then_raise(pieces: list[str], error: InputError) -> Iterator[str]:
    """Yield the text before an error, so that `gemnet tag` answers it, and then raise."""
    yield from pieces
    yield ""  # A pause, which releases the sentences that were held back to find a layout.
    raise error

"""A file, pipe or standard input whose format is yet to be found from its start."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from pathlib import Path

from gemnet.core.errors import InputError
from gemnet.data.columns import NO_COLUMNS, Columns
from gemnet.data.files import UTF8, lines_in, name_of, read_pieces, suffix_of

KIND_WITHIN_CHARACTERS = 16_384


@dataclass(frozen=True)
class CorpusFile:
    """Its text is read once, so a pipe will do, and only when asked for, so binary formats will."""

    path: Path | None
    encoding: str = UTF8
    columns: Columns = NO_COLUMNS
    is_live: bool = False
    """Whether to answer at a pipe's pause, which is then an empty piece, rather than wait."""
    may_be_text: bool = False
    """Whether it could be plain texts to tag."""

    @property
    def name(self) -> str:
        return name_of(self.path)

    @cached_property
    def suffix(self) -> str:
        return suffix_of(self.path) if self.path else ""

    @property
    def start(self) -> str:
        return self._opened[0][:KIND_WITHIN_CHARACTERS]

    @property
    def first_lines(self) -> list[str]:
        """The whole ones in `start` that are not blank."""
        lines = self.start.split("\n")
        is_cut = len(self.start) == KIND_WITHIN_CHARACTERS and len(lines) > 1
        return [line for line in (lines[:-1] if is_cut else lines) if line.strip()]

    @property
    def pieces(self) -> Iterator[str]:
        return self._opened[1]

    def lines(self) -> Iterator[tuple[int, str]]:
        return enumerate(chain.from_iterable(lines_in(self.pieces, self.name)), start=1)

    @cached_property
    def _opened(self) -> tuple[str, Iterator[str]]:
        """The start of the text, as far as it has come, and all the pieces again."""
        pieces = read_pieces(self.path, self.encoding)
        pieces = pieces if self.is_live else filter(None, pieces)
        seen: list[str] = []
        start = ""
        try:
            for piece in pieces:
                seen.append(piece)
                start += piece
                if len(start) >= KIND_WITHIN_CHARACTERS or (not piece and "\n" in start):
                    break
        except InputError as error:
            return start, _failing(seen, error)
        return start, chain(seen, pieces)


def _failing(pieces: list[str], error: InputError) -> Iterator[str]:
    yield from pieces
    yield ""  # As a pause, it brings out the sentences that are held back to find a layout.
    raise error

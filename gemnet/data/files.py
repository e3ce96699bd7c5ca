"""Reading users' text files."""

import lzma
import re
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from pathlib import Path

from gemnet.errors import InputError

BLOCK_CHARACTERS = 2**16

_UNDECODED = re.compile("[\udc80-\udcff\0]")


def require_file(path: Path) -> Path:
    if not path.is_file():
        problem = "is a folder, not a file" if path.is_dir() else "no such file"
        raise InputError(f"{path}: {problem}. Check the path.")
    return path


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines of a UTF-8 file, plain or compressed, without their line ends."""
    return enumerate(chain.from_iterable(_blocks(path)), start=1)


def _blocks(path: Path) -> Iterator[list[str]]:
    import smart_open  # Loads its cloud clients, which a worker that only writes need not wait for.

    try:
        with smart_open.open(
            require_file(path).absolute(), encoding="utf-8-sig", errors="surrogateescape"
        ) as file:
            count = 0
            while text := file.read(BLOCK_CHARACTERS) + file.readline():
                lines = text.removesuffix("\n").split("\n")
                if "\r" in text:
                    lines = [line.rstrip("\r") for line in lines]
                if (good := _lines_of_text(text)) is not None:
                    yield lines[:good]  # A fault in these is told first.
                    raise InputError(
                        f"{path}, line {count + good + 1}: this is not UTF-8 text. "
                        "Save the file as UTF-8."
                    )
                yield lines
                count += len(lines)
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(
            f"{path}: cannot be read ({error}). Check that the file is whole and readable."
        ) from error


def _lines_of_text(block: str) -> int | None:
    """How many lines come before the first that is not text. None when all are text."""
    with suppress(UnicodeEncodeError):
        if b"\0" not in block.encode():  # Many times faster than the search.
            return None
    found = _UNDECODED.search(block)
    return block.count("\n", 0, found.start()) if found else None

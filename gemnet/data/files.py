"""Reading users' text files."""

import lzma
import re
import zlib
from collections.abc import Iterator
from pathlib import Path

import smart_open

from gemnet.errors import InputError

_UNDECODED = re.compile("[\udc80-\udcff\0]")


def require_file(path: Path) -> Path:
    if not path.is_file():
        problem = "is a folder, not a file" if path.is_dir() else "no such file"
        raise InputError(f"{path}: {problem}. Check the path.")
    return path


def read_lines(path: Path) -> Iterator[tuple[int, str]]:
    """The numbered lines of a UTF-8 file, plain or compressed, without their line ends."""
    try:
        with smart_open.open(
            require_file(path).absolute(), encoding="utf-8-sig", errors="surrogateescape"
        ) as file:
            for number, line in enumerate(file, start=1):
                if _UNDECODED.search(line):
                    raise InputError(
                        f"{path}, line {number}: this is not UTF-8 text. Save the file as UTF-8."
                    )
                yield number, line.rstrip("\r\n")
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(
            f"{path}: cannot be read ({error}). Check that the file is whole and readable."
        ) from error

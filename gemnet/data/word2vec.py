"""word2vec's binary form: the line `count dim`, then each word, a space and its float32 values."""

import codecs
import re
from collections.abc import Iterator
from pathlib import Path

from gemnet.core.errors import InputError, excerpt
from gemnet.data.files import BLOCK_BYTES, is_pipe, open_bytes, suffix_of

MAX_DIM = 65_536
MAX_WORD_BYTES = 10_000

_HEADER = re.compile(rb"(\d{1,12}) (\d{1,12}) ?\r?\n")
_TEXT_ROW = re.compile(rb"[^\n]*[ \t]-?[\d.]+(e[-+]?\d+)?[ \t]*(\r?\n|$)", re.IGNORECASE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")


def is_binary(path: Path) -> bool:
    """The text form has the same header. A `.bin` is binary, and so is what cannot be text."""
    if is_pipe(path):
        return False
    with open_bytes(path) as file:
        start = file.read(BLOCK_BYTES)
    if not (header := _HEADER.match(start)):
        return False
    rows = start[header.end() :]
    return suffix_of(path) == ".bin" or bool(_CONTROL.search(rows) and not _TEXT_ROW.match(rows))


def binary_rows(path: Path, encoding: str) -> Iterator[tuple[str, bytes]]:
    """Each word, and its values with the least significant byte first."""
    with open_bytes(path) as file:
        block = file.read(BLOCK_BYTES)
        header = _HEADER.match(block)
        assert header
        count, size, at = int(header[1]), 4 * int(header[2]), header.end()
        if not 0 < size <= 4 * MAX_DIM:
            raise _damaged(path, f"its header gives each word {size // 4:,} numbers")
        longest = MAX_WORD_BYTES + size
        for number in range(1, count + 1):
            if len(block) - at <= longest:
                block, at = block[at:] + file.read(longest + 16 * BLOCK_BYTES), 0
            space = block.find(b" ", at, at + MAX_WORD_BYTES)
            if space < 0 or space + size >= len(block):
                raise _damaged(path, f"it breaks off at word {number:,} of {count:,}")
            word, at = block[at:space].lstrip(b"\n"), space + 1 + size
            yield _decoded(word, encoding, path, number), block[space + 1 : at]
        if (block[at:] + file.read(BLOCK_BYTES)).strip():
            raise _damaged(path, f"more follows the {count:,} words of its header")


def _decoded(word: bytes, encoding: str, path: Path, number: int) -> str:
    try:
        return word.decode(encoding)
    except UnicodeError:
        pass
    try:  # word2vec cuts a long word short, even within a character.
        return codecs.getincrementaldecoder(encoding)().decode(word) + "\ufffd"
    except UnicodeError:
        raise InputError(
            f"{path}, word {number:,}: {excerpt(word.decode(errors='replace'))} is not "
            f"{encoding.upper()} text. Name its encoding, as in --encoding vectors=latin-1."
        ) from None


def _damaged(path: Path, problem: str) -> InputError:
    return InputError(
        f"{path}: cannot be read as word2vec's binary form: {problem}. Check that the file is "
        "whole. If it is text, do not call it .bin."
    )

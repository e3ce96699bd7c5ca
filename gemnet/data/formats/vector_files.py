"""Files of word vectors: GloVe's and fastText's text, and word2vec's text and binary."""

import codecs
import re
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np

from gemnet.core.errors import InputError, excerpt
from gemnet.data.files import BLOCK_BYTES, is_pipe, open_bytes, read_lines, suffix_of
from gemnet.data.sentence import normalise

MAX_DIM = 65_536
MAX_WORD_BYTES = 10_000

_HEADER = re.compile(rb"(\d{1,12}) (\d{1,12}) ?\r?\n")
_TEXT_ROW = re.compile(rb"[^\n]*[ \t]-?[\d.]+(e[-+]?\d+)?[ \t]*(\r?\n|$)", re.IGNORECASE)
_CONTROL = re.compile(rb"[\x00-\x08\x0e-\x1f]")

Rows = Iterator[tuple[str, np.ndarray]]


def vectors_in(path: Path, is_kept: Callable[[str], bool], lowercase: bool, encoding: str) -> Rows:
    """Yield each normalised word that `is_kept` accepts, with its vector."""
    if not _is_binary(path):
        yield from _text_vectors(path, is_kept, lowercase, encoding)
        return
    for number, (given, values) in enumerate(_binary_rows(path, encoding), start=1):
        if is_kept(word := normalise(given, lowercase)):
            if not np.isfinite(vector := np.frombuffer(values, "<f4")).all():
                raise InputError(
                    f"{path}, word {number:,}: {excerpt(given)} has a value that is not a finite "
                    "number. Check that the file is whole."
                )
            yield word, vector


def _text_vectors(
    path: Path, is_kept: Callable[[str], bool], lowercase: bool, encoding: str
) -> Rows:
    dim = 0
    for number, line in read_lines(path, encoding):
        fields = line.replace("\t", " ").rstrip(" ").split(" ")
        is_header = not dim and len(fields) == 2 and all(cell.isdecimal() for cell in fields)
        if is_header or not line.strip():
            continue
        is_first, dim = not dim, dim or len(fields) - 1
        # From the right, because some published files have words with spaces in them.
        word = normalise(" ".join(fields[:-dim]), lowercase)
        try:
            if not 0 < dim < len(fields) or (
                len(fields) > dim + 1 and _is_decimal(fields[-dim - 1])
            ):
                raise ValueError
            if is_kept(word):
                with np.errstate(over="ignore"):
                    vector = np.array(fields[-dim:], dtype=np.float32)
                if not np.isfinite(vector).all():
                    raise ValueError
                yield word, vector
        except ValueError:
            count = "its" if is_first else dim
            raise InputError(
                f"{path}, line {number}: {excerpt(line)} is not a word and {count} numbers. "
                "--vectors takes a file in GloVe's or word2vec's format."
            ) from None


def _is_decimal(cell: str) -> bool:
    return cell.lstrip("-").replace(".", "", 1).isdecimal() and "." in cell


def _is_binary(path: Path) -> bool:
    """Whether a file has word2vec's header, and is called `.bin` or cannot be text."""
    if is_pipe(path):
        return False
    with open_bytes(path) as file:
        start = file.read(BLOCK_BYTES)
    if not (header := _HEADER.match(start)):
        return False
    rows = start[header.end() :]
    return suffix_of(path) == ".bin" or bool(_CONTROL.search(rows) and not _TEXT_ROW.match(rows))


def _binary_rows(path: Path, encoding: str) -> Iterator[tuple[str, bytes]]:
    """Yield each word and its float32 values from word2vec's binary form."""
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

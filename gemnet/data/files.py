"""Reading users' text files."""

import bz2
import codecs
import gzip
import io
import lzma
import re
import select
import sys
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, fields
from itertools import chain
from pathlib import Path
from typing import IO, Any

from gemnet.core.bounded_yaml import parse_yaml
from gemnet.core.errors import InputError, excerpt, first_line, unknown

UTF8 = "utf-8"
STANDARD_INPUT = Path("/dev/stdin")
MAX_LINE_CHARACTERS = 20_000_000
MAX_YAML_CHARACTERS = 200_000
"""The limit for a file of settings. The parser takes seconds for a megabyte."""
BLOCK_BYTES = 2**16
PATIENCE_SECONDS = 0.005
"""A pipe that is silent for so long has paused."""

COMPRESSED = re.compile(r"\.(gz|bz2|xz|zip)$", re.IGNORECASE)
_NOTES = re.compile(r"(readme|licen[cs]e|copying)\b", re.IGNORECASE)
_NO_TEXT = {
    **dict.fromkeys((".tar", ".tgz", ".7z"), "Unpack it"),
    **dict.fromkeys((".xlsx", ".xls", ".ods"), "Save the sheet as CSV"),
    **dict.fromkeys((".pkl", ".pickle"), "A pickle is never loaded: write it as JSON"),
    **dict.fromkeys((".parquet", ".arrow"), "Write it as JSON Lines"),
    ".bin": "Give a fastText model as --embedding fasttext=FILE, and word2vec's as --vectors",
}
_DAMAGE = (
    *(OSError, EOFError, NotImplementedError),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile),
)

# No text holds a NUL, so one quick search finds both it and what could not be decoded.
codecs.register_error("gemnet-nul", lambda error: ("\0", error.end))


def codec_name(encoding: str) -> str:
    """Return one spelling for an encoding, so that `UTF8` and `utf-8` repeat no work."""
    try:
        "a".encode(encoding, "gemnet-nul")
        name = codecs.lookup(encoding).name
    except (LookupError, ValueError):
        raise InputError(
            f"--encoding: {excerpt(encoding)} is not a text encoding. "
            "Give one such as cp1252, latin-1 or utf-16."
        ) from None
    return name.removesuffix("-sig")


@dataclass(frozen=True)
class Encodings:
    """The `--encoding` of each kind of input file."""

    data: str = UTF8
    gazetteer: str = UTF8
    vectors: str = UTF8
    unlabelled: str = UTF8

    @classmethod
    def parse(cls, options: Sequence[str] | None) -> "Encodings":
        """Parse `--encoding`: `NAME` is for every kind of file, and `KIND=NAME` for one."""
        kinds = [field.name for field in fields(cls)]
        given: dict[str, str] = {}
        for option in options or ():
            kind, _, name = (part.strip().lower() for part in option.rpartition("="))
            if kind and kind not in kinds:
                raise InputError(f"--encoding {option}: {unknown('kind of file', kind, kinds)}")
            if given.setdefault(kind, name := codec_name(name)) != name:
                raise InputError(
                    f"--encoding: both {given[kind]} and {name} are given for {kind or 'all'} "
                    f"files. Name one kind of file, as in --encoding gazetteer={name}."
                )
        return cls(*(given.get(kind, given.get("", UTF8)) for kind in kinds))


def require_file(path: Path) -> Path:
    if not path.is_file():
        problem = "is a folder, not a file" if path.is_dir() else "no such file"
        raise InputError(f"{path}: {problem}. Check the path.")
    return path


def suffix_of(path: Path) -> str:
    """Return the suffix in lower case, ignoring compression. For a zip it is that of its file."""
    if path.suffix.lower() == ".zip" and path.is_file():
        with suppress(InputError), open_bytes(path) as file:
            return Path(file.name).suffix.lower()
    return Path(COMPRESSED.sub("", path.name)).suffix.lower()


def is_litter(path: Path) -> bool:
    """Whether a file is one that editors and file managers leave behind, such as `.DS_Store`."""
    name = path.name.lower()
    return (
        name.startswith((".", "~"))
        or name.endswith(("~", ".bak"))
        or name in ("thumbs.db", "desktop.ini", "__macosx")
    )


def read_yaml(path: Path, as_text: bool = False) -> Any:
    """Read a file of settings. With `as_text`, values such as `no` stay text."""
    return parse_yaml(read_whole(path, UTF8, MAX_YAML_CHARACTERS), str(path), as_text)


def read_whole(path: Path, encoding: str = UTF8, limit: int = MAX_LINE_CHARACTERS) -> str:
    return whole(read_pieces(path, encoding), str(path), limit)


def whole(pieces: Iterable[str], name: str, limit: int = MAX_LINE_CHARACTERS) -> str:
    """Join a text's pieces, up to a limit, for a format that cannot be read in parts."""
    kept, size = [], 0
    for piece in pieces:
        if (size := size + len(piece)) > limit:
            raise InputError(f"{name}: passes the limit of {limit:,} characters. Split it.")
        kept.append(piece)
    return "".join(kept)


def read_lines(path: Path, encoding: str = UTF8) -> Iterator[tuple[int, str]]:
    """Yield the numbered lines of a file, plain or compressed, without their line ends."""
    batches = lines_in(read_pieces(path, encoding), str(path))
    return enumerate(chain.from_iterable(batches), start=1)


def lines_in(
    pieces: Iterable[str], name: str, limit: int = MAX_LINE_CHARACTERS
) -> Iterator[list[str]]:
    """Yield whole lines, many at a time. An empty list stands for a pause in the input."""
    count = size = 0
    unfinished: list[str] = []
    for piece in pieces:
        lines = piece.split("\n")
        unfinished.append(lines[0])
        if (size := size + len(lines[0])) > limit:
            raise InputError(
                f"{name}, line {count + 1}: passes the limit of {limit:,} characters. Split it."
            )
        if len(lines) > 1:
            lines[0], unfinished = "".join(unfinished), [lines.pop()]
            count, size = count + len(lines), len(unfinished[0])
            yield lines
        elif not piece:
            yield []
    if size:
        yield ["".join(unfinished)]


def read_pieces(path: Path | None, encoding: str = UTF8) -> Iterator[str]:
    """Yield the text of a file, or of standard input for None, with `\\n` for every line end.

    An empty piece says that a pipe or terminal has nothing more for now.
    """
    name, encoding = name_of(path), codec_name(encoding)
    decoder = codecs.getincrementaldecoder(encoding)("gemnet-nul")
    decode = io.IncrementalNewlineDecoder(decoder, translate=True).decode
    count, is_first, is_over = 0, True, False
    if path and path.is_file() and (remedy := _NO_TEXT.get(suffix_of(path))):
        raise InputError(f"{path}: this is not a text file. {remedy}.")
    try:
        with open_bytes(path) as file:
            can_pause = not (path.is_file() if path else file.seekable())
            while not is_over:
                if can_pause and not select.select([file], [], [], PATIENCE_SECONDS)[0]:
                    yield ""
                block = (file.read1 if can_pause else file.read)(BLOCK_BYTES)
                text = decode(block, is_over := not block)
                if is_first and text:
                    text, is_first = text.removeprefix("\ufeff"), False
                text, fault, _ = text.partition("\0")
                count += text.count("\n")
                if text:
                    yield text  # Its reader may find an earlier error in it.
                if fault:
                    raise UnicodeError
    except UnicodeError:
        other = "cp1252 or utf-16" if encoding == UTF8 else UTF8
        raise InputError(
            f"{name}, line {count + 1}: this is not {encoding.upper()} text. Save it as UTF-8 "
            f"text, or name its encoding with --encoding, such as {other}."
        ) from None


def name_of(path: Path | None) -> str:
    return "standard input" if path is None else str(path)


def is_pipe(path: Path) -> bool:
    """Whether a path is a pipe or a terminal, which can be read only once."""
    return path.is_fifo() or path.is_char_device()


@contextmanager
def open_bytes(path: Path | None) -> Iterator[Any]:
    """Open a file that is plain, compressed or alone in a zip. None is standard input."""
    try:
        if path is None:
            yield sys.stdin.buffer
        elif is_pipe(path):
            with path.open("rb") as file:
                yield file
        elif require_file(path).suffix.lower() == ".zip":
            with _unzipped(path) as member:
                yield member
        else:
            with open_compressed(path) as file:
                yield file
    except _DAMAGE as error:
        raise InputError(
            f"{name_of(path)}: cannot be read ({first_line(error)}). "
            "Check that the file is whole and readable."
        ) from error


def open_compressed(path: Path) -> IO[bytes]:
    """Open a file for reading, and decompress it if its name ends in .gz, .bz2 or .xz."""
    openers: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
    return openers.get(path.suffix.lower(), open)(path, "rb")


def _unzipped(path: Path) -> IO[bytes]:
    """Open the only file in a zip. The archive stays open until that is closed."""
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.open(_only_file(archive))
    except ValueError as error:  # A damaged name or offset.
        raise zipfile.BadZipFile(error) from error


def _only_file(archive: zipfile.ZipFile) -> zipfile.ZipInfo:
    files = [
        member
        for member in archive.infolist()
        if not member.filename.endswith("/") and not is_litter(Path(member.filename))
    ]
    files = [member for member in files if not _NOTES.match(Path(member.filename).name)] or files
    if len(files) != 1:
        names = excerpt(", ".join(member.filename for member in files))
        raise InputError(
            f"{archive.filename}: holds {len(files):,} files, not one: {names}. Unpack it."
        )
    if files[0].flag_bits & 1:
        raise InputError(f"{archive.filename}: needs a password. Unpack it.")
    return files[0]

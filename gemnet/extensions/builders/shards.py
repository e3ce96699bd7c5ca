"""Cutting a dump into shards, and reading the records of one shard.

A shard may start and end in the middle of a record. Its reader returns those two partial records,
and the caller joins them with the neighbouring shards'.
"""

import bz2
import gzip
import lzma
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Protocol

import msgspec

from gemnet.core.errors import InputError, excerpt, first_line
from gemnet.data.files import require_file
from gemnet.extensions.builders import bzip

SHARD_BYTES = 4 * 2**20
MAX_RECORD_BYTES = 64 * 2**20
OPENING_BYTES = 2**16
DAMAGED_SHOWN = 5

_COMPRESSED: dict[str, Any] = {".bz2": bz2.open, ".gz": gzip.open, ".xz": lzma.open}


class TruncatedError(InputError):
    def __init__(self, dump: Path) -> None:
        super().__init__(f"{dump}: the dump is truncated. Finish its download, or fetch it again.")


class ShardResult(NamedTuple):
    """A `Found` whose pairs and rows are compressed, to be sent and stored."""

    counts: Counter[str]
    damaged: list[str]
    pairs: bytes
    rows: bytes


@dataclass
class Found:
    """What a reader found in some records.

    `pairs` link records, such as a class to its parent. All pairs must be read before any of the
    `rows` can be used.
    """

    counts: Counter[str] = field(default_factory=Counter)
    damaged: list[str] = field(default_factory=list)
    """The place and the error of the first few damaged records."""
    pairs: list[tuple] = field(default_factory=list)
    rows: list[tuple] = field(default_factory=list)

    def damage(self, record: str, error: Exception) -> None:
        """Count a record that could not be read."""
        self.counts["damaged"] += 1
        self.damaged = [*self.damaged, f"{record}: {first_line(error)}"][:DAMAGED_SHOWN]

    def packed(self) -> ShardResult:
        parts = (zlib.compress(msgspec.msgpack.encode(part), 1) for part in (self.pairs, self.rows))
        return ShardResult(self.counts, self.damaged, *parts)


def unpacked(part: bytes) -> list[list]:
    return msgspec.msgpack.decode(zlib.decompress(part))


class DumpReader(Protocol):
    """A reader for one kind of dump. Its `repr` must hold every option that changes its results."""

    @property
    def marker(self) -> bytes:
        """The bytes that start each record, and occur nowhere else."""

    def read(self, records: bytes, found: Found) -> None: ...

    def is_end(self, last: bytes) -> bool:
        """Return whether `last`, the text from the last marker on, ends a complete dump."""


class Shard(NamedTuple):
    """A few megabytes of a dump, for one task to read."""

    data: bytes
    bits: tuple[int, int] | None
    """Where the bzip2 blocks start and end in `data`. None for plain text."""
    following: int
    """The position to give `cut` for the next shard."""
    file_offset: int
    """Where the shard ends in the file on disk."""


class Read(NamedTuple):
    """A shard's complete records, and the partial ones at its two ends."""

    head: bytes
    found: ShardResult
    tail: bytes
    """The unfinished last record. Empty if no record starts in the shard."""


def shown(record: bytes) -> str:
    """Quote the start of a record, for a message."""
    return excerpt(record[:99].decode(errors="replace"))


def opening(dump: Path) -> bytes:
    """Return the first bytes of a dump, decompressed. Raise if a bzip2 file is truncated."""
    with _opened(require_file(dump)) as (file, text):
        start = text.read(OPENING_BYTES)
        if dump.suffix.lower() == ".bz2":
            file.seek(max(0, dump.stat().st_size - OPENING_BYTES))
            if not bzip.ends_a_stream(file.read()):
                raise TruncatedError(dump)
        return start


def cut(dump: Path, position: int) -> Iterator[Shard]:
    """Yield a dump's shards from `position` on.

    bzip2 shards stay compressed, for the workers. Other formats can only be decompressed in order.
    """
    with _opened(dump) as (file, text):
        if dump.suffix.lower() == ".bz2":
            yield from _cut_bzip(file, position or 32)
            return
        text.seek(position)
        while data := text.read(SHARD_BYTES):
            position += len(data)
            yield Shard(data, None, position, file.tell())


def read_shard(dump: Path, reader: DumpReader, shard: Shard) -> Read:
    found, head, rest = Found(), None, b""
    with _reading(dump):
        texts = bzip.decompress_blocks(shard.data, *shard.bits) if shard.bits else [shard.data]
        for text in texts:
            rest += text
            if head is None and (first := rest.find(reader.marker)) >= 0:
                head, rest = rest[:first], rest[first:]
            if head is not None:
                rest = read_all_but_last(reader, rest, found)
            check_size(dump, rest)
    return Read(rest, found.packed(), b"") if head is None else Read(head, found.packed(), rest)


def read_all_but_last(reader: DumpReader, text: bytes, found: Found) -> bytes:
    """Read the complete records, and return the last one, which may continue in the next text."""
    last = max(text.rfind(reader.marker), 0)
    reader.read(text[:last], found)
    return text[last:]


def check_size(dump: Path, record: bytes) -> None:
    if len(record) > MAX_RECORD_BYTES:
        raise InputError(
            f"{dump}: a record passes the limit of {MAX_RECORD_BYTES // 2**20} MiB. "
            "Give a dump as Wikimedia publishes it, without the pages' history."
        )


def _cut_bzip(file: BinaryIO, position: int) -> Iterator[Shard]:
    while True:
        offset, start = divmod(position, 8)
        file.seek(offset)
        data = file.read(SHARD_BYTES + bzip.MAX_BLOCK_BYTES)
        if later := bzip.block_starts(data[SHARD_BYTES:]):
            end = 8 * SHARD_BYTES + later[0]
        elif file.read(1):
            raise OSError(f"no bzip2 block starts near byte {file.tell():,}")
        elif data:
            end = 8 * len(data)
        else:
            return
        position = 8 * offset + end
        yield Shard(data[: (end + 7) // 8], (start, end), position, position // 8)


@contextmanager
def _opened(dump: Path) -> Iterator[tuple[BinaryIO, BinaryIO]]:
    """Open a dump, and provide both the raw file and its decompressed content."""
    decompressed = _COMPRESSED.get(dump.suffix.lower(), nullcontext)
    with _reading(dump), dump.open("rb") as file, decompressed(file) as text:
        yield file, text


@contextmanager
def _reading(dump: Path) -> Iterator[None]:
    try:
        yield
    except EOFError as error:
        raise TruncatedError(dump) from error
    except (OSError, ValueError, zlib.error, lzma.LZMAError) as error:
        raise InputError(
            f"{dump}: cannot be read ({first_line(error)}). "
            "Compare the file with its published checksum, and keep its published name."
        ) from error

"""Reading a whole dump on Ray, into a work folder from which an interrupted command resumes."""

import glob
import hashlib
import logging
import shutil
import sqlite3
import time
from collections import Counter, deque
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, nullcontext
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path
from typing import Literal

import msgspec
from filelock import FileLock, Timeout

from gemnet.core.errors import InputError, ServiceError, first_line
from gemnet.core.keys import DIGEST_LENGTH, digest
from gemnet.extensions.builders import shards
from gemnet.extensions.builders.shards import DumpReader, Found, Read, Shard
from gemnet.sweep.ray_start import using_ray

log = logging.getLogger(__name__)

FORMAT = 2
"""Raise this when the tables change, or when a reader finds something else in a record."""
PROGRESS_SECONDS = 15

_TABLES = """
PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL;
CREATE TABLE IF NOT EXISTS found (pairs BLOB, rows BLOB);
CREATE TABLE IF NOT EXISTS state (id INTEGER PRIMARY KEY, state BLOB);
"""
_SCRATCH = "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA cache_size = -32768;"

_ReadAll = Callable[[Path, DumpReader, Iterator[Shard]], Iterator[tuple[Shard, Read]]]


@dataclass(frozen=True)
class DumpJob:
    """The dump to read, and the options that both builders share."""

    dump: Path
    save: Path
    address: str | None = None
    keep_work: bool = False
    further_parts: tuple[Path, ...] = ()
    """The other files of a dump that is published in parts. Each is a well-formed dump."""

    @property
    def parts(self) -> tuple[Path, ...]:
        return self.dump, *self.further_parts

    def size(self, parts: int | None = None) -> int:
        """Return the size in bytes of the first `parts` files, or of all."""
        return sum(part.stat().st_size for part in self.parts[:parts])


class _State(msgspec.Struct):
    """How far the reading has got. It is stored in one transaction with each shard's records."""

    position: int = 0
    file_offset: int = 0
    unfinished_record: bytes = b""
    counts: dict[str, int] = {}
    damaged: list[str] = []
    part: int = 0
    """The index of the file that the positions refer to."""


class Work:
    """What has been read of a dump, which is stored shard by shard."""

    def __init__(self, job: DumpJob, reader: DumpReader, store: sqlite3.Connection) -> None:
        self._job, self._reader, self._store = job, reader, store
        stored = store.executescript(_TABLES).execute("SELECT state FROM state").fetchone()
        self._state = msgspec.msgpack.decode(stored[0], type=_State) if stored else _State()
        self.counts = Counter(self._state.counts)

    def read_dump(self) -> Counter[str]:
        """Read the rest of the dump, and return the reader's counts for all of it."""
        job, state = self._job, self._state
        if state.position or state.part:
            log.info("Resuming after %s records read earlier.", f"{self.counts['records']:,}")
        done = job.size(state.part) + state.file_offset
        is_large = job.size() - done > shards.SHARD_BYTES
        with using_ray(job.address) if is_large else nullcontext():
            progress = _Progress(job.size(), done)
            while state.part < len(job.parts):
                self._read_part(_read_on_ray if is_large else _read_here, progress)
        if damaged := self.counts["damaged"]:
            first = "".join(f"\n  {record}" for record in state.damaged)
            log.warning("Damaged records were skipped: %s, from%s", f"{damaged:,}", first)
        return self.counts

    def found(self, part: Literal["pairs", "rows"]) -> Iterator[list]:
        """Yield the pairs or the rows that the reader found, in the dump's order."""
        for (packed,) in self._store.execute(f"SELECT {part} FROM found ORDER BY rowid"):
            yield from shards.unpacked(packed)

    def _read_part(self, read_all: _ReadAll, progress: "_Progress") -> None:
        state, reader = self._state, self._reader
        dump, before = self._job.parts[state.part], self._job.size(state.part)
        for shard, read in read_all(dump, reader, shards.cut(dump, state.position)):
            self._join(shard, read)
            progress.show(before + shard.file_offset, self.counts["records"])
        if not reader.is_end(state.unfinished_record):
            raise shards.TruncatedError(dump)
        reader.read(state.unfinished_record, last := Found())
        state.position, state.file_offset, state.unfinished_record = 0, 0, b""
        state.part += 1
        self._commit(last.packed())

    def _join(self, shard: Shard, read: Read) -> None:
        state, seam = self._state, Found()
        text = state.unfinished_record + read.head
        if read.tail:
            self._reader.read(text, seam)
        state.unfinished_record = read.tail or shards.read_all_but_last(self._reader, text, seam)
        shards.check_size(self._job.parts[state.part], state.unfinished_record)
        state.position, state.file_offset = shard.following, shard.file_offset
        self._commit(seam.packed(), read.found)

    def _commit(self, *parts: shards.ShardResult) -> None:
        with self._store as store:
            for counts, damaged, pairs, rows in parts:
                self.counts.update(counts)
                self._state.damaged = (self._state.damaged + damaged)[: shards.DAMAGED_SHOWN]
                store.execute("INSERT INTO found VALUES (?, ?)", (pairs, rows))
            self._state.counts = dict(self.counts)
            store.execute("REPLACE INTO state VALUES (1, ?)", [msgspec.msgpack.encode(self._state)])


@contextmanager
def working(job: DumpJob, reader: DumpReader) -> Iterator[tuple[Work, sqlite3.Connection, Path]]:
    """Open the work folder, and provide the `Work`, a scratch database and a path to write to.

    The database is for what would not fit in memory. On success, the path becomes `job.save`.
    """
    save = job.save.resolve()
    _refuse_to_replace(job.save)
    folder = save.with_name(f"{save.name}.{_key(job, reader)}.work")
    for other in save.parent.glob(f"{glob.escape(save.name)}.{'?' * DIGEST_LENGTH}.work"):
        if other != folder:
            log.info("%s is not used, as it holds work on another dump or language.", other)
    with ExitStack() as stack:
        _claim(folder, job.save, stack)
        temporary = unwanted = folder / "passing"
        stack.callback(lambda: shutil.rmtree(unwanted, ignore_errors=True))
        shutil.rmtree(temporary, ignore_errors=True)
        temporary.mkdir()
        try:
            store = stack.enter_context(closing(sqlite3.connect(folder / "shards.sqlite")))
            scratch = stack.enter_context(closing(sqlite3.connect(temporary / "scratch.sqlite")))
            work = Work(job, reader, store)
            yield (
                work,
                scratch.executescript(_SCRATCH).connection,
                (aside := temporary / f"new-{save.name}"),
            )
        except InputError as error:
            is_quick = job.size() <= shards.SHARD_BYTES and not job.keep_work
            if is_quick or isinstance(error, shards.TruncatedError) or not work.counts:
                unwanted = folder
            raise
        except sqlite3.DatabaseError as error:
            raise ServiceError(
                f"{folder}: {first_line(error)}. If the disk has room, delete this folder."
            ) from error
        _refuse_to_replace(job.save)
        aside.replace(save)
        if job.keep_work:
            log.info("The parsed dump is kept in %s.", folder)
        else:
            unwanted = folder


def _claim(folder: Path, save: Path, stack: ExitStack) -> None:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        stack.enter_context(FileLock(folder / "lock", timeout=0))
    except Timeout as error:
        raise InputError(f"{save}: another command is building it. Wait for that one.") from error
    except OSError as error:
        raise InputError(
            f"{save}: cannot be written ({error.strerror}). Give --save another path."
        ) from error


def _refuse_to_replace(save: Path) -> None:
    if save.exists() and not (save.is_dir() and not any(save.iterdir())):
        raise InputError(f"{save}: exists. Move it away, or give --save another path.")


def _key(job: DumpJob, reader: DumpReader) -> str:
    """Identify a dump by its files' sizes, times and first bytes.

    A full hash would take minutes.
    """
    marks: list[object] = []
    for part in job.parts:
        status = part.stat()
        with part.open("rb") as file:
            start = hashlib.sha256(file.read(2**22)).hexdigest()
        marks += part.suffix, status.st_size, status.st_mtime_ns, start
    return digest(FORMAT, repr(reader), *marks)


def _read_here(
    dump: Path, reader: DumpReader, cut: Iterator[Shard]
) -> Iterator[tuple[Shard, Read]]:
    return ((shard, shards.read_shard(dump, reader, shard)) for shard in cut)


def _read_on_ray(
    dump: Path, reader: DumpReader, cut: Iterator[Shard]
) -> Iterator[tuple[Shard, Read]]:
    """Read shards as Ray tasks, in order, with no more in flight than the cluster can hold."""
    import ray

    read_there = ray.remote(shards.read_shard).remote
    sent: deque[tuple[Shard, ray.ObjectRef]] = deque()

    def oldest() -> tuple[Shard, Read]:
        shard, result = sent.popleft()
        try:
            return shard, ray.get(result)
        except InputError as error:  # Ray's subclass of it holds a traceback.
            raise getattr(error, "cause", error) from None
        except ray.exceptions.RayError as error:
            reason = first_line(getattr(error, "cause", error))
            raise ServiceError(
                f"a worker failed ({reason}). The same command resumes from here."
            ) from error

    for shard in cut:
        sent.append((shard._replace(data=b""), read_there(dump, reader, shard)))
        has = ray.cluster_resources()  # A cluster may grow.
        fitting = 0.8 * has.get("object_store_memory", 0) / len(shard.data)
        while len(sent) > max(1, min(2 * has.get("CPU", 1), fitting)):
            yield oldest()
    while sent:
        yield oldest()


class _Progress:
    def __init__(self, size: int, offset: int) -> None:
        self._size, self._first_offset = size, offset
        self._started = self._shown = time.monotonic()

    def show(self, offset: int, records: int) -> None:
        now = time.monotonic()
        if now >= self._shown + PROGRESS_SECONDS and offset > self._first_offset:
            self._shown = now
            left = (now - self._started) * (self._size - offset) / (offset - self._first_offset)
            read = f"{offset / self._size:.1%} of the dump, {records:,} records"
            log.info("Read %s. About %s to go.", read, timedelta(seconds=round(left)))

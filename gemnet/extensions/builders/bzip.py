"""Splitting a bzip2 file into blocks that can be decompressed in parallel.

A block starts with a fixed 48-bit mark and its checksum, at any bit of a byte. Another mark and a
checksum end a stream, and a file may hold many streams. All positions here count bits.
"""

import bz2
from collections.abc import Iterator
from itertools import pairwise

MAX_BLOCK_BYTES = 2**20

_BLOCK, _END, _MARK_BITS, _CHECKSUM_BITS = 0x314159265359, 0x177245385090, 48, 32
_HEADER = b"BZh9"
_PROBE_BITS = 2**16


def block_starts(data: bytes) -> list[int]:
    found = []
    for shift in range(8):
        middle = (_BLOCK << 8 - shift).to_bytes(7)[1:6]  # The bytes that the mark fills.
        at = 0
        while (at := data.find(middle, at + 1)) > 0:
            if _is_block(data, start := 8 * (at - 1) + shift):
                found.append(start)
    return sorted(found)


def decompress_blocks(data: bytes, start: int, end: int) -> Iterator[bytes]:
    """Decompress each block from `start` to `end`, which is a block's start or the file's end."""
    inner = (at for at in block_starts(data) if start < at < end)
    for first, following in pairwise([start, *inner, end]):
        last = _before_stream_ends(data, following)
        checksum = _bits(data, first + _MARK_BITS, _CHECKSUM_BITS)
        # The checksum of a stream of one block is that of its block.
        bits = (_bits(data, first, last - first) << _MARK_BITS | _END) << _CHECKSUM_BITS | checksum
        stream = bz2.BZ2Decompressor()
        text = stream.decompress(_stream(bits, last - first + _MARK_BITS + _CHECKSUM_BITS))
        if stream.unused_data or not stream.eof:  # As after a block whose mark is damaged.
            raise OSError("a bzip2 block is damaged")
        yield text


def ends_a_stream(data: bytes) -> bool:
    return _before_stream_ends(data, 8 * len(data)) < 8 * len(data)


def _is_block(data: bytes, start: int) -> bool:
    """Check that a block really starts here. About one large dump in 300 has the mark by chance."""
    if _bits(data, start, _MARK_BITS) != _BLOCK:
        return False
    count = min(_PROBE_BITS, 8 * len(data) - start)
    try:
        bz2.BZ2Decompressor().decompress(_stream(_bits(data, start, count), count), max_length=0)
    except OSError:
        return False
    return True


def _before_stream_ends(data: bytes, at: int) -> int:
    """Step back over the end of a stream, the header of the next, and any empty streams."""
    while at % 8 == 0:
        follows_header = data.startswith(b"BZh", at // 8 - len(_HEADER))
        padded = at - 8 * len(_HEADER) if follows_header else at
        marks = (padded - padding - _CHECKSUM_BITS - _MARK_BITS for padding in range(8))
        ends = [mark for mark in marks if mark >= 0 and _bits(data, mark, _MARK_BITS) == _END]
        if not ends:
            break
        at = ends[0]
    return at


def _bits(data: bytes, start: int, count: int) -> int:
    end = start + count
    return int.from_bytes(data[start // 8 : (end + 7) // 8]) >> -end % 8 & (1 << count) - 1


def _stream(bits: int, count: int) -> bytes:
    return _HEADER + (bits << -count % 8).to_bytes((count + 7) // 8)

"""A file's bytes with any gzip or zstd removed, which can be read on past a damaged member."""

import math
import re
from collections.abc import Iterator
from typing import IO

from backtrail.errors import LimitError
from backtrail.store.compressions import GZIP, Compression, compression_of
from backtrail.store.warc import RECORD_END

MAX_EXPANSION = 200
FREE_BYTES = 512 * 2**20
MAX_DAMAGED_MEMBERS = 1000

_READ_BYTES = 2**16
_PIECE_BYTES = 2**20
_MAX_LINE_BYTES = 2**17


class StreamError(Exception):
    """Some bytes are damaged. The next read gives what follows them."""

    def __init__(self, message: str, offset: int) -> None:
        super().__init__(message)
        self.offset = offset


class UnpackBudget:
    """A budget for how much one file may unpack to, through all its layers of zip and gzip."""

    def __init__(self, file_size: float) -> None:
        """Set the budget by the file's size. Infinity, for our own files, lifts the limits."""
        self.is_limited = math.isfinite(file_size)
        self._left = FREE_BYTES + MAX_EXPANSION * file_size

    def spend(self, size: int) -> None:
        self._left -= size
        if self._left < 0:
            raise LimitError(
                f"It unpacks to over {MAX_EXPANSION} times its size; the rest was not read."
            )


class Stream:
    def __init__(self, file: IO[bytes], budget: UnpackBudget, *, salvage: bool = False) -> None:
        """Read `file` from its start. With `salvage`, assume gzip, whatever it starts with."""
        file.seek(0)
        codec = GZIP if salvage else compression_of(file)
        self.is_compressed = codec is not None
        file.seek(0)
        self._pieces = _unpacked(file, budget, codec) if codec else _pieces(file, budget)
        self._piece, self._piece_offset, self._at = b"", 0, 0
        self.member_end = 0  # in the file, once the current member's checksum has held

    @property
    def offset(self) -> int:
        """Where the next byte is in the file or, if compressed, where its member starts."""
        return self._piece_offset + (0 if self.is_compressed else self._at)

    def peek(self, size: int) -> bytes:
        """Up to `size` of the next bytes; empty only at the end."""
        if self._at == len(self._piece):
            piece = next(self._pieces, (self.offset, b"", 0))
            if isinstance(piece, StreamError):
                raise piece
            (self._piece_offset, self._piece, self.member_end), self._at = piece, 0
        return self._piece[self._at : self._at + size]

    def read(self, size: int) -> bytes:
        """`size` bytes, or fewer at the end."""
        if self._at + size <= len(self._piece):
            self._at += size
            return self._piece[self._at - size : self._at]
        return b"".join(self._take(size))

    def read_match(self, pattern: re.Pattern[bytes]) -> bytes:
        """Read the next bytes if they match and are unpacked already; otherwise return none."""
        found = pattern.match(self._piece, self._at)
        self._at = found.end() if found else self._at
        return found[0] if found else b""

    def skip(self, size: int) -> int:
        return sum(map(len, self._take(size)))

    def readline(self) -> bytes:
        line = b""
        while not line.endswith(b"\n") and len(line) < _MAX_LINE_BYTES and self.peek(1):
            end = self._piece.find(b"\n", self._at) + 1 or len(self._piece)
            line += self._piece[self._at : end]
            self._at = end
        return line

    def _take(self, size: int) -> Iterator[bytes]:
        member = self._piece_offset
        while size > 0 and (part := self.peek(size)):
            # A length that is too great must not swallow the next record.
            if (
                self.is_compressed
                and self._piece_offset != member
                and self._piece.startswith(b"WARC/1.")
            ):
                return
            self._at += len(part)
            size -= len(part)
            yield part


# Where a piece or its member starts, its bytes, and with the last of a whole member, its end.
Pieces = Iterator[tuple[int, bytes, int] | StreamError]


def _pieces(file: IO[bytes], budget: UnpackBudget) -> Pieces:
    offset = 0
    while piece := file.read(_PIECE_BYTES):
        budget.spend(len(piece))
        yield offset, piece, 0
        offset += len(piece)


def _unpacked(file: IO[bytes], budget: UnpackBudget, codec: Compression) -> Pieces:
    data, damaged = b"", 0
    while data := data or file.read(_READ_BYTES):
        if damaged == MAX_DAMAGED_MEMBERS and budget.is_limited:
            raise LimitError(f"It has {damaged} damaged {codec.member}s; the rest was not read.")
        if not (data := data.lstrip(b"\0\r\n")):  # padding
            continue
        start = file.tell() - len(data)
        inflater = codec.inflater()
        # The last piece is held back until the member's checksum has vouched for it.
        held: list[bytes] = []
        size = 0
        try:
            while not inflater.eof:
                data = data or file.read(_READ_BYTES)
                piece = inflater.decompress(data, _PIECE_BYTES)
                if not (data or piece):
                    break
                budget.spend(len(piece))
                if size >= _PIECE_BYTES and len(piece) > len(RECORD_END):
                    yield start, b"".join(held), 0
                    held, size = [], 0
                held.append(piece)
                size += len(piece)
                data = inflater.unused_data if inflater.eof else inflater.unconsumed_tail
        except codec.error:
            yield StreamError(f"A {codec.member} is damaged and was left out.", start)
            data, damaged = _next_member(file, start + 1, codec), damaged + 1
            continue
        if not inflater.eof:
            # A writer that crashed and went on leaves good members behind the torn one.
            data, damaged = _next_member(file, start + 1, codec), damaged + 1
            if size and not data:
                yield start, b"".join(held), 0
            yield StreamError(f"A {codec.member} is cut off; the whole records were kept.", start)
        elif size:
            yield start, b"".join(held), file.tell() - len(data)


def _next_member(file: IO[bytes], offset: int, codec: Compression) -> bytes:
    """The first bytes of the next member that starts a record, with `file` just past them."""
    file.seek(offset)
    data = b""
    while more := file.read(_READ_BYTES):
        data = data[1 - len(codec.magic) :] + more
        at = -1
        while (at := data.find(codec.magic, at + 1)) >= 0:
            if len(data) - at < codec.first_block:
                data, at = data[at:] + file.read(codec.first_block), 0
            if _starts_record(data[at : at + codec.first_block], codec):
                return data[at:]
    return b""


def _starts_record(member: bytes, codec: Compression) -> bool:
    try:
        start = codec.inflater().decompress(member, 8)
    except codec.error:
        return False
    return start.startswith((b"WARC/", b"http:", b"https:"))

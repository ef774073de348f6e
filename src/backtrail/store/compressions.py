"""The two compressions of WARC files. Both are a row of members that unpack on their own."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import IO, Any, Protocol

import zstandard
from zlib_ng import zlib_ng

from backtrail.errors import BacktrailError
from backtrail.store.warc import GZIP_MAGIC, GZIP_WBITS

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_DICTIONARY_MAGIC = b"\x5d\x2a\x4d\x18"  # the skippable frame with which a .warc.zst may start
_MAX_DICTIONARY_BYTES = 2**24
_ZSTD_STEP = 512  # bytes, which can unpack to 16 MiB


class Inflater(Protocol):
    """Unpacks one member, as zlib's objects do."""

    @property
    def eof(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    @property
    def unconsumed_tail(self) -> bytes: ...
    def decompress(self, data: bytes, max_length: int, /) -> bytes: ...


@dataclass(frozen=True, slots=True)
class Compression:
    """How to recognise and unpack the members of a gzip or zstd file."""

    member: str  # what its specification calls one
    magic: bytes
    inflater: Callable[[], Inflater]
    error: Any  # zlib-ng's stub calls the class an instance
    first_block: int  # how much of a member it takes to see how its content starts


GZIP = Compression(
    "gzip member", GZIP_MAGIC, partial(zlib_ng.decompressobj, GZIP_WBITS), zlib_ng.error, 1024
)


def compression_of(file: IO[bytes]) -> Compression | None:
    """Detect gzip or zstd from a file's first bytes. The file must be at its start."""
    start = file.read(4)
    if start not in (_ZSTD_MAGIC, _DICTIONARY_MAGIC):
        return GZIP if start.startswith(GZIP.magic) else None
    dictionary = _dictionary(file) if start == _DICTIONARY_MAGIC else None
    inflater = partial(_ZstdFrame, zstandard.ZstdDecompressor(dictionary))
    return Compression("zstd frame", _ZSTD_MAGIC, inflater, zstandard.ZstdError, 2**17 + 32)


def _dictionary(file: IO[bytes]) -> zstandard.ZstdCompressionDict:
    data = file.read(min(int.from_bytes(file.read(4), "little"), _MAX_DICTIONARY_BYTES))
    try:
        if data.startswith(_ZSTD_MAGIC):
            data = _ZstdFrame(zstandard.ZstdDecompressor()).decompress(data, _MAX_DICTIONARY_BYTES)
        dictionary = zstandard.ZstdCompressionDict(data)
        zstandard.ZstdDecompressor(dictionary)
    except zstandard.ZstdError:
        raise BacktrailError("Its zstd dictionary is damaged, and every record needs it.") from None
    return dictionary


class _ZstdFrame:
    """An `Inflater` for zstd. It feeds small steps, as zstandard cannot limit its output."""

    def __init__(self, decompressor: zstandard.ZstdDecompressor) -> None:
        self._frame = decompressor.decompressobj()
        self.eof = False
        self.unused_data = self.unconsumed_tail = b""

    def decompress(self, data: bytes, max_length: int, /) -> bytes:
        unpacked, at = bytearray(), 0
        while at < len(data) and len(unpacked) < max_length and not self._frame.eof:
            unpacked += self._frame.decompress(data[at : at + _ZSTD_STEP])
            at += _ZSTD_STEP
        self.eof, self.unconsumed_tail = self._frame.eof, data[at:]
        self.unused_data = self._frame.unused_data + self.unconsumed_tail if self.eof else b""
        return bytes(unpacked)

"""Typed values as compact blobs."""

from typing import TypeVar

import zstandard
from msgspec import msgpack

T = TypeVar("T")

_LEVEL = 6  # higher ones take much longer, for a hundredth less


def pack(value: object) -> bytes:
    compressor = zstandard.ZstdCompressor(_LEVEL, write_checksum=True)
    return compressor.compress(msgpack.encode(value))


def unpack(packed: bytes, kind: type[T]) -> T:
    return msgpack.decode(zstandard.decompress(packed), type=kind)

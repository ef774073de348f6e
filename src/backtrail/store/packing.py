"""Typed values as compact blobs."""

from typing import TypeVar

import zstandard
from msgspec import msgpack

T = TypeVar("T")

_LEVEL = 6  # higher ones take much longer, for a hundredth less


def pack(value: object) -> bytes:
    return zstandard.compress(msgpack.encode(value), _LEVEL)


def unpack(packed: bytes, kind: type[T]) -> T:
    return msgpack.decode(zstandard.decompress(packed), type=kind)

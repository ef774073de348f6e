"""An entry's sections, and a hash of each of their terms in order.

Neither engine hands out positions, and splitting a candidate's text again would take over ten times
as long as scoring it from this.

A term's code is one byte, which stands for one of the entry's commonest hashes or for the next of
the others. With the codes compressed, that is 55% smaller than the hashes themselves.
"""

import struct
import zlib
from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, chain, filterfalse, repeat, starmap
from operator import sub

import numpy as np
import zstandard

from backtrail.search.sections import Section

_HEAD = struct.Struct("<3I")  # where the first three of its four parts end
_SECTION = np.dtype(
    [
        ("checksum", "<u2"),
        ("length", "<i4"),
        ("subwords", "<i4"),
        ("size", "<i4"),
        ("kind", "u1"),
        ("weight", "u1"),
    ]
)
_SECTION_ROW = struct.Struct("<H3i2B")
_HASH = np.dtype([("low", "<u2"), ("high", "u1")])
_CODES = 256
_OTHER = _CODES - 1


def pack(sections: Sequence[Section]) -> bytes:
    rows = [(s.checksum, len(s.terms), s.subwords, s.size, s.kind, s.weight) for s in sections]
    terms = list(chain.from_iterable(section.terms for section in sections))
    counts = Counter(terms)
    commonest = sorted(counts, key=counts.__getitem__, reverse=True)[:_OTHER]
    hashes = _hashed(commonest)
    rising = sorted(range(len(commonest)), key=hashes[2::3].__getitem__)
    code_of = {commonest[which]: code for code, which in enumerate(rising)}
    codes = bytes(map(code_of.get, terms, repeat(_OTHER)))
    # In this order the high bytes rise by small steps, which take a quarter of the room.
    highs = sorted(hashes[2::3])
    steps = bytes(map(sub, highs, [0, *highs])).ljust(_CODES, b"\0")
    parts = [
        b"".join([hashes[3 * which : 3 * which + 2] for which in rising]),
        _hashed(list(filterfalse(code_of.__contains__, terms))),
        zstandard.compress(b"".join([steps, *starmap(_SECTION_ROW.pack, rows)]), 1),
    ]
    _, *ends = accumulate(map(len, parts), initial=_HEAD.size)
    return b"".join([_HEAD.pack(*ends), *parts, zstandard.compress(codes, 1)])


class Positions:
    """The packed positions of several entries, read as one."""

    def __init__(self, packed: Sequence[bytes]) -> None:
        lows, others, tables, codes = zip(*map(_split, packed), strict=True)
        decompress = zstandard.ZstdDecompressor().decompress
        tables = tuple(map(decompress, tables))
        self.sections = np.frombuffer(b"".join(each[_CODES:] for each in tables), _SECTION)
        self.section_counts = [(len(each) - _CODES) // _SECTION.itemsize for each in tables]
        steps = np.frombuffer(b"".join(each[:_CODES] for each in tables), np.uint8)
        self._common = np.empty(len(steps), _HASH)
        self._common["high"] = steps.reshape(-1, _CODES).cumsum(axis=1, dtype=np.uint8).ravel()
        self._common["low"] = np.frombuffer(b"".join(x.ljust(2 * _CODES) for x in lows), "<u2")
        self._others = np.frombuffer(b"".join(others), _HASH)
        self._codes = list(map(decompress, codes))

    def find(self, terms: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The positions that hold one of `terms`, and which."""
        wanted = np.frombuffer(_hashed(terms), _HASH)
        tables = _ordinals(self._common, wanted).reshape(-1, _CODES)
        tables[:, _OTHER] = -1
        codes = [np.frombuffer(each, np.uint8) for each in self._codes]
        found = np.concatenate(list(map(np.ndarray.take, tables, codes)))
        found[np.flatnonzero(found < 0)] = _ordinals(self._others, wanted)
        positions = np.flatnonzero(found > 0)
        return positions, found[positions].astype(np.int64) - 1


def _split(packed: bytes) -> tuple[bytes, bytes, bytes, bytes]:
    first, second, third = _HEAD.unpack_from(packed)
    return packed[_HEAD.size : first], packed[first:second], packed[second:third], packed[third:]


def _hashed(terms: Sequence[str]) -> bytes:
    """Three bytes of hash for each term, which tell one page's terms apart well enough."""
    whole = bytearray(struct.pack(f"<{len(terms)}I", *map(zlib.crc32, map(str.encode, terms))))
    del whole[3::4]
    return bytes(whole)


def _ordinals(hashes: np.ndarray, wanted: np.ndarray) -> np.ndarray:
    """Which of `wanted` each hash is, counted from 1; 0 for none."""
    may_be_wanted = np.zeros(1 << 16, bool)
    may_be_wanted[wanted["low"]] = True
    likely = np.flatnonzero(may_be_wanted.take(hashes["low"]))
    hit, which = np.nonzero(_whole(hashes[likely])[:, None] == _whole(wanted))
    ordinals = np.zeros(len(hashes), np.int16)
    ordinals[likely[hit]] = which + 1
    return ordinals


def _whole(hashes: np.ndarray) -> np.ndarray:
    return np.asarray(hashes["low"] | hashes["high"].astype(np.uint32) << 16)

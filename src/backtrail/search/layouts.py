"""A piece's layout: its sections, and a hash of each of their terms in order.

A term takes one byte, which stands for one of the piece's commonest hashes or for the next of the
others. That is 40% smaller than the hashes themselves, and as quick to search.
"""

import struct
from collections.abc import Mapping, Sequence

import numpy as np

from backtrail.search.documents import Section, term_hashes

_HEAD = struct.Struct("<3I")  # where the sections, the common hashes and the other hashes end
_SECTION = np.dtype(
    [("key", "<i8"), ("length", "<i4"), ("size", "<i4"), ("kind", "u1"), ("weight", "u1")]
)
_HASH = np.dtype([("low", "<u2"), ("high", "u1")])
_OTHER = 255


def pack(sections: Mapping[int, Section]) -> bytes:
    rows = [(key, s.length, s.size, s.kind, s.weight) for key, s in sections.items()]
    hashes = np.frombuffer(b"".join(section.hashes for section in sections.values()), "<u4")
    distinct, which, counts = np.unique(hashes, return_inverse=True, return_counts=True)
    common = np.argsort(-counts, kind="stable")[:_OTHER]
    code_of = np.full(len(distinct), _OTHER, np.uint8)
    code_of[common] = np.arange(len(common))
    codes = code_of[which]
    parts = np.array(rows, _SECTION), _cut(distinct[common]), _cut(hashes[codes == _OTHER])
    ends = _HEAD.size + np.cumsum([part.nbytes for part in parts])
    return _HEAD.pack(*ends) + b"".join(part.tobytes() for part in (*parts, codes))


class Layouts:
    """Several layouts, read as one."""

    def __init__(self, layouts: Sequence[bytes]) -> None:
        sections, common, others, codes = zip(*map(_split, layouts), strict=True)
        self.sections = np.frombuffer(b"".join(sections), _SECTION)
        self.section_counts = [len(each) // _SECTION.itemsize for each in sections]
        table_size = (_OTHER + 1) * _HASH.itemsize
        self._common = np.frombuffer(b"".join(c.ljust(table_size) for c in common), _HASH)
        self._others = np.frombuffer(b"".join(others), _HASH)
        self._codes = [np.frombuffer(each, np.uint8) for each in codes]

    def find(self, terms: Sequence[str]) -> tuple[np.ndarray, np.ndarray]:
        """The positions that hold one of `terms`, and which."""
        wanted = _cut(term_hashes(" ".join(terms)))
        tables = _ordinals(self._common, wanted).reshape(-1, _OTHER + 1)
        tables[:, _OTHER] = -1
        found = np.concatenate(list(map(np.ndarray.take, tables, self._codes)))
        found[np.flatnonzero(found < 0)] = _ordinals(self._others, wanted)
        positions = np.flatnonzero(found > 0)
        return positions, found[positions].astype(np.int64) - 1


def _split(layout: bytes) -> tuple[bytes, bytes, bytes, bytes]:
    first, second, third = _HEAD.unpack_from(layout)
    return layout[_HEAD.size : first], layout[first:second], layout[second:third], layout[third:]


def _cut(hashes: np.ndarray) -> np.ndarray:
    """Three bytes tell one page's terms apart well enough."""
    return hashes.view(np.uint8).reshape(-1, 4)[:, :3].ravel().view(_HASH)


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

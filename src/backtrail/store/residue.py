"""Tells where unused space in a SQLite file still holds values of deleted rows. It only reads.

`secure_delete` zeroes a deleted row. But when SQLite repacks a page, it can leave old copies of
rows between the page's cell pointers and its cells (sqlite.org/fileformat2.html). Only a rewrite
of that index or of the file removes those, so it pays to look first.

Run as `python residue.py FILE`, since closing a file drops all of a process's POSIX locks on it.
It takes the arguments of `search` on its input and gives the result on its output, by `marshal`.
"""

import marshal
import mmap
import re
import struct
import sys
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path

# What is known of a page's unused space.
UNKNOWN, BLANK, HAS_BYTES, HAS_TEXT = range(4)

_RUN = 8  # bytes: a shorter piece of a text is not noticed
_TEXT = re.compile(rb"[^\0-\7]{%d,}" % _RUN)  # old cell pointers have one of those in two bytes
_POINTERS = re.compile(rb"(?s:[\0-\7].)*+")
_ZEROS = re.compile(rb"\0{%d,}" % _RUN)
_HEADER_SIZES = {2: 12, 5: 12, 10: 8, 13: 8}  # by a b-tree page's first byte
_INTERIOR = (2, 5)
_MAX_LOOKUPS = 2000


class _File:
    """Reads the pages of a SQLite file. They count from 1; page 1, the schema, is left out."""

    def __init__(self, data: mmap.mmap) -> None:
        self.data = data
        (self.page_size,) = struct.unpack_from(">H", data, 16)

    def unused(self, page: int) -> range:
        """A page's unused bytes: from the end of its cell pointers to the start of its cells."""
        start = (page - 1) * self.page_size
        kind, cells, content = struct.unpack_from(">BxxHH", self.data, start)
        if kind not in _HEADER_SIZES:
            return range(0)
        return range(start + _HEADER_SIZES[kind] + 2 * cells, start + content)

    def old_bytes(self, page: int) -> bytes:
        unused = self.unused(page)
        return self.data[unused.start : unused.stop]

    def state(self, page: int) -> int:
        old = self.old_bytes(page).rstrip(b"\0")
        if _POINTERS.fullmatch(old + b"\0" * (len(old) % 2)):
            return BLANK
        return HAS_TEXT if _TEXT.search(old.lstrip(b"\0")) else HAS_BYTES

    def text_runs(self, page: int) -> Iterator[bytes]:
        for text in _TEXT.findall(self.old_bytes(page).strip(b"\0")):
            yield from _runs(text)

    def all_runs(self, page: int) -> Iterator[bytes]:
        yield from _runs(_ZEROS.sub(bytes(_RUN), self.old_bytes(page)))

    def is_in_a_row(self, run: bytes, start: int = 0, end: int = sys.maxsize) -> bool:
        at = self.data.find(run, start, end)
        while at >= 0 and at in self.unused(at // self.page_size + 1):
            at = self.data.find(run, at + 1, end)
        return at >= 0

    def pages_of(self, root: int) -> Iterator[int]:
        """The page numbers of one table or index, found without reading its leaves."""
        level = [root]
        while level:
            yield from level
            is_interior = self.data[(level[0] - 1) * self.page_size] in _INTERIOR
            level = (
                [child for page in level for child in self._children(page)] if is_interior else []
            )

    def _children(self, page: int) -> list[int]:
        start = (page - 1) * self.page_size
        cells, last = struct.unpack_from(">3xH3xI", self.data, start)
        offsets = struct.unpack_from(f">{cells}H", self.data, start + 12)
        return [*(struct.unpack_from(">I", self.data, start + at)[0] for at in offsets), last]


def search(
    data: mmap.mmap,
    known: bytes,
    values: list[bytes | int],
    indexes: list[int],
    hashed: list[int],
    limit: int,
) -> tuple[bytes, list[int] | None]:
    """Look at up to `limit` pages that are not `known`, and at all that may hold one of `values`.

    Those are texts and 64-bit hashes. `indexes` are root pages, and so are `hashed`: of the tables
    and indexes that have such hashes.

    Returns what is then known of each page, and those `indexes` whose unused space holds a run of
    bytes that one of `values` has and no row has. None if any other page may hold one.
    """
    file = _File(data)
    count = len(data) // file.page_size + 1
    states = bytearray([BLANK, BLANK]) + known[2:count].ljust(count - 2, b"\0")
    for page in islice(_pages_in(bytes(states), UNKNOWN), limit):
        states[page] = file.state(page)
    suspects = {run for value in values for run in _runs_of(value)}
    old: dict[int, Iterable[bytes]] = {}
    if suspects:
        old = {page: file.text_runs(page) for page in _pages_in(states, HAS_TEXT)}
        pages = chain.from_iterable(map(file.pages_of, hashed))
        old |= {page: file.all_runs(page) for page in pages if states[page] != BLANK}
    found: list[int] = []
    condemned: set[int] = set()  # the pages of those
    lookups = 0
    for page, old_runs in old.items():
        if page in condemned or not (runs := suspects.intersection(old_runs)):
            continue
        start = (page - 1) * file.page_size  # a row that shares them is most likely in this page
        rare = [run for run in runs if not file.is_in_a_row(run, start, start + file.page_size)]
        if (lookups := lookups + len(rare)) > _MAX_LOOKUPS:
            return bytes(states), None
        if all(map(file.is_in_a_row, rare)):
            suspects -= runs
        elif root := next((each for each in indexes if page in file.pages_of(each)), None):
            found.append(root)
            condemned.update(file.pages_of(root))
        else:
            return bytes(states), None
    return bytes(states), found


def _pages_in(states: bytes | bytearray, state: int) -> Iterator[int]:
    return (found.start() for found in re.finditer(bytes([state]), states))


def _runs_of(value: bytes | int) -> list[bytes]:
    if isinstance(value, bytes):
        return _runs(value)
    return [struct.pack(">q", value), struct.pack("=q", value)]  # as a column, and in an array


def _runs(text: bytes) -> list[bytes]:
    return [text[start : start + _RUN] for start in range(len(text) - _RUN + 1)]


if __name__ == "__main__":
    with Path(sys.argv[1]).open("rb") as opened:
        mapped = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
        marshal.dump(search(mapped, *marshal.load(sys.stdin.buffer)), sys.stdout.buffer)

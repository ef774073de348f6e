"""Tells whether unused space in a SQLite file still holds text of deleted rows. It only reads.

`secure_delete` zeroes a deleted row. But when SQLite repacks a page, it can leave old copies of
rows between the page's cell pointers and its cells (sqlite.org/fileformat2.html). Only VACUUM
removes those, at the cost of writing the whole file twice, so it pays to look first.

Run as `python residue.py FILE < TEXTS`, since closing a file drops all of a process's POSIX locks
on it. TEXTS are separated by zero bytes. Any exit status but 0 means that something may be left.
"""

import mmap
import struct
import sys
from collections.abc import Iterable
from pathlib import Path

_RUN = 8  # bytes: a shorter piece of a text is not noticed
_HEADER_SIZES = {2: 12, 5: 12, 10: 8, 13: 8}  # by a b-tree page's first byte
_MAX_SUSPECTS = 2000


def has_residue(file: mmap.mmap, texts: Iterable[bytes]) -> bool:
    """Whether unused space holds a run of bytes that one of `texts` has and no row has."""
    (page_size,) = struct.unpack_from(">H", file, 16)
    gaps = {page: _unused(file, page) for page in range(page_size, len(file), page_size)}
    unused = memoryview(b"".join(file[gap.start : gap.stop].strip(b"\0") for gap in gaps.values()))
    runs = {run for text in texts for words in _words(memoryview(text)) for run in words}
    suspects = {run for words in _words(unused) for run in runs.intersection(words)}

    def is_in_a_row(run: bytes) -> bool:
        at = file.find(run, 0)
        while at >= 0 and at in gaps.get(at - at % page_size, ()):
            at = file.find(run, at + 1)
        return at >= 0

    return len(suspects) > _MAX_SUSPECTS or not all(
        is_in_a_row(struct.pack("Q", run)) for run in suspects
    )


def _unused(file: mmap.mmap, page: int) -> range:
    """From the end of a page's cell pointers to the start of its cells."""
    kind, cells, content = struct.unpack_from(">BxxHH", file, page)
    if kind not in _HEADER_SIZES:
        return range(0)
    return range(page + _HEADER_SIZES[kind] + 2 * cells, page + content)


def _words(data: memoryview) -> Iterable[Iterable[int]]:
    """Every run as a number, in one array for each alignment."""
    for start in range(min(_RUN, len(data) - _RUN + 1)):
        yield data[start : len(data) - (len(data) - start) % _RUN].cast("Q")


if __name__ == "__main__":
    with Path(sys.argv[1]).open("rb") as opened:
        mapped = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
        sys.exit(has_residue(mapped, sys.stdin.buffer.read().split(b"\0")))

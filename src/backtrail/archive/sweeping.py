"""Zeroes the unused middle of each page of an SQLite file: `python sweeping.py FILE`.

`secure_delete` zeroes a deleted row, but not the copies that it left there when it moved between
pages. VACUUM removes them by writing the whole file three times; this only has to read it.

Why it is safe (sqlite.org/fileformat2.html, walformat.html, psow.html and howtocorrupt.html):

- It writes only to a b-tree page's "unallocated space", to which SQLite gives no meaning. Readers
  may go on, and a crash leaves a sound file, on any disk that is fit for SQLite itself.
- It holds the write lock over an empty log, so no commit or checkpoint changes a page meanwhile.
- It is a process of its own, because closing a file drops all the process's POSIX locks on it.

It exits with 1 where any of this is in doubt, and the caller runs VACUUM instead.
"""

import os
import sqlite3
import struct
import sys
from pathlib import Path

# Overflow and freelist pages begin with a page number. In a file of no more pages than this, its
# first byte is 0 or 1, so they cannot pass for b-tree pages.
_MAX_PAGES = 2**25 - 1
_HEADER_SIZES = {2: 12, 5: 12, 10: 8, 13: 8}  # by a b-tree page's first byte


def sweep(connection: sqlite3.Connection, path: Path) -> bool:
    """Whether it was done. Page 1, which holds only the schema, is passed over."""
    connection.execute("BEGIN IMMEDIATE")
    [(size,)] = connection.execute("PRAGMA page_size")
    [(count,)] = connection.execute("PRAGMA page_count")
    [(has_pointer_maps,)] = connection.execute("PRAGMA auto_vacuum")  # they too start with 2 or 5
    if count > _MAX_PAGES or has_pointer_maps or Path(f"{path}-wal").stat().st_size:
        return False
    with path.open("rb", buffering=2**20) as pages, path.open("r+b") as file:
        for offset in range(0, count * size, size):
            page = pages.read(size)
            start, end = _unallocated(page)
            zeros = bytes(len(page[start:end]))
            if page[start:end] == zeros:
                continue
            if not _cells_lie_from(end, page):  # its header is damaged, and may call rows unused
                return False
            file.seek(offset + start)
            file.write(zeros)
        file.flush()
        os.fsync(file.fileno())
    return True


def _unallocated(page: bytes) -> tuple[int, int]:
    """From the end of the cell pointers to the start of the cells. Empty for other pages."""
    if page[0] not in _HEADER_SIZES:
        return 0, 0
    cells, content_start = struct.unpack_from(">HH", page, 3)
    return _HEADER_SIZES[page[0]] + 2 * cells, content_start or 2**16


def _cells_lie_from(offset: int, page: bytes) -> bool:
    (cells,) = struct.unpack_from(">H", page, 3)
    pointers = struct.unpack_from(f">{cells}H", page, _HEADER_SIZES[page[0]])
    return offset <= min(pointers, default=offset) <= len(page)


if __name__ == "__main__":
    database = Path(sys.argv[1])
    never_closed = sqlite3.connect(database, isolation_level=None)
    is_done = False
    try:
        is_done = sweep(never_closed, database)
    finally:
        # A connection that finds no other's locks as it closes deletes the log. If the owner has
        # lost its locks, it would go on committing to a file that no longer exists.
        os._exit(0 if is_done else 1)

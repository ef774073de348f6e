"""Zeroes the unused middle of each page of an SQLite file: `python sweeping.py FILE`.

`secure_delete` zeroes a deleted row, but not the copies that it left there when it moved between
pages. VACUUM removes them by writing the whole file three times; this only has to read it. SQLite
gives those bytes no meaning (see "B-tree Pages" in its file format), so a crash does no harm.

It is a program because a process that closes a file loses the locks that SQLite holds on it.
"""

import os
import sqlite3
import struct
import sys
from pathlib import Path
from typing import BinaryIO

# Other pages begin with a page number, whose first byte is 0 or 1 in a file of no more than these.
MAX_PAGES = 2**25 - 1
_HEADER_SIZES = {2: 12, 5: 12, 10: 8, 13: 8}  # by a b-tree page's first byte
_CELL_COUNT_AND_START = struct.Struct(">3xHH")


def sweep(path: Path) -> bool:
    """False if it could not be done just now."""
    connection = sqlite3.connect(path, isolation_level=None)
    connection.execute("BEGIN IMMEDIATE")  # with an empty log, nothing else writes to the file now
    [(size,)] = connection.execute("PRAGMA page_size")
    [(count,)] = connection.execute("PRAGMA page_count")
    if count > MAX_PAGES or Path(f"{path}-wal").stat().st_size:
        return False
    with path.open("rb", buffering=2**20) as pages, path.open("r+b", buffering=0) as file:
        for number in range(count):
            _zero_gap(pages.read(size), file, number * size)
        os.fsync(file.fileno())
    return True


def _zero_gap(page: bytes, file: BinaryIO, offset: int) -> None:
    if header_size := _HEADER_SIZES.get(page[0]):
        cells, end = _CELL_COUNT_AND_START.unpack_from(page)
        start = header_size + 2 * cells
        gap = page[start : end or None]
        if gap != (zeros := bytes(len(gap))):
            file.seek(offset + start)
            file.write(zeros)


if __name__ == "__main__":
    sys.exit(not sweep(Path(sys.argv[1])))

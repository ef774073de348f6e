"""The folder of WARC files: append to the newest, read anywhere, copy one without some spans."""

import os
import re
import threading
from collections.abc import Iterable
from pathlib import Path
from typing import BinaryIO, NamedTuple

from backtrail.store import warc
from backtrail.store.atomic import draft_of, sync_folder, written_atomically

MAX_FILE_BYTES = 64 * 2**20

# A rewritten file keeps its number and takes the next generation, so a stale offset finds no
# file instead of the wrong bytes.
_NAME = re.compile(r"(\d{8})-(\d{4,})\.warc\.gz")
_SYNC_DELAY = 0.5


class Location(NamedTuple):
    file: str
    offset: int
    length: int


class WarcFiles:
    def __init__(self, folder: Path, max_file_bytes: int = MAX_FILE_BYTES) -> None:
        self.folder = folder
        self._max_file_bytes = max_file_bytes
        self._current: BinaryIO | None = None
        self._lock = threading.RLock()
        self._pending_sync: threading.Timer | None = None

    def names(self) -> list[str]:
        """Oldest first."""
        found = (path.name for path in self.folder.glob("*.warc.gz"))
        return sorted(filter(_NAME.fullmatch, found), key=_number_and_generation)

    def size(self, name: str) -> int:
        return (self.folder / name).stat().st_size

    def read(self, location: Location) -> bytes:
        with (self.folder / location.file).open("rb") as file:
            file.seek(location.offset)
            return file.read(location.length)

    def append(self, data: bytes) -> Location:
        """Write all of `data` or none. It outlives this process at once, a power cut soon."""
        with self._lock:
            file = self._writable_file()
            start = file.seek(0, os.SEEK_END)
            info = b"" if start else warc.encode_warcinfo()
            try:
                unwritten = memoryview(info + data)
                while unwritten:
                    unwritten = unwritten[file.write(unwritten) :]
            except OSError:
                file.truncate(start)
                raise
            if self._pending_sync is None:
                self._pending_sync = threading.Timer(_SYNC_DELAY, self.sync)
                self._pending_sync.daemon = True
                self._pending_sync.start()
            return Location(Path(file.name).name, start + len(info), len(data))

    def truncate(self, name: str, size: int) -> None:
        os.truncate(self.folder / name, size)

    def copy_spans(self, name: str, kept: Iterable[Location]) -> list[Location]:
        """Write the next generation of a file, holding only `kept`, and say where they now lie."""
        self.close()
        number, generation = _number_and_generation(name)
        target = self.folder / _name(number, generation + 1)
        moved = []
        with (self.folder / name).open("rb") as old, written_atomically(target) as new:
            new.write(warc.encode_warcinfo())
            for location in kept:
                old.seek(location.offset)
                moved.append(Location(target.name, new.tell(), location.length))
                new.write(old.read(location.length))
        return moved

    def remove(self, name: str) -> None:
        self.close()
        (self.folder / name).unlink(missing_ok=True)
        sync_folder(self.folder)  # if it came back, what was forgotten would be catalogued again

    def remove_drafts(self) -> None:
        for draft in self.folder.glob(draft_of(Path("*")).name):
            draft.unlink()

    def sync(self) -> None:
        with self._lock:
            self._pending_sync = None
            descriptor = os.dup(self._current.fileno()) if self._current else None
        # On a copy of the descriptor, so that appends need not wait for the disk.
        if descriptor is not None:
            try:
                os.fsync(descriptor)
            finally:
                os.close(descriptor)

    def close(self) -> None:
        with self._lock:
            if self._current:
                self.sync()
                self._current.close()
                self._current = None

    def _writable_file(self) -> BinaryIO:
        if self._current and self._current.tell() >= self._max_file_bytes:
            self.close()
        if self._current is None:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            newest = next(reversed(self.names()), None)
            if newest is None or self.size(newest) >= self._max_file_bytes:
                newest = _name(_number_and_generation(newest)[0] + 1 if newest else 1, 0)
            self._current = (self.folder / newest).open("ab", buffering=0)
            sync_folder(self.folder)
        return self._current


def _name(number: int, generation: int) -> str:
    return f"{number:08}-{generation:04}.warc.gz"


def _number_and_generation(name: str) -> tuple[int, int]:
    number, generation = name.removesuffix(".warc.gz").split("-")
    return int(number), int(generation)

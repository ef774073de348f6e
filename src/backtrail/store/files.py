"""The folder of WARC files: append to the newest, read anywhere, write one's next generation."""

import os
import re
import threading
from collections.abc import Iterable
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

from backtrail.store import warc
from backtrail.store.atomic import draft_of, sync_folder, write_atomically, written_atomically
from backtrail.store.exchange import Exchange
from backtrail.store.warc_reader import gaps_between, read_event_body, read_exchange, read_spans

MAX_FILE_BYTES = 16 * 2**20  # forgetting a record rewrites its file

# A rewritten file keeps its number and takes the next generation, so a stale offset finds no
# file instead of the wrong bytes.
_NAME = re.compile(r"(\d{8})-(\d{4,})\.warc\.gz")
_SYNC_DELAY = 0.5


class Location(NamedTuple):
    file: str
    offset: int
    length: int

    @property
    def end(self) -> int:
        return self.offset + self.length

    @property
    def is_plausible(self) -> bool:
        """Whether the fields could be a real location. A damaged catalog can hold any value."""
        if (type(self.file), type(self.offset), type(self.length)) != (str, int, int):
            return False
        return self.offset >= 0 and self.length > 0 and _is_name(self.file)

    @property
    def order(self) -> tuple[int, int, int]:
        """A sort key by which the later of two copies of a record comes last."""
        return *_number_and_generation(self.file), self.offset


class WarcFiles:
    def __init__(self, folder: Path, max_file_bytes: int = MAX_FILE_BYTES) -> None:
        self.folder = folder
        self._path = lru_cache(maxsize=64)(folder.joinpath)  # which is slower than a small read
        self._max_file_bytes = max_file_bytes
        self._current: BinaryIO | None = None
        self._current_name = ""
        self._lock = threading.RLock()
        self._pending_sync: threading.Timer | None = None

    def names(self) -> list[str]:
        """The names of the WARC files, oldest first."""
        found = (path.name for path in self.folder.glob("*.warc.gz"))
        return sorted(filter(_NAME.fullmatch, found), key=_number_and_generation)

    def size(self, name: str) -> int:
        return (self.folder / name).stat().st_size

    def read(self, location: Location) -> bytes:
        """The bytes at a location; empty if the file ends before the location does."""
        with self._path(location.file).open("rb", buffering=0) as file:
            left = os.fstat(file.fileno()).st_size - location.offset
            if not 0 < location.length <= left:
                return b""
            file.seek(location.offset)
            return file.read(location.length)

    def read_whole(self, name: str) -> bytes:
        return (self.folder / name).read_bytes()

    def read_record(self, location: Location, capture_id: str) -> Exchange | None:
        """Read the record with this id. None unless it lies exactly there, whole."""
        try:
            stored = read_exchange(self.read(location)) if location.is_plausible else None
        except FileNotFoundError:
            return None
        return stored if stored and stored.id == capture_id else None

    def read_event_body(self, location: Location, event_id: str) -> bytes | None:
        """Read only an event's body, in a third of the time that `read_record` takes."""
        with suppress(FileNotFoundError):
            if location.is_plausible:
                return read_event_body(self.read(location), event_id)
        return None

    def damaged_parts(self, name: str) -> list[range]:
        """The byte ranges of a file that are in no whole record."""
        try:
            found = (self.folder / name).stat()
            return _damaged_parts(self.folder / name, found.st_size, found.st_ctime_ns)
        except FileNotFoundError:
            return []

    def append(self, data: bytes) -> Location:
        """Append all of `data`, or none, to the newest file, and return its location.

        It survives a crash of this process at once, and a power cut after a short delay.
        """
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
            return Location(self._current_name, start + len(info), len(data))

    def begin_next(self) -> str:
        """Start a new file, so that the newest so far takes no more records. Returns its name."""
        self.close()
        name = _name(_number_and_generation(self.names()[-1])[0] + 1, 0)
        write_atomically(self.folder / name, warc.encode_warcinfo())
        return name

    def truncate(self, name: str, size: int) -> None:
        os.truncate(self.folder / name, size)

    def copy_spans(self, name: str, kept: Iterable[Location]) -> list[Location]:
        """Write the next generation of a file, holding only `kept`, and say where they now lie."""
        self.close()
        number, _ = _number_and_generation(name)
        # An older copy that was put back may lie beside later generations.
        latest = max(g for n, g in map(_number_and_generation, self.names()) if n == number)
        target, data = self.folder / _name(number, latest + 1), memoryview(self.read_whole(name))
        moved, new_name = [], target.name
        with written_atomically(target) as new:
            position = new.write(warc.encode_warcinfo())
            for location in kept:
                moved.append(Location(new_name, position, location.length))
                position += new.write(data[location.offset : location.end])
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
        # What is appended to a file that someone has deleted or replaced would be lost.
        found = self._current and os.fstat(self._current.fileno())
        if found and (found.st_size >= self._max_file_bytes or not found.st_nlink):
            self.close()
        if self._current is None:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            newest = next(reversed(self.names()), None)
            if newest is None or self.size(newest) >= self._max_file_bytes:
                newest = _name(_number_and_generation(newest)[0] + 1 if newest else 1, 0)
            self._current = (self.folder / newest).open("ab", buffering=0)
            self._current_name = newest
            sync_folder(self.folder)
        return self._current


@lru_cache(maxsize=8)
def _damaged_parts(path: Path, size: int, _changed: int) -> list[range]:
    return gaps_between(read_spans(path.read_bytes()[:size]), size)


@lru_cache(maxsize=8)
def _is_name(name: str) -> bool:
    return bool(_NAME.fullmatch(name))


def _name(number: int, generation: int) -> str:
    return f"{number:08}-{generation:04}.warc.gz"


def _number_and_generation(name: str) -> tuple[int, int]:
    number, generation = name.removesuffix(".warc.gz").split("-")
    return int(number), int(generation)

"""Files and folders, alike whether they are on disk or in a zip or tar file."""

import stat
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property, partial
from pathlib import Path
from typing import IO, cast

from backtrail.capture.importers.items import Skipped
from backtrail.errors import BacktrailError
from backtrail.store.exchange import MAX_BODY_BYTES
from backtrail.store.problem import Problem
from backtrail.store.sql import SECOND, from_micros

DAMAGED = "It is damaged or oddly compressed."
HIDDEN = "hidden"
NOT_A_FILE = "a link or a device"
# zipfile raises a RuntimeError for an unknown compression.
READ_ERRORS = (
    *(OSError, EOFError, RuntimeError, ValueError),
    *(zipfile.BadZipFile, tarfile.TarError, zlib.error),
)


@dataclass(slots=True, eq=False)
class File:
    folder: "Folder"
    name: str
    size: int
    modified: datetime
    open: Callable[[], IO[bytes]]
    path: Path | None = None  # if it is on disk
    is_link: bool = False
    is_taken: bool = False  # whether it was read, or accounted for along with another file
    share: float | None = None  # how much is read, where the position in the file does not tell

    @property
    def label(self) -> str:
        """The file's path for messages, such as `outer.wacz/archive/inner.warc.gz`."""
        return str(self.path) if self.path else f"{self.folder.label}/{self.name}"

    def read(self) -> bytes:
        """The file's bytes, up to one more than a body may have."""
        try:
            with self.open() as opened:
                return opened.read(MAX_BODY_BYTES + 1)
        except READ_ERRORS as error:
            raise BacktrailError(f"{self.name}: {self.problem(error).message}") from None

    def take(self) -> bytes:
        """Read the file as a part of another, so that it is not imported by itself."""
        self.is_taken = True
        return self.read()

    def skip(self, reason: str) -> Iterator[Skipped]:
        if not self.is_taken:
            self.is_taken = True
            yield Skipped(reason, self.label)

    def problem(self, error: Exception) -> Problem:
        if self.path and isinstance(error, OSError):
            return unreadable(self.path, error)
        return Problem(self.label, DAMAGED)


@dataclass(slots=True)
class Listing:
    files: dict[str, File] = field(default_factory=dict)
    folders: dict[str, "Folder"] = field(default_factory=dict)
    left_out: list[Skipped | Problem] = field(default_factory=list)


class Folder:
    def __init__(self, label: str) -> None:
        self.label = label

    @cached_property
    def listing(self) -> Listing:
        return Listing()

    def find(self, path: str) -> File | None:
        """The file at a relative path. Not a link, which could lead anywhere on this disk."""
        *parents, name = path.split("/")
        folder: Folder | None = self
        for parent in parents:
            folder = folder and folder.listing.folders.get(parent)
        file = folder.listing.files.get(name) if folder else None
        return None if file is None or file.is_link else file

    def walk(self) -> Iterator[tuple[str, "Folder"]]:
        """This folder and all below it, parents first, each with its relative path and a slash."""
        waiting: list[tuple[str, Folder]] = [("", self)]
        while waiting:
            yield (found := waiting.pop())
            inside = reversed(found[1].listing.folders.items())
            waiting += ((f"{found[0]}{name}/", folder) for name, folder in inside)

    def all_files(self) -> Iterator[tuple[str, File]]:
        for prefix, folder in self.walk():
            yield from ((prefix + name, file) for name, file in folder.listing.files.items())

    def skip(self, reason: str) -> Iterator[Skipped]:
        """Report every file in the folder that is not yet taken as skipped."""
        for _, file in self.all_files():
            yield from file.skip(reason)


class Disk:
    """Gives one `Folder` for a folder, however it is reached, so that no file is read twice."""

    def __init__(self, is_own: Callable[[Path], bool]) -> None:
        self.is_own = is_own
        self._folders: dict[Path, Folder] = {}

    def folder(self, path: Path) -> Folder:
        return self._folders.setdefault(path.resolve(), _DiskFolder(path, self))

    def file(self, path: Path) -> File:
        folder = self.folder(path.parent)
        return folder.listing.files.get(path.name) or _disk_file(folder, path)


class _DiskFolder(Folder):
    def __init__(self, path: Path, disk: Disk) -> None:
        super().__init__(str(path))
        self._path = path
        self._disk = disk

    @cached_property
    def listing(self) -> Listing:
        listing = Listing()
        try:
            paths = sorted(self._path.iterdir())
        except OSError as error:
            return Listing(left_out=[unreadable(self._path, error)])
        for path in paths:
            try:
                if reason := self._add(path, listing):
                    listing.left_out.append(Skipped(reason, str(path)))
            except OSError as error:
                listing.left_out.append(unreadable(path, error))
        return listing

    def _add(self, path: Path, listing: Listing) -> str:
        """Add a file or folder to the listing, or return the reason to leave it out."""
        if path.name.startswith("."):
            return HIDDEN
        if stat.S_ISDIR(path.lstat().st_mode):
            listing.folders[path.name] = self._disk.folder(path)
        elif not path.is_file():
            return NOT_A_FILE
        elif self._disk.is_own(path):
            return "Backtrail's own"
        else:
            listing.files[path.name] = _disk_file(self, path)
        return ""


def _disk_file(folder: Folder, path: Path) -> File:
    status = path.stat()
    opener = cast(Callable[[], IO[bytes]], partial(path.open, "rb"))
    modified = from_micros(int(status.st_mtime) * SECOND)
    return File(folder, path.name, status.st_size, modified, opener, path, path.is_symlink())


def unreadable(path: Path, error: OSError) -> Problem:
    is_guarded = isinstance(error, PermissionError) and "Safari" in path.parts
    advice = " Give this program Full Disk Access in System Settings." if is_guarded else ""
    return Problem(str(path), f"Cannot read it: {error.strerror}.{advice}")

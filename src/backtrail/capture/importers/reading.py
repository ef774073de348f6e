"""Finds the files that can be imported, and reads each with the reader for its format."""

import os
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO

from backtrail.capture.fetcher.addresses import read_addresses
from backtrail.capture.importers.bookmarks import read_bookmarks, read_pocket
from backtrail.capture.importers.browsers import is_history, read_history
from backtrail.capture.importers.har import read_har
from backtrail.capture.importers.kinds import SNIFFED_BYTES, Kind, is_archive_name, kind_of
from backtrail.capture.importers.mhtml import read_mhtml
from backtrail.capture.importers.saved import (
    RESOURCE_FOLDER,
    read_document,
    resource_folders,
    saved_at,
)
from backtrail.capture.importers.warcs import exchanges_of
from backtrail.errors import BacktrailError, LimitError
from backtrail.page.text import decode_text
from backtrail.store.exchange import MAX_BODY_BYTES, Exchange
from backtrail.store.problem import TRUNCATED, Problem
from backtrail.store.streams import Allowance, Stream, StreamError
from backtrail.store.warc_reader import read_records

MAX_ZIP_DEPTH = 4
MAX_UNSTREAMED_BYTES = 512 * 2**20  # HAR, MHTML and bookmarks are read into memory

_NO_ARCHIVE = (
    "It is not an archive (WARC, ARC, WACZ, HAR), a saved page, a PDF, a history or bookmarks."
)
_ADDRESSES = "It is not an archive but a list of addresses. To fetch them: backtrail add < FILE"
_PROFILE_FILES = frozenset({"Preferences", "prefs.js"})
_SINGLE_PAGES = (Kind.HTML, Kind.MHTML, Kind.PDF)
_MEDIA_TYPES = {Kind.HTML: "text/html", Kind.PDF: "application/pdf"}
# zipfile raises RuntimeError for an encrypted member and its subclass for an unknown compression.
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, ValueError, OSError)

Items = Iterator[Exchange | Problem]


def find_archives(
    paths: Iterable[Path], is_own: Callable[[Path], bool] = lambda _: False
) -> list[Path]:
    """The files named, whatever they are, and the importable files in the folders named.

    Of those in folders, one that `is_own` is left out without being opened.
    """
    found: list[Path] = []
    for path in paths:
        if path.is_dir():
            if not (inside := list(_files_under(path, is_own))):
                raise BacktrailError(f"{path} holds no file that can be imported.")
            found += inside
        elif path.is_file():
            found.append(path)
        else:
            raise BacktrailError(f"{path} is not a file or folder.")
    return list({path.resolve(): path for path in found}.values())


def read_exchanges(
    path: Path, key: bytes, on_progress: Callable[[int], None] = lambda _: None
) -> Items:
    """Everything that can be read from a file, and a `Problem` for everything that cannot.

    `on_progress` gets the number of bytes read since its last call; they add up to the file's size.
    """
    try:
        with path.open("rb") as file:
            size, reported = os.fstat(file.fileno()).st_size, 0
            reader = _Reader(path, key, Allowance(size))
            for item in reader.read(file, str(path)):
                if isinstance(item, Exchange) and len(item.body) > MAX_BODY_BYTES:
                    yield Problem(str(path), TRUNCATED)
                    item = replace(item, body=item.body[:MAX_BODY_BYTES], truncated="length")
                yield item
                position = min(file.tell(), size) if reader.share is None else reader.share * size
                if int(position) > reported:
                    on_progress(int(position) - reported)
                    reported = int(position)
            on_progress(size - reported)
    except OSError as error:
        is_guarded = isinstance(error, PermissionError) and "Safari" in path.parts
        advice = " Give this program Full Disk Access in System Settings." if is_guarded else ""
        yield Problem(str(path), f"Cannot read it: {error.strerror}.{advice}")


@dataclass(slots=True)
class _Reader:
    path: Path
    key: bytes
    allowance: Allowance
    share: float | None = (
        None  # how far a database has got, which its file's position does not tell
    )

    def read(self, file: IO[bytes], name: str, depth: int = 0) -> Items:
        try:
            kind = _sniff(file, name)
            if depth and kind in (None, *_SINGLE_PAGES):  # a WACZ also holds indexes and logs
                if is_archive_name(name):
                    yield Problem(name, _NO_ARCHIVE)
            elif kind is None:
                yield Problem(name, _what_it_is_instead(file))
            elif kind is Kind.SQLITE and _lies_open(file, depth):
                yield from read_history(self.path, name, partial(setattr, self, "share"))
            elif kind is Kind.ZIP:
                yield from self._read_zip(file, name, depth)
            else:
                yield from self._read_stream(Stream(file, self.allowance), name, kind)
        except StreamError as damage:
            yield Problem(name, str(damage), damage.offset)
        except BacktrailError as error:
            yield Problem(name, str(error))

    def _read_stream(self, stream: Stream, name: str, kind: Kind) -> Items:
        if kind in (Kind.WARC, Kind.ARC):
            return exchanges_of(read_records(stream, name, is_arc=kind is Kind.ARC), name, self.key)
        if kind is Kind.SQLITE:
            return read_history(stream, name)
        if kind in _MEDIA_TYPES:
            return read_document(self.path, stream.read(MAX_BODY_BYTES + 1), _MEDIA_TYPES[kind])
        data = stream.read(MAX_UNSTREAMED_BYTES)
        if stream.peek(1):
            raise LimitError(f"A {kind.name} file may have {MAX_UNSTREAMED_BYTES // 2**20} MiB.")
        if kind is Kind.BOOKMARKS:
            return read_bookmarks(data, saved_at(self.path))
        if kind is Kind.POCKET:
            return read_pocket(data, name, saved_at(self.path))
        return read_har(data, name, self.key) if kind is Kind.HAR else read_mhtml(data, self.path)

    def _read_zip(self, file: IO[bytes], name: str, depth: int) -> Items:
        if depth == MAX_ZIP_DEPTH:
            raise LimitError(f"It is nested in {MAX_ZIP_DEPTH} other zip files and was not read.")
        try:
            container = zipfile.ZipFile(file)
        except _ZIP_ERRORS:
            yield Problem(name, "The zip file is cut off or damaged; whole records were kept.")
            yield from self._salvage(file, name)
            return
        members = [m for m in container.infolist() if not _is_hidden(m.filename) and m.file_size]
        self.allowance.spend(sum(member.file_size for member in members))
        is_empty, is_damaged = True, False
        for member in sorted(members, key=lambda member: member.header_offset):
            member_name = f"{name}/{member.filename}"
            try:
                with container.open(member) as opened:
                    for item in self.read(opened, member_name, depth + 1):
                        is_empty = False
                        yield item
            except _ZIP_ERRORS:
                is_empty, is_damaged = False, True
                yield Problem(member_name, "It is damaged, encrypted or oddly compressed.")
        if is_damaged:
            yield from self._salvage(file, name)
        if is_empty and not depth and "datapackage.json" not in container.namelist():
            yield Problem(name, "It is a zip file, but holds no WARC, ARC, WACZ, HAR or bookmarks.")

    def _salvage(self, file: IO[bytes], name: str) -> Items:
        """A WACZ stores its gzip members as they are, so they can be found without the zip."""
        items = self._read_stream(Stream(file, self.allowance, salvage=True), name, Kind.WARC)
        return (item for item in items if isinstance(item, Exchange))


def _sniff(file: IO[bytes], name: str) -> Kind | None:
    stream = Stream(file, Allowance(0))
    try:
        return kind_of(stream.peek(SNIFFED_BYTES), name)
    except StreamError:  # in the first member; those after it may be whole
        return kind_of(stream.peek(SNIFFED_BYTES), name) or Kind.WARC


def _lies_open(file: IO[bytes], depth: int) -> bool:
    """Whether a database is a file of its own, and not inside a zip or gzip file."""
    file.seek(0)
    return not depth and file.read(6) == b"SQLite"


def _what_it_is_instead(file: IO[bytes]) -> str:
    file.seek(0)
    if not (start := file.read(SNIFFED_BYTES)):
        return "It is empty."
    listed = read_addresses(decode_text(start, "text/plain"))
    return _ADDRESSES if len(listed.urls) > listed.other_lines else _NO_ARCHIVE


def _files_under(root: Path, is_own: Callable[[Path], bool]) -> Iterator[Path]:
    for parent, folders, names in os.walk(root):
        files = [Path(parent, name) for name in sorted(names) if not _is_hidden(name)]
        kinds = {
            file: _kind_in_folder(file) for file in files if file.is_file() and not is_own(file)
        }
        taken = set()
        if any(RESOURCE_FOLDER.fullmatch(folder) for folder in folders):
            pages = (file for file, kind in kinds.items() if kind is Kind.HTML)
            taken = {folder.name for page in pages for folder in _resource_folders_of(page)}
        folders[:] = sorted(f for f in folders if f not in taken and not _is_hidden(f))
        # A browser's profile is full of pages that nobody saved, such as its extensions'.
        if Kind.SQLITE in kinds.values() and _PROFILE_FILES.intersection(names):
            folders.clear()
        yield from (file for file, kind in kinds.items() if kind)


def _kind_in_folder(path: Path) -> Kind | None:
    """A file named like an archive always counts, so that a broken one is reported."""
    if is_archive_name(path.name):
        return Kind.WARC
    with suppress(OSError, StreamError, *_ZIP_ERRORS), path.open("rb") as file:
        kind = kind_of(Stream(file, Allowance(0)).peek(SNIFFED_BYTES), path.name)
        if kind is Kind.SQLITE:
            return kind if is_history(path) else None
        # Office documents and e-books are zip files too.
        if kind is not Kind.ZIP or any(map(is_archive_name, zipfile.ZipFile(file).namelist())):
            return kind
    return None


def _resource_folders_of(page: Path) -> list[Path]:
    with page.open("rb") as file:
        return resource_folders(page, decode_text(file.read(MAX_BODY_BYTES), "text/html"))


def _is_hidden(name: str) -> bool:
    return name.rpartition("/")[2].startswith(".")

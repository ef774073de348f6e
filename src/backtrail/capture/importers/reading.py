"""Goes through files, folders and zip files, and reads each file with the reader for its format."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import IO

import lz4.block

from backtrail.capture.fetcher.addresses import MAX_LIST_BYTES, read_addresses
from backtrail.capture.importers.browsers import may_be_history, read_history
from backtrail.capture.importers.bundles import MARKERS
from backtrail.capture.importers.containers import tar_folder, unpacked, zip_folder
from backtrail.capture.importers.exports.documents import find_json_tool, read_json
from backtrail.capture.importers.exports.markup import find_markup_tool, read_markup
from backtrail.capture.importers.exports.tables import read_table
from backtrail.capture.importers.files import DAMAGED, READ_ERRORS, Disk, File, Folder
from backtrail.capture.importers.har import read_har
from backtrail.capture.importers.items import Items, Listed, Skipped
from backtrail.capture.importers.json_stream import MAX_IN_MEMORY
from backtrail.capture.importers.kinds import (
    SNIFFED_BYTES,
    Kind,
    decoded_start,
    is_archive_name,
    kind_of,
)
from backtrail.capture.importers.mhtml import read_mhtml
from backtrail.capture.importers.saved import read_saved
from backtrail.capture.importers.warcs import exchanges_of
from backtrail.capture.importers.webarchive import read_webarchive
from backtrail.errors import BacktrailError, LimitError
from backtrail.page.text import decode_text
from backtrail.store.exchange import MAX_BODY_BYTES, Exchange
from backtrail.store.problem import TRUNCATED, Problem
from backtrail.store.streams import Stream, StreamError, UnpackBudget
from backtrail.store.warc_reader import read_records

MAX_ZIP_DEPTH = 4

UNKNOWN = "not in a format that Backtrail reads"
_NO_ARCHIVE = (
    "It is not an archive (WARC, ARC, WACZ, HAR), a saved page, a PDF, a history or bookmarks."
)
_CUT_OFF = "Its compressed data is cut off or damaged, and could not be read to the end."
_REFUSED = {
    Kind.PASSWORDS: "a list of passwords",
    Kind.ACTIVITY_PAGE: "Google's activity as a web page; choose JSON in Takeout",
}
_OFFICE_PARTS = {"mimetype", "[Content_Types].xml"}  # e-books and documents are zip files too


class Reader:
    """Reads the files of one import. `done` and `total` count their bytes on disk."""

    def __init__(
        self, paths: Sequence[Path], key: bytes, is_own: Callable[[Path], bool] = lambda _: False
    ) -> None:
        """List the files. Those in a folder for which `is_own` holds are never opened."""
        if missing := [path for path in paths if not (path.is_file() or path.is_dir())]:
            raise BacktrailError(f"{missing[0]} is not a file or folder.")
        disk = Disk(is_own)
        self._key = key
        self._files = [disk.file(path) for path in paths if path.is_file()]
        self._folders = [disk.folder(path) for path in paths if path.is_dir()]
        self._paths_read: set[Path] = set()
        self._allowance = UnpackBudget(0)
        self._found = 0  # files that were read or reported, at any depth
        self.files = 0  # likewise, on disk
        self.done = 0.0
        self.total = sum(file.size for file in self._files) + sum(map(_size, self._folders))

    def items(self) -> Items:
        """Read everything. Files come first, since one may take a folder that was also named."""
        for file in sorted(self._files, key=_is_no_marker):
            yield from self._read(file, 1.0, 0, is_named=True)
        for folder in self._folders:
            yield from self._read_folder(folder, 1.0, 0, is_named=True)

    def _read_folder(self, root: Folder, scale: float, depth: int, *, is_named: bool) -> Items:
        """Read every file below a folder. `scale` is what one of their bytes adds to `done`."""
        found, was_taken = self._found, any(file.is_taken for _, file in root.all_files())
        for _, folder in root.walk():
            yield from folder.listing.left_out
            folder.listing.left_out.clear()
            for file in sorted(folder.listing.files.values(), key=_is_no_marker):
                yield from self._read(file, scale, depth, is_named=False)
        if is_named and self._found == found and not was_taken:
            yield Problem(root.label, "It holds no file that can be imported.")

    def _read(self, file: File, scale: float, depth: int, *, is_named: bool) -> Items:
        start, found = self.done, self._found
        if file.path and not file.is_taken:
            self._allowance = UnpackBudget(file.size)
            file.is_taken = file.path.resolve() in self._paths_read
            self._paths_read.add(file.path.resolve())
        try:
            if file.name in MARKERS and not file.is_taken:
                yield from self._checked(file, MARKERS[file.name](file, self._read_part))
                self._found += file.is_taken
            if not file.is_taken:
                file.is_taken = True
                with file.open() as opened:
                    items = self._by_kind(file, opened, scale, depth, is_named=is_named)
                    for item in self._checked(file, items):
                        share = file.share if file.share is not None else _share(file, opened)
                        self.done = max(self.done, start + share * file.size * scale)
                        yield item
        except READ_ERRORS as error:
            self._found += 1
            yield file.problem(error)
        self.files += bool(file.path) and (is_named or self._found > found)
        self.done = start + file.size * scale

    def _read_part(self, file: File) -> Items:
        return self._read(file, 0.0, 1, is_named=False)

    def _checked(self, file: File, items: Items) -> Items:
        """Cut bodies that are too long, and report an error as a problem of this file."""
        try:
            for item in items:
                if isinstance(item, Exchange) and len(item.body) > MAX_BODY_BYTES:
                    yield Problem(file.label, TRUNCATED)
                    item = replace(item, body=item.body[:MAX_BODY_BYTES], truncated="length")
                yield item
        except StreamError as damage:
            self._found += 1
            yield Problem(file.label, _CUT_OFF, damage.offset)
        except BacktrailError as error:
            self._found += 1
            yield Problem(file.label, str(error))

    def _by_kind(
        self, file: File, opened: IO[bytes], scale: float, depth: int, *, is_named: bool
    ) -> Items:
        start, kind = _sniff(opened, file.name)
        if kind is Kind.OTHER_TABLE and not is_named:
            yield Skipped("a table with addresses; name the file itself to import it", file.label)
        elif kind in _REFUSED:
            refusal = Problem(file.label, f"It is {_REFUSED[kind]}.")
            yield refusal if is_named else Skipped(_REFUSED[kind], file.label)
        elif kind in (Kind.ZIP, Kind.TAR):
            yield from self._read_container(file, opened, kind, scale, depth, is_named=is_named)
        elif kind is Kind.SQLITE and not is_named and not may_be_history(file, start):
            yield Skipped(UNKNOWN, file.label)
        elif kind is Kind.MOZLZ4 and not is_named and not file.name.startswith("bookmarks"):
            yield Skipped(UNKNOWN, file.label)  # Firefox packs its sessions and settings so too
        elif kind:
            self._found += 1
            yield from self._read_stream(file, Stream(opened, self._allowance), kind, start)
        elif is_named or is_archive_name(file.name):
            self._found += 1
            yield self._other(file, opened)
        else:
            yield Skipped(UNKNOWN, file.label)

    def _read_stream(self, file: File, stream: Stream, kind: Kind, start: bytes = b"") -> Items:
        if kind in (Kind.WARC, Kind.ARC):
            records = read_records(stream, file.label, is_arc=kind is Kind.ARC)
            return exchanges_of(records, file.label, self._key)
        if kind is Kind.SQLITE:
            return read_history(file, stream)
        if kind is Kind.HAR:
            return read_har(stream, file.label, self._key)
        if kind in (Kind.HTML, Kind.PDF):
            media_type = "text/html" if kind is Kind.HTML else "application/pdf"
            return read_saved(file, stream.read(MAX_BODY_BYTES + 1), media_type)
        if kind is Kind.MOZLZ4:
            data = _without_lz4(_whole(stream))
            stream, start = Stream(io.BytesIO(data), self._allowance), data[:SNIFFED_BYTES]
        if kind in (Kind.JSON, Kind.MOZLZ4):
            if (tool := find_json_tool(decoded_start(start))) is None:
                raise BacktrailError("It is a file of Firefox's, but holds no bookmarks.")
            return read_json(file, stream, tool)
        if kind is Kind.MARKUP and (tool := find_markup_tool(decoded_start(start))):
            return read_markup(file, _whole(stream), tool)
        readers = {Kind.MHTML: read_mhtml, Kind.WEBARCHIVE: read_webarchive}
        return readers.get(kind, read_table)(file, _whole(stream))

    def _read_container(
        self, file: File, opened: IO[bytes], kind: Kind, scale: float, depth: int, *, is_named: bool
    ) -> Items:
        if depth == MAX_ZIP_DEPTH:
            raise LimitError(f"It is nested in {MAX_ZIP_DEPTH} other zip files and was not read.")
        file.share = 0.0  # its members tell how far it is
        stream = Stream(opened, self._allowance)
        is_plain = file.path and not stream.is_compressed
        with nullcontext(opened) if is_plain else unpacked(stream) as opened:
            try:
                root = (tar_folder if kind is Kind.TAR else zip_folder)(file, opened)
            except READ_ERRORS:
                self._found += 1
                yield Problem(file.label, f"The {kind.name.lower()} file is cut off or damaged.")
                yield from self._salvage(file, opened)
                return
            if _OFFICE_PARTS & root.listing.files.keys():
                yield Problem(file.label, _NO_ARCHIVE) if is_named else Skipped(UNKNOWN, file.label)
                return
            self._allowance.spend(size := _size(root))
            is_damaged, scale = False, scale * file.size / max(size, 1)
            for item in self._read_folder(root, scale, depth + 1, is_named=is_named):
                is_damaged |= isinstance(item, Problem) and item.message == DAMAGED
                yield item
            if is_damaged:
                yield from self._salvage(file, opened)

    def _salvage(self, file: File, opened: IO[bytes]) -> Items:
        """Recover the exchanges of a damaged WACZ, whose gzip members need no zip to be found."""
        items = self._read_stream(file, Stream(opened, self._allowance, salvage=True), Kind.WARC)
        return (item for item in items if isinstance(item, Exchange))

    def _other(self, file: File, opened: IO[bytes]) -> Listed | Problem:
        """Read a file of no known format as a list of addresses, or report it."""
        stream = Stream(opened, self._allowance)
        if not (start := stream.peek(SNIFFED_BYTES)):
            return Problem(file.label, "It is empty.")
        text = decode_text(start, "text/plain")
        sample = read_addresses(text)
        is_list = bool(sample.urls) and len(sample.urls) * 3 > sample.other_lines
        if not is_list or "\0" in text or is_archive_name(file.name):
            return Problem(file.label, _NO_ARCHIVE)
        whole = decode_text(stream.read(MAX_LIST_BYTES + 1), "text/plain")
        return Listed(file.label, read_addresses(whole))


def read_exchanges(path: Path, key: bytes) -> Iterator[Exchange | Problem]:
    """The exchanges in a file or folder, and a `Problem` for everything that cannot be read."""
    return (item for item in Reader([path], key).items() if isinstance(item, Exchange | Problem))


def _sniff(opened: IO[bytes], name: str) -> tuple[bytes, Kind | None]:
    try:
        start = Stream(opened, UnpackBudget(0)).peek(SNIFFED_BYTES)
    except StreamError:  # in the first member; only a WARC file can be read on after that
        return b"", Kind.WARC
    return start, kind_of(start, name)


def _whole(stream: Stream) -> bytes:
    data = stream.read(MAX_IN_MEMORY)
    if stream.peek(1):
        raise LimitError(f"A file of this kind may have {MAX_IN_MEMORY // 2**20} MiB.")
    return data


def _without_lz4(data: bytes) -> bytes:
    """Decompress Mozilla's LZ4 frame: eight bytes of magic, the size, and one block."""
    if int.from_bytes(data[8:12], "little") > MAX_IN_MEMORY:
        raise LimitError(f"It unpacks to over {MAX_IN_MEMORY // 2**20} MiB.")
    try:
        return bytes(lz4.block.decompress(data[8:]))
    except (lz4.block.LZ4BlockError, ValueError):
        raise BacktrailError("It is cut off or damaged.") from None


def _is_no_marker(file: File) -> bool:
    return file.name not in MARKERS


def _size(folder: Folder) -> int:
    return sum(file.size for _, file in folder.all_files())


def _share(file: File, opened: IO[bytes]) -> float:
    return min(opened.tell() / max(file.size, 1), 1.0)

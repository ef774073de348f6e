"""Reads folders that hold one thing in many files. A marker file identifies each kind."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime
from typing import TypeGuard

from backtrail.capture.importers.dates import parse_time
from backtrail.capture.importers.exports.records import Record, Tool, annotation_of, text
from backtrail.capture.importers.files import File
from backtrail.capture.importers.history import history_visit
from backtrail.capture.importers.items import NOT_ON_THE_WEB, Item, Items, Skipped, Starred
from backtrail.capture.importers.kinds import is_archive_name
from backtrail.capture.importers.saved import made_up_address, read_resources, saved_exchange
from backtrail.errors import BacktrailError
from backtrail.ingest.annotations import Annotation
from backtrail.page.urls import resolve
from backtrail.store.exchange import Exchange
from backtrail.store.pages import HTML_TYPES, PDF_TYPE

Read = Callable[[File], Items]  # reads a file by its own format

_ARCHIVEBOX = Tool("ArchiveBox", "", note="notes")
# The copies in a snapshot, best first, where versions before and since 0.9 put them.
_WHOLE_PAGES = ("singlefile.html", "singlefile/singlefile.html")
_ARCHIVE = re.compile(r"(?:wget/)?warc/[^/]+\.warc(?:\.gz)?|archivewebpage/[^/]+\.wacz")
_DOWNLOADED_PDF = re.compile(r"staticfile/[^/]+\.pdf")  # if the address is that of a PDF
_LESSER_PAGES = (
    *("output.html", "dom/output.html", "readability/content.html", "mercury/content.html"),
    *("defuddle/content.html", "trafilatura/content.html", "output.pdf", "pdf/output.pdf"),
)
_ARCHIVEBOX_OWN = re.compile(
    r"(sources|logs|personas|lib|cache|tmp|custom_\w+|archive/users/[^/]+/crawls)/"
)
# Chrome keeps those of a signed-in account in a file of their own.
_PROFILE_FILES = ("History", "Bookmarks", "AccountBookmarks", "places.sqlite")
_TAKEOUT_EXPORT = re.compile(r"(?i)\.(json|csv)$|^Chrome/|MyActivity\.html$")


def _singlefile(marker: File, _read: Read) -> Items:
    manifest = _object_in(marker)
    page = marker.folder.find(text(manifest, "indexFilename"))
    if not (page and "resources" in manifest):
        return
    marker.is_taken, body = True, page.take()
    url = resolve(text(manifest, "originalUrl")) or made_up_address(page.name, body)
    time = parse_time(text(manifest, "archiveTime")) or page.modified
    yield saved_exchange(url, time, "text/html; charset=utf-8", body)
    for _, file in marker.folder.all_files():
        file.is_taken |= file.name == marker.name  # each frame has one too
    parts = [(path, file) for path, file in marker.folder.all_files() if not file.is_taken]
    yield from read_resources(parts, url, time)


def _snapshot(marker: File, read: Read) -> Items:
    """Read an ArchiveBox snapshot. The best of its many copies of the page becomes the visit."""
    index = _object_in(marker)
    if not (index.keys() >= {"url", "timestamp"} and _is_snapshot_index(marker, index)):
        return
    marker.is_taken = True
    if url := resolve(text(index, "url")):
        time = parse_time(text(index, "timestamp")) or marker.modified
        items = _best_copy(marker, url, time, read)
        visit = next(filter(_is_page, items), None)
        if visit is None and (visit := history_visit(url, time, text(index, "title"))):
            items.append(visit)
        yield from items
        if visit and (annotation := annotation_of(index, _ARCHIVEBOX)) != Annotation():
            yield Starred(visit.url, visit.time, annotation)
    else:
        yield Skipped(NOT_ON_THE_WEB)
    yield from marker.folder.skip("another form of an ArchiveBox snapshot")


def _is_snapshot_index(marker: File, index: Record) -> bool:
    """Whether ArchiveBox wrote this index. Any other must not hide the files around it."""
    is_marked = index.get("schema") == "Link" or index.get("type") == "Snapshot"
    return is_marked or marker.folder.label.endswith(text(index, "timestamp"))


def _best_copy(marker: File, url: str, time: datetime, read: Read) -> list[Item]:
    def first_of(paths: tuple[str, ...]) -> list[Item]:
        for file in filter(None, map(marker.folder.find, paths)):
            if file.size:
                media_type = PDF_TYPE if file.name.endswith(".pdf") else "text/html; charset=utf-8"
                return [saved_exchange(url, time, media_type, file.take())]
        return []

    files = dict(marker.folder.all_files())
    if whole := first_of((*filter(_DOWNLOADED_PDF.fullmatch, files), *_WHOLE_PAGES)):
        return whole
    archives = list(filter(_ARCHIVE.fullmatch, files))
    crawled = list(_with_one_page(read(files[archives[-1]]))) if archives else []
    return crawled if any(map(_is_page, crawled)) else [*crawled, *first_of(_LESSER_PAGES)]


def _with_one_page(items: Items) -> Iterator[Item]:
    """Mark the HTML after the first page as frames, since wget's requests do not say so."""
    has_page = False
    for item in items:
        if isinstance(item, Exchange) and has_page and item.media_type in HTML_TYPES:
            headers = item.request_headers.replacing("Sec-Fetch-Dest", "iframe")
            item = replace(item, request_headers=headers)
        has_page |= _is_page(item)
        yield item


def _is_page(item: Item) -> TypeGuard[Exchange]:
    if not isinstance(item, Exchange):
        return False
    return item.status == 200 and bool(item.body) and item.media_type in (*HTML_TYPES, PDF_TYPE)


def _archivebox(marker: File, _read: Read) -> Items:
    """Skip ArchiveBox's index, its logs and the lists that its snapshots came from."""
    if "archive" in marker.folder.listing.folders:
        for path, file in marker.folder.all_files():
            if "/" not in path or _ARCHIVEBOX_OWN.match(path):
                yield from file.skip("ArchiveBox's own")


def _profile(marker: File, _read: Read) -> Items:
    """Skip all but a profile's history and bookmarks. Its HTML files are no saved pages."""
    if marker.folder.listing.files.keys() & {"History", "places.sqlite"}:
        files = dict(marker.folder.all_files())
        backups = sorted(path for path in files if path.startswith("bookmarkbackups/"))
        for path, file in files.items():
            if path not in (*_PROFILE_FILES, *backups[-1:]):
                yield from file.skip("a part of a browser's profile")


def _takeout(marker: File, _read: Read) -> Items:
    for path, file in marker.folder.all_files():
        if path.lower().endswith((".html", ".pdf")) and not _TAKEOUT_EXPORT.search(path):
            yield from file.skip("a document from Google that is no page on the web")


def _wacz(marker: File, _read: Read) -> Items:
    """Pass over a WACZ's indexes and lists of pages, which only repeat its archives."""
    if "wacz_version" in (package := _object_in(marker)) or "wacz" in text(package, "profile"):
        for path, file in marker.folder.all_files():
            if re.match(r"datapackage[\w-]*\.json$|(indexes|pages|logs)/", path):
                file.is_taken |= not is_archive_name(path)
    yield from ()


def _object_in(file: File) -> Record:
    """The first value of a JSON or JSON Lines file, if that is an object."""
    with suppress(ValueError, RecursionError, BacktrailError):
        value, _ = json.JSONDecoder().raw_decode(file.read().decode("utf-8-sig").lstrip())
        return value if isinstance(value, dict) else {}
    return {}


# Each takes the files that belong to its marker. It takes none if the file only has that name.
MARKERS: dict[str, Callable[[File, Read], Items]] = {
    "manifest.json": _singlefile,
    "index.json": _snapshot,
    "index.jsonl": _snapshot,
    "ArchiveBox.conf": _archivebox,
    "index.sqlite3": _archivebox,
    "Preferences": _profile,
    "prefs.js": _profile,
    "archive_browser.html": _takeout,
    "datapackage.json": _wacz,
}
